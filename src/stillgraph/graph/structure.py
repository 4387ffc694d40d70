"""The graph that the rest of the package works on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.flow import WHOLE_GRAPH, Flow

# Below this share of non-zero features, a sparse product beats a dense one.
_SPARSE_BELOW = 0.12

Matrix: TypeAlias = np.ndarray | sp.csr_array


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph that has passed validation. Treat its arrays as read-only: results are memoised."""

    x: Matrix  # [nodes, features] float32
    edges: np.ndarray  # [2, edges] int64, source then target
    weights: np.ndarray | None = None  # [edges] float64
    types: np.ndarray | None = None  # [edges] int64; only subtree colours read them
    flow: Flow = field(default=WHOLE_GRAPH, kw_only=True, repr=False)
    memo: dict[tuple[str, str], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def nodes(self) -> int:
        return self.x.shape[0]

    @property
    def features(self) -> int:
        return self.x.shape[1]

    def with_features(self, x: Matrix) -> "Graph":
        """It shares the memo, which holds only what follows from the edges."""
        other = Graph(x, self.edges, self.weights, self.types, flow=self.flow)
        object.__setattr__(other, "memo", self.memo)
        return other

    @cached_property
    def compact_x(self) -> Matrix:
        """The features in the form that multiplies fastest. Sparse ones stay sparse."""
        if sp.issparse(self.x) or np.count_nonzero(self.x) >= _SPARSE_BELOW * self.x.size:
            return self.x
        return sp.csr_array(self.x)

    @cached_property
    def fingerprint(self) -> str:
        x = self.compact_x
        parts = [x] if isinstance(x, np.ndarray) else [x.indptr, x.indices, x.data]
        weights = [] if self.weights is None else [self.weights]
        return digest(np.array(x.shape), *parts, self.edges, *weights)


# What is labelled: the nodes of one graph, or each of many graphs.
Inputs: TypeAlias = Graph | list[Graph]
LEVELS = ("node", "graph")


def level_of(inputs: Inputs) -> str:
    return "node" if isinstance(inputs, Graph) else "graph"


def row_count(inputs: Inputs) -> int:
    return inputs.nodes if isinstance(inputs, Graph) else len(inputs)


def feature_count(inputs: Inputs) -> int:
    return (inputs if isinstance(inputs, Graph) else inputs[0]).features


def have_edge_types(graphs: Sequence[Graph]) -> bool:
    """Whether there are edges, and all have a type."""
    linked = [graph for graph in graphs if graph.edges.size]
    return bool(linked) and all(graph.types is not None for graph in linked)


def stacked_features(graphs: Sequence[Graph]) -> Matrix:
    """The features of graphs laid side by side, sparse if any graph's are."""
    parts = [graph.x for graph in graphs]
    if any(sp.issparse(part) for part in parts):
        return sp.vstack([sp.csr_array(part) for part in parts], format="csr")
    return np.vstack(parts)


def digest(*arrays: np.ndarray) -> str:
    """A SHA-256 of the arrays' shapes and values, the same whichever integer type holds them."""
    sha = hashlib.sha256()
    for array in arrays:
        canonical = np.ascontiguousarray(array, "<i8" if array.dtype.kind in "iu" else None)
        sha.update(f"{canonical.dtype.str}{canonical.shape}".encode())
        sha.update(canonical.data)
    return sha.hexdigest()
