"""Sums, means and extremes over each node's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.views.context import Context
from stillgraph.graph.adjacency import adjacency, is_symmetric, symmetrically_scaled, without_loops
from stillgraph.graph.structure import Graph

_OPPOSITE = {"out": "in", "in": "out", "undirected": "undirected"}


@dataclass(frozen=True, eq=False)
class Neighbours:
    graph: Graph
    direction: str

    @classmethod
    def of(cls, context: Context, direction: str) -> "Neighbours":
        return cls(context.graph, direction)

    @cached_property
    def links(self) -> sp.csr_array:
        """Row v lists the neighbours of v, without v itself."""
        return without_loops(adjacency(self.graph, self.direction).astype(np.float32))

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.links.sum(axis=1)[:, None]

    @cached_property
    def divisors(self) -> np.ndarray:
        return np.where(self.degrees > 0, self.degrees, 1)

    @cached_property
    def reverse(self) -> "Neighbours":
        return Neighbours(self.graph, _OPPOSITE[self.direction])

    def sum(self, values: np.ndarray) -> np.ndarray:
        return self.links @ self.graph.flow.sent(values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / self.divisors

    def extremes(self, values: np.ndarray) -> np.ndarray:
        """Each column's minimum, and then each one's maximum; 0 for a node with no neighbour."""
        found = np.zeros((len(values), 2, values.shape[1]), np.float32)
        linked, sent = np.flatnonzero(np.diff(self.links.indptr)), self.graph.flow.sent(values)
        starts = self.links.indptr[linked]
        for i, column in enumerate(sent.T if len(linked) else ()):
            around = column.take(self.links.indices)
            found[linked, 0, i] = np.minimum.reduceat(around, starts)
            found[linked, 1, i] = np.maximum.reduceat(around, starts)
        return found.reshape(len(values), -1)

    def diffused(self, values: np.ndarray, alpha: float, steps: int) -> np.ndarray:
        """The sum of (alpha S)^k values for k from 1 to `steps`, with S = D^(-1/2) A D^(-1/2).

        The direction must be `undirected`.
        """
        links, flow = self._symmetric, self.graph.flow
        total = flow.iterated(links, values, lambda _, sums: alpha * sums + values, steps - 1)
        return alpha * (links @ flow.sent(total))

    @cached_property
    def _symmetric(self) -> sp.csr_array:
        return symmetrically_scaled(self.links, self.graph.flow)


def either_way(context: Context) -> Neighbours:
    return Neighbours.of(context, "undirected")


def by_direction(context: Context) -> list[Neighbours]:
    """Along the edges, and if the fitted graph was directed also against them."""
    out = Neighbours.of(context, "out")
    directed = context.fitted("directed", lambda: np.array([not is_symmetric(out.links)]))
    return [out, out.reverse] if directed[0] else [out]
