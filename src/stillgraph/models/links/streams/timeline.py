"""A graph's interactions in the order of time, filed under their nodes and their pairs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stillgraph.encoders.history.states import Stream
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links, places
from stillgraph.graph.meetings import Meetings


@dataclass(frozen=True)
class Contacts:
    """Each node's events, with the node at the other end."""

    stream: Stream
    rows: np.ndarray  # of the interactions, in the stream's order
    others: np.ndarray  # likewise

    def counts(self, nodes: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        return self.stream.ends(nodes, cutoffs) - self.stream.starts[nodes]

    def latest(self, nodes: np.ndarray, cutoffs: np.ndarray, most: int) -> np.ndarray:
        """[nodes, most] other ends, the latest first. A short row ends in -1."""
        wanted = self.stream.ends(nodes, cutoffs)[:, None] - 1 - np.arange(most)
        known = wanted >= self.stream.starts[nodes, None]
        found = np.full(wanted.shape, -1)
        found[known] = self.others[wanted[known]]
        return found


class Timeline:
    """A meeting is an interaction that is not denied."""

    def __init__(self, links: Links) -> None:
        self.interactions, self.times = _in_order(links.rows)
        self.links = replace(links, interactions=self.interactions)
        self.moments = Meetings(self.links)
        self.pairs = self.oriented(self.interactions.pairs)
        self.symmetric = not links.directed and links.sides is None
        self.meetings = np.flatnonzero(~self.interactions.denied)
        self._codes, numbers = np.unique(links.codes(self.pairs), return_inverse=True)
        self.of_pairs = Stream.of(numbers, self.times, len(self._codes))
        self.first_meetings = _firsts(self.meetings, numbers)

    def oriented(self, pairs: np.ndarray) -> np.ndarray:
        """Side 0 comes first in an undirected pair."""
        pairs = pairs.astype(np.int64, copy=False)
        if self.links.directed or self.links.sides is None:
            return pairs
        start, end = self.links.sides[pairs]
        return np.where((start == 1) | (end == 0), pairs[::-1], pairs)

    def numbers(self, pairs: np.ndarray) -> np.ndarray:
        """Each pair's owner in `of_pairs`, or -1."""
        return places(self._codes, self.links.codes(pairs))

    def are_denied(self, pairs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """Whether each pair has had interactions, but no meeting."""
        first = self.of_pairs.read(self.numbers(pairs), cutoffs, np.empty(0)).first
        return ~np.isnan(first) & ~self.moments.before(pairs, cutoffs)

    @cached_property
    def sent(self) -> Contacts:
        return self._filed(np.arange(len(self.times)), (0, 1) if self.symmetric else (0,))

    @cached_property
    def received(self) -> Contacts:
        return self.sent if self.symmetric else self._filed(np.arange(len(self.times)), (1,))

    @cached_property
    def met(self) -> Contacts:
        """The meetings, in either direction."""
        return self._filed(self.meetings, (0, 1))

    @cached_property
    def chosen(self) -> Contacts:
        """The meetings, under each node that may be asked about as their target."""
        return self._filed(self.meetings, (1,)) if self.links.directed else self.met

    @cached_property
    def partners(self) -> Contacts:
        """The first meeting of any two nodes, in either direction."""
        codes = self.pairs.min(axis=0) * self.links.nodes + self.pairs.max(axis=0)
        return self._filed(_firsts(self.first_meetings, codes), (0, 1))

    @cached_property
    def successors(self) -> Contacts:
        """The first meeting with each node that a node has a link to."""
        return self._filed(self.first_meetings, (0,)) if self.links.directed else self.partners

    @cached_property
    def whole(self) -> Stream:
        """All events under one owner."""
        return Stream.of(np.zeros(len(self.times), np.int64), self.times, 1)

    def _filed(self, rows: np.ndarray, ends: tuple[int, ...]) -> Contacts:
        pairs, rows = self.pairs[:, rows], rows.repeat(len(ends))
        owners, others = pairs[list(ends)].T.ravel(), pairs[::-1][list(ends)].T.ravel()
        stream = Stream.of(owners, self.times[rows], self.links.nodes)
        return Contacts(stream, rows[stream.events], others[stream.events])


def _in_order(given: Interactions) -> tuple[Interactions, np.ndarray]:
    """Interactions without times are spread over one unit of time, in a fixed random order."""
    times = np.random.default_rng(0).random(len(given)) if given.times is None else given.times
    order = np.argsort(times, kind="stable")
    return replace(given, times=times).only(order), times[order].astype(np.float64)


def _firsts(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Among these sorted rows, the first one with each key."""
    return rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
