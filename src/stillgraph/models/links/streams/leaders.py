"""The nodes with the highest decayed counts, as of any time, from one pass over the events."""

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.models.links.streams.timeline import Contacts


class Leaders:
    def __init__(self, contacts: Contacts, eligible: np.ndarray) -> None:
        """`eligible` is a mask of the nodes."""
        stream, self._count = contacts.stream, len(eligible)
        owners = np.arange(self._count).repeat(np.diff(stream.starts))
        order = np.argsort(stream.events)
        order = order[eligible[owners[order]]]
        self._nodes, self._times = owners[order], stream.times[order]

    def at(self, cutoffs: np.ndarray, scale: float, most: int) -> np.ndarray:
        """[cutoffs, most], for rising cutoffs. The best come first, and a short row ends in -1."""
        found = np.full((len(cutoffs), most), -1)
        logs = (self._times - self._times[:1]) / scale
        keys, ranks = np.full(self._count, -np.inf), np.full(self._count, most)
        _lead(self._nodes, logs, self._times.searchsorted(cutoffs), keys, ranks, found)
        return found


@compiled
def _lead(
    nodes: np.ndarray,
    logs: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    found: np.ndarray,
) -> None:
    """Later events weigh more, in place of earlier ones fading. So a node's key, the logarithm of
    its sum, changes only at its own events, and then the node can only move up."""
    most, event, kept = found.shape[1], 0, 0
    best = np.empty(most + 1, np.int64)  # the last place is for all who are not among the best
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
