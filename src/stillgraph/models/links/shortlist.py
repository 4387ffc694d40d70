"""The few targets of each node that are worth scoring."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from stillgraph.models.links.describing import Description
from stillgraph.models.links.sparse import row_numbers, strongest, strongest_product

_POOL = 4096  # targets among which similar nodes are sought
_BLOCK_PAIRS = 2**20


def shortlists(described: Description, sources: np.ndarray, length: int) -> Iterator[np.ndarray]:
    """Blocks of [2, pairs]: a place in `sources`, and a target that it has no link to yet.

    A source gets about `length` targets, and at least a quarter of that if there are so many. With
    no more than `length` possible targets, it gets all. No source affects the list of another.
    """
    links, step = described.links, max(1, _BLOCK_PAIRS // length)
    for side in (0, 1):
        places, targets = np.flatnonzero(links.side_of(sources) == side), links.targets(side)
        if not len(places):
            continue
        chooser = None if len(targets) <= length else _Chooser(described, targets, length)
        places = chooser.by_region(sources, places) if chooser else places
        for first in range(0, len(places), step):
            own = places[first : first + step]
            rows, ends = chooser(sources[own]) if chooser else _all_pairs(len(own), targets)
            yield np.array([own[rows], ends])[
                :, links.is_open(np.array([sources[own][rows], ends]))
            ]


def _all_pairs(rows: int, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(rows).repeat(len(targets)), np.tile(targets, rows)


class _Chooser:
    """The nodes that are a few steps away, that are alike, that link here, or that are popular."""

    def __init__(self, described: Description, targets: np.ndarray, length: int) -> None:
        self.described, self.links, self.length = described, described.links, length
        self.targets = targets[described.priority[targets].argsort()]
        incoming = np.bincount(self.links.outgoing.indices, minlength=self.links.nodes)
        self.popular = self.targets[np.argsort(-incoming[self.targets], kind="stable")]
        self.queries, self.keys = described.search_vectors
        # Many targets are split into regions, each with a pool of the targets nearest its centre.
        self.pool = max(_POOL, 4 * length)
        regions = 16 * len(targets) // self.pool if len(targets) > 5 * self.pool else 0
        self.centres = self.keys[self.targets[:regions]]

    def __call__(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distinct pairs of a place in `sources` and a node."""
        chosen = self._nearby(sources).astype(bool) + self._alike(sources)
        if self.links.directed and self.links.sides is None:
            back = sp.csr_array(self.links.outgoing[:, sources].T, dtype=np.float32)
            chosen += self._best_open(back, sources, self.length // 2).astype(bool)
        chosen += self._popular(sources, self._open(chosen, sources))
        return row_numbers(chosen), chosen.indices

    def by_region(self, sources: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The places in an order that lets a block of sources share few pools."""
        return places[self._regions(sources[places]).argsort(kind="stable")]

    def _nearby(self, sources: np.ndarray) -> sp.csr_array:
        one, two = self.described.one, self.described.two[sources]
        most = 2 * self.length + int(np.diff(one.indptr).max())  # some are links already
        walks = strongest_product(two, one, most, self.described.priority) + two
        return self._best_open(walks, sources, self.length // 2)

    def _best_open(self, values: sp.csr_array, sources: np.ndarray, most: int) -> sp.csr_array:
        return strongest(self._open(values, sources), most, self.described.priority)

    def _open(self, values: sp.csr_array, sources: np.ndarray) -> sp.csr_array:
        values = values.copy()
        values.data *= self.links.is_open(np.array([sources[row_numbers(values)], values.indices]))
        values.eliminate_zeros()
        return values

    def _alike(self, sources: np.ndarray) -> sp.csr_array:
        most, regions = self.length // 2, self._regions(sources)
        found = np.empty((len(sources), most), np.int64)
        for region in np.unique(regions):
            pool, rows = self._pool(region), np.flatnonzero(regions == region)
            keys = self.keys[pool].T
            for own in np.array_split(rows, 1 + len(rows) * len(pool) // 2**22):
                likeness = self.queries[sources[own]] @ keys
                found[own] = pool[np.argpartition(likeness, -most)[:, -most:]]
        return self._matrix(np.arange(len(sources)).repeat(most), found.ravel(), len(sources))

    def _regions(self, sources: np.ndarray) -> np.ndarray:
        if not len(self.centres):
            return np.zeros(len(sources), int)
        parts = np.array_split(sources, 1 + len(sources) // 4096)
        return np.concatenate([(self.queries[own] @ self.centres.T).argmax(1) for own in parts])

    def _pool(self, region: int) -> np.ndarray:
        if not len(self.centres):
            return self.targets
        nearness = (self.keys @ self.centres[region])[self.targets]
        return self.targets[np.argpartition(nearness, -self.pool)[-self.pool :]]

    def _popular(self, sources: np.ndarray, chosen: sp.csr_array) -> sp.csr_array:
        """A few for every source, and more for one whose list is short."""
        short = np.diff(chosen.indptr) < self.length // 4
        taken = np.diff(self.links.outgoing.indptr)[sources] + 1
        if (known := self.links.non_links) is not None:
            taken += np.bincount(known.ravel(), minlength=self.links.nodes)[sources]
        counts = np.where(short, taken + self.length // 4, self.length // 10).clip(
            max=len(self.popular)
        )
        rows = np.arange(len(sources)).repeat(counts)
        places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
        return self._matrix(rows, self.popular[places], len(sources))

    def _matrix(self, rows: np.ndarray, ends: np.ndarray, sources: int) -> sp.csr_array:
        return sp.csr_array((np.ones(len(rows), bool), (rows, ends)), (sources, self.links.nodes))
