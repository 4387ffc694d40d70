"""Every trial's validation score against a measure of its features."""

import math
from collections.abc import Iterator

from matplotlib.axes import Axes

from stillgraph.measures import TRIAL_ROWS
from stillgraph.report import style
from stillgraph.report.entropy import entropy_limits
from stillgraph.report.labels import ENTROPY, axis_label, score_label
from stillgraph.report.results import Result
from stillgraph.report.studies.lineup import Lineup


def trials_figures(lineup: Lineup) -> Iterator[style.Plot]:
    trials = [trial for result in lineup.results for trial in result.measured_trials]
    for name in dict.fromkeys(name for trial in trials for name in trial.measures):
        yield _figure(lineup, name)


def _figure(lineup: Lineup, name: str) -> style.Plot:
    datasets = {
        title: measured
        for title, designs in lineup.datasets.items()
        if (measured := {label: r for label, r in designs.items() if _points(r, name)})
    }
    figure, panels = style.panel_grid(len(datasets), 1.9, across=3)
    for axes, (title, designs) in zip(panels, datasets.items(), strict=True):
        _panel(axes, designs, name, lineup.labels)
        axes.set_title(style.wrapped(title))
    style.legend_above(figure)
    caption = (
        "Each point is a trial: its mean validation score, against a measure of its features on "
        f"at most {TRIAL_ROWS:,} rows."
    )
    caption += " The dotted line is the entropy's ceiling." * (name == ENTROPY)
    return style.rendered(f"{lineup.level}_trials_{name}", caption, figure)


def _panel(axes: Axes, designs: dict[str, Result], name: str, labels: list[str]) -> None:
    drawn: list[float] = []
    for label, result in designs.items():
        values, scores = zip(*_points(result, name), strict=True)
        look = style.look(labels.index(label))
        axes.plot(values, scores, ls="", alpha=0.75, mew=0, label=label, **look)
        drawn += values
    if name == ENTROPY:
        ceiling = min(result.entropy_ceiling, math.log(TRIAL_ROWS))
        axes.axvline(ceiling, color=style.GREY, lw=0.8, ls=":")
        axes.set_xlim(entropy_limits(axes.get_xlim()))
    else:
        style.fit_scale(axes, "x", drawn)
    axes.set(xlabel=axis_label(result, name), ylabel=f"validation {score_label(result)}")
    axes.grid(color=style.FAINT)


def _points(result: Result, name: str) -> list[tuple[float, float]]:
    return [
        (trial.measures[name], result.metric.scale * trial.val_score)
        for trial in result.measured_trials
        if name in trial.measures
    ]
