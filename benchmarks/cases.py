"""What is measured, and the targets that the measurements are held to."""

from dataclasses import dataclass, replace
from typing import Any

RELEASED = "7ba1464"


@dataclass(frozen=True)
class Case:
    groups: str  # separated by spaces
    work: str
    system: str
    call: str  # module.function in this package
    arguments: dict[str, Any]
    once: bool = False  # too slow to repeat
    released: bool = False  # runs the code of the commit RELEASED

    @property
    def key(self) -> str:
        return f"{self.work} / {self.system}"


@dataclass(frozen=True)
class Target:
    claim: str
    kind: str  # see `tables.judge`
    bound: float
    ours: str  # a case's key
    other: str | None = None


EVENTS, MANY_EVENTS = "a million events", "ten million events"
EXPLAINED = "reasons for 20 nodes of pubmed"
RATINGS, MANY_RATINGS = "a million ratings", "ten million ratings"
ADDED = "row", "event", "rating"  # by a request
HELP = "the slowest `--help`"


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


def _search(dataset: str, model: str) -> Case:
    on = {"dataset": dataset, "model": model, "splits": 1}
    return Case("search", f"{dataset}, one split", model, "searching.search", on, once=True)


def _beside_lightgbm(dataset: str, system: str) -> Case:
    on = {"dataset": dataset, "system": system}
    return Case("lightgbm", f"{dataset}, CPU time", system, "aggregates.fit_and_predict", on)


def _from_parquet(nodes: int, features: int, classes: int, budget: int) -> Case:
    on = {"nodes": nodes, "features": features, "classes": classes, "budget": budget}
    work = f"Parquet of {nodes:,} nodes"
    return Case("parquet", work, COMMANDS, "large.fit_and_predict", on, once=True)


def _ratings(work: str, ratings: int) -> Case:
    on = {"ratings": ratings, "items": 20_000}
    return Case("ratings", work, COMMANDS, "ratings.top_ten", on, once=True)


def _requests(kind: str, events: int) -> Case:
    on = {"kind": kind, "events": events}
    return Case(
        "requests", f"a new {kind}", f"{events:,} events", "requests.answers", on, once=True
    )


def _with_released(case: Case) -> list[Case]:
    """The case, and its peer if it has one. Both are then also in the group `released`."""
    if case.key not in (f"{work} / {system}" for work, system in _AGAINST_RELEASED):
        return [case]
    case = replace(case, groups=f"{case.groups} released")
    return [case, replace(case, system=RELEASED, released=True)]


SEARCHED, COMMANDS = ("cora", "squirrel_filtered", "minesweeper"), "`fit`, `predict`"
AGGREGATED = ("minesweeper", "pubmed", "social")
TINY, NCI1, MEMORY = "a tiny `stillgraph run`", "nci1, 500 units", "memory"
TABLE, LONG_TABLE = "CSV of 40,000 nodes", "CSV of 400,000 nodes"
CHAMELEON, SQUIRREL = "chameleon, 4096 units", "squirrel, 4096 units"
PUBMED = "pubmed, 4096 units"
NEW_NODE, SERVER = "a new node of pubmed", "`mlflow models serve`"
SHARED = "a study on chameleon"
LINKED, TOP_TEN = ("cora", "pubmed", "100,000 nodes"), "top ten links"
SMALL, LARGE = "100,000 nodes, 1024 units", "1,000,000 nodes, 1024 units"

_CASES = [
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
    *(
        Case("links", name, TOP_TEN, "links.top_ten_of_dataset", {"dataset": name}, once=True)
        for name in LINKED[:-1]
    ),
    Case("links", LINKED[-1], TOP_TEN, "links.top_ten", {"nodes": 10**5}, once=True),
    Case(
        "serving", NEW_NODE, SERVER, "serving.new_nodes", {"dataset": "pubmed", "held": 500}, True
    ),
    Case("startup", TINY, "stillgraph", "startup.tiny_run", {}),
    Case("startup", HELP, "stillgraph", "startup.slowest_help", {}),
    Case("bandwidth", MEMORY, "plain copy", "bandwidth.copy", {}),
    Case("bandwidth", MEMORY, "fused iteration", "bandwidth.iteration", {}),
    *(_search(dataset, model) for dataset in SEARCHED for model in ("auto", "gcn")),
    *(_beside_lightgbm(name, system) for name in AGGREGATED for system in ("auto", "LightGBM")),
    Case("workers", SHARED, "one worker", "workers.shared_study", {"workers": 1}),
    Case("workers", SHARED, "two workers", "workers.shared_study", {"workers": 2}),
    _from_parquet(169_000, 128, 40, budget=60),
    _from_parquet(10**6, 16, 10, budget=90),
    _from_parquet(10**7, 16, 10, budget=900),
    Case("events", EVENTS, "`fit`", "events.fit", {"events": 10**6}, once=True),
    Case("events", MANY_EVENTS, "`fit`", "events.fit", {"events": 10**7}, once=True),
    Case("reasons", EXPLAINED, "`predict`", "reasons.few_nodes", {"dataset": "pubmed"}, once=True),
    _ratings(RATINGS, 10**6),
    _ratings(MANY_RATINGS, 10**7),
    *(_requests(kind, events) for kind in ADDED for events in (20_000, 10**6)),
]
_AGAINST_RELEASED = {(SQUIRREL, "block"), (NCI1, "U-GCN"), (LARGE, "block")}
CASES = [each for case in _CASES for each in _with_released(case)]
ARXIV, MILLION, TEN_MILLION = (f"Parquet of {n:,} nodes" for n in (169_000, 10**6, 10**7))


