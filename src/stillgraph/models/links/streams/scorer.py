"""A stream's trees and baselines, prepared on one graph."""

from collections.abc import Iterator

import numpy as np

from stillgraph.graph.links import Links
from stillgraph.models.links.base import Scorer
from stillgraph.models.links.streams.describing import PARTNERS, pair_blocks
from stillgraph.models.links.streams.shortlist import Shortlister
from stillgraph.models.links.streams.walks import walks_between
from stillgraph.readout.trees import Trees

POOL = 800  # targets that are scored for a source, at least
_RARER = 4  # turns of the trees' best targets, for each turn of a baseline's


class StreamScorer(Scorer):
    def __init__(
        self, links: Links, shortlister: Shortlister, trees: Trees, one_side: bool
    ) -> None:
        self.links, self.shortlister, self.described = links, shortlister, shortlister.described
        self._trees, self._one_side = trees, one_side

    def scores(self, pairs: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        cutoffs = self._cutoffs(times, pairs.shape[1])
        found = np.empty((len(cutoffs), 3 + self._one_side))
        order = np.argsort(cutoffs, kind="stable")
        for block in pair_blocks(len(order)):
            own = order[block]
            found[own] = np.column_stack(list(self._of_systems(pairs[:, own], cutoffs[own])))
        return found

    def shortlists(
        self, sources: np.ndarray, length: int, times: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Simple lists miss too much of the trees' top, so a short one is cut from a long one."""
        sources, cutoffs = sources.astype(np.int64), self._cutoffs(times, len(sources))
        for block in self.shortlister(sources, cutoffs, max(length, POOL)):
            rows, ends = block
            if np.bincount(rows).max(initial=0) <= length:
                yield block
                continue
            scores = self.scores(np.array([sources[rows], ends]), cutoffs[rows])
            model, *baselines = (_ranks(rows, -own) for own in scores.T)
            turns = np.minimum(model, _RARER * np.min(baselines, axis=0))
            yield block[:, _ranks(rows, turns) < length]

    def _cutoffs(self, times: np.ndarray | None, count: int) -> np.ndarray:
        return np.full(count, self.described.now) if times is None else times.astype(np.float64)

    def _of_systems(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Iterator[np.ndarray]:
        timeline, recent = self.described.timeline, self.described.clock.recent
        oriented = timeline.oriented(pairs)
        odds = self._log_odds(oriented, cutoffs)
        yield (odds + self._log_odds(oriented[::-1], cutoffs)) / 2 if timeline.symmetric else odds
        yield timeline.links.met_before(pairs, cutoffs)
        yield self.described.recent_popularity(pairs[1], cutoffs)
        if self._one_side:
            among = timeline.partners, self.links.nodes
            yield walks_between(*among, oriented, cutoffs, PARTNERS, recent)[:, 0, 0]

    def _log_odds(self, pairs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        no, yes = self._trees.predict(self.described(pairs, cutoffs)).T
        return np.log(yes / no)


def _ranks(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place among those of its row. The earlier of two equal keys comes first."""
    order, ranks = np.lexsort((keys, rows)), np.empty(len(rows), np.int64)
    ranks[order] = np.arange(len(rows)) - rows[order].searchsorted(rows[order])
    return ranks
