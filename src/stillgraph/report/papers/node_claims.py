"""The claims of the node paper."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stillgraph.evaluation.paired import Difference, NotTested, holm
from stillgraph.report import published
from stillgraph.report.entropy import MARK, marked
from stillgraph.report.papers.claims import Claim, Outcome, compare, rank_correlation
from stillgraph.report.papers.findings import Findings
from stillgraph.report.published import CONSTRAINED, DESIGNS, ENSEMBLES
from stillgraph.report.results import Result
from stillgraph.report.sweeps.finding import Sweep


def _cells(findings: Findings, dataset: str, designs: Sequence[str]) -> list[Result]:
    if absent := [design for design in designs if (dataset, design) not in findings.cells]:
        raise NotTested(f"no study of {', '.join(absent)} on {published.title(dataset)}")
    return [findings.cells[dataset, design] for design in designs]


def _median(result: Result, measure: str) -> float:
    if np.isnan(value := result.median(measure)):
        raise NotTested(f"{measure} was not measured for {result.design}")
    return value


def _radius(findings: Findings, dataset: str, designs: Sequence[str]) -> float:
    radii = [cell.param("radius") for cell in _cells(findings, dataset, designs)]
    return float(np.median(np.concatenate(radii)))


def _against(
    findings: Findings, dataset: str, designs: Sequence[str], reference: str
) -> tuple[list[Difference], str]:
    *cells, other = _cells(findings, dataset, [*designs, reference])
    differences = holm([compare(cell, other) for cell in cells])
    return differences, _listing(designs, [str(difference) for difference in differences])


def _listing(names: Sequence[str], values: Sequence[str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in zip(names, values, strict=True))


def _matches_table(designs: Sequence[str], findings: Findings, dataset: str) -> Outcome:
    cells = _cells(findings, dataset, designs)
    gaps = [cell.test.mean() - published.TABLE_1[dataset, cell.design][0] for cell in cells]
    close = max(map(abs, gaps)) <= published.tolerance(dataset)
    return close, _listing(designs, [f"{gap:+.1f}" for gap in gaps])


def _like_baseline(findings: Findings, dataset: str) -> Outcome:
    differences, evidence = _against(findings, dataset, DESIGNS, "baseline")
    return not any(difference.significant for difference in differences), evidence


def _beats_baseline(designs: Sequence[str], findings: Findings, dataset: str) -> Outcome:
    differences, evidence = _against(findings, dataset, designs, "baseline")
    return all(difference.is_gain for difference in differences), evidence


def _stable_radius(findings: Findings, dataset: str) -> Outcome:
    radius = _radius(findings, dataset, DESIGNS)
    return radius < 1, f"median radius {radius:.3g}"


def _middling_radius(findings: Findings, dataset: str) -> Outcome:
    radius = _radius(findings, dataset, DESIGNS)
    upper = min(_radius(findings, other, ENSEMBLES) for other in _BY_GRAPH)
    return 1 < radius < upper, f"median radius {radius:.3g}, against {upper:.3g}"


def _ring_radius(findings: Findings, dataset: str) -> Outcome:
    ring, others = (_radius(findings, dataset, designs) for designs in (["ring"], ENSEMBLES))
    return ring <= others / 2, f"median radius {ring:.3g}, against {others:.3g}"


def _constrained_accuracy(findings: Findings, dataset: str) -> Outcome:
    differences, evidence = _against(findings, dataset, CONSTRAINED, "orthogonal")
    return all(d.significant and d.points <= -10 for d in differences), evidence


def _constrained_richness(measure: str, findings: Findings, dataset: str) -> Outcome:
    designs = ["orthogonal", *CONSTRAINED]
    cells = _cells(findings, dataset, designs)
    full, *reduced = values = [_median(cell, measure) for cell in cells]
    texts = [f"{value:.4g}" for value in values]
    if measure == "renyi_entropy":
        texts = list(map(marked, texts, cells))
    return 5 * max(reduced) <= full, _listing(designs, texts)


def _entropy_orders_designs(findings: Findings, dataset: str) -> Outcome:
    designs, best = [*ENSEMBLES, *CONSTRAINED], len(ENSEMBLES)
    cells = _cells(findings, dataset, designs)
    pairs = np.array([[_median(cell, "renyi_entropy"), cell.test.mean()] for cell in cells])
    ordered = bool((pairs[:best].min(axis=0) > pairs[best:].max(axis=0)).all())
    texts = [
        f"{marked(f'{entropy:.2f}', cell)} nats at {test:.1f} %"
        for cell, (entropy, test) in zip(cells, pairs, strict=True)
    ]
    return ordered, _listing(designs, texts)


def _orthogonal_is_best(findings: Findings, dataset: str) -> Outcome:
    cells = dict(zip(DESIGNS, _cells(findings, dataset, DESIGNS), strict=True))
    orthogonal = cells.pop("orthogonal")
    rival = max(cells.values(), key=lambda cell: cell.test.mean())
    difference = compare(orthogonal, rival)
    return difference.points > 0, f"orthogonal less {rival.design}: {difference}"


def _designs_are_alike(findings: Findings, dataset: str) -> Outcome:
    worst, *_, best = sorted(_cells(findings, dataset, DESIGNS), key=lambda c: c.test.mean())
    difference = compare(best, worst)
    return difference.points <= 1.5, f"{best.design} less {worst.design}: {difference}"


def _sweep(findings: Findings, dataset: str) -> Sweep:
    if dataset not in findings.richness:
        raise NotTested("no sweep over radius and units")
    return findings.richness[dataset]


def _follows_accuracy(measure: str, findings: Findings, dataset: str) -> Outcome:
    points = _sweep(findings, dataset).points
    accuracy = [point.test.mean() for point in points]
    correlation = rank_correlation(accuracy, [_median(point, measure) for point in points])
    evidence = f"correlation {correlation:+.2f} over {len(points)} settings"
    if measure == "renyi_entropy" and (capped := sum(point.at_ceiling for point in points)):
        evidence += f", {capped} of them at the ceiling {MARK}"
    return correlation >= 0.7, evidence


def _redundant(findings: Findings, dataset: str) -> Outcome:
    best = max(_sweep(findings, dataset).points, key=lambda point: point.scores["val"].mean())
    found, units = _median(best, "uncoupled_features"), best.params[0]["units"]
    return found <= units / 2, f"{found:.0f} of {units}"


_BY_FEATURES, _BY_GRAPH = ("actor", "wisconsin"), ("squirrel", "chameleon")
_HOMOPHILIC = ("cora", "citeseer", "pubmed")
_NEAR = "Each is within 1.5 points of the paper, either way (Wisconsin: 3)."
_FIVE_FOLD = "Each has at most a fifth of orthogonal's."
_CORRELATED = "Over radius and units, its rank correlation with test accuracy is at least 0.7."

CLAIMS = [
    Claim(
        "Table 1: the uniform, normal and orthogonal designs, and the baseline.",
        _NEAR,
        published.PAPER_DATASETS,
        partial(_matches_table, (*ENSEMBLES, "baseline")),
    ),
    Claim(
        "Table 1: the symmetric, antisymmetric and ring designs.",
        _NEAR,
        published.PAPER_DATASETS,
        partial(_matches_table, (*CONSTRAINED, "ring")),
    ),
    Claim(
        "Where the node features decide, GESN is level with the baseline.",
        "No design differs from the baseline significantly.",
        _BY_FEATURES,
        _like_baseline,
    ),
    Claim(
        "There, the selected radii are stable.",
        "The median over designs and splits is below 1.",
        _BY_FEATURES,
        _stable_radius,
    ),
    Claim(
        "Where the edges decide, random and orthogonal reservoirs beat the baseline.",
        "Each is significantly above it.",
        _BY_GRAPH,
        partial(_beats_baseline, ENSEMBLES),
    ),
    Claim(
        "Symmetric and antisymmetric reservoirs lose 10 to 20 points there.",
        "Each is significantly below orthogonal, by at least 10 points.",
        _BY_GRAPH,
        _constrained_accuracy,
    ),
    Claim(
        "Their entropy falls five- to ten-fold.",
        f"{_FIVE_FOLD} The paper leaves the kernel open, so this depends on our definition.",
        _BY_GRAPH,
        partial(_constrained_richness, "renyi_entropy"),
    ),
    Claim(
        "Their uncoupled features fall five- to ten-fold.",
        _FIVE_FOLD,
        _BY_GRAPH,
        partial(_constrained_richness, "uncoupled_features"),
    ),
    Claim(
        "Designs with higher entropy are more accurate.",
        "Uniform, normal and orthogonal each exceed symmetric and antisymmetric in both.",
        _BY_GRAPH,
        _entropy_orders_designs,
    ),
    Claim(
        "The ring selects a radius much closer to the stability bound.",
        "Its median is at most half that of uniform, normal and orthogonal.",
        _BY_GRAPH,
        _ring_radius,
    ),
    Claim(
        "The ring still beats the baseline.",
        "It is significantly above it.",
        _BY_GRAPH,
        partial(_beats_baseline, ["ring"]),
    ),
    Claim(
        "On homophilic graphs, GESN beats the baseline.",
        "Every design is significantly above it.",
        _HOMOPHILIC,
        partial(_beats_baseline, DESIGNS),
    ),
    Claim(
        "There, the selected radii are unstable, but below those of Squirrel and Chameleon.",
        "The median is above 1, and below that of uniform, normal and orthogonal on both.",
        _HOMOPHILIC,
        _middling_radius,
    ),
    Claim(
        "There, orthogonal reservoirs are slightly better.",
        "Orthogonal has the highest mean of the six designs, significant or not.",
        _HOMOPHILIC,
        _orthogonal_is_best,
    ),
    Claim(
        "There, all designs are about as accurate.",
        "The best and the worst are within 1.5 points.",
        _HOMOPHILIC,
        _designs_are_alike,
    ),
    Claim(
        "Entropy is highest where accuracy is.",
        _CORRELATED,
        ["squirrel"],
        partial(_follows_accuracy, "renyi_entropy"),
    ),
    Claim(
        "Uncoupled features are most where accuracy is highest.",
        _CORRELATED,
        ["squirrel"],
        partial(_follows_accuracy, "uncoupled_features"),
    ),
    Claim(
        "There are far fewer uncoupled features than units.",
        "At most half as many, in the setting with the best validation accuracy.",
        ["squirrel"],
        _redundant,
    ),
]
