"""What `stillgraph fit` tries. The plan follows from the data's size and not from the clock, so
one input gives one model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.encoders import Network
from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.gcn import RandomGCN
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.encoders.mixture import Mixture
from stillgraph.files import Json
from stillgraph.graph.adjacency import adjacency, compact_adjacency, is_symmetric
from stillgraph.readout.base import parts_by_gaps

# For nodes they are per sample, and for graphs they are scikit-learn's `alpha`.
PENALTIES = {
    "node": (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2),
    "graph": (1e-4, 1e-3, 1e-2, 0.1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5),
}
CONFIRMED = 2
HOPS_FROM = 50_000  # nodes
_MIXED_A_SECOND, _MOST_MIXED = 2000, 500_000  # nodes
_WIDTHS = {
    "node": (64, 128, 256, 512, 1024, 2048, 4096),
    "graph": (16, 32, 64, 128, 256, 512, 1024),
}
_TREE_ROWS = (1000, 2000, 5000, 10_000, 20_000, 50_000, 200_000)
_REFITS = 3  # of the readout of `auto`, besides its folds
_MOST_VALUES = 2**29  # in one embedding
# The estimates below were made on two cores. This much leaves room for a slower machine.
_MARGIN = 2

# Radius, and the input scale times the features' typical length. The likeliest come first.
_NODE_POINTS = [
    *[(3, 0.4), (0.9, 0.4), (50, 0.02), (8, 3), (0.9, 3), (20, 0.02), (8, 0.4), (0.1, 0.4)],
    *[(3, 3), (20, 0.4), (3, 0.02), (8, 0.02), (50, 0.4), (20, 3), (50, 3)],
]
_STABLE_POINTS = [(0.9, 0.4), (0.5, 0.4), (0.9, 3), (0.1, 0.4), (0.5, 3), (0.9, 0.02)]
_GAINS = (3, 1, 5, 0.3, 10)


@dataclass(frozen=True)
class Plan:
    narrow: list[Network]
    wide_units: int  # for the best of them


def plan(
    dataset: Dataset, train: int, folds: int, budget: float, inductive: bool, seed: int
) -> Plan:
    task = "node" if dataset.starts is None else "graph"
    encoders = (
        _graph_encoders(seed) if task == "graph" else _node_encoders(dataset, inductive, seed)
    )
    solves = _solves(dataset)

    def seconds(units: int, embeddings: int, readouts: int) -> float:
        width = units if task == "node" else 8 * units
        if width * len(dataset.labels) > _MOST_VALUES:
            return np.inf
        readout = solves * _readout_seconds(train, width)
        return embeddings * _embedding_seconds(dataset, units) + readouts * readout

    count = len(encoders)
    narrow = _largest(_WIDTHS[task][:4], 0.35 * budget, lambda w: seconds(w, count, count * folds))
    count = max(1, min(count, int(0.35 * budget / (_MARGIN * seconds(narrow, 1, folds)))))
    # The confirmed ones and the baseline; then the final fit, which embeds twice.
    fits = CONFIRMED + 3, (CONFIRMED + 1) * folds + 4
    wide = _largest(_WIDTHS[task], 0.65 * budget, lambda units: seconds(units, *fits))
    return Plan([e.set_params(units=narrow) for e in encoders[:count]], max(narrow, wide))


def plan_auto(
    dataset: Dataset, train: int, folds: int, budget: float, inductive: bool, seed: int
) -> Mixture:
    """The largest mixture that the budget allows."""
    rows, graph, nodes = len(dataset.labels), dataset.whole, dataset.starts is None
    solves, outputs = _solves(dataset), dataset.task.outputs

    def fitting(sizes: Sequence[int], columns: int) -> Sequence[int]:
        return [size for size in sizes if size * columns * rows <= _MOST_VALUES] or sizes[:1]

    def embedding(units: int) -> float:
        return (5 if nodes else 8) * _embedding_seconds(dataset, units)

    units = _largest(fitting(_WIDTHS["graph"], 4 if nodes else 42), 0.35 * budget, embedding)
    spread = nodes * (4e-7 * graph.nodes + 1e-8 * graph.edges.shape[1]) / 4
    widths = fitting(_WIDTHS["node"], 8)
    width = _largest(widths, 0.15 * budget, lambda width: min(width, graph.features) * spread)
    columns = min(width, graph.features) + units * (1 if nodes else 4)

    def searching(size: int) -> float:
        size = min(size, train)
        return size**2 * (1.2e-9 * size + 1e-6 + 2e-10 * columns) + 1e-5 * size * outputs

    def anchoring(size: int) -> float:
        size = min(size, train)
        features = rows * size * (2e-8 + (size + 4 * columns) / 1.2e11)
        readout = solves * _readout_seconds(train, size) / 2 + rows * size * outputs / 2e10
        return 4 * features + (folds + _REFITS) * readout

    return Mixture(
        units,
        stable=inductive,
        width=width,
        search_rows=_largest((200, 400, 600, 800, 1200, 1600), 0.25 * budget, searching),
        landmarks=_largest(fitting(range(256, 4097, 256), 1), 0.5 * budget, anchoring),
        task="node" if nodes else "graph",
        random_state=seed,
        **(_plan_stacking(dataset, train, 0.4 * budget) if nodes else {}),
    )


def plan_hops(dataset: Dataset, train: int, budget: float, seed: int) -> HopMeans | None:
    """With the widest layer that the budget allows. None for whole graphs and for few nodes."""
    graph = dataset.whole
    if dataset.starts is not None or graph.nodes < HOPS_FROM:
        return None
    directed = compact_adjacency(graph, "undirected").nnz > compact_adjacency(graph, "out").nnz
    encoder = HopMeans(directed=directed, random_state=seed)
    means = encoder.hops + 2 * directed
    columns, solves = (1 + means) * min(graph.features, encoder.width), _solves(dataset)

    def seconds(units: int) -> float:
        """Of the search, its baseline and the refit, which each fit once and score once."""
        width = columns + units
        fitting = solves * train * width * (width / 6e10 + 5e-9)
        return 3 * (fitting + graph.nodes * (units * columns / 6e10 + 5e-9 * width))

    return encoder.set_params(units=_largest((0, *_WIDTHS["node"]), 0.5 * budget, seconds))


def can_mix(dataset: Dataset, budget: float) -> bool:
    """Whether there is time for a mixture beside the hop means."""
    return dataset.whole.nodes <= min(_MIXED_A_SECOND * budget, _MOST_MIXED)


def _plan_stacking(dataset: Dataset, train: int, seconds: float) -> Json:
    """The settings of the second stage, which is fitted twice, each time for five folds."""
    graph, task = dataset.whole, dataset.task
    outputs = 1 if (task.problem, task.outputs) == ("classification", 2) else task.outputs
    columns = 13 * (3 + (graph.features if graph.features <= 48 else 16)) + 12 * min(outputs, 8)
    spreading = 10 * 40 * (outputs + 1) * (2e-9 * graph.edges.shape[1] + 3e-9 * graph.nodes)
    if spreading > seconds / 2 or 5 * outputs * graph.nodes > _MOST_VALUES:
        return {"without": "stacking"}
    tables = 2 * columns * (3e-9 * graph.edges.shape[1] + 2e-8 * graph.nodes)
    trees = 10 * (90 if outputs == 1 else 35 * outputs)

    def tree_seconds(rows: int, width: int) -> float:
        return trees * (1e-3 + 3e-9 * min(rows, train) * width + 4e-8 * graph.nodes)

    left = seconds - spreading - tables if columns * graph.nodes <= _MOST_VALUES else 0
    sizes = [rows for rows in _TREE_ROWS if spreading + tree_seconds(rows, columns) <= left]
    if not sizes:
        return {"rounds": 0}
    # The trees on a node's own columns take the place of a round, but never of the first.
    own = tree_seconds(sizes[-1], min(graph.features, 512))
    rounds = int((left - own) / (spreading + tree_seconds(sizes[-1], columns)))
    return {"tree_rows": sizes[-1], "rounds": min(5, max(1, rounds))}


def _largest(sizes: Sequence[int], limit: float, seconds: Callable[[int], float]) -> int:
    """The largest of the sizes that takes at most `limit` seconds, or else the first."""
    return max((size for size in sizes if _MARGIN * seconds(size) <= limit), default=sizes[0])


def _solves(dataset: Dataset) -> int:
    """A readout is solved once for each pattern of gaps among the targets."""
    return len(parts_by_gaps(dataset.task.targets(dataset.labels), dataset.labelled, None))


def _readout_seconds(train: int, width: int) -> float:
    small, large = sorted((train, width))
    return 0.003 + small**2 * (large + 3 * small) / 4e10 + train * width * 1e-8


def _graph_encoders(seed: int) -> list[Network]:
    return [RandomGCN(gain=gain, random_state=seed) for gain in _GAINS]


def _node_encoders(dataset: Dataset, inductive: bool, seed: int) -> list[Network]:
    links, x = adjacency(dataset.whole, "out"), dataset.whole.x
    directions = ("out",) if is_symmetric(links) else ("undirected", "out", "in")
    length = float(np.sqrt(np.einsum("nf,nf->", x, x, dtype=np.float64) / len(x))) or 1.0
    return [
        GraphESN(
            radius=radius,
            input_scale=float(f"{scale / length:.2g}"),
            direction=direction,
            random_state=seed,
        )
        for (radius, scale), direction in product(
            _STABLE_POINTS if inductive else _NODE_POINTS, directions
        )
    ]


def _embedding_seconds(dataset: Dataset, units: int) -> float:
    graph = dataset.whole
    edges, x = graph.edges.shape[1], graph.compact_x
    projection = units * x.size * (2e-11 if isinstance(x, np.ndarray) else 3e-10)
    if dataset.starts is not None:
        layers = graph.nodes * units * (6e-11 * units + 1.5e-8) + edges * units * 1e-9
        return projection + layers + 3e-5 * len(dataset.labels)
    per_edge = 2e-10 if graph.nodes < 50_000 else 7e-10  # large graphs leave the cache
    return projection + 30 * units * (2.5e-9 * graph.nodes + per_edge * edges + 1e-6)
