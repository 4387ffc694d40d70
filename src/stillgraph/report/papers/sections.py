"""What the page shows of each paper: only as much as there are runs for."""

from collections.abc import Iterator
from dataclasses import dataclass

from stillgraph.report.papers import graph_claims, node_claims
from stillgraph.report.papers.claims import NOT_TESTED, Verdict, judge
from stillgraph.report.papers.findings import Findings
from stillgraph.report.published import GRAPH_DATASETS, NODE_DATASETS


@dataclass(frozen=True)
class Section:
    name: str
    verdicts: list[Verdict]  # without the datasets that were never run
    missing: list[str]

    @property
    def decided(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.verdict != NOT_TESTED]


def paper_sections(findings: Findings) -> Iterator[Section]:
    papers = [
        ("nodes", NODE_DATASETS, node_claims.CLAIMS),
        ("graphs", GRAPH_DATASETS, graph_claims.CLAIMS),
    ]
    for name, datasets, claims in papers:
        run = [dataset for dataset in datasets if findings.has_runs(dataset)]
        if run:
            verdicts = [
                verdict
                for verdict in judge(name, claims, findings)
                if verdict.verdict != NOT_TESTED or verdict.dataset in run
            ]
            yield Section(name, verdicts, list(findings.missing(datasets)))
