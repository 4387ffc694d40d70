"""What `dvc exp show` and `dvc plots show` read: one score for each study, and a few images."""

import glob
import json
import math
from collections.abc import Mapping
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stillgraph.outputs import write_files
from stillgraph.report import style
from stillgraph.report.comparison.groups import with_decimals
from stillgraph.report.comparison.names import dataset_title, grouped, model_names
from stillgraph.report.display_names import with_names
from stillgraph.report.results import Result, read_result

_COLUMNS = 3


def write_overview(folder: Path, studies: list[tuple[str, str]], names: Mapping[str, str]) -> None:
    """`folder` holds the pipeline's search/ and test/, and its report. It gains metrics/, plots/
    and the figure `studies`."""
    results, scores, images = [], {}, {}
    for dataset, model in studies:
        name = f"{dataset}-{model}"
        result = read_result(folder / "test" / name)
        results.append(result)
        scores[name] = {
            f"test_{result.metric.name}": float(result.test.mean()) / result.metric.scale
        }
        for history in folder.glob(f"*/{glob.escape(name)}/plots/history.png"):
            images[f"search/{name}.png"] = history.read_bytes()
    figures = (png for png in folder.glob("figures/png/*.png") if png.name != "studies.png")
    images |= {f"report/{png.name}": png.read_bytes() for png in figures}
    files = {"metrics/test.json": (json.dumps(scores, indent=2) + "\n").encode()}
    if studies:  # a pipeline may run only sweeps
        with matplotlib.style.context(["default", style.RC]):
            figure = _scores_figure(with_decimals(with_names(results, names)))
            plot = style.rendered("studies", "Test scores", figure)
        files |= {"figures/png/studies.png": plot.png, "figures/pdf/studies.pdf": plot.pdf}
        images["studies.png"] = plot.png
    files |= {f"plots/main/{name}": content for name, content in images.items()}
    write_files(folder, files, "overview")


def _scores_figure(results: list[Result]) -> Figure:
    """A panel for each dataset, since their metrics and ranges differ."""
    names, by_dataset = model_names(results), grouped(results, dataset_title)
    columns = min(len(by_dataset), _COLUMNS)
    rows, most = math.ceil(len(by_dataset) / columns), max(map(len, by_dataset.values()))
    figure = Figure((style.PAGE if columns > 1 else style.COLUMN, 0.3 + rows * (0.9 + 0.35 * most)))
    figure.suptitle("Test scores: each split, and their mean")
    for place, (dataset, own) in enumerate(by_dataset.items(), 1):
        _panel(figure.add_subplot(rows, columns, place), dataset, {names[r]: r for r in own})
    return figure


def _panel(axes: Axes, dataset: str, results: dict[str, Result]) -> None:
    for row, result in enumerate(results.values()):
        mean = float(result.test.mean())
        axes.plot(result.test, [row] * len(result.test), "o", color=style.SKY, alpha=0.5, mew=0)
        axes.plot(mean, row, "D", color=style.BLUE)
        axes.text(mean, row - 0.18, result.shown(mean), ha="center", fontsize=8)
    metric = next(iter(results.values())).metric
    labels = [style.wrapped(name, 16) for name in results]
    axes.set_yticks(range(len(results)), labels, parse_math=False)
    axes.set_ylim(len(results) - 0.6, -0.7)
    axes.margins(x=0.12)
    axes.set_title(dataset, parse_math=False)
    axes.set_xlabel(f"{metric.title}{metric.unit}", parse_math=False)
