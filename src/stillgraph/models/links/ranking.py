"""Rank held-out links among all the targets that could have been recommended."""

from dataclasses import dataclass

import numpy as np

from stillgraph.data.link_division import STREAM, Division, Pairs
from stillgraph.graph.meetings import Meetings
from stillgraph.models.links.base import Scorer
from stillgraph.tasks.standings import Lists, Standings

_SAMPLED = 200  # candidates of a list that stand for those outside its shortlist


@dataclass(frozen=True)
class Effort:
    lists: int  # at most; of more, a sample is ranked
    length: int  # of a shortlist, at least
    pairs: int  # that may be scored, to make the shortlists longer


EFFORTS = {"val": Effort(500, 200, 100_000), "test": Effort(1000, 500, 500_000)}


@dataclass(frozen=True)
class Ranking:
    standings: list[Standings]  # by system
    chance: Standings  # of a random order
    exact: bool  # whether every candidate was scored

    @classmethod
    def of(
        cls, scorer: Scorer, repeats: bool, division: Division, part: str, rng: np.random.Generator
    ) -> "Ranking":
        """`repeats` is the ranker's."""
        effort, candidates = EFFORTS[part], _Candidates(scorer, repeats, division, part)
        links, numbers = candidates.lists(effort.lists, rng)
        asked = links.only(np.unique(numbers, return_index=True)[1])
        length = max(effort.length, effort.pairs // max(1, len(asked)))
        exact = max(len(scorer.links.targets(side)) for side in (0, 1)) <= length
        places, rivals, weights = candidates.rivals(asked, length, exact, rng)
        scores = scorer.scores(links.ends, links.times)
        offered = candidates.are_offered(links)
        scores[~offered] = -np.inf
        sources = np.unique(links.ends[0], return_inverse=True)[1]
        lists = Lists(numbers, sources, division.are_new(links.ends, part))
        by_system = zip(scores.T, scorer.scores(rivals.ends, rivals.times).T, strict=True)
        standings = [Standings.of(lists, own, places, others, weights) for own, others in by_system]
        tied = np.where(offered, 0, -np.inf)
        chance = Standings.of(lists, tied, places, np.zeros(len(rivals)), weights)
        return cls(standings, chance, exact)


class _Candidates:
    def __init__(self, scorer: Scorer, repeats: bool, division: Division, part: str) -> None:
        self._scorer, self._repeats, self._division, self._part = scorer, repeats, division, part
        self._meetings = Meetings(scorer.links) if division.kind == STREAM else None

    def lists(self, most: int, rng: np.random.Generator) -> tuple[Pairs, np.ndarray]:
        """Held-out links, with the number of each one's list.

        An event has a list of its own. Other links share their source's, and an undirected one is
        in that of either end.
        """
        seen, links = self._scorer.links, self._division.cases(self._part)
        if self._meetings is not None:
            links = links.sample(most, rng)
            return links, np.arange(len(links))
        if not seen.directed:
            links = self._division.asked(np.hstack([links.ends, links.ends[::-1]]), self._part)
        links = links.only(seen.allows(links.ends))
        chosen = rng.permutation(np.unique(links.ends[0]))[:most]
        links = links.only(np.isin(links.ends[0], chosen))
        return links, np.unique(links.ends[0], return_inverse=True)[1]

    def are_offered(self, pairs: Pairs) -> np.ndarray:
        """Whether each pair could have been recommended."""
        seen = self._scorer.links
        if self._meetings is None or pairs.times is None:
            return seen.is_open(pairs.ends)
        allowed = seen.allows(pairs.ends)
        if self._repeats:
            return allowed
        return allowed & ~seen.met_before(pairs.ends, pairs.times)

    def rivals(
        self, asked: Pairs, length: int, exact: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, Pairs, np.ndarray]:
        """The list of each, its pair, and how many candidates it stands for.

        A list's likeliest candidates are all there, and a random sample stands for the others.
        """
        sources = asked.ends[0]
        blocks = self._scorer.shortlists(sources, length, asked.times) if len(asked) else ()
        found = np.hstack([np.empty((2, 0), np.int64), *blocks])
        weights = np.ones(found.shape[1])
        if not exact and len(asked):
            sampled, shares = self._sample(sources, found, rng)
            found, weights = np.hstack([found, sampled]), np.r_[weights, shares]
        pairs = Pairs(np.array([sources[found[0]], found[1]]), asked.only(found[0]).times)
        kept = self.are_offered(pairs) & ~self._are_right(pairs)
        return found[0, kept], pairs.only(kept), weights[kept]

    def _are_right(self, pairs: Pairs) -> np.ndarray:
        if self._meetings is not None and pairs.times is not None:
            return self._meetings.at(pairs.ends, pairs.times)
        known = np.r_[self._division.known(self._part), False]
        return known[self._division.links.numbers(pairs.ends)]

    def _sample(
        self, sources: np.ndarray, listed: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Places in `sources` with targets that are not `listed`, and how many each stands for."""
        links = self._scorer.links
        targets, sides = [links.targets(side) for side in (0, 1)], links.side_of(sources)
        drawn = np.concatenate([rng.choice(targets[side], _SAMPLED) for side in sides])
        sampled = np.array([np.arange(len(sources)).repeat(_SAMPLED), drawn])
        sampled = sampled[:, ~np.isin([links.nodes, 1] @ sampled, [links.nodes, 1] @ listed)]
        others = np.array(list(map(len, targets)))[sides]
        others -= np.bincount(listed[0], minlength=len(sources))
        counts = np.bincount(sampled[0], minlength=len(sources))
        return sampled, others[sampled[0]] / counts[sampled[0]]
