"""What the trees know of a pair of nodes. All of it comes from one `Links`, and none is trained."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from stillgraph.graph.adjacency import normalised
from stillgraph.graph.hashing import mix
from stillgraph.graph.links import Links
from stillgraph.models.links.content import Content
from stillgraph.models.links.heuristics import HEURISTICS, Heuristics
from stillgraph.models.links.sparse import Neighbours, row_dots, strongest, strongest_product

Columns = Iterator[tuple[str, np.ndarray]]

_REACH = 128  # the most nodes that are followed from a node, at one step and at two
_NOISE = 128  # columns
_LEADING = 4  # components of the features, which the trees see one by one
_CHUNK = 128  # pairs whose vectors stay in the cache


class Description:
    """A graph, prepared so that any pair of its nodes is cheap to describe."""

    def __init__(self, links: Links, content: Content) -> None:
        self.links, self.heuristics = links, Heuristics(links)
        self.priority = links.seeds.argsort().argsort()  # breaks ties, whatever the nodes' order
        self.step = normalised(links.either_way, "symmetric").astype(np.float32)
        self.one = strongest(self.step, _REACH, self.priority).sorted_indices()
        self.two = strongest_product(self.one, self.one, _REACH, self.priority)
        self.component = connected_components(links.either_way, directed=False)[1]
        self.scaled, self._counts = content.scaled(links.x), bool(content.counts[0])
        self.own = content.compressed(self.scaled)
        self.vectors = dict(self._vectors())
        self.of_nodes = dict(self._of_nodes())

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        """[pairs, columns]. An undirected pair gets the same row in either order."""
        return np.array([values for _, values in self.columns(pairs)], np.float32).T.copy()

    def columns(self, pairs: np.ndarray) -> Columns:
        pairs = self._oriented(pairs)
        yield from self._paths(pairs)
        if self.links.directed and self.links.sides is None:
            yield from self._directed_paths(pairs)
        for name, values in self.of_nodes.items():
            yield f"source's {name}", values[pairs[0]]
            yield f"target's {name}", values[pairs[1]]
        yield "product of degrees", self.links.degrees[pairs].prod(axis=0, dtype=float)
        yield from self._similarities(pairs)

    @cached_property
    def search_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """A query and a key for each node, whose product is large if a link is plausible."""
        if not self.own.shape[1]:
            return (self.vectors["far noise"],) * 2
        near = self.vectors["near"]
        if self.links.sides is None:
            return near, near
        return _unit(self.vectors["expected"] + near), near  # the sides' own features may differ

    def _oriented(self, pairs: np.ndarray) -> np.ndarray:
        """Side 0 comes first, or else the lower degree."""
        if self.links.directed:
            return pairs
        return np.where(np.less(*self._order[pairs]), pairs, pairs[::-1])

    @cached_property
    def _order(self) -> np.ndarray:
        sides = self.links.side_of(np.arange(self.links.nodes))
        return np.lexsort((self.priority, self.links.degrees, sides)).argsort()

    def _paths(self, pairs: np.ndarray) -> Columns:
        """With S = D^(-1/2) A D^(-1/2), the entries of S², S³ and S⁴."""
        shared = self.heuristics(pairs)
        yield from zip(HEURISTICS, shared.T, strict=True)
        yield "jaccard", shared[:, 0] / (self.links.degrees[pairs].sum(0) - shared[:, 0]).clip(1)
        yield "two steps", row_dots(self.one, self.one, pairs)
        yield "three steps from the source", row_dots(self.two, self.one, pairs)
        if self.links.sides is None:
            yield "four steps", row_dots(self.two, self.two, pairs)
        else:
            yield "three steps from the target", row_dots(self.one, self.two, pairs)
        yield "same component", np.equal(*self.component[pairs])

    def _directed_paths(self, pairs: np.ndarray) -> Columns:
        yield "reverse link", self.links.contains(pairs[::-1])
        share = 1 / np.sqrt(self.links.degrees.clip(1))[:, None]
        for first, of_source in self._by_direction.items():
            for second, of_target in self._by_direction.items():
                yield f"{first} and {second}", of_source.shared(of_target, pairs, share)[:, 0]

    @cached_property
    def _by_direction(self) -> dict[str, Neighbours]:
        outgoing = self.links.outgoing
        return {"successors": Neighbours(outgoing), "predecessors": Neighbours(outgoing.T)}

    def _of_nodes(self) -> Columns:
        links = self.links
        yield "degree", links.degrees
        yield "neighbours' degree", normalised(links.either_way, "mean") @ np.log1p(links.degrees)
        yield "component's size", np.bincount(self.component)[self.component] / links.nodes
        yield "return probability", self.step.multiply(self.step).sum(axis=1)
        if links.weights is not None:
            typical = np.median(links.weights) if len(links) else 1
            yield "mean weight", links.either_way.sum(axis=1) / links.degrees.clip(1) / typical
        if links.directed and links.sides is None:
            yield from ((name, own.counts) for name, own in self._by_direction.items())
        if self.own.shape[1]:
            yield "likeness to neighbours", _dots(self.vectors["own"], self.vectors["around"])
            yield from ((f"feature {i}", own) for i, own in enumerate(self.own.T[:_LEADING]))

    def _vectors(self) -> Columns:
        """Vectors of length one, whose products are cosines."""
        noise = self._diffused(_noise(self.links.seeds), 4)
        yield "near noise", _unit(noise)
        yield "far noise", _unit(self._diffused(noise, 12))
        if not self.own.shape[1]:
            return
        own = _unit(self.own)
        around = self.step @ own
        yield "own", own
        yield "around", _unit(around)
        yield "near", _unit(near := self._diffused(own, 2))
        yield "far", _unit(self._diffused(near, 6))
        # What a node's features say about its neighbours' features, by ridge regression.
        gram = own.T @ own
        gram += np.eye(len(gram), dtype=np.float32) * (0.3 * gram.trace() / len(gram) + 1e-6)
        yield "expected", _unit(own @ np.linalg.solve(gram, own.T @ around))

    def _diffused(self, values: np.ndarray, steps: int) -> np.ndarray:
        for _ in range(steps):
            values = self._lazy_step @ values
        return values

    @cached_property
    def _lazy_step(self) -> sp.csr_array:
        """(I + S) / 2, which does not oscillate between the sides of a bipartite graph."""
        stay = np.where(self.links.degrees > 0, 0.5, 1).astype(np.float32)
        return sp.csr_array(self.step / 2 + sp.diags_array(stay))

    def _similarities(self, pairs: np.ndarray) -> Columns:
        compared = [(name, name) for name in self.vectors]
        if self.own.shape[1]:
            for name in ("around", "expected"):
                compared += [("own", name), (name, "own")]
            compared += [("expected", "near"), ("near", "expected")]
        found = np.empty((len(compared), pairs.shape[1]), np.float32)
        for first in range(0, pairs.shape[1], _CHUNK):
            chunk = slice(first, first + _CHUNK)
            ends = [{k: v[nodes] for k, v in self.vectors.items()} for nodes in pairs[:, chunk]]
            found[:, chunk] = [_dots(ends[0][one], ends[1][other]) for one, other in compared]
        yield from zip(map(" with ".join, compared), found, strict=True)
        if self.own.shape[1]:
            yield from self._differences(pairs, found[compared.index(("own", "own"))])

    def _differences(self, pairs: np.ndarray, cosines: np.ndarray) -> Columns:
        start, end = self._lengths[pairs]
        yield "distance", start**2 + end**2 - 2 * start * end * cosines
        if self.own.shape[1] < self.scaled.shape[1] and self._counts:
            yield "shared words", row_dots(self.scaled, self.scaled, pairs)
        elif self.own.shape[1] <= 16:
            for i, values in enumerate(self.own.T):
                yield f"difference {i}", abs(np.subtract(*values[pairs]))

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.linalg.norm(self.own, axis=1)


def _noise(seeds: np.ndarray) -> np.ndarray:
    """Random signs, [nodes, _NOISE]. A node keeps its own when others are added or reordered."""
    words = mix(mix(seeds)[:, None] + np.arange(_NOISE // 64, dtype=np.uint64))
    return np.unpackbits(words.astype("<u8").view(np.uint8), axis=1) * np.float32(2) - 1


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-20)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.vecdot(left, right)
