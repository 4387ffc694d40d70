"""The fitted graph, which a model keeps so that a request may send only what is new."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own.edge_rows import EdgeRows
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.scaling import dense
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph, Matrix
from stillgraph.graph.validation import GraphLike

_SPARSE_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True, eq=False)
class StoredGraph:
    compact_x: Matrix
    dense: bool  # whether the features came as a dense matrix
    rows: EdgeRows

    @classmethod
    def of(cls, graph: Graph, data: GraphLike) -> Self | None:
        """`data` is what the graph was made from. It is copied, since its owner may change it.

        None if the features summarise edges that have been changed since they were read.
        """
        encoding, rows = getattr(data, "encoding", None), getattr(data, "edge_rows", None)
        if not (isinstance(rows, EdgeRows) and _give_the_edges_of(rows, graph)):
            if encoding and encoding.summaries:
                return None
            links, weights = adjacency(graph, "out"), graph.weights
            undirected = encoding is None or encoding.options.undirected
            own = Graph(graph.x, graph.edges.copy(), None if weights is None else weights.copy())
            rows = EdgeRows.of(own, undirected and not (links != links.T).nnz)
        return cls(graph.compact_x.copy(), isinstance(graph.x, np.ndarray), rows)

    def features(self) -> Matrix:
        return dense(self.compact_x) if self.dense else self.compact_x

    def followed_by(self, more: np.ndarray) -> Matrix:
        """A new matrix of the features, with further rows."""
        if self.dense:
            return np.vstack([self.features(), more], dtype=np.float32)
        return sp.vstack([self.compact_x, sp.csr_array(more)], "csr", np.float32)

    def arrays(self) -> Arrays:
        x, rows = self.compact_x, self.rows
        parts = {name: getattr(x, name) for name in _SPARSE_PARTS} if sp.issparse(x) else {}
        arrays = prefixed("x", parts or {"values": x}) | {"ends": rows.ends, "values": rows.values}
        arrays |= {} if rows.weights is None else {"weights": rows.weights}
        flags = np.array([self.dense, rows.undirected])
        return arrays | {"shape": np.array(x.shape), "flags": flags}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self | None:
        """None for a model of an earlier version."""
        if not arrays:
            return None
        parts, (was_dense, undirected) = under("x", arrays), arrays["flags"].tolist()
        if (x := parts.get("values")) is None:
            x = sp.csr_array(tuple(parts[name] for name in _SPARSE_PARTS), tuple(arrays["shape"]))
        rows = EdgeRows(arrays["ends"], arrays.get("weights"), arrays["values"], undirected)
        return cls(x, was_dense, rows)


def _give_the_edges_of(rows: EdgeRows, graph: Graph) -> bool:
    if rows.ends.max(initial=0) >= graph.nodes or (rows.weights is None) != (graph.weights is None):
        return False
    own = rows.merged(graph.x)
    if not np.array_equal(own.edges, graph.edges):
        return False
    return own.weights is None or graph.weights is None or np.allclose(own.weights, graph.weights)
