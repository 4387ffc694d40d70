"""The targets whose vectors are most like a source's, found without comparing all pairs."""

import numpy as np
import scipy.sparse as sp

from stillgraph.models.links.sparse import ranked

_POOL = 4096  # targets among which similar nodes are sought
_BLOCK_CELLS = 2**21
_POPULARITY = 0.1  # what the logarithm of a target's number of links adds to a cosine


class Nearest:
    """Many targets are split into regions, each with a pool of the targets nearest its centre."""

    def __init__(
        self,
        queries: np.ndarray,
        keys: np.ndarray,
        targets: np.ndarray,
        incoming: np.ndarray,
        width: int,
    ) -> None:
        """The vectors have length one, and `incoming` counts the links to each node. Of two
        targets that tie, the earlier one wins."""
        self._queries, self._keys = _coarse(queries), _coarse(keys[targets])
        self._targets, self._width = targets, width
        self._bonus = _POPULARITY * np.log1p(incoming[targets], dtype=np.float32)
        self._pool_size = max(_POOL, 4 * width)
        split = len(targets) > 5 * self._pool_size
        self._centres = self._keys[: 16 * len(targets) // self._pool_size if split else 0]

    def rankings(self, sources: np.ndarray, closed: sp.csr_array) -> list[np.ndarray]:
        """Targets, best first: `width` for each source with a bonus for popular ones, and half as
        many without. None is in the source's row of `closed`, and -1 stands for a missing one."""
        popular, plain = (np.empty((len(sources), self._width // n), np.int64) for n in (1, 2))
        regions = self.regions(sources)
        for region in np.unique(regions):
            pool, rows = self._pool(region), np.flatnonzero(regions == region)
            keys, targets = self._keys[pool].T, self._targets[pool]
            for own in np.array_split(rows, 1 + len(rows) * len(pool) // _BLOCK_CELLS):
                likeness = self._queries[sources[own]] @ keys + 2  # positive, for `ranked`
                likeness[closed[own][:, targets].nonzero()] = -np.inf
                plain[own] = _best(likeness, targets, plain.shape[1])
                likeness += self._bonus[pool]
                popular[own] = _best(likeness, targets, self._width)
        return [popular, plain]

    def regions(self, sources: np.ndarray) -> np.ndarray:
        if not len(self._centres):
            return np.zeros(len(sources), int)
        parts = np.array_split(sources, 1 + len(sources) * len(self._centres) // _BLOCK_CELLS)
        return np.concatenate([(self._queries[own] @ self._centres.T).argmax(1) for own in parts])

    def _pool(self, region: int) -> np.ndarray:
        """Places among the targets, in order."""
        if not len(self._centres):
            return np.arange(len(self._targets))
        nearness = self._keys @ self._centres[region] + self._bonus
        return np.sort(np.argpartition(nearness, -self._pool_size)[-self._pool_size :])


def _coarse(vectors: np.ndarray) -> np.ndarray:
    """Rounded so that their products are exact in float32, whichever others are in a batch."""
    return np.round(vectors * 1024).astype(np.float32) / 1024


def _best(values: np.ndarray, targets: np.ndarray, width: int) -> np.ndarray:
    """The targets of each row's largest positive values. Partitioning the values is much faster
    than partitioning their places."""
    least = np.partition(values, -width)[:, [-width]].clip(0)
    cells = np.unravel_index(np.flatnonzero(values >= least), values.shape)
    places = ranked(
        sp.csr_array((values[cells], cells), values.shape), width, np.arange(len(targets))
    )
    return np.where(places >= 0, targets[places], -1)
