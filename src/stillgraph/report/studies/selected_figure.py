"""The node paper's Fig. 2: what each design's search selected, and how rich its features are."""

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import median_low

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stillgraph.report import style
from stillgraph.report.entropy import MARK, NOTE, entropy_limits
from stillgraph.report.labels import ENTROPY, axis_label, richness_names
from stillgraph.report.results import Result
from stillgraph.report.studies.lineup import Lineup

_NAMES = {"node": "selected_richness", "graph": "selected_richness_graphs"}
_MARKERS_IN_A_COLUMN, _DATASETS_IN_A_COLUMN = 20, 3


def selected_figures(lineup: Lineup) -> Iterator[style.Plot]:
    quantities = dict.fromkeys(_settings(lineup.results), Result.param)
    quantities |= dict.fromkeys(richness_names(lineup.results), Result.measure)
    if not quantities:
        return
    count = len(lineup.datasets)
    narrow = count <= _DATASETS_IN_A_COLUMN and count * len(lineup.labels) <= _MARKERS_IN_A_COLUMN
    width = style.COLUMN if narrow else style.PAGE
    figure = Figure((width, min(style.TALLEST, 0.8 + 1.15 * len(quantities))))
    panels = figure.subplots(len(quantities), sharex=True, squeeze=False)[:, 0]
    for axes, (name, values_of) in zip(panels, quantities.items(), strict=True):
        _panel(axes, lineup, name, values_of)
    characters = int(13 * width / count)
    titles = [style.wrapped(title, max(characters, 10)) for title in lineup.datasets]
    panels[-1].set_xticks(range(count), titles, rotation=90 * (characters < 8))
    style.legend_above(figure)
    caption = (
        "The selected settings and the richness of the features, as in the node paper's Fig. 2. "
        "Markers are medians over splits, and bars the range."
    )
    caption += " The dashed line is the stability bound." * ("radius" in quantities)
    caption += " The dotted lines are the entropy's ceilings." * (ENTROPY in quantities)
    if any(result.at_ceiling for result in lineup.results):
        caption += f" {NOTE}"
    yield style.rendered(_NAMES[lineup.level], caption, figure)


def _settings(results: list[Result]) -> list[str]:
    """The width, and the radius or else the number that most searches chose."""
    counts = Counter(key for result in results for key in result.searched if key != "units")
    keys = dict.fromkeys(["radius", *(key for key, _ in counts.most_common()), "units"])
    held = [key for key in keys if any(not np.isnan(r.param(key)).all() for r in results)]
    return [key for key in held if key in (held[0], "units")]


def _panel(
    axes: Axes, lineup: Lineup, name: str, values_of: Callable[[Result, str], np.ndarray]
) -> None:
    labels, drawn = lineup.labels, []
    for middle, designs in enumerate(lineup.datasets.values()):
        if middle % 2:
            axes.axvspan(middle - 0.5, middle + 0.5, color="#f2f2f2", lw=0, zorder=-1)
        for label, result in designs.items():
            values = values_of(result, name)
            if not len(values := values[~np.isnan(values)]):
                continue
            place = labels.index(label)
            at, look = middle - 0.5 + (place + 1) / (len(labels) + 1), style.look(place)
            axes.vlines(at, values.min(), values.max(), color=look["color"], lw=1)
            median = np.median if name in result.measures else median_low
            axes.plot(at, median(values), ls="", label=label, **look)
            drawn += values.tolist()
            if name == ENTROPY:
                _ceiling(axes, middle, at, result)
    if name == "radius":
        axes.axhline(1, color=style.GREY, lw=0.8, ls="--", zorder=0)
    if name == ENTROPY:
        axes.set_ylim(entropy_limits(axes.get_ylim()))
    else:
        style.fit_scale(axes, "y", drawn)
    label = style.wrapped(axis_label(lineup.results[0], name), 16)
    axes.set(ylabel=label, xlim=(-0.5, len(lineup.datasets) - 0.5))


def _ceiling(axes: Axes, middle: int, at: float, result: Result) -> None:
    top = result.entropy_ceiling
    axes.plot([middle - 0.5, middle + 0.5], [top, top], color=style.GREY, lw=0.8, ls=":", zorder=0)
    axes.set_ymargin(0.15)
    if result.at_ceiling:
        axes.annotate(MARK, (at, top), (0, 4), textcoords="offset points", ha="center", size=7)
