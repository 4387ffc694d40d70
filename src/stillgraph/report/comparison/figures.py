"""The figures of a comparison."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from stillgraph.report import style
from stillgraph.report.comparison.groups import Group, merit
from stillgraph.report.comparison.notes import conclusion
from stillgraph.report.comparison.ranks import Ranking
from stillgraph.report.comparison.tables import metric_label
from stillgraph.report.style import Plot, rendered

_CHARACTER = 0.056  # inches
_LEAST_SECONDS = 1e-3  # a logarithmic axis has no zero


def differences_figures(groups: Sequence[Group]) -> Iterator[Plot]:
    """As many figures as it takes for each to fit a page."""
    if not groups:
        return
    longest = max(len(label) for group in groups for label in _pair_labels(group)[1])
    narrow = 1.6 + _CHARACTER * longest <= style.COLUMN
    columns = 2 if narrow and len(groups) > 1 else 1
    width = columns * style.COLUMN if narrow else style.PAGE
    tallest = 0.8 + 0.14 * max(len(group.shown_pairs) for group in groups)
    size = columns * max(1, int((style.TALLEST - 0.3) / tallest))
    for number, start in enumerate(range(0, len(groups), size), 1):
        name = "differences" + f"_{number}" * (number > 1)
        yield _differences(name, groups[start : start + size], columns, width)


def _differences(name: str, groups: Sequence[Group], columns: int, width: float) -> Plot:
    lines = [groups[start : start + columns] for start in range(0, len(groups), columns)]
    heights = [max(len(group.shown_pairs) for group in line) + 0.5 for line in lines]
    figure = Figure((width, 0.3 + 0.73 * len(lines) + 0.14 * sum(heights)))
    grid = figure.add_gridspec(len(lines), columns, height_ratios=heights)
    for i, group in enumerate(groups):
        _forest(figure.add_subplot(grid[i]), group)
    keys = [
        Line2D([], [], color=style.BLUE, marker="o", label="significant after Holm's correction"),
        Line2D([], [], color=style.GREY, marker="o", mfc="white", label="unclear, or not tested"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=int(width / style.COLUMN))
    caption = (
        "Mean differences in test score, with 95 % intervals that allow for overlapping splits."
    )
    return rendered(name, caption, figure)


def _pair_labels(group: Group) -> tuple[str, list[str]]:
    """A title, and a label for each pair. Many pairs with one first model name it only once."""
    pairs = group.shown_pairs
    if len(pairs) > 3 and len({pair.first for pair in pairs}) == 1:
        title = f"{group.title}\n{_short(pairs[0].first)} less each"
        return title, [_short(pair.second) for pair in pairs]
    return group.title, [f"{_short(pair.first)} − {_short(pair.second)}" for pair in pairs]


def _forest(axes: Axes, group: Group) -> None:
    title, labels = _pair_labels(group)
    for y, pair in enumerate(group.shown_pairs):
        colour = style.BLUE if pair.winner else style.GREY
        axes.plot(pair.interval, (y, y), color=colour, lw=1.5)
        axes.plot(pair.difference.points, y, "o", c=colour, mfc=colour if pair.winner else "white")
    axes.axvline(0, color="black", lw=0.8, zorder=1.8)
    axes.set_yticks(range(len(labels)), labels)
    metric = group.metric
    side = "right" if metric.greater_is_better else "left"
    label = f"{metric.title}{', points' * metric.percent}\n({side} favours the first)"
    axes.set(title=title, xlabel=label, ylim=(len(labels) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="x", color="#e5e5e5")


def cost_figure(groups: Sequence[Group]) -> Plot:
    names = sorted({name for group in groups for name in group.members})
    figure, panels = style.panel_grid(len(groups), 2, across=2 if len(groups) == 4 else 3)
    for axes, group in zip(panels, groups, strict=True):
        _cost_panel(axes, group, names)
    style.legend_above(figure)
    caption = (
        "Test score against the CPU time of the search and the final fits. Bars are one standard "
        "deviation over splits. The dashed line follows the best score that a given time buys."
    )
    if not all(r.cost.complete for group in groups for r in group.members.values()):
        caption += (
            " A hollow marker shows only the time of the final fits, and stays off that line."
        )
    return rendered("score_against_time", caption, figure)


def _cost_panel(axes: Axes, group: Group, names: list[str]) -> None:
    seconds = {r: max(r.cost.seconds, _LEAST_SECONDS) for r in group.members.values()}
    for name, result in group.members.items():
        look, mean = style.look(names.index(name)), result.test.mean()
        colour = look["color"]
        axes.errorbar(seconds[result], mean, result.test.std(), color=colour, lw=1, alpha=0.6)
        face = colour if result.cost.complete else "white"
        axes.plot(seconds[result], mean, ls="", mfc=face, ms=4.5, zorder=3, label=name, **look)
    low, high = min(seconds.values()) / 2, max(seconds.values()) * 2
    if timed := sorted((r for r in seconds if r.cost.complete), key=seconds.__getitem__):
        best = group.metric.merit(np.maximum.accumulate([merit(result) for result in timed]))
        times = [*(seconds[result] for result in timed), high]
        axes.step(times, [*best, best[-1]], where="post", color=style.GREY, lw=0.8, ls="--")
    axes.set(
        xscale="log", xlim=(low, high), title=style.wrapped(group.title), xlabel="CPU time (s)"
    )
    axes.set_ylabel(f"test {metric_label(group.metric)[:-2]}")
    if not group.metric.greater_is_better:
        axes.set_ylabel(f"{axes.get_ylabel()},\nlower is better")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 30 * low else (1,)))
    axes.xaxis.set_major_formatter(style.plain_ticks())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#eeeeee")


def rank_figure(name: str, ranking: Ranking) -> Plot:
    """Demšar's critical-difference diagram. Heights are in lines of text, downwards."""
    ranks, count = list(ranking.ranks.values()), len(ranking.ranks)
    half, top = math.ceil(count / 2), 0.9 + 0.45 * len(ranking.cliques)
    bottom, margin = top + half - 0.4, 0.04 * (count - 1)
    figure = Figure((style.PAGE, 0.5 + 0.18 * (bottom + 2.6)))
    axes = figure.add_subplot(xlim=(1 - margin, count + margin), ylim=(bottom, -2.6))
    axes.set_axis_off()
    _rank_axis(axes, ranking)
    for place, (model, rank) in enumerate(ranking.ranks.items()):
        left = place < half
        y, edge = (top + place, 1 - margin) if left else (top + count - 1 - place, count + margin)
        axes.plot([rank, rank, edge], [0, y, y], color="#444444", lw=0.8)
        label = f"{_short(model)}  {rank:.2f} " if left else f" {rank:.2f}  {_short(model)}"
        axes.text(edge, y, label, ha="right" if left else "left", va="center")
    for line, (first, last) in enumerate(ranking.cliques):
        ends = ranks[first] - margin / 4, ranks[last] + margin / 4
        axes.plot(ends, [0.5 + 0.45 * line] * 2, color=style.BLUE, lw=3, solid_capstyle="round")
    few = len(ranking.datasets) < ranking.datasets_needed
    axes.set_title(f"Mean rank over {len(ranking.datasets)} datasets{', too few to test' * few}")
    caption = f"A blue bar joins models that the tests cannot tell apart. {conclusion(ranking)}"
    return rendered(name, caption, figure)


def _rank_axis(axes: Axes, ranking: Ranking) -> None:
    count = len(ranking.ranks)
    axes.plot([1, count], [0, 0], color="black", lw=1)
    for rank in range(1, count + 1, math.ceil(count / 20)):
        axes.plot([rank, rank], [0, -0.2], color="black", lw=1)
        axes.text(rank, -0.3, str(rank), ha="center", va="bottom")
    label = f"critical difference {ranking.critical:.2f}"
    if ranking.critical <= count - 1:
        axes.plot([1, 1 + ranking.critical], [-1.5, -1.5], color=style.RED, marker="|", ms=6)
    else:
        label += ", wider than the whole axis"
    axes.text(1, -1.75, label, va="bottom", color=style.RED)


def _short(name: str) -> str:
    """A long name keeps both ends, since names of one model differ at the end."""
    return name if len(name) <= 48 else f"{name[:20]}…{name[-27:]}"
