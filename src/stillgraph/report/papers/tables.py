"""The table of the papers' claims."""

from stillgraph.report import entropy
from stillgraph.report.formats import Table
from stillgraph.report.papers.claims import Verdict
from stillgraph.report.papers.findings import Findings


def claims_table(findings: Findings, verdicts: list[Verdict]) -> Table:
    rows = [
        [v.paper, v.claim.text, v.claim.rule, findings.title(v.dataset), v.verdict, v.evidence]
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
