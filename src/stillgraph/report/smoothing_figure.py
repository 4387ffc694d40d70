"""Entropy and uncoupled features over layers or iterations."""

import math
from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stillgraph.report import style
from stillgraph.report.comparison.names import dataset_title, grouped
from stillgraph.report.labels import own_settings
from stillgraph.report.results import Result
from stillgraph.report.style import Plot, rendered

_MEASURES = {"entropy": "Rényi entropy (nats)", "uncoupled_features": "uncoupled features"}
_CAPTION = (
    "Over-smoothing: the richness of the node states after each step of one network, on at most "
    "2,000 nodes. A line that falls shows states that grow alike. The dotted line is the "
    "entropy's ceiling, log n for n nodes; a network that reaches it cannot show more richness."
)
_PROFILED_NODES = 2000


def smoothing_figures(every: Sequence[Result]) -> Iterator[Plot]:
    profiled = [result for result in every if result.profile]
    groups = grouped(profiled, lambda result: (dataset_title(result), result.display(result.model)))
    if not groups:
        return
    figure = Figure((style.PAGE if len(groups) > 1 else style.COLUMN, 3.8))
    grid = figure.subplots(2, len(groups), sharex="col", squeeze=False)
    for panels, ((dataset, model), results) in zip(grid.T, groups.items(), strict=True):
        for place, result in enumerate(results):
            steps, look = range(1, len(result.profile) + 1), style.look(place)
            label = own_settings(result, results) or model
            for axes, name in zip(panels, _MEASURES, strict=True):
                values = [getattr(step, name) for step in result.profile]
                axes.plot(steps, values, linewidth=1.2, markersize=3, label=label, **look)
        panels[0].axhline(_ceiling(results[0]), color=style.GREY, lw=0.8, ls=":")
        for axes, name in zip(panels, _MEASURES.values(), strict=True):
            axes.set_ylabel(name)
            axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
            axes.grid(axis="y", color=style.FAINT)
        panels[0].set_title(style.wrapped(f"{dataset}, {model}"))
        panels[0].legend()
        panels[1].set_xlabel(results[0].profile[-1].name.split()[-2])
        panels[1].xaxis.set_major_locator(MaxNLocator(integer=True))
    yield rendered("smoothing", _CAPTION, figure)


def _ceiling(result: Result) -> float:
    """The profile of a graph dataset measures its graphs' nodes, whose number is not recorded."""
    most = math.log(_PROFILED_NODES)
    graphs = result.dataset_config.get("task") == "graph"
    return most if graphs else min(most, result.entropy_ceiling)
