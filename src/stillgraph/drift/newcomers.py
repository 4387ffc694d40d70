"""New nodes with their edges, beside a fitted graph that is otherwise as it was."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.drift.changes import Changes
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph, Matrix

MOST_NEW = 0.05  # of the fitted nodes, and of the fitted edges


def are_few(newcomers: int, fitted: int) -> bool:
    return 0 < newcomers <= MOST_NEW * fitted


def has_few_newcomers(changes: Changes) -> bool:
    """Whether the graph has all fitted nodes, and a few more."""
    fitted = len(changes.fitted.scores)
    return are_few(changes.graph.nodes - fitted, fitted) and bool(changes.known.all())


@dataclass(frozen=True, eq=False)
class Newcomers:
    """The nodes of `graph` are the newcomers and then their fitted `neighbours`. It has only the
    edges that touch a newcomer."""

    graph: Graph
    neighbours: np.ndarray  # their rows in the fitted graph, in order

    @property
    def count(self) -> int:
        return self.graph.nodes - len(self.neighbours)

    @classmethod
    def among(cls, changes: Changes, fitted: Graph, summaries: int) -> Self | None:
        """None if a fitted node, or an edge between two of them, has changed.

        The graph has all fitted nodes. Its last features are `summaries` of each node's edges,
        which therefore may change for a newcomer's neighbour.
        """
        graph, old, new = changes.graph, changes.rows, changes.new_rows
        links = adjacency(graph, "out")
        if (links[old][:, old] != adjacency(fitted, "out")).nnz:
            return None
        neighbours = np.flatnonzero(np.isin(old, changes.around(new)))
        rows, columns = _differing(graph.compact_x[old], fitted.compact_x)
        if not (np.isin(rows, neighbours) & (columns >= graph.features - summaries)).all():
            return None
        rows = np.r_[new, old[neighbours]]
        inner = links[rows][:, rows].tocoo()
        added = np.minimum(inner.row, inner.col) < len(new)
        edges = np.array(inner.coords, np.int64)[:, added]
        weights = None if graph.weights is None else inner.data[added]
        return cls(Graph(graph.x[rows], edges, weights), neighbours)


def _differing(x: Matrix, other: Matrix) -> tuple[np.ndarray, ...]:
    """The rows and columns of the cells that differ."""
    if sp.issparse(x) or sp.issparse(other):
        return (sp.csr_array(x) != sp.csr_array(other)).nonzero()
    return (x != other).nonzero()
