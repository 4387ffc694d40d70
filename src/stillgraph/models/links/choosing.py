"""The ranker for each kind of links, and the choice between its trees and its baselines."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillgraph.data.link_division import RECOMMENDATIONS, STATIC, STREAM, Division
from stillgraph.graph.links import Links
from stillgraph.models.links.base import MODEL, PairRanker
from stillgraph.models.links.ranker import LEAST_LINKS, Ranker
from stillgraph.models.links.ranking import Ranking
from stillgraph.models.links.recommending.recommender import Recommender
from stillgraph.models.links.streams.ranker import StreamRanker
from stillgraph.tasks.metrics.links import resample
from stillgraph.tasks.standings import HEADLINE

RANKERS: dict[str, type[PairRanker]] = {
    STATIC: Ranker,
    STREAM: StreamRanker,
    RECOMMENDATIONS: Recommender,
}
_LEAST_SOURCES = 10  # resampling fewer says nothing about the spread
_RESAMPLES = 1000


@dataclass(frozen=True)
class Recipe:
    """All that it takes to fit a ranker again on other links."""

    kind: str
    rounds: int
    seed: int

    def fit(self, links: Links) -> PairRanker:
        return RANKERS[self.kind].fit(links, self.rounds, np.random.default_rng(self.seed))


@dataclass(frozen=True)
class Choice:
    system: str = MODEL
    scores: dict[str, float] | None = None  # the headline of each system on validation

    @classmethod
    def of(cls, systems: tuple[str, ...], ranking: Ranking) -> Self:
        """The best baseline, if it beats the trees in nearly all resamples of the sources."""
        trees, sources = ranking.standings[0], len(np.unique(ranking.standings[0].lists.sources))
        if sources < _LEAST_SOURCES:
            return cls()
        values = [own.metrics()[HEADLINE] for own in ranking.standings]
        best, rng = int(np.argmax(values)), np.random.default_rng(0)
        counts = np.array([resample(sources, rng) for _ in range(_RESAMPLES)])
        leads = ranking.standings[best].resampled(HEADLINE, counts)
        leads -= trees.resampled(HEADLINE, counts)
        system = systems[best] if np.quantile(leads, 0.025) > 1e-9 else MODEL
        return cls(system, dict(zip(systems, values, strict=True)))

    @classmethod
    def within(cls, links: Links, recipe: Recipe) -> Self:
        """For links that have no validation part, and so must spare one."""
        division = Division.carved(links, recipe.kind, recipe.seed)
        train = links.among(division.rows.train)
        if (
            len(division.cases("train")) < LEAST_LINKS
            or len(division.cases("val")) < _LEAST_SOURCES
        ):
            return cls()
        ranker, rng = recipe.fit(train), np.random.default_rng(recipe.seed)
        scorer = ranker.on(links if recipe.kind == STREAM else train)
        return cls.of(ranker.systems, Ranking.of(scorer, ranker.repeats, division, "val", rng))
