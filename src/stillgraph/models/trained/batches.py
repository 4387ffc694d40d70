"""A graph, or some of many graphs, as the tensors that a network takes."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from stillgraph.encoders.products import CsrMatrix, tensor
from stillgraph.encoders.scaling import dense
from stillgraph.graph.adjacency import adjacency, gcn_normalised, normalised
from stillgraph.graph.structure import Graph, Inputs, Matrix, stacked_features

_SCORED_AT_ONCE = 256  # graphs


@dataclass(frozen=True)
class Batch:
    features: Matrix
    links: sp.csr_array  # row v lists the nodes that v reads from
    sizes: np.ndarray | None  # each graph's node count, or None if the nodes are labelled
    weighted: bool
    device: torch.device

    @classmethod
    def of(cls, inputs: Inputs, kind: str, direction: str, device: torch.device) -> "Batch":
        """All of the input, with its edges weighted as this kind of layer needs them."""
        sizes = None
        if isinstance(inputs, list):
            sizes, inputs = np.array([graph.nodes for graph in inputs]), _joined(inputs)
        links = adjacency(inputs, direction)
        if kind in ("gcn", "sage"):
            links = gcn_normalised(links) if kind == "gcn" else normalised(links, "mean")
        features = inputs.compact_x if sizes is None else inputs.x
        return cls(features, links, sizes, inputs.weights is not None, device)

    @property
    def rows(self) -> int:
        return self.links.shape[0] if self.sizes is None else len(self.sizes)

    def graphs(self, numbers: np.ndarray) -> "Batch":
        assert self.sizes is not None
        sizes = self.sizes[numbers]
        shifts = np.cumsum(self.sizes)[numbers] - np.cumsum(sizes)
        nodes = np.arange(sizes.sum()) + np.repeat(shifts, sizes)
        links = self.links[nodes][:, nodes]
        return Batch(self.features[nodes], links, sizes, self.weighted, self.device)

    def in_parts(self, rows: np.ndarray | None = None) -> Iterator["Batch"]:
        """These graphs, or all, a few at a time. The nodes of one graph are never parted."""
        if self.sizes is None:
            yield self
            return
        rows = np.arange(self.rows) if rows is None else rows
        for start in range(0, len(rows), _SCORED_AT_ONCE):
            yield self.graphs(rows[start : start + _SCORED_AT_ONCE])

    @cached_property
    def x(self) -> Tensor:
        return tensor(dense(self.features), self.device)

    @cached_property
    def edge_index(self) -> Tensor:
        links = self.links.tocoo()
        return tensor(np.array([links.col, links.row], np.int64), self.device)

    @cached_property
    def edge_weight(self) -> Tensor:
        return tensor(self.links.data.astype(np.float32), self.device)

    @cached_property
    def owners(self) -> Tensor:
        """Each node's graph, which PyG calls `batch`."""
        assert self.sizes is not None
        return tensor(np.repeat(np.arange(len(self.sizes)), self.sizes), self.device)

    def times(self, weights: Tensor, dropout: Callable[[Tensor], Tensor]) -> Tensor:
        """`dropout(x) @ weights`. Word counts stay sparse, which saves most of an epoch on them."""
        if not sp.issparse(self.features):
            return dropout(self.x) @ weights
        x = self._sparse_features
        return _SparseProduct.apply(weights, x, dropout(x.matrix.values))

    def gathered(self, states: Tensor) -> Tensor:
        """`links @ states`: for each node, the weighted sum over those that it reads from."""
        return _SparseProduct.apply(states, self._sparse_links, self._sparse_links.matrix.values)

    @cached_property
    def _sparse_features(self) -> "_Pattern":
        return _Pattern(self.features, self.device)

    @cached_property
    def _sparse_links(self) -> "_Pattern":
        return _Pattern(self.links, self.device)


class _Pattern:
    """A sparse matrix and its transpose, either of which can be given other values."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        places = sp.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)
        transposed = sp.csr_array(places.T)
        self.matrix, self._transposed = CsrMatrix(matrix, device), CsrMatrix(transposed, device)
        self._order = tensor(transposed.data, device)

    def filled(self, values: Tensor, *, transposed: bool = False) -> CsrMatrix:
        matrix = copy(self._transposed if transposed else self.matrix)
        matrix.values = values[self._order] if transposed else values
        return matrix


class _SparseProduct(torch.autograd.Function):
    """torch's own sparse product transposes the matrix again for every gradient."""

    @staticmethod
    def forward(ctx: FunctionCtx, right: Tensor, left: _Pattern, values: Tensor) -> Tensor:
        ctx.left, ctx.values = left, values  # type: ignore[attr-defined]
        return left.filled(values) @ right.detach()

    @staticmethod
    def backward(ctx: FunctionCtx, *gradients: Tensor) -> tuple[Tensor, None, None]:
        transposed = ctx.left.filled(ctx.values, transposed=True)  # type: ignore[attr-defined]
        return transposed @ gradients[0], None, None


def _joined(graphs: list[Graph]) -> Graph:
    starts = np.cumsum([0] + [graph.nodes for graph in graphs])
    edges = np.hstack([graph.edges + start for graph, start in zip(graphs, starts, strict=False)])
    weights = None
    if any(graph.weights is not None for graph in graphs):
        weights = np.concatenate(
            [np.ones(g.edges.shape[1]) if g.weights is None else g.weights for g in graphs]
        )
    return Graph(stacked_features(graphs), edges, weights)
