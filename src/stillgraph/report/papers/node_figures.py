"""The node paper's figures."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from stillgraph.encoders.esn import GraphESN
from stillgraph.graph.structure import Graph
from stillgraph.report import style
from stillgraph.report.entropy import MARK, NOTE
from stillgraph.report.papers import published
from stillgraph.report.papers.findings import Findings, Sweep, units
from stillgraph.report.papers.published import COLUMNS, title
from stillgraph.report.papers.tables import conditions
from stillgraph.report.results import Result
from stillgraph.report.style import DESIGN_STYLES, Plot, rendered

_SPECTRUM_UNITS = 256


def node_figures(findings: Findings) -> Iterator[Plot]:
    datasets = [
        d for d in published.NODE_DATASETS if any((d, c) in findings.cells for c in COLUMNS)
    ]
    if datasets:
        yield _accuracy(findings, datasets)
    yield _spectra()
    if datasets:
        yield _selected(findings, datasets)
    for dataset, sweep in findings.richness.items():
        yield _richness(dataset, sweep)


def _accuracy(findings: Findings, datasets: list[str]) -> Plot:
    columns = min(3, len(datasets))
    rows = math.ceil(len(datasets) / columns)
    figure = Figure((1.5 + 2.5 * columns, 0.4 + 2.3 * rows))
    for i, dataset in enumerate(datasets):
        axes = figure.add_subplot(rows, columns, i + 1)
        for y, design in enumerate(COLUMNS):
            if cell := findings.cells.get((dataset, design)):
                ours = {"color": style.BLUE, "fmt": "o", "label": "ours"}
                axes.errorbar(cell.test.mean(), y - 0.15, xerr=cell.test.std(), lw=1, **ours)  # type: ignore[arg-type]
            if paper := published.TABLE_1.get((dataset, design)):
                theirs = {"color": style.RED, "fmt": "s", "label": "paper", "mfc": "white"}
                axes.errorbar(paper[0], y + 0.15, xerr=paper[1], lw=1, **theirs)  # type: ignore[arg-type]
        axes.set_yticks(range(len(COLUMNS)), COLUMNS if i % columns == 0 else [""] * len(COLUMNS))
        axes.set(title=title(dataset), xlabel="test accuracy (%)", ylim=(len(COLUMNS) - 0.4, -0.6))
        axes.grid(axis="x", color="#e5e5e5")
    style.legend_above(figure, 2)
    caption = "Table 1 beside our results. Bars are one standard deviation over splits."
    return rendered("node_accuracy", caption, figure)


def _spectra() -> Plot:
    designs = [design for design in COLUMNS if design != "baseline"]
    loop = Graph(np.ones((1, 1), np.float32), np.zeros((2, 1), np.int64))  # of spectral radius 1
    figure = Figure((9, 4.7))
    for i, design in enumerate(designs):
        esn = GraphESN(_SPECTRUM_UNITS, reservoir=design, radius=1, random_state=0).fit(loop)
        values = np.linalg.eigvals(esn.recurrent_weights_.astype(np.float64))
        axes = figure.add_subplot(2, 4, i + 1, aspect="equal")
        axes.add_patch(Circle((0, 0), 1, fill=False, color="#cccccc", lw=0.8, zorder=0))
        axes.scatter(values.real, values.imag, s=3, lw=0, color=DESIGN_STYLES[design]["color"])
        axes.set(title=design + " (ours)" * (design == "block"), xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
        axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1], xlabel="real part", ylabel="imaginary part")
    caption = f"Fig. 1: each design's eigenvalues, at {_SPECTRUM_UNITS} units and radius 1."
    return rendered("spectra", caption, figure)


def _selected(findings: Findings, datasets: list[str]) -> Plot:
    figure = Figure((9, 6.8))
    panels = figure.subplots(3, sharex=True)
    for x, dataset in enumerate(datasets):
        for i, design in enumerate(COLUMNS):
            if not (cell := findings.cells.get((dataset, design))):
                continue
            radius = cell.param("radius")
            measured = [radius, cell.measure("renyi_entropy"), cell.measure("uncoupled_features")]
            for axes, values in zip(panels, measured, strict=True):
                at, look = x + (i - 3.5) / 9.5, DESIGN_STYLES[design]
                values = values if np.isnan(values).all() else values[~np.isnan(values)]
                axes.vlines(at, values.min(), values.max(), color=look["color"], lw=1)
                axes.plot(at, np.median(values), ls="", label=design, **look)
            if not np.isnan(measured[1]).all():
                _ceiling(panels[1], x, at, cell)
    panels[0].axhline(1, color=style.GREY, lw=0.8, ls="--", zorder=0)
    labels = ["radius × α", "entropy (nats)", "uncoupled features"]
    for axes, label in zip(panels, labels, strict=True):
        axes.set(ylabel=label, xlim=(-0.5, len(datasets) - 0.5))
        if axes is not panels[1] and any(line.get_ydata()[0] > 0 for line in axes.lines):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(style.plain_ticks())
        for x in range(1, len(datasets), 2):
            axes.axvspan(x - 0.5, x + 0.5, color="#f2f2f2", lw=0, zorder=-1)
    panels[2].set_xticks(range(len(datasets)), [title(d).replace(" ", "\n") for d in datasets])
    panels[2].set_xlabel("dataset")
    style.legend_above(figure, len(COLUMNS))
    caption = (
        "Fig. 2: the selected models' radius and richness. Markers are medians over splits, and "
        "bars the range. The dashed line is the stability bound, and the dotted lines are the "
        "entropy's ceilings."
    )
    if any(text.get_text() == MARK for text in panels[1].texts):
        caption += f" {NOTE}"
    return rendered("selected_richness", caption, figure)


def _ceiling(axes: Axes, middle: int, at: float, cell: Result) -> None:
    top = cell.entropy_ceiling
    axes.plot([middle - 0.5, middle + 0.5], [top, top], color=style.GREY, lw=0.8, ls=":", zorder=0)
    axes.set_ymargin(0.12)
    if cell.at_ceiling:
        axes.annotate(MARK, (at, top), (0, 5), textcoords="offset points", ha="center", size=8)


def _richness(dataset: str, sweep: Sweep) -> Plot:
    widths = sorted(set(units(sweep.points).tolist()))
    grids = np.full((4, len(sweep.lines), len(widths)), np.nan)
    marks = np.full(grids.shape[1:], "", object)
    for row, line in enumerate(sweep.lines.values()):
        for point, width in zip(line, units(line), strict=True):
            measured = [point.measure(name)[0] for name in ("renyi_entropy", "uncoupled_features")]
            grids[:, row, widths.index(width)] = [point.test.mean(), point.test.std(), *measured]
            marks[row, widths.index(width)] = MARK * point.at_ceiling
    accuracy, deviation, entropy, uncoupled = grids
    figure = Figure((max(9, 1.8 * len(widths)), max(3.6, 1 + 0.42 * len(sweep.lines))))
    panels = figure.subplots(1, 3, sharey=True)
    _heatmap(panels[0], "test accuracy (%)", Normalize(), "{:.1f}\n±{:.1f}", accuracy, deviation)
    _heatmap(panels[1], "entropy (nats)", Normalize(), "{:.2f}{}", entropy, marks)
    _heatmap(panels[2], "uncoupled features", LogNorm(1), "{:.0f}", uncoupled)
    for axes in panels:
        axes.set_xticks(range(len(widths)), map(str, widths))
        axes.set_xlabel("units")
    panels[0].set_yticks(range(len(sweep.lines)), [f"{radius:g}" for radius in sweep.lines])
    panels[0].set_ylabel("radius × α")
    caption = (
        f"{'Fig. 3: ' * (dataset == 'squirrel')}{title(dataset)} over radius and units, at input "
        f"scale {sweep.points[0].params[0]['input_scale']:g}. Lighter is higher, and ± is one "
        f"standard deviation over splits. {conditions(sweep.points)}"
    )
    if MARK in marks:
        caption += f" {NOTE}"
    return rendered(f"{dataset}_richness", caption, figure)


def _heatmap(axes: Axes, name: str, norm: Normalize, label: str, *grids: np.ndarray) -> None:
    axes.imshow(grids[0], "viridis", norm, origin="lower", aspect="auto")
    axes.set_title(name)
    for row, column in np.argwhere(~np.isnan(grids[0])):
        values = [grid[row, column] for grid in grids]
        colour = "black" if norm(values[0]) > 0.55 else "white"
        axes.text(column, row, label.format(*values), ha="center", va="center", c=colour, size=8)
