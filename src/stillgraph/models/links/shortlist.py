"""The few targets of each node that are worth scoring."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from stillgraph.models.links.describing import Description
from stillgraph.models.links.nearest import Nearest
from stillgraph.models.links.sparse import product_blocks, ranked

_BLOCK_PAIRS = 2**19


def shortlists(described: Description, sources: np.ndarray, length: int) -> Iterator[np.ndarray]:
    """Blocks of [2, pairs]: a place in `sources`, and a target that it has no link to yet.

    A source gets up to `length` targets, and all if it has no more. No source affects the list
    of another.
    """
    links, step = described.links, max(1, _BLOCK_PAIRS // length)
    for side in (0, 1):
        places, targets = np.flatnonzero(links.side_of(sources) == side), links.targets(side)
        if not len(places):
            continue
        chooser = None if len(targets) <= length else _Chooser(described, targets, length)
        if chooser:  # so that a block of sources shares few pools
            places = places[chooser.nearest.regions(sources[places]).argsort(kind="stable")]
        for first in range(0, len(places), step):
            own = places[first : first + step]
            rows, ends = chooser(sources[own]) if chooser else _all_pairs(len(own), targets)
            is_open = links.is_open(np.array([sources[own][rows], ends]))
            yield np.array([own[rows], ends])[:, is_open]


def _all_pairs(rows: int, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(rows).repeat(len(targets)), np.tile(targets, rows)


class _Chooser:
    """The nodes that are a few steps away, that are alike, that link here, or that are popular.

    Each of these gives a ranking: [sources, width], best first, with -1 where it runs out. Trees
    favour targets with many links, so the two widest rankings do too.
    """

    def __init__(self, described: Description, targets: np.ndarray, length: int) -> None:
        links, one = described.links, described.one
        self.described, self.links, self.length = described, links, length
        targets = targets[described.priority[targets].argsort()]
        incoming = np.bincount(links.outgoing.indices, minlength=links.nodes)
        self.nearest = Nearest(*described.search_vectors, targets, incoming, length)
        self._closed = self._closed_pairs()
        self._by_popularity = [
            (targets[np.argsort(-counts[targets], kind="stable")], counts)
            for counts in (incoming, links.degrees)
        ]
        is_target = np.isin(np.arange(links.nodes), targets)
        self._last_step = _scaled(one, is_target * np.sqrt(1 + incoming))
        self._to_targets = _scaled(one.astype(bool), is_target)
        self._to_shared = _scaled(one.astype(bool), 1 / np.log(links.degrees.clip(2)))

    def __call__(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distinct pairs of a place in `sources` and a node."""
        closed, whole, half = self._closed[sources], self.length, self.length // 2
        walks = self.described.one[sources] + self.described.two[sources]
        rankings = [
            self._reached(walks, self._last_step, closed, whole),
            self._reached(self._to_shared[sources], self._to_targets, closed, half),
            *self.nearest.rankings(sources, closed),
            *(self._popular(*own, closed, whole // 4) for own in self._by_popularity),
        ]
        if self.links.directed and self.links.sides is None:
            back = sp.csr_array(self.links.outgoing[:, sources].T, dtype=np.float32)
            rankings.append(self._best_open(back, closed, whole))
        return _in_turns(rankings, self.length)

    def _closed_pairs(self) -> sp.csr_array:
        """The loops, the links and the known non-links."""
        links = self.links
        closed = sp.eye_array(links.nodes, dtype=bool, format="csr") + links.outgoing.astype(bool)
        if links.non_links is None:
            return closed
        marks = np.ones(links.non_links.shape[1], bool)
        known = sp.csr_array((marks, tuple(links.non_links)), closed.shape)
        return closed + (known if links.directed else known + known.T)

    def _reached(
        self, start: sp.csr_array, step: sp.csr_array, closed: sp.csr_array, width: int
    ) -> np.ndarray:
        parts = product_blocks(start, step)
        return np.vstack([self._best_open(values, closed[rows], width) for rows, values in parts])

    def _popular(
        self, ordered: np.ndarray, counts: np.ndarray, closed: sp.csr_array, width: int
    ) -> np.ndarray:
        lengths = (np.diff(closed.indptr) + width).clip(max=len(ordered))
        starts = np.r_[0, lengths.cumsum()]
        ends = ordered[np.arange(starts[-1]) - starts[:-1].repeat(lengths)]
        values = sp.csr_array((1 + counts[ends], ends, starts), closed.shape, dtype=np.float32)
        return self._best_open(values, closed, width)

    def _best_open(self, values: sp.csr_array, closed: sp.csr_array, width: int) -> np.ndarray:
        return ranked(values - values.multiply(closed), width, self.described.priority)


def _scaled(matrix: sp.csr_array, by_column: np.ndarray) -> sp.csr_array:
    return sp.csr_array(matrix.multiply(by_column), dtype=np.float32)


def _in_turns(rankings: list[np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the first `length` distinct nodes of each. A ranking that is twice as wide as
    another gets twice as many turns."""
    turns = np.concatenate([np.linspace(0, 1, own.shape[1], endpoint=False) for own in rankings])
    nodes = np.hstack(rankings)[:, turns.argsort(kind="stable")]
    order, repeated = nodes.argsort(kind="stable"), np.empty(nodes.shape, bool)
    sorted_nodes = np.take_along_axis(nodes, order, axis=1)
    np.put_along_axis(repeated, order, np.diff(sorted_nodes, prepend=-1) == 0, axis=1)
    rows, places = np.nonzero(~repeated & ((~repeated).cumsum(axis=1) <= length))
    return rows, nodes[rows, places]
