"""What kind of links a graph has, and so what each part of a split is asked and may know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stillgraph.data.link_splits import random_splits, split_by_time, split_per_source
from stillgraph.data.splits import PARTS, Split
from stillgraph.graph.links import Links

STATIC, STREAM, RECOMMENDATIONS = "static", "stream", "recommendations"

_REPEATED = 0.05  # of the interactions; with no more, pairs hardly meet again
_CARVED = (88, 0, 12)  # percents, of which the last validate where no rows are meant to


def kind_of(links: Links, rows: np.ndarray | None = None) -> str:
    """Which ranker suits, judging by these of the links' rows alone."""
    timed = links.rows.times is not None
    if links.sides is None:
        return STREAM if timed else STATIC
    return STREAM if timed and meet_again(links, rows) else RECOMMENDATIONS


def meet_again(links: Links, rows: np.ndarray | None) -> bool:
    """Whether pairs repeat in these rows. A second rating only corrects the first."""
    denied = links.rows.denied if rows is None else links.rows.denied[rows]
    distinct = links.made_by(rows).sum()
    return links.rows.ratings is None and distinct < (1 - _REPEATED) * (~denied).sum()


@dataclass(frozen=True, eq=False)
class Pairs:
    ends: np.ndarray  # [2, pairs]
    times: np.ndarray | None  # as of which each is scored

    def __len__(self) -> int:
        return self.ends.shape[1]

    def only(self, kept: np.ndarray) -> "Pairs":
        return Pairs(self.ends[:, kept], None if self.times is None else self.times[kept])

    def sample(self, most: int, rng: np.random.Generator) -> "Pairs":
        if len(self) <= most:
            return self
        return self.only(np.sort(rng.choice(len(self), most, replace=False)))

    @classmethod
    def joined(cls, blocks: Sequence["Pairs"]) -> Self:
        times = [block.times for block in blocks if block.times is not None]
        return cls(np.hstack([block.ends for block in blocks]), np.hstack(times) if times else None)


@dataclass(frozen=True, eq=False)
class Division:
    links: Links
    rows: Split  # of the links' `rows`
    kind: str

    @classmethod
    def of(cls, links: Links, rows: Split) -> Self:
        return cls(links, rows, kind_of(links, rows.train))

    @classmethod
    def carved(cls, links: Links, kind: str, seed: int) -> Self:
        """With some rows set aside to validate, as their kind would be tested."""
        if links.rows.times is None:
            (split,) = random_splits(links, _CARVED, 1, seed)
        else:
            split = (split_by_time if kind == STREAM else split_per_source)(links, _CARVED)
        return cls(links, Split(split.train, split.test), kind)

    def learnt(self, part: str) -> np.ndarray:
        """The rows that the ranker of this part is fitted on."""
        refitted = part == "test" and self.kind == RECOMMENDATIONS
        return self._up_to("val") if refitted else self.rows.train

    def seen(self, part: str) -> np.ndarray | None:
        """The rows that describe this part's pairs, each as of its time. None is all."""
        if self.kind != STREAM:
            return self.learnt(part)
        return None if part == "test" else self._up_to("val")

    def known(self, part: str) -> np.ndarray:
        """A mask of the links that are no wrong answer. Validation knows nothing of the test."""
        return self.links.made_by(None if part == "test" else self._up_to(part))

    def cases(self, part: str) -> Pairs:
        """Each event of a stream. Otherwise each link that no earlier part has or reverses."""
        links, rows = self.links, self.rows.parts[part]
        if self.kind == STREAM:
            return self._events(rows[~links.rows.denied[rows]])
        ends = links.pairs[:, links.made_by(rows)]
        if part != "train":
            earlier = np.r_[links.made_by(self._up_to(PARTS[PARTS.index(part) - 1])), False]
            ends = ends[:, ~earlier[links.numbers(ends)] & ~earlier[links.numbers(ends[::-1])]]
        return self.asked(ends, part)

    def denied(self, part: str) -> Pairs:
        """The dislikes and non-links that are listed in this part."""
        links, rows = self.links, self.rows.parts[part]
        rows = rows[links.rows.denied[rows]]
        if self.kind == STREAM:
            return self._events(rows)
        ends = links.rows.pairs[:, rows]
        return self.asked(ends[:, ~links.contains(ends)], part)

    def asked(self, ends: np.ndarray, part: str) -> Pairs:
        """Outside a stream, a source is asked just after its last known interaction."""
        rows, seen = self.links.rows, self.learnt(part)
        if rows.times is None:
            return Pairs(ends, None)
        last = np.full(self.links.nodes, -np.inf)
        np.maximum.at(last, rows.pairs[0, seen], rows.times[seen])
        last[np.isinf(last)] = last.max()
        return Pairs(ends, np.nextafter(last, np.inf)[ends[0]])

    def are_new(self, ends: np.ndarray, part: str) -> np.ndarray:
        """Whether each pair has a node with no link among those that the part's ranker learnt."""
        linked = np.zeros(self.links.nodes, bool)
        linked[self.links.pairs[:, self.links.made_by(self.learnt(part))]] = True
        return ~linked[ends].all(axis=0)

    def _up_to(self, part: str) -> np.ndarray:
        parts = PARTS[: PARTS.index(part) + 1]
        return np.sort(np.concatenate([self.rows.parts[own] for own in parts]), kind="stable")

    def _events(self, rows: np.ndarray) -> Pairs:
        every = self.links.rows
        assert every.times is not None
        rows = rows[every.times[rows].argsort(kind="stable")]
        return Pairs(every.pairs[:, rows], every.times[rows])
