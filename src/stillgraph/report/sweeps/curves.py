"""The graph paper's figure of double descent: scores and measures along one setting."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stillgraph.report import style
from stillgraph.report.entropy import entropy_limits
from stillgraph.report.labels import (
    CONDITION,
    ENTROPY,
    axis_label,
    conditions,
    key_label,
    measure_names,
    richness_names,
    score_label,
    setting,
)
from stillgraph.report.results import Result
from stillgraph.report.sweeps.finding import Sweep
from stillgraph.report.sweeps.thresholds import (
    has_thresholds,
    median_threshold,
    units_to_match_rows,
)

_PARTS = {
    "train": {"label": "train", "color": style.GREEN, "marker": "^", "ls": "-"},
    "val": {"label": "validation", "color": style.ORANGE, "marker": "s", "ls": "--"},
    "test": {"label": "test", "color": style.BLUE, "marker": "o", "ls": "-"},
}
_LINES_ON_A_PAGE = 4
_MARGIN = 0.7  # inches for the labels on the left


def curve_figures(sweep: Sweep, title: str) -> Iterator[style.Plot]:
    """A column of panels for each line, in as many figures as that takes."""
    example, values = sweep.example, list(sweep.lines)
    caption = (
        f"{title}, against {key_label(example, sweep.along)}. Bands are one standard deviation "
        f"over splits. {conditions(sweep.points)}"
    )
    if CONDITION in measure_names(sweep.points):
        caption += (
            " The condition number is that of the training features' Gram matrix, over the "
            "non-zero eigenvalues, so a singular matrix levels off at 10¹² to 10¹³."
        )
    name = f"{example.dataset}_{'widths' if sweep.over_width else f'over_{sweep.along}'}"
    size = math.ceil(len(values) / math.ceil(len(values) / _LINES_ON_A_PAGE))
    for start in range(0, len(values), size):
        figure = _figure(sweep, values[start : start + size], title)
        yield style.rendered(name + "_continued" * (start > 0), caption, figure)


def _figure(sweep: Sweep, values: list[Any], title: str) -> Figure:
    example, scored = sweep.example, 1 + sweep.has_unpenalised
    measures = [name for name in measure_names(sweep.points) if name == CONDITION]
    measures += richness_names(sweep.points)
    width, rows = style.PAGE if len(values) > 1 else style.COLUMN, scored + len(measures)
    figure = Figure((width, min(style.TALLEST, 1.1 + 1.3 * rows)))
    grid = figure.subplots(rows, len(values), sharex=True, sharey="row", squeeze=False)
    for panels, value in zip(grid.T, values, strict=True):
        _scores(list(panels[:scored]), sweep, sweep.lines[value])
        for axes, name in zip(panels[scored:], measures, strict=True):
            _measure(axes, sweep, sweep.lines[value], name)
        for axes in panels:
            _landmarks(axes, sweep, sweep.lines[value])
        words = [title, *([setting(example, sweep.across, value)] if sweep.across else [])]
        panels[0].set_title(
            "\n".join(style.wrapped(w, int(12 * width / len(values))) for w in words)
        )
        panels[-1].set_xlabel(axis_label(example, sweep.along))
    kinds = [",\nno penalty", ",\nchosen penalty"] if sweep.has_unpenalised else [""]
    labels = [score_label(example) + kind for kind in kinds]
    labels += [
        style.wrapped("log₁₀ " * (name == CONDITION) + axis_label(example, name), 18)
        for name in measures
    ]
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    style.fit_scale(grid[0, 0], "x", sweep.all_steps)
    style.tick_steps(grid[0, 0], sweep.all_steps, 0.85 * (width - _MARGIN) / len(values))
    if not example.metric.greater_is_better:
        for axes, by_point in zip(grid[:scored, 0], _kinds(sweep, sweep.points), strict=True):
            _scale_errors(axes, [scores["test"].mean() for scores in by_point])
    if ENTROPY in measures:
        axes = grid[scored + measures.index(ENTROPY), 0]
        axes.set_ylim(entropy_limits(axes.get_ylim()))
    style.legend_above(figure)
    return figure


def _kinds(sweep: Sweep, points: list[Result]) -> list[list[dict[str, np.ndarray]]]:
    """For each row of panels with scores, those of the points."""
    unpenalised = [[point.unpenalised for point in points]] * sweep.has_unpenalised
    return [*unpenalised, [point.scores for point in points]]


def _scale_errors(axes: Axes, errors: list[float]) -> None:
    """At the threshold a test error may rise a thousandfold, and the training error vanishes."""
    if style.spans_decades(errors):
        style.fit_scale(axes, "y", errors)
        axes.set_ylim(max(axes.get_ylim()[0], min(errors) / 100), 2 * axes.dataLim.ymax)


def _scores(panels: list[Axes], sweep: Sweep, line: list[Result]) -> None:
    for axes, by_point in zip(panels, _kinds(sweep, line), strict=True):
        for part, look in _PARTS.items():
            by_split = np.array([scores[part] for scores in by_point])
            style.band(axes, np.array(sweep.steps(line)), by_split, **look)


def _measure(axes: Axes, sweep: Sweep, line: list[Result], name: str) -> None:
    by_split = np.array([point.measure(name) for point in line])
    by_split = np.log10(by_split) if name == CONDITION else by_split
    style.band(axes, np.array(sweep.steps(line)), by_split, color=style.RED, marker="o")


def _landmarks(axes: Axes, sweep: Sweep, line: list[Result]) -> None:
    axes.grid(axis="y", color=style.FAINT)
    if has_thresholds(sweep) and (threshold := median_threshold(line)):
        axes.axvline(threshold, color="black", lw=0.9, ls="--", label="interpolation threshold")
    matched, steps = sweep.over_width and units_to_match_rows(line), sweep.steps(line)
    if matched and steps[0] / 2 <= matched <= 2 * steps[-1]:
        label = f"features = training {sweep.example.level}s"
        axes.axvline(matched, color=style.GREY, lw=0.9, ls=":", label=label)
