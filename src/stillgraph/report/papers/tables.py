"""The papers' tables, and the numbers behind their figures."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stillgraph.data.splits import PARTS
from stillgraph.report import entropy
from stillgraph.report.formats import Table, counted, median_of, span, spread
from stillgraph.report.papers import published
from stillgraph.report.papers.claims import Verdict
from stillgraph.report.papers.findings import (
    Findings,
    median_threshold,
    thresholds,
    units_to_match_rows,
)
from stillgraph.report.papers.published import COLUMNS, TABLE_1, catalogue, cited, title
from stillgraph.report.results import Result


def conditions(results: Iterable[Result]) -> str:
    """Under which budget and protocol, and with how many seeds and splits, they were measured."""
    groups = defaultdict(list)
    for result in results:
        budget = f"{result.budget} budget, " if result.budget else ""
        counts = f"{counted(len(result.test), 'split')}, {counted(result.seeds, 'seed')}"
        groups[f"{budget}{result.protocol} protocol, {counts}"].append(result.design)
    return " ".join(
        f"For {', '.join(dict.fromkeys(names))}: {how}." for how, names in groups.items()
    )


def claims_table(verdicts: list[Verdict]) -> Table:
    rows = [
        [v.paper, v.claim.text, v.claim.rule, title(v.dataset), v.verdict, v.evidence]
        for v in verdicts
    ]
    note = (
        "Differences are in points of test accuracy. Tests are paired over splits: two-sided "
        "t-tests with Nadeau and Bengio's correction for overlapping splits, at the 5 % level. "
        "Several designs against one reference are adjusted by Holm's method."
    )
    if any(entropy.MARK in verdict.evidence for verdict in verdicts):
        note += f" {entropy.NOTE}"
    header = ["paper", "claim", "rule", "dataset", "verdict", "evidence"]
    return Table("claims", "The papers' claims", header, rows, note)


def node_table(findings: Findings) -> Table:
    rows, shown = [], []
    for dataset in published.NODE_DATASETS:
        cells = [findings.cells.get((dataset, design)) for design in COLUMNS]
        if not (present := [cell for cell in cells if cell]):
            continue
        shown += present
        how = "; ".join(dict.fromkeys(f"{cell.budget}, {cell.protocol}" for cell in present))
        rows.append([title(dataset), f"ours ({how})", *map(_ours, cells)])
        if dataset in published.PAPER_DATASETS:
            paper = [TABLE_1.get((dataset, design)) for design in COLUMNS]
            rows.append(["", "paper", *(f"{p[0]} ± {p[1]}" if p else "" for p in paper)])
    trained = [
        f"{title(d)}: {cited(catalogue()[d])}"
        for d in published.NODE_DATASETS
        if d.endswith("filtered") and findings.has_runs(d)
    ]
    note = (
        "Mean ± standard deviation over splits. † marks any score that is more than 1.5 points "
        f"from the paper, or 3 on Wisconsin. block is stillgraph's addition. {conditions(shown)}"
    )
    if trained:
        note += " The filtered datasets lack the originals' duplicate nodes."
        note += f" Trained there: {'; '.join(trained)}."
    if biased := dict.fromkeys(cell.design for cell in shown if cell.param("bias").max() > 0):
        note += f" Validation chose an input bias, which the paper omits, for {', '.join(biased)}."
    header = ["dataset", "source", *COLUMNS]
    return Table("node_accuracy", "Node classification, test accuracy in %", header, rows, note)


def _ours(cell: Result | None) -> str:
    if cell is None:
        return ""
    paper = TABLE_1.get((cell.dataset, cell.design))
    far = paper and abs(cell.test.mean() - paper[0]) > published.tolerance(cell.dataset)
    return spread(cell.test) + (" †" if far else "")


def graph_table(findings: Findings) -> Table:
    cells = [
        cell for name in published.GRAPH_DATASETS if (cell := findings.cells.get((name, "ugcn")))
    ]
    rows = [
        [
            title(cell.dataset),
            span(cell.param("units")),
            span(cell.param("gain")),
            f"{cell.baseline:.1f}",
            spread(cell.scores["val"]),
            spread(cell.test),
            cited(catalogue()[cell.dataset]),
        ]
        for cell in cells
    ]
    header = ["dataset", "units", "gain", "majority class", "validation", "test", "trained"]
    note = f"The paper gives curves and no table, and names no folds. {conditions(cells)}"
    return Table("graph_accuracy", "Graph classification, accuracy in %", header, rows, note)


def selected_table(findings: Findings) -> Table:
    params = ["units", "radius", "input_scale", "bias"]
    measures = ["renyi_entropy", "uncoupled_features", "gram_condition", "gram_rank"]
    measures += ["interpolation_threshold", "interpolation_ceiling"]
    cells = [
        cell
        for dataset in (*published.NODE_DATASETS, *published.GRAPH_DATASETS)
        for design in (*COLUMNS, "ugcn")
        if (cell := findings.cells.get((dataset, design)))
    ]
    rows = [
        [title(cell.dataset), cell.design]
        + [median_of(cell.param(name)) for name in params]
        + [median_of(cell.measure(name)) for name in measures]
        for cell in cells
    ]
    header = ["dataset", "design", *(name.replace("_", " ") for name in params + measures)]
    note = "Medians over splits. A blank threshold lies beyond the model's own width."
    table = Table("selected_models", "The papers' selected models", header, rows, note)
    return entropy.with_marks(table, "renyi entropy", cells)


def threshold_table(findings: Findings) -> Table:
    rows = []
    for dataset, sweep in findings.widths.items():
        for gain, line in sweep.lines.items():
            found, median = thresholds(line), median_threshold(line)
            threshold = "not reached" if median is None else f"{median:g}"
            over_folds = span(np.array([split.width for split in found], float))
            ceiling = f"{100 * np.mean([split.ceiling for split in found]):.2f}"
            matched = f"{units_to_match_rows(line):.0f}"
            rows.append([title(dataset), f"{gain:g}", matched, threshold, over_folds, ceiling])
    header = ["dataset", "gain", "features = graphs at", "threshold", "over folds", "ceiling %"]
    note = (
        "In units. The threshold is the least width tried at which training accuracy with no "
        "penalty is 100 %, as a median over folds. Where graphs with equal features and different "
        "labels rule that out, it is the least within 0.1 points of the widest model's ceiling."
    )
    return Table("thresholds", "Interpolation thresholds", header, rows, note)


def widths_table(findings: Findings) -> Table:
    rows = [
        [title(dataset), f"{gain:g}", str(point.params[0]["units"])]
        + [spread(scores[part]) for scores in (point.unpenalised, point.scores) for part in PARTS]
        + [median_of(point.measure(name)) for name in ("gram_condition", "gram_rank")]
        for dataset, sweep in findings.widths.items()
        for gain, line in sweep.lines.items()
        for point in line
    ]
    scores = [f"{part}{kind}" for kind in (", no penalty", "") for part in PARTS]
    header = ["dataset", "gain", "units", *scores, "condition", "rank"]
    return Table("widths", "Accuracy in % and condition number at every width", header, rows)


def richness_table(findings: Findings) -> Table:
    rows = [
        [title(dataset), f"{radius:g}", str(point.params[0]["units"])]
        + [spread(point.scores["val"]), spread(point.test)]
        + [median_of(point.measure(name)) for name in ("renyi_entropy", "uncoupled_features")]
        for dataset, sweep in findings.richness.items()
        for radius, line in sweep.lines.items()
        for point in line
    ]
    header = ["dataset", "radius", "units", "val", "test", "entropy", "uncoupled features"]
    table = Table("richness", "Accuracy in % and richness at every radius and width", header, rows)
    points = [point for sweep in findings.richness.values() for point in sweep.points]
    return entropy.with_marks(table, "entropy", points)
