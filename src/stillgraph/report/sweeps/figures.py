"""Which figures each sweep gets, and their names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stillgraph.report.comparison.names import dataset_title
from stillgraph.report.labels import design_labels, richness_names
from stillgraph.report.results import PLUGGABLE
from stillgraph.report.style import Plot, file_name
from stillgraph.report.sweeps.curves import curve_figures
from stillgraph.report.sweeps.finding import Sweep
from stillgraph.report.sweeps.heat_map import heat_map


def sweep_labels(sweeps: Sequence[Sweep]) -> dict[Sweep, str]:
    """Each one's design, or its model if the design is what it varies."""
    designs = design_labels([sweep.example for sweep in sweeps])
    return {
        sweep: sweep.example.display(sweep.example.variant)
        if {sweep.along, sweep.across} & set(PLUGGABLE)
        else designs[sweep.example]
        for sweep in sweeps
    }


def sweep_figures(sweeps: Sequence[Sweep]) -> Iterator[Plot]:
    """A dataset's first sweep of a kind has the plain name, and the others add their design's."""
    taken: Counter[str] = Counter()
    for sweep, label in sweep_labels(sweeps).items():
        example = sweep.example
        title = f"{dataset_title(example)}, {label}"
        grid = len(sweep.lines) > 1
        curves = sweep.over_width if grid else sweep.is_curve
        mapped = grid and (richness_names(sweep.points) or not curves)
        plots = [heat_map(sweep, title)] if mapped else []
        if curves:
            plots += curve_figures(sweep, title)
        for plot in plots:
            name = plot.name
            if name in taken:
                name = file_name(f"{name}_{example.design}_{example.part('pooling')}".rstrip("_"))
            taken[name] += 1
            yield replace(plot, name=f"{name}_{taken[name]}" if taken[name] > 1 else name)
