"""Statistics of a graph that need no label, for comparing a later graph with the fitted one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.scaling import Scaler, dense, unit_rows
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph, Matrix

_QUANTILES = (0, 0.01, 0.5, 0.99, 1)
_MARGIN = 1.25  # a size is unusual if it is this factor beyond a quantile
_NOTHING = 1e-6  # of the median size
_BY_CHANCE = 1e-4  # how often a group of ordinary nodes may be called unusual
_MOST_PAIRS, _MOST_CELLS = 4000, 2**23  # of edges and of their features, to measure similarity on
_MOST_ROWS, _MOST_LINKS = 250_000, 2_000_000  # above twice these, a sample is measured
_LEAST_PAIRS, _STANDARD_ERRORS, _WEAK_SIMILARITY = 20, 6, 0.02


@dataclass(frozen=True)
class Scale:
    """How large the rows of features are, by each of three measures."""

    scaler: Scaler
    quantiles: np.ndarray  # [_QUANTILES, measures]
    rows: int

    @classmethod
    def of(cls, x: Matrix) -> Self:
        scaler = _standardiser(x)
        return cls(scaler, np.quantile(_sizes(x, scaler), _QUANTILES, axis=0), x.shape[0])

    def outside(self, x: Matrix) -> np.ndarray:
        """Which rows are off scale.

        A single row must exceed the extreme by twice the factor between that and the median, which
        allows for long tails. Rows beyond the first or last percentile count if chance cannot
        explain so many.
        """
        least, low, median, high, most = self.quantiles
        sizes, median = _sizes(x, self.scaler), np.where(median > 0, median, most + 1e-30)
        # A row without values, or with only the usual ones, is in no wrong unit.
        empty = (sizes < _NOTHING * median).any(axis=1, keepdims=True)
        sizes = np.where(empty, np.maximum(sizes, median), sizes)
        far = (2 * sizes < least * least / median) | (sizes > 2 * most * most / median)
        unusual = ((sizes * _MARGIN < low) | (sizes > _MARGIN * high)).any(axis=1)
        chance = binom.sf(unusual.sum() - 1, len(sizes), min(1, 0.05 + 2 / self.rows))
        return far.any(axis=1) | (unusual & (chance < _BY_CHANCE))


@dataclass(frozen=True)
class Profile:
    scale: Scale
    neighbours: np.ndarray  # [nodes]: how many each node has, in either direction
    similarity: float  # the excess of `neighbour_similarity`
    star_share: float  # of the nodes that are `in_stars`

    @classmethod
    def of(cls, graph: Graph) -> Self:
        scale = Scale.of(graph.compact_x)
        similarity, _ = neighbour_similarity(graph, scale.scaler)
        return cls(scale, neighbour_counts(graph), similarity, float(in_stars(graph).mean()))

    def similarity_kept(self, graph: Graph) -> float | None:
        """The share of the fitted similarity of neighbours that this graph has.

        It is near 0 if features and edges have been put together wrongly. It is None if the fitted
        similarity was too weak, or this graph is too small, to tell.
        """
        similarity, error = neighbour_similarity(graph, self.scale.scaler)
        if abs(self.similarity) <= max(_STANDARD_ERRORS * error, _WEAK_SIMILARITY):
            return None
        # In other units all rows look alike, until they are standardised on their own terms.
        own, _ = neighbour_similarity(graph, _standardiser(graph.compact_x))
        return max(similarity / self.similarity, own / self.similarity)

    def arrays(self) -> Arrays:
        return prefixed("scaler", self.scale.scaler.arrays) | {
            "quantiles": self.scale.quantiles,
            "neighbours": self.neighbours,
            "shares": np.array([self.similarity, self.star_share]),
        }

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        scaler, neighbours = Scaler("standard", under("scaler", arrays)), arrays["neighbours"]
        scale = Scale(scaler, arrays["quantiles"], len(neighbours))
        return cls(scale, neighbours, *arrays["shares"].tolist())


def mean_degree(graph: Graph) -> float:
    return float(adjacency(graph, "out").sum() / graph.nodes)


def neighbour_counts(graph: Graph) -> np.ndarray:
    links = adjacency(graph, "undirected")
    return (np.diff(links.indptr) - (links.diagonal() != 0)).astype(np.int32)


def in_stars(graph: Graph) -> np.ndarray:
    """Which nodes are in a component that is only one node and its direct neighbours."""
    _, part = connected_components(adjacency(graph, "out"), directed=False)
    centres = neighbour_counts(graph) == np.bincount(part)[part] - 1
    return np.isin(part, part[centres])


def neighbour_similarity(graph: Graph, scaler: Scaler) -> tuple[float, float]:
    """The mean cosine of neighbours' features minus random pairs', and its standard error."""
    rng, x = np.random.default_rng(0), graph.compact_x
    most = min(_MOST_PAIRS, max(_LEAST_PAIRS, _MOST_CELLS // graph.features))
    if sp.issparse(x) and not scaler.arrays["shift"].any():
        most = _MOST_PAIRS
    pairs = _pairs(graph)
    if (count := min(most, pairs.shape[1])) < _LEAST_PAIRS:
        return 0.0, np.inf
    ends = pairs[:, rng.choice(pairs.shape[1], count, replace=False)].ravel()
    rows = unit_rows(scaler.features(x[ends]))
    linked, unlinked = (
        (rows[order[:count]] * rows[order[count:]]).sum(axis=1).astype(np.float64)
        for order in (np.arange(2 * count), rng.permutation(2 * count))
    )
    error = np.sqrt((linked.var() + unlinked.var()) / count)
    return float(linked.mean() - unlinked.mean()), float(error)


def _standardiser(x: Matrix) -> Scaler:
    x = x[:: x.shape[0] // _MOST_ROWS] if x.shape[0] >= 2 * _MOST_ROWS else x
    return Scaler.fit("standard", Graph(x, np.empty((2, 0), np.int64)))


def _pairs(graph: Graph) -> np.ndarray:
    """[2, pairs]: each two different nodes that an edge joins, once; of a large graph, some."""
    links = adjacency(graph, "undirected")
    step = max(1, links.nnz // _MOST_LINKS)
    rows, columns = links[::step].nonzero()
    return np.array([rows * step, columns])[:, rows * step < columns]


def _sizes(x: Matrix, scaler: Scaler) -> np.ndarray:
    """[rows, 3]: each row's length, and its length and largest entry once it is standardised."""
    chunks = []
    for start in range(0, x.shape[0], 4096):
        raw = x[start : start + 4096].astype(np.float64)
        standard = abs(scaler.features(raw).astype(np.float64))
        lengths = [np.sqrt((rows * rows).sum(axis=1)) for rows in (raw, standard)]
        chunks.append(np.column_stack([*lengths, dense(standard.max(axis=1)).ravel()]))
    return np.vstack(chunks)
