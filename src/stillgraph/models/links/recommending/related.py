"""Each item's most related items: those that the same users take, or take next."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.models.links.recommending import loops
from stillgraph.models.links.recommending.histories import Histories
from stillgraph.models.links.recommending.log import Log

SHRINKAGE = 5.0  # added to a cosine's denominator, so that one shared user proves little
_ENTRIES = 3_000_000  # that are kept, over all items
_WIDTHS = 20, 500  # the fewest and the most that are kept for an item
_MEETINGS = 10**9  # of two rows of one user
_LONGEST = 5000  # rows of one user that meet one another
_SEQUEL = 30  # rows on either side that count as near in a sequence


@dataclass(frozen=True)
class Related:
    columns: np.ndarray  # [items, width]
    values: np.ndarray  # [items, width], padded with zeros

    @classmethod
    def cosines(cls, log: Log) -> Self:
        log = _thinned(log.only(~log.denied))
        spans = log.starts[log.users], log.starts[log.users + 1]
        return cls._found(log, spans, in_sequence=False)

    @classmethod
    def sequels(cls, log: Log) -> Self:
        """The rows of one time are all near a row, or none is. A large batch is near nothing."""
        log = log.only(~log.denied)
        steps, ties = log.steps
        places = log.starts[log.users] + steps.astype(np.float64)
        firsts = np.maximum(log.starts[log.users], places.searchsorted(places - _SEQUEL))
        ends = np.minimum(log.starts[log.users + 1], places.searchsorted(places + _SEQUEL, "right"))
        ends = np.where(ties > 4 * _SEQUEL, firsts, ends)
        return cls._found(log, (firsts, ends), in_sequence=True)

    @classmethod
    def _found(cls, log: Log, spans: tuple[np.ndarray, np.ndarray], in_sequence: bool) -> Self:
        count, rows = log.shape[1], np.arange(len(log) + 1)
        shape = count, min(count, int(np.clip(_ENTRIES // count, *_WIDTHS)))
        found = cls(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        ones = np.ones(len(log), bool)
        matrix = sp.csr_array((ones, log.items, rows), (len(log), count)).tocsc()
        by_item = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        given = by_item, spans, log.items, log.steps, in_sequence, SHRINKAGE
        loops.find_neighbours(*given, found.columns, found.values)
        return found

    def apply(self, histories: Histories, weights: np.ndarray, sums: np.ndarray) -> None:
        """Add to `sums`, [ways, queries, items], for weights of the entries, [ways, entries]."""
        entries = histories.queries, histories.items, weights
        loops.add_sparse_rows(*entries, self.columns, self.values, sums)


def _thinned(log: Log) -> Log:
    """With a sample of the longest histories' rows, if the meetings would be too many."""
    sizes = np.diff(log.starts)
    most = min(sizes.max(), _LONGEST)
    while (np.minimum(sizes, most) ** 2).sum() > _MEETINGS:
        most *= 0.9
    return log.only(np.random.default_rng(0).random(len(log)) * sizes[log.users] < most)
