"""A paper's claim, the rule that decides it, and the verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from stillgraph.evaluation.paired import Difference, NotTested, paired
from stillgraph.report.papers.findings import Findings
from stillgraph.report.results import Result

HOLDS, FAILS, NOT_TESTED = "holds", "does not hold", "not tested"

Outcome = tuple[bool, str]  # whether the claim holds, and the evidence


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    datasets: Sequence[str]
    check: Callable[[Findings, str], Outcome]


@dataclass(frozen=True)
class Verdict:
    paper: str
    claim: Claim
    dataset: str
    verdict: str
    evidence: str


def judge(paper: str, claims: Sequence[Claim], findings: Findings) -> Iterator[Verdict]:
    for claim in claims:
        for dataset in claim.datasets:
            try:
                holds, evidence = claim.check(findings, dataset)
            except NotTested as lack:
                yield Verdict(paper, claim, dataset, NOT_TESTED, str(lack))
            else:
                yield Verdict(paper, claim, dataset, HOLDS if holds else FAILS, evidence)


def compare(one: Result, other: Result) -> Difference:
    """The first result's test accuracy less the second's."""
    if one.data_fingerprint != other.data_fingerprint:
        raise NotTested(f"{one.design} and {other.design} ran on different data or splits")
    return paired(one.test - other.test, one.rows)


def rank_correlation(one: Sequence[float], other: Sequence[float]) -> float:
    """Spearman's, and 0 if either side is constant."""
    return float(spearmanr(one, other).statistic) if np.ptp(one) and np.ptp(other) else 0.0
