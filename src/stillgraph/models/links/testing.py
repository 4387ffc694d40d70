"""The scores of a ranker and of its baselines on one held-out part."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stillgraph.data.link_division import STREAM, Division, Pairs
from stillgraph.data.link_negatives import hard_negatives
from stillgraph.files import Json
from stillgraph.models.links.base import PairRanker, Scorer
from stillgraph.models.links.ranking import Ranking
from stillgraph.tasks.metrics.links import BATCHED, Contest, batch_average_precision, resample

_RESAMPLES = 200
_OF_OTHER_NEGATIVES = ("roc_auc", "average_precision")


@dataclass(frozen=True)
class Assessment:
    systems: tuple[str, ...]
    pairs: Pairs  # links, and then random pairs
    linked: np.ndarray
    scores: np.ndarray  # [pairs, systems]
    negatives: dict[str, np.ndarray]  # the scores of any `hard` and `denied` ones
    hard: str  # what the hard ones are
    ranking: Ranking
    batched: bool  # whether the links are events, in the order of time

    @classmethod
    def of(
        cls,
        ranker: PairRanker,
        scorer: Scorer,
        division: Division,
        part: str,
        pairs: Pairs,
        linked: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        hard, plausible = hard_negatives(division, scorer.links, pairs.only(linked), rng)
        others = {"hard": plausible, "denied": division.denied(part).sample(len(pairs), rng)}
        return cls(
            ranker.systems,
            pairs,
            linked,
            scorer.scores(pairs.ends, pairs.times),
            {name: scorer.scores(own.ends, own.times) for name, own in others.items() if len(own)},
            hard,
            Ranking.of(scorer, ranker.repeats, division, part, rng),
            batched=division.kind == STREAM,
        )

    def choosing(self, system: str) -> Self:
        """With this system's scores as those of the model."""
        columns = [self.systems.index(system), *range(1, len(self.systems))]
        standings = [self.ranking.standings[column] for column in columns]
        return replace(
            self,
            scores=self.scores[:, columns],
            negatives={name: own[:, columns] for name, own in self.negatives.items()},
            ranking=replace(self.ranking, standings=standings),
        )

    def metrics(self) -> dict[str, dict[str, float]]:
        """By system."""
        found = {}
        for column, system in enumerate(self.systems):
            found[system] = self.ranking.standings[column].metrics()
            for prefix, rows in self._against(column).items():
                found[system] |= _named(prefix, Contest(*rows).metrics())
                if self.batched and prefix != "denied_":
                    found[system][prefix + BATCHED] = batch_average_precision(*rows)
        return found

    def intervals(self, seed: int) -> Json:
        """The central 95 % over resamples, by system. Lists are resampled by their sources."""
        found = {}
        for column, system in enumerate(self.systems):
            rng, standings = np.random.default_rng(seed), self.ranking.standings[column]
            contests = {prefix: Contest(*rows) for prefix, rows in self._against(column).items()}
            sources, draws = len(np.unique(standings.lists.sources)), dict[str, list[float]]()
            for _ in range(_RESAMPLES):
                drawn = standings.metrics(resample(sources, rng)) if sources else {}
                for prefix, contest in contests.items():
                    drawn |= _named(prefix, contest.metrics(rng))
                for name, value in drawn.items():
                    draws.setdefault(name, []).append(value)
            found[system] = {
                name: np.quantile(own, [0.025, 0.975]).tolist() for name, own in draws.items()
            }
        return found

    def columns(self) -> dict[str, np.ndarray]:
        """A table of the links and the random pairs, with each system's scores."""
        source, target = self.pairs.ends
        rows = {"source": source, "target": target, "linked": self.linked * 1}
        return rows | dict(zip(self.systems, self.scores.T, strict=True))

    def _against(self, column: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Labels and scores with each kind of negatives, by the prefix of its metrics."""
        links = self.scores[self.linked, column]
        found = {"": (self.linked, self.scores[:, column])}
        for name, scores in self.negatives.items():
            both = np.r_[links, scores[:, column]]
            found[f"{name}_"] = np.arange(len(both)) < len(links), both
        return found


def _named(prefix: str, metrics: dict[str, float]) -> dict[str, float]:
    return {prefix + name: metrics[name] for name in _OF_OTHER_NEGATIVES} if prefix else metrics
