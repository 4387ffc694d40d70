"""Boosted trees that tell hidden links from pairs that are not linked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.models.links.base import MODEL, PairRanker, Scorer
from stillgraph.models.links.boosting import boosted_trees
from stillgraph.models.links.content import Content
from stillgraph.models.links.describing import Description
from stillgraph.models.links.heuristics import HEURISTICS
from stillgraph.models.links.shortlist import shortlists
from stillgraph.readout.trees import Trees
from stillgraph.tasks.links import LinkPrediction

LEAST_LINKS = 10
_FOLDS = 8
_MOST_LINKS = 30_000  # that the trees are fitted on
_NON_LINKS = 4  # for each link
_BLOCK = 2**16  # pairs that are described at once


@dataclass(frozen=True, eq=False)
class Ranker(PairRanker):
    kind = "ranker"
    systems = (MODEL, *HEURISTICS, "preferential_attachment")
    content: Content
    trees: Trees

    @classmethod
    def fit(cls, links: Links, rounds: int, rng: np.random.Generator) -> Self:
        check_learnable(links)
        content = Content.fit(links.x, rng)
        x, y = map(np.concatenate, zip(*_examples(links, content, rng), strict=True))
        trees = boosted_trees(
            (x, y, None),
            rounds,
            rng,
            learning_rate=0.07,
            min_samples_leaf=int(np.clip(len(y) // 200, 3, 40)),
            l2_regularization=10,
            max_features=0.3,
        )
        return cls(content, trees)

    def on(self, links: Links, places: np.ndarray | None = None) -> Scorer:
        return _StaticScorer(Description(links, self.content), self.trees)

    def state(self) -> tuple[Json, Arrays]:
        return {}, prefixed("content", vars(self.content)) | prefixed("trees", vars(self.trees))

    @classmethod
    def restored(cls, encoder: None, content: Json, arrays: Arrays) -> Self:
        return cls(Content(**under("content", arrays)), Trees(**under("trees", arrays)))


class _StaticScorer(Scorer):
    least_length = 200  # half as many miss a twentieth of the true top ten

    def __init__(self, described: Description, trees: Trees) -> None:
        self.links, self._described, self._trees = described.links, described, trees

    def scores(self, pairs: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        attachment = (1.0 + self.links.degrees[pairs]).prod(axis=0)
        # Rounding keeps sums of the same terms in another order from breaking a tie.
        heuristics = self._described.heuristics(pairs).round(12)
        return np.column_stack([self._log_odds(pairs), heuristics, attachment])

    def shortlists(
        self, sources: np.ndarray, length: int, times: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        return shortlists(self._described, sources, length)

    def _log_odds(self, pairs: np.ndarray) -> np.ndarray:
        """Against a pair that is drawn at random."""
        scores = np.empty(pairs.shape[1])
        for first in range(0, len(scores), _BLOCK):
            no, yes = self._trees.predict(self._described(pairs[:, first : first + _BLOCK])).T
            scores[first : first + _BLOCK] = np.log(_NON_LINKS * yes / no)
        return scores


def check_learnable(links: Links) -> None:
    if len(links) < LEAST_LINKS or not links.open_count:
        raise StillgraphError(
            f"the graph has {len(links)} link(s) to learn from and {links.open_count} pair(s) "
            f"without one; give at least {LEAST_LINKS} links, and leave some pairs open"
        )


def _examples(
    links: Links, content: Content, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and labels. A link is described by a graph that lacks it, as a future link will be.

    In every other fold its reverse is hidden too, since a future link may come with or without one.
    """
    folds, wanted = np.array_split(rng.permutation(len(links)), _FOLDS), _MOST_LINKS
    for number, hidden in enumerate(folds):
        unseen = links.with_reverses(hidden) if number % 2 else hidden
        visible = links.only(np.delete(np.arange(len(links)), unseen))
        found = links.pairs[:, hidden[:wanted]]
        others = LinkPrediction.non_links(links, _NON_LINKS * found.shape[1], rng)
        pairs = np.hstack([found, others])
        yield Description(visible, content)(pairs), np.arange(pairs.shape[1]) < found.shape[1]
        if not (wanted := wanted - found.shape[1]):
            return
