"""The graph paper's figures: accuracy and conditioning against width."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stillgraph.report import style
from stillgraph.report.papers.findings import (
    Findings,
    Sweep,
    median_threshold,
    units,
    units_to_match_rows,
)
from stillgraph.report.papers.published import title
from stillgraph.report.papers.tables import conditions
from stillgraph.report.results import Result
from stillgraph.report.style import Plot, band, rendered

_PARTS = {
    "train": {"label": "train", "color": style.GREEN, "marker": "^", "ls": "-"},
    "val": {"label": "validation", "color": style.ORANGE, "marker": "s", "ls": "--"},
    "test": {"label": "test", "color": style.BLUE, "marker": "o", "ls": "-"},
}


def graph_figures(findings: Findings) -> Iterator[Plot]:
    for dataset, sweep in findings.widths.items():
        yield _widths(dataset, sweep)


def _widths(dataset: str, sweep: Sweep) -> Plot:
    figure = Figure((max(6, 3 * len(sweep.lines)), 7))
    grid = figure.subplots(3, len(sweep.lines), sharex=True, sharey="row", squeeze=False)
    for panels, (gain, line) in zip(grid.T, sweep.lines.items(), strict=True):
        panels[0].set_title(f"{title(dataset)}, gain {gain:g}", parse_math=False)
        _one_gain(list(panels), line)
    labels = ["accuracy (%),\nno penalty", "accuracy (%),\npenalty chosen on validation"]
    labels.append("log$_{10}$ condition number\nof the Gram matrix")
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    lowest = min(axes.get_ylim()[0] for axes in grid[:2, 0])
    for axes in grid[:2, 0]:
        axes.set_ylim(lowest, 102)
    style.legend_above(figure, 5 if len(sweep.lines) > 2 else 3)
    caption = (
        f"{title(dataset)} against width. Bands are one standard deviation over folds. The "
        "condition number is that of the standardised training features, over the non-zero "
        f"eigenvalues, so a singular matrix levels off at 10¹² to 10¹³. {conditions(sweep.points)}"
    )
    return rendered(f"{dataset}_widths", caption, figure)


def _one_gain(panels: list[Axes], line: list[Result]) -> None:
    widths, threshold = units(line), median_threshold(line)
    for part, look in _PARTS.items():
        band(panels[0], widths, np.array([point.unpenalised[part] for point in line]), **look)
        band(panels[1], widths, np.array([point.scores[part] for point in line]), **look)
    logs = np.log10([point.measure("gram_condition") for point in line])
    band(panels[2], widths, logs, color=style.RED, marker="o")
    if np.isnan(logs).all():
        panels[2].text(0.5, 0.5, "not measured", ha="center", transform=panels[2].transAxes)
    for axes in panels:
        if threshold is not None:
            axes.axvline(threshold, color="black", lw=0.9, ls="--", label="interpolation threshold")
        matched = units_to_match_rows(line)
        axes.axvline(matched, color=style.GREY, lw=0.9, ls=":", label="features = training graphs")
        axes.grid(axis="y", color="#e5e5e5")
    panels[2].set(xscale="log", xlabel="units in each layer")
    panels[2].xaxis.set_major_formatter(style.plain_ticks())
