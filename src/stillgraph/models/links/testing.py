"""Score a ranker and the heuristics on held-out links."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import cast

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.files import Json
from stillgraph.graph.links import Links, PairGraph
from stillgraph.models.links.describing import Description
from stillgraph.models.links.heuristics import HEURISTICS
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.shortlist import shortlists
from stillgraph.tasks.details import Details
from stillgraph.tasks.metrics.links import Contest

SYSTEMS = ("model", *HEURISTICS, "preferential_attachment")

_RESAMPLES = 200
_RANKED = 1000  # test links that are ranked among all candidates
_SHORTLISTED, _SAMPLED = 500, 200  # candidates that are scored for each of them

Scorer = Callable[[np.ndarray], np.ndarray]  # from [2, pairs] to [pairs, systems]


@dataclass(frozen=True)
class Assessment:
    parts: np.ndarray  # for each held-out pair, "test" or "val"
    pairs: np.ndarray  # [2, pairs]
    linked: np.ndarray
    scores: np.ndarray  # [pairs, systems]
    ranks: np.ndarray  # [links, systems]: of some test links' targets among all candidates
    exact: bool  # whether every candidate was scored

    @classmethod
    def of(cls, ranker: Ranker, graph: PairGraph, split: Split) -> "Assessment":
        whole, seen = graph.links, graph.only(split.edges).links
        described, rng = ranker.describe(seen), deepcopy(cast(np.random.Generator, split.rng))

        def score(pairs: np.ndarray) -> np.ndarray:
            attachment = (1.0 + seen.degrees[pairs]).prod(axis=0)
            # Rounding keeps sums of the same terms in another order from breaking a tie.
            heuristics = described.heuristics(pairs).round(12)
            return np.column_stack([ranker.of_pairs(described, pairs), heuristics, attachment])

        parts = np.repeat(["test", "val"], [len(split.test), len(split.val)])
        pairs = graph.pairs[:, np.r_[split.test, split.val]]
        linked = whole.contains(pairs)
        ranked = _to_rank(pairs[:, linked & (parts == "test")], seen, rng)
        ranks = _ranks(ranked, whole, described, score, rng)
        exact = max(len(whole.targets(side)) for side in (0, 1)) <= _SHORTLISTED
        return cls(parts, pairs, linked, score(pairs), ranks, exact)

    def details(self) -> Details:
        scores = {
            part: {name: contest.metrics() for name, contest in self._contests(part).items()}
            for part in dict.fromkeys(self.parts.tolist())
        }
        for name, ranks in zip(SYSTEMS, self.ranks.T, strict=True):
            scores["test"][name] |= _of_ranks(ranks)
        rows = {"part": self.parts, "source": self.pairs[0], "target": self.pairs[1]}
        rows |= {"linked": self.linked * 1} | dict(zip(SYSTEMS, self.scores.T, strict=True))
        return Details(scores, rows)

    def intervals(self, seed: int) -> Json:
        """The central 95 % of each test metric over bootstrap resamples, by system."""
        found = {}
        for (name, contest), ranks in zip(
            self._contests("test").items(), self.ranks.T, strict=True
        ):
            rng = np.random.default_rng(seed)
            draws = [
                contest.metrics(rng) | _of_ranks(rng.choice(ranks, len(ranks)))
                for _ in range(_RESAMPLES)
            ]
            found[name] = {
                metric: np.quantile([draw[metric] for draw in draws], [0.025, 0.975]).tolist()
                for metric in draws[0]
            }
        return found

    def _contests(self, part: str) -> dict[str, Contest]:
        rows = self.parts == part
        columns = zip(SYSTEMS, self.scores[rows].T, strict=True)
        return {name: Contest(self.linked[rows], scores) for name, scores in columns}


def _to_rank(links: np.ndarray, seen: Links, rng: np.random.Generator) -> np.ndarray:
    """An undirected link is ranked from either end."""
    pairs = links if seen.directed else np.hstack([links, links[::-1]])
    pairs = pairs[:, seen.is_open(pairs)]
    return pairs[:, rng.permutation(pairs.shape[1])[:_RANKED]]


def _ranks(
    pairs: np.ndarray, whole: Links, described: Description, score: Scorer, rng: np.random.Generator
) -> np.ndarray:
    """Each target's rank among all the nodes that its source has no link to in the whole graph."""
    true, ranks = score(pairs), np.ones((pairs.shape[1], len(SYSTEMS)))
    if pairs.shape[1]:
        (rows, ends), weights = _rivals(pairs[0], whole, described, rng)
        found = score(np.array([pairs[0, rows], ends]))
        ahead = (found > true[rows]) + (found == true[rows]) / 2
        np.add.at(ranks, rows, weights[:, None] * ahead)
    return ranks


def _rivals(
    sources: np.ndarray, whole: Links, described: Description, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Places in `sources` with candidates, and the number of candidates that each stands for.

    A source's likeliest candidates are all there, and a random sample stands for the others.
    """

    def still_open(found: np.ndarray) -> np.ndarray:
        return found[:, whole.is_open(np.array([sources[found[0]], found[1]]))]

    listed = still_open(np.hstack(list(shortlists(described, sources, _SHORTLISTED))))
    targets, sides = [whole.targets(side) for side in (0, 1)], whole.side_of(sources)
    drawn = np.concatenate([rng.choice(targets[side], _SAMPLED) for side in sides])
    sampled = still_open(np.array([np.arange(len(sources)).repeat(_SAMPLED), drawn]))
    sampled = sampled[:, ~np.isin([whole.nodes, 1] @ sampled, [whole.nodes, 1] @ listed)]
    taken = np.diff(whole.outgoing.indptr)[sources] + (whole.sides is None)
    others = np.array(list(map(len, targets)))[sides] - taken
    others -= np.bincount(listed[0], minlength=len(sources))
    weights = others[sampled[0]] / np.bincount(sampled[0], minlength=len(sources))[sampled[0]]
    return np.hstack([listed, sampled]), np.r_[np.ones(listed.shape[1]), weights]


def _of_ranks(ranks: np.ndarray) -> dict[str, float]:
    if not len(ranks):
        return {}
    return {
        "full_hits_at_10": float((ranks <= 10).mean()),
        "full_mrr": float((1 / ranks).mean()),
        "full_median_rank": float(np.median(ranks)),
    }
