"""The node paper's Fig. 3: the score and the richness over two settings."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from stillgraph.report import style
from stillgraph.report.decimals import aligned
from stillgraph.report.entropy import MARK, NOTE
from stillgraph.report.labels import (
    ENTROPY,
    axis_label,
    conditions,
    key_label,
    richness_names,
    score_label,
    value_label,
)
from stillgraph.report.results import Result
from stillgraph.report.sweeps.finding import Sweep

_MARGIN, _GAP = 0.7, 0.1  # inches for the labels on the left, and between two maps


@dataclass(frozen=True)
class _Map:
    title: str
    values: dict[Result, float]
    texts: dict[Result, str]
    colours: str = "viridis"
    may_be_logarithmic: bool = True


def heat_map(sweep: Sweep, title: str) -> style.Plot:
    example, steps = sweep.example, sweep.all_steps
    maps = [_scores(sweep), *(_measure(sweep, name) for name in richness_names(sweep.points))]
    longest = max(len(line) for one in maps for t in one.texts.values() for line in t.split("\n"))
    needed = _GAP + style.DIGIT * (max(longest, 4) + 1) * len(steps)
    narrow = len(maps) == 1 and _MARGIN + needed <= style.COLUMN
    width = style.COLUMN if narrow else style.PAGE
    across = max(1, int((width - _MARGIN) / needed))
    height = 0.75 + 0.28 * len(sweep.lines)
    figure, panels = style.panel_grid(len(maps), height, min(across, 4), in_a_column=int(narrow))
    for axes, one in zip(panels, maps, strict=True):
        _draw(axes, sweep, one, numbered=_MARGIN + needed <= width)
    figure.suptitle(style.wrapped(title, int(13 * width)))
    caption = (
        f"{title}, over {key_label(example, sweep.across)} and {key_label(example, sweep.along)}, "
        "as in the node paper's Fig. 3. Lighter is a better score or a higher measure, and ± is "
        f"one standard deviation over splits. {conditions(sweep.points)}"
    )
    if "input_scale" in example.given.keys() - {sweep.along, sweep.across}:
        caption += f" The input scale is {value_label(example, example.given['input_scale'])}."
    if any(point.at_ceiling for point in sweep.points):
        caption += f" {NOTE}"
    kind = "richness" if len(maps) > 1 else "scores"
    return style.rendered(f"{example.dataset}_{kind}", caption, figure)


def _scores(sweep: Sweep) -> _Map:
    return _Map(
        f"test {score_label(sweep.example)}",
        {point: float(point.test.mean()) for point in sweep.points},
        {point: point.spread(point.test).replace(" ± ", "\n±") for point in sweep.points},
        "viridis" if sweep.example.metric.greater_is_better else "viridis_r",
        may_be_logarithmic=not sweep.example.metric.greater_is_better,
    )


def _measure(sweep: Sweep, name: str) -> _Map:
    values = {point: point.median(name) for point in sweep.points if name in point.measured}
    texts = {
        point: text + MARK * (name == ENTROPY and point.at_ceiling)
        for point, text in zip(values, aligned(list(values.values()), digits=3), strict=True)
    }
    return _Map(axis_label(sweep.example, name), values, texts)


def _draw(axes: Axes, sweep: Sweep, one: _Map, numbered: bool) -> None:
    example, steps = sweep.example, sweep.all_steps
    places = {
        point: (row, steps.index(point.given[sweep.along]))
        for row, line in enumerate(sweep.lines.values())
        for point in line
    }
    grid = np.full((len(sweep.lines), len(steps)), np.nan)
    for point, value in one.values.items():
        grid[places[point]] = value
    logarithmic = one.may_be_logarithmic and style.spans_decades(list(one.values.values()))
    norm = LogNorm() if logarithmic else Normalize()
    image = axes.imshow(grid, one.colours, norm, origin="lower", aspect="auto")
    if numbered:
        for point, text in one.texts.items():
            row, column = places[point]
            _, green, _, _ = image.cmap(norm(grid[row, column]))
            colour = "black" if green > 0.6 else "white"
            axes.text(column, row, text, ha="center", va="center", c=colour, size=7)
    else:
        axes.figure.colorbar(image, pad=0.01, aspect=10)
    labels = [value_label(example, step) for step in steps]
    axes.set_xticks(range(len(steps)), labels, rotation=90 * (not numbered))
    axes.set(title=style.wrapped(one.title), xlabel=axis_label(example, sweep.along))
    axes.set_yticks(range(len(sweep.lines)), [value_label(example, v) for v in sweep.lines])
    if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
        axes.set_ylabel(axis_label(example, sweep.across))
    else:
        axes.tick_params(labelleft=False)
