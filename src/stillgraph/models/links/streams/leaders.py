"""The nodes with the highest decayed counts, as of any time, from one pass over the events."""

from dataclasses import dataclass

import numpy as np

from stillgraph.compiling import compiled


@dataclass(frozen=True)
class _Standing:
    keys: np.ndarray  # [nodes]
    best: np.ndarray  # the leaders, or -1; the last place is for all who are not among them


class Leaders:
    def __init__(
        self,
        nodes: np.ndarray,
        times: np.ndarray,
        eligible: np.ndarray,
        earlier: "Leaders | None" = None,
    ) -> None:
        """The events are in the order of time, and follow any `earlier` ones. `eligible` is a mask
        of the nodes."""
        self._nodes, self._times = nodes[eligible[nodes]], times[eligible[nodes]]
        self._count = len(eligible)
        self._earlier = earlier if earlier and len(earlier._times) else None
        self._last: dict[float, _Standing] = {}  # after all its events, for each scale

    def at(self, cutoffs: np.ndarray, scale: float, most: int) -> np.ndarray:
        """[cutoffs, most], for rising cutoffs. The best come first, and a short row ends in -1."""
        if (earlier := self._earlier) is None:
            return self._led(self._unled(most), self._times[:1], cutoffs, scale)
        early = cutoffs.searchsorted(earlier._times[-1], "right")
        last, standing = earlier._after_all(scale, most), self._unled(most)
        standing.keys[: len(last.keys)], standing.best[:] = last.keys, last.best
        later = self._led(standing, earlier._times[:1], cutoffs[early:], scale)
        return np.vstack([earlier.at(cutoffs[:early], scale, most), later]) if early else later

    def _unled(self, most: int) -> _Standing:
        return _Standing(np.full(self._count, -np.inf), np.full(most + 1, -1))

    def _after_all(self, scale: float, most: int) -> _Standing:
        standing = self._last.get(scale)
        if standing is None or len(standing.best) != most + 1:
            standing = self._unled(most)
            self._led(standing, self._times[:1], np.array([np.inf]), scale)
            self._last[scale] = standing
        return standing

    def _led(
        self, standing: _Standing, origin: np.ndarray, cutoffs: np.ndarray, scale: float
    ) -> np.ndarray:
        """It moves the standing on to the last cutoff."""
        found = np.full((len(cutoffs), len(standing.best) - 1), -1)
        leaders = standing.best[:-1][standing.best[:-1] >= 0]
        ranks = np.full(self._count, found.shape[1])
        ranks[leaders] = np.arange(len(leaders))
        logs, ends = (self._times - origin) / scale, self._times.searchsorted(cutoffs)
        _lead(self._nodes, logs, ends, standing.keys, ranks, standing.best, len(leaders), found)
        return found


@compiled
def _lead(
    nodes: np.ndarray,
    logs: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    best: np.ndarray,
    kept: int,
    found: np.ndarray,
) -> None:
    """Later events weigh more, in place of earlier ones fading. So a node's key, the logarithm of
    its sum, changes only at its own events, and then the node can only move up."""
    most, event = found.shape[1], 0
    for row in range(len(ends)):
        while event < ends[row]:
            node, rank = nodes[event], ranks[nodes[event]]
            keys[node] = np.logaddexp(keys[node], logs[event])
            if rank == most:
                rank, kept = kept, min(kept + 1, most)
            while rank and keys[best[rank - 1]] <= keys[node]:
                best[rank] = best[rank - 1]
                ranks[best[rank]] = rank
                rank -= 1
            best[rank], ranks[node] = node, rank
            event += 1
        for rank in range(kept):
            found[row, rank] = best[rank]