def _versus(claim: str, kind: str, bound: float, work: str, ours: str, other: str) -> Target:
    return Target(f"{work}: {claim}", kind, bound, f"{work} / {ours}", f"{work} / {other}")


def _alone(claim: str, kind: str, bound: float, work: str, system: str) -> Target:
    return Target(f"{work}: {claim}", kind, bound, f"{work} / {system}")


def _memory(work: str, system: str, bound: float) -> Target:
    return _alone("peak memory", "memory", bound, work, system)


TARGETS = [
    *(
        _versus(claim, kind, bound, f"{dataset}, one split", "auto", "gcn")
        for dataset in SEARCHED
        for claim, kind, bound in (
            ("`auto` against a GCN's search", "speed-up", 60),
            ("`auto`'s score less the GCN's", "lead", -0.5),
        )
    ),
    *(
        _versus(claim, kind, bound, f"{dataset}, CPU time", "auto", "LightGBM")
        for dataset in AGGREGATED
        for claim, kind, bound in (
            ("`auto` over aggregates into LightGBM", "slowdown", 12),
            ("`auto`'s score less LightGBM's", "lead", 0),
        )
    ),
    _versus(f"`block` against {RELEASED}", "speed-up", 2, SQUIRREL, "block", RELEASED),
    _versus(f"against {RELEASED}", "speed-up", 2, NCI1, "U-GCN", RELEASED),
    _versus(f"embedding against {RELEASED}", "embedding speed-up", 2, LARGE, "block", RELEASED),
    _versus("fused iteration over a copy", "share", 0.5, MEMORY, "fused iteration", "plain copy"),
    _versus("two workers against one", "speed-up", 1.7, SHARED, "two workers", "one worker"),
    _alone("time", "seconds", 0.5, HELP, "stillgraph"),
    _alone("time", "minutes", 6.4, TEN_MILLION, COMMANDS),
    _memory(TEN_MILLION, COMMANDS, 8),
    Target(
        f"{TEN_MILLION}: time over a tenth's",
        "slowdown",
        12,
        f"{TEN_MILLION} / {COMMANDS}",
        f"{MILLION} / {COMMANDS}",
    ),
    *(_alone("accuracy less ridge's", "ridge", 0, work, COMMANDS) for work in (TEN_MILLION, ARXIV)),
    _alone("time", "minutes", 5, MANY_EVENTS, "`fit`"),
    _memory(MANY_EVENTS, "`fit`", 6),
    Target(
        f"{MANY_EVENTS}: time over a tenth's",
        "slowdown",
        12,
        f"{MANY_EVENTS} / `fit`",
        f"{EVENTS} / `fit`",
    ),
    _alone("time over a plain `predict`", "over plain", 1.5, EXPLAINED, "`predict`"),
    _alone("time", "minutes", 10, MANY_RATINGS, COMMANDS),
    _memory(MANY_RATINGS, COMMANDS, 8),
    *(
        _alone(f"median and 90th percentile, {size}", "handler", 50, f"a new {kind}", size)
        for kind in ADDED
        for size in ("20,000 events", "1,000,000 events")
    ),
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
    *(_alone("share of the true top ten", "true top", 0.95, work, TOP_TEN) for work in LINKED),
    _alone("median and 90th percentile", "handler", 50, NEW_NODE, SERVER),
    _alone("accuracy less the whole graph's", "whole graph", -0.5, NEW_NODE, SERVER),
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
