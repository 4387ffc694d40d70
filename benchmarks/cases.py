"""What is measured, and the targets that the measurements are held to."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    group: str
    work: str
    system: str
    call: str  # module.function in this package
    arguments: dict[str, Any]
    once: bool = False  # too slow to repeat

    @property
    def key(self) -> str:
        return f"{self.work} / {self.system}"


@dataclass(frozen=True)
class Target:
    claim: str
    kind: str  # speed-up, slowdown, embedding, gap, memory or growth: see `tables.judge`
    bound: float
    ours: str  # a case's key
    other: str | None = None


def _node_cases(dataset: str, designs: tuple[str, ...]) -> list[Case]:
    work, on = f"{dataset}, 4096 units", {"dataset": dataset}
    return [
        *(Case("node", work, d, "ours.node_trial", on | {"reservoir": d}) for d in designs),
        Case("node", work, "graphesn", "peers.graphesn_trial", on),
        Case("node", work, "trained GCN", "peers.trained_gcn", on, once=True),
    ]


def _graph_cases(dataset: str, units: int, once: bool = False) -> list[Case]:
    work, on = f"{dataset}, {units} units", {"dataset": dataset, "units": units}
    return [
        Case("graph", work, "PyG + scikit-learn", "peers.pyg_sklearn_trial", on, once),
        Case("graph", work, "U-GCN", "ours.graph_trial", on, once),
    ]


def _largest(dataset: str, units: int) -> Case:
    on = {"dataset": dataset, "units": units}
    return Case("largest", f"{dataset}, {units} units", "U-GCN", "ours.graph_trial", on, once=True)


def _reading(work: str, nodes: int, reader: str, once: bool = False) -> Case:
    on = {"nodes": nodes, "reader": reader}
    return Case("reading", work, reader, "reading.read_tables", on, once)


TABLE, LONG_TABLE = "CSV of 40,000 nodes", "CSV of 400,000 nodes"
CHAMELEON, SQUIRREL = "chameleon, 4096 units", "squirrel, 4096 units"
PUBMED = "pubmed, 4096 units"
SMALL, LARGE = "100,000 nodes, 1024 units", "1,000,000 nodes, 1024 units"

CASES = [
    Case("node", CHAMELEON, "bare products", "ours.bare_products", {"dataset": "chameleon"}),
    *_node_cases("chameleon", ("uniform", "orthogonal", "block")),
    *_node_cases("squirrel", ("orthogonal", "block")),
    *_graph_cases("enzymes", 1000),
    *_graph_cases("nci1", 500, once=True),
    _largest("enzymes", 10000),
    _largest("dd", 5000),
    Case("scale", SMALL, "block", "ours.generated_trial", {"nodes": 10**5}),
    Case("scale", LARGE, "block", "ours.generated_trial", {"nodes": 10**6}, once=True),
    Case("entropy", PUBMED, "`renyi_entropy`", "ours.entropy", {"dataset": "pubmed"}, once=True),
    _reading(TABLE, 40_000, "pandas"),
    _reading(TABLE, 40_000, "`read_graph`"),
    _reading(LONG_TABLE, 400_000, "`read_graph`", once=True),
]


def _versus(claim: str, kind: str, bound: float, work: str, ours: str, other: str) -> Target:
    return Target(f"{work}: {claim}", kind, bound, f"{work} / {ours}", f"{work} / {other}")


def _memory(work: str, system: str, bound: float) -> Target:
    return Target(f"{work}: peak memory", "memory", bound, f"{work} / {system}")


TARGETS = [
    _versus("`uniform` against graphesn", "speed-up", 4, CHAMELEON, "uniform", "graphesn"),
    _versus("embedding over its products", "embedding", 1.2, CHAMELEON, "uniform", "bare products"),
    *(
        target
        for work, bound in ((CHAMELEON, 20), (SQUIRREL, 10))
        for target in (
            _versus("`block` against graphesn", "speed-up", bound, work, "block", "graphesn"),
            _versus("`block` less `orthogonal`", "gap", 1, work, "block", "orthogonal"),
        )
    ),
    *(
        _versus(
            "against PyG + scikit-learn", "speed-up", bound, work, "U-GCN", "PyG + scikit-learn"
        )
        for work, bound in (("enzymes, 1000 units", 8), ("nci1, 500 units", 4))
    ),
    _memory("enzymes, 10000 units", "U-GCN", 6),
    _memory("dd, 5000 units", "U-GCN", 6),
    _memory(LARGE, "block", 8),
    Target(f"{LARGE}: time over a tenth's", "slowdown", 15, f"{LARGE} / block", f"{SMALL} / block"),
    Target(f"{PUBMED}: peak memory of `renyi_entropy`", "memory", 4, f"{PUBMED} / `renyi_entropy`"),
    _versus("`read_graph` over pandas", "slowdown", 3, TABLE, "`read_graph`", "pandas"),
    Target(
        f"{LONG_TABLE}: added memory over a tenth's",
        "growth",
        12,
        f"{LONG_TABLE} / `read_graph`",
        f"{TABLE} / `read_graph`",
    ),
]
