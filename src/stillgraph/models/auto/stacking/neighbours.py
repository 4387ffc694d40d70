"""Sums, means and extremes over each node's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.views.context import Context
from stillgraph.graph.adjacency import adjacency, is_symmetric, normalised, without_loops


@dataclass(frozen=True, eq=False)
class Neighbours:
    links: sp.csr_array  # row v lists the neighbours of v, without v itself

    @classmethod
    def of(cls, context: Context, direction: str) -> "Neighbours":
        return cls(without_loops(adjacency(context.graph, direction).astype(np.float32)))

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.links.sum(axis=1)[:, None]

    @cached_property
    def reverse(self) -> "Neighbours":
        return Neighbours(sp.csr_array(self.links.T))

    def sum(self, values: np.ndarray) -> np.ndarray:
        return self.links @ values

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / np.where(self.degrees > 0, self.degrees, 1)

    def extremes(self, values: np.ndarray) -> np.ndarray:
        """Each column's minimum, and then each one's maximum; 0 for a node with no neighbour."""
        found = np.zeros((len(values), 2, values.shape[1]), np.float32)
        linked = np.flatnonzero(np.diff(self.links.indptr))
        for i, column in enumerate(values.T if len(linked) else ()):
            around, starts = column.take(self.links.indices), self.links.indptr[linked]
            found[linked, 0, i] = np.minimum.reduceat(around, starts)
            found[linked, 1, i] = np.maximum.reduceat(around, starts)
        return found.reshape(len(values), -1)

    def diffused(self, values: np.ndarray, alpha: float, steps: int) -> np.ndarray:
        """The sum of (alpha S)^k values for k from 1 to `steps`, with S = D^(-1/2) A D^(-1/2)."""
        total = np.zeros_like(values)
        for _ in range(steps):
            total = alpha * (self._symmetric @ (total + values))
        return total

    @cached_property
    def _symmetric(self) -> sp.csr_array:
        return normalised(self.links, "symmetric").astype(np.float32)


def either_way(context: Context) -> Neighbours:
    return Neighbours.of(context, "undirected")


def by_direction(context: Context) -> list[Neighbours]:
    """Along the edges, and if the fitted graph was directed also against them."""
    out = Neighbours.of(context, "out")
    directed = context.fitted("directed", lambda: np.array([not is_symmetric(out.links)]))
    return [out, out.reverse] if directed[0] else [out]
