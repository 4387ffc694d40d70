"""The numbers behind the figures of sweeps."""

from collections.abc import Iterator, Sequence

import numpy as np

from stillgraph.data.splits import PARTS
from stillgraph.report import entropy
from stillgraph.report.comparison.names import dataset_title
from stillgraph.report.decimals import median_cells
from stillgraph.report.formats import Table, span, without_blanks
from stillgraph.report.labels import (
    CONDITION,
    ENTROPY,
    key_label,
    measure_names,
    score_label,
    value_label,
)
from stillgraph.report.results import Result
from stillgraph.report.sweeps.figures import sweep_labels
from stillgraph.report.sweeps.finding import Sweep
from stillgraph.report.sweeps.thresholds import (
    has_thresholds,
    median_threshold,
    thresholds,
    units_to_match_rows,
)

_HEADINGS = {ENTROPY: "entropy", CONDITION: "condition", "gram_rank": "rank"}

Labelled = dict[Sweep, str]


def sweep_tables(sweeps: Sequence[Sweep]) -> Iterator[Table]:
    labels = sweep_labels(sweeps)
    if reaching := {sweep: label for sweep, label in labels.items() if has_thresholds(sweep)}:
        yield _thresholds(reaching)
    if widths := {s: label for s, label in labels.items() if s.over_width and s.has_unpenalised}:
        yield _points("widths", "at every width", widths, PARTS, PARTS)
    if others := {sweep: label for sweep, label in labels.items() if sweep not in widths}:
        yield _points("richness", "at every point of the sweeps", others, (), ("val", "test"))


def _thresholds(sweeps: Labelled) -> Table:
    keys, rows = list(dict.fromkeys(sweep.across for sweep in sweeps if sweep.across)), []
    for sweep, label in sweeps.items():
        for line in sweep.lines.values():
            found, median = thresholds(line), median_threshold(line)
            matched = units_to_match_rows(line)
            rows.append(
                [
                    *_naming(line[0], label, sweep, keys),
                    f"{matched:.0f}" if matched else "",
                    "not reached" if median is None else f"{median:g}",
                    span(np.array([split.width for split in found], float)),
                    f"{100 * np.mean([split.ceiling for split in found]):.2f}",
                ]
            )
    level = " or ".join(dict.fromkeys(f"{sweep.example.level}s" for sweep in sweeps))
    header = ["dataset", "model", *(key_label(sweep.example, key) for key in keys)]
    header += [f"features = {level} at", "threshold", "over folds", "ceiling %"]
    note = (
        "In units. The threshold is the least width tried at which training accuracy with no "
        "penalty is 100 %, as a median over folds. Where rows with equal features and different "
        "labels rule that out, it is the least within 0.1 points of the widest model's ceiling."
    )
    return Table("thresholds", "Interpolation thresholds", header, rows, note, keys=2 + len(keys))


def _points(
    name: str, where: str, sweeps: Labelled, unpenalised: Sequence[str], parts: Sequence[str]
) -> Table:
    points = [point for sweep in sweeps for point in sweep.points]
    keys = [*(sweep.across for sweep in sweeps), *(sweep.along for sweep in sweeps)]
    keys, measures = list(dict.fromkeys(filter(None, keys))), measure_names(points)
    metrics, medians = {score_label(point) for point in points}, median_cells(points, measures)
    rows = [
        [*_naming(point, label, sweep, keys), score_label(point) * (len(metrics) > 1)]
        + [point.spread(point.unpenalised[part]) for part in unpenalised]
        + [point.spread(point.scores[part]) for part in parts]
        + medians[point]
        for sweep, label in sweeps.items()
        for point in sweep.points
    ]
    headings = {key: _HEADINGS.get(key) or key_label(points[0], key) for key in keys + measures}
    header = ["dataset", "model", *(headings[key] for key in keys), "metric"]
    header += [*(f"{part}, no penalty" for part in unpenalised), *parts]
    header += [headings[measure] for measure in measures]
    title = f"The {metrics.pop() if len(metrics) == 1 else 'scores'} and the measures {where}"
    links = {(row, 1): point.link for row, point in enumerate(points)}
    table = Table(name, title, header, rows, links=links, keys=2 + len(keys))
    if ENTROPY in measures:
        table = entropy.with_marks(table, headings[ENTROPY], points)
    return without_blanks(table)


def _naming(point: Result, label: str, sweep: Sweep, keys: list[str]) -> list[str]:
    own = (sweep.along, sweep.across)
    values = [value_label(point, point.given[key]) if key in own else "" for key in keys]
    return [dataset_title(point), label, *values]
