"""An edge table as numbers, before its rows are merged into a graph and summarised."""

from dataclasses import dataclass

import numpy as np

from stillgraph.graph.adjacency import compact_adjacency
from stillgraph.graph.structure import Graph, Matrix


@dataclass(frozen=True, eq=False, repr=False)
class EdgeRows:
    """With these, further rows give the same graph as reading the longer table would."""

    ends: np.ndarray  # [2, rows]
    weights: np.ndarray | None
    values: np.ndarray  # [edge columns, rows]: a number or NaN, or a category's place or -1
    undirected: bool

    def __repr__(self) -> str:
        return f"EdgeRows({self.ends.shape[1]} rows)"

    @classmethod
    def of(cls, graph: Graph, undirected: bool) -> "EdgeRows":
        return cls(graph.edges, graph.weights, np.empty((0, graph.edges.shape[1])), undirected)

    def followed_by(self, more: "EdgeRows") -> "EdgeRows":
        weights = None if self.weights is None else np.r_[self.weights, more.weights]
        ends, values = np.hstack([self.ends, more.ends]), np.hstack([self.values, more.values])
        return EdgeRows(ends, weights, values, self.undirected)

    def mirrored(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends and the values, where an undirected row gives an edge in each direction."""
        back = (self.ends[0] != self.ends[1]) & self.undirected
        ends = np.hstack([self.ends, self.ends[::-1, back]])
        return ends, np.hstack([self.values, self.values[:, back]])

    def merged(self, x: Matrix) -> Graph:
        return with_merged_edges(Graph(x, self.ends, self.weights), self.undirected)


def with_merged_edges(graph: Graph, undirected: bool) -> Graph:
    """With its edges sorted and distinct."""
    matrix = compact_adjacency(graph, "undirected" if undirected else "out")
    matrix = (matrix if matrix.has_sorted_indices else matrix.sorted_indices()).tocoo(copy=False)
    weights = None if graph.weights is None else matrix.data.copy()
    return Graph(graph.x, np.array(matrix.coords, np.int64), weights)
