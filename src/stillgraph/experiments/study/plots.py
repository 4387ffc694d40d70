"""A study's plots: its history, the importances of its keys, and a slice along each."""

import io
import math
from typing import TYPE_CHECKING

from optuna.distributions import CategoricalDistribution

from stillgraph.experiments.study.trials import Trials

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#777777"
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
_COLUMNS = 4


def draw(trials: Trials, title: str) -> dict[str, bytes]:
    """PNG files, by their paths below the study's folder."""
    from matplotlib import style  # slow to import, and only a search's end needs it
    from matplotlib.figure import Figure

    files = {}
    with style.context(["default", _STYLE]):
        for plot in (history, importances, slices):
            figure, content = Figure((6.4, 3.6), layout="constrained"), io.BytesIO()
            figure.suptitle(f"{title}: {plot.__name__}")
            plot(figure, trials)
            figure.savefig(content, format="png", metadata={"Software": None})
            files[f"plots/{plot.__name__}.png"] = content.getvalue()
    return files


def history(figure: "Figure", trials: Trials) -> None:
    axes, scale, numbers = figure.subplots(), trials.metric.scale, [r.number for r in trials.rows]
    points = [(row.number, scale * score) for row, score in trials.scored]
    axes.plot(*zip(*points, strict=True), "o", color=_BLUE, label="complete")
    own = [row for row in trials.rows if row.split is not None]
    if points := [(row.number, scale * row.score) for row in own if row.score is not None]:
        axes.plot(*zip(*points, strict=True), "o", color=_BLUE, mfc="none", label="of one split")
    best = [math.nan if score is None else scale * score for score in trials.best_so_far()]
    axes.step(numbers, best, where="post", color=_ORANGE, label="best so far")
    for state, marker in {"pruned": "v", "failed": "x"}.items():
        if found := [row.number for row in trials.rows if row.state == state]:
            where = {"transform": axes.get_xaxis_transform(), "clip_on": False}
            axes.plot(found, [0] * len(found), marker, color=_GREY, label=state, **where)  # type: ignore[arg-type]
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set(xlabel="trial", ylabel=_score_label(trials))
    figure.legend(loc="outside right center", frameon=False)


def importances(figure: "Figure", trials: Trials) -> None:
    if not (shares := trials.importances()):
        _note(figure, "Importances need two trials that differ in a key and in their score.")
        return
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(shares), list(shares.values()), color=_BLUE), fmt=" %.2f")
    axes.set(xlim=(0, 1.1), ylim=(max(len(shares), 3) - 0.5, -0.5))
    axes.set_xlabel(f"share of the score's variance (fANOVA, {len(trials.scored)} trials)")


def slices(figure: "Figure", trials: Trials) -> None:
    if not (keys := list(trials.space.distributions)):
        _note(figure, "This study searched no key.")
        return
    columns, rows = min(len(keys), _COLUMNS), math.ceil(len(keys) / _COLUMNS)
    figure.set_size_inches(max(6.4, 0.8 + 2.8 * columns), 0.8 + 2.8 * rows)
    grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for axes, key in zip(grid, keys, strict=False):
        _slice(axes, trials, key)
    for axes in grid[len(keys) :]:
        axes.remove()
    for axes in grid[::columns]:
        axes.set_ylabel(_score_label(trials))
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _slice(axes: "Axes", trials: Trials, key: str) -> None:
    distribution, rows = trials.space.distributions[key], [row for row, _ in trials.scored]
    places = [distribution.to_internal_repr(row.params[key]) for row in rows]
    if isinstance(distribution, CategoricalDistribution):
        axes.set_xticks(range(len(distribution.choices)), list(map(str, distribution.choices)))
        axes.set_xlim(-0.5, len(distribution.choices) - 0.5)
    else:
        for end in (distribution.low, distribution.high):  # type: ignore[attr-defined]
            axes.axvline(end, color=_GREY, linestyle=":", linewidth=1)
        if getattr(distribution, "log", False):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.tick_params(which="minor", labelbottom=False)
    scores, best = [trials.metric.scale * s for _, s in trials.scored], rows.index(trials.best)
    axes.plot(places, scores, "o", color=_BLUE, alpha=0.7, label="complete trial")
    axes.plot(places[best], scores[best], "*", color=_ORANGE, markersize=14, label="best trial")
    axes.set_xlabel(key)


def _score_label(trials: Trials) -> str:
    return f"validation {trials.metric.title}{trials.metric.unit}"


def _note(figure: "Figure", text: str) -> None:
    figure.text(0.5, 0.5, text, ha="center", color=_GREY)
