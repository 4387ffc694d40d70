"""Entropy and uncoupled features over layers or iterations."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stillgraph.report import style
from stillgraph.report.papers.findings import Findings
from stillgraph.report.papers.published import title
from stillgraph.report.results import Result
from stillgraph.report.style import Plot, rendered

_MEASURES = {"entropy": "Rényi entropy (nats)", "uncoupled_features": "uncoupled features"}
_CAPTION = (
    "Over-smoothing: the richness of the node states after each step of one network, on at most "
    "2,000 nodes. A line that falls shows states that grow alike. The dotted line is the "
    "entropy's ceiling, log n for n nodes; a network that reaches it cannot show more richness."
)
_PROFILED_NODES = 2000


def smoothing_figures(findings: Findings) -> Iterator[Plot]:
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in findings.results:
        if result.profile:
            groups[result.dataset, result.model].append(result)
    if not groups:
        return
    figure = Figure((max(5, 3.3 * len(groups)), 5.2))
    grid = figure.subplots(2, len(groups), sharex="col", squeeze=False)
    for panels, ((dataset, model), results) in zip(grid.T, groups.items(), strict=True):
        for result, look in zip(results, cycle(style.DESIGN_STYLES.values())):
            steps, label = range(1, len(result.profile) + 1), _label(result, results)
            for axes, name in zip(panels, _MEASURES, strict=True):
                values = [getattr(step, name) for step in result.profile]
                axes.plot(steps, values, linewidth=1.2, markersize=3, label=label, **look)
        panels[0].axhline(_ceiling(results[0]), color=style.GREY, lw=0.8, ls=":")
        for axes, name in zip(panels, _MEASURES.values(), strict=True):
            axes.set_ylabel(name)
            axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
            axes.grid(axis="y", color="#e5e5e5")
        panels[0].set_title(f"{title(dataset)}, {model}", parse_math=False)
        panels[0].legend()
        panels[1].set_xlabel(results[0].profile[-1].name.split()[-2])
        panels[1].xaxis.set_major_locator(MaxNLocator(integer=True))
    yield rendered("smoothing", _CAPTION, figure)


def _ceiling(result: Result) -> float:
    """The profile of a graph dataset measures its graphs' nodes, whose number is not recorded."""
    most = math.log(_PROFILED_NODES)
    graphs = result.dataset_config.get("task") == "graph"
    return most if graphs else min(most, result.entropy_ceiling)


def _label(result: Result, group: list[Result]) -> str:
    """The settings in which it differs from the others."""
    own = result.params[0]
    keys = [key for key in own if any(other.params[0].get(key) != own[key] for other in group)]
    words = [f"{key} {own[key]}" for key in keys or ["units"] if key in own]
    return (", ".join(words) or result.model).replace("$", r"\$")
