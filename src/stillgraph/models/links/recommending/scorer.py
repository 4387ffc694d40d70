"""A fitted recommender on one graph, in the terms of that graph's nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stillgraph.graph.links import Links
from stillgraph.models.links.base import Scorer
from stillgraph.models.links.recommending.evidence import Evidence
from stillgraph.models.links.recommending.log import Numbering
from stillgraph.readout.trees import Trees
from stillgraph.threads import side_by_side

_BLOCK_PAIRS = 2**18
_TREE_ROWS = 2**14  # that a thread takes at a time
_BLEND = 0.75  # its weight beside the trees' log-odds, whose steps it smooths


@dataclass(eq=False)
class Recommendations(Scorer):
    links: Links
    numbering: Numbering
    evidence: Evidence
    trees: Trees

    def scores(self, pairs: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """A pair that is not of a user and an item scores -inf."""
        users, items = self.numbering.numbers(pairs)
        cutoffs, scores = self._cutoffs(times, len(users)), np.full((len(users), 4), -np.inf)
        order = np.lexsort((users, cutoffs))
        order = order[users[order] >= 0]
        for first in range(0, len(order), _BLOCK_PAIRS):
            own = order[first : first + _BLOCK_PAIRS]
            described = self.evidence.describe(users[own], items[own], cutoffs[own])
            parts = np.array_split(described.columns, 1 + len(own) // _TREE_ROWS)
            no, yes = np.vstack(side_by_side(self.trees.predict, parts)).T
            scores[own, 0] = np.log(yes / no) + _BLEND * described.blend.clip(-1, 1)
            scores[own, 1:] = described.baselines
        return scores

    def shortlists(
        self, sources: np.ndarray, length: int, times: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        cutoffs, sides = self._cutoffs(times, len(sources)), self.links.side_of(sources)
        asked, step = np.flatnonzero(sides == 0), max(1, _BLOCK_PAIRS // length)
        for first in range(0, len(asked), step):
            own = asked[first : first + step]
            users = self.numbering.user_of[sources[own]]
            rows, items = self.evidence.likely_items(users, cutoffs[own], length)
            yield np.array([own[rows], self.numbering.items[items]])
        if self.links.directed:
            return
        users = np.sort(self.numbering.user_of[self.links.targets(1)])
        for cutoff in np.unique(cutoffs[sides == 1]):  # each takes a pass over all the users
            own = np.flatnonzero((sides == 1) & (cutoffs == cutoff))
            items = self.numbering.item_of[sources[own]]
            rows, found = self.evidence.likely_users(items, cutoff, length, users)
            yield np.array([own[rows], self.numbering.users[found]])

    def _cutoffs(self, times: np.ndarray | None, count: int) -> np.ndarray:
        rows, now = self.links.interactions, self.evidence.now
        if times is None or rows is None or rows.times is None:
            return np.full(count, now)
        return np.where(np.isposinf(times), now, times).astype(np.float64)
