"""A graph's interactions in the order of time, filed under their nodes and their pairs."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from stillgraph.encoders.history.archive import Archive
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links, places
from stillgraph.graph.meetings import Meetings

_EITHER = 0, 1  # end of an interaction


class Timeline:
    """A meeting is an interaction that is not denied.

    With an `earlier` timeline, its arrays hold only the interactions that follow those, while its
    archives and its methods answer for all. The events of `met`, `chosen`, `partners` and
    `successors` are the nodes at the other end, and those of the others are interactions.
    """

    def __init__(self, links: Links, earlier: "Timeline | None" = None) -> None:
        self.interactions, self.times = _in_order(links.rows)
        self.links, self.earlier = replace(links, interactions=self.interactions), earlier
        self.pairs = self.oriented(self.interactions.pairs)
        self.symmetric = not links.directed and links.sides is None
        self.meetings = np.flatnonzero(~self.interactions.denied)
        self.chosen_ends = (1,) if links.directed else _EITHER
        self._rows = np.arange(len(self.times)) + (len(earlier.times) if earlier else 0)
        self._codes, numbers = np.unique(links.codes(self.pairs), return_inverse=True)
        self.first_meetings = _firsts(self.meetings, numbers)
        if earlier:
            self.first_meetings = earlier._unmet(self.pairs, self.first_meetings)
            numbers = self.numbers(self.pairs)
        before = earlier.of_pairs if earlier else None
        self.of_pairs: Archive = Archive.of(
            numbers, self.times, self._rows, len(self._codes), before
        )

    def is_followed_by(self, links: Links) -> bool:
        """Whether these further interactions leave its own as they are. One that ties with an
        undirected pair's last one may be its mirror image."""
        if (times := links.rows.times) is None:
            return False
        again = (self.numbers(links.rows.pairs) >= 0) & (not links.directed)
        return bool(np.where(again, times > self.links.latest, times >= self.links.latest).all())

    def oriented(self, pairs: np.ndarray) -> np.ndarray:
        """Side 0 comes first in an undirected pair."""
        pairs = pairs.astype(np.int64, copy=False)
        if self.links.directed or self.links.sides is None:
            return pairs
        start, end = self.links.sides[pairs]
        return np.where((start == 1) | (end == 0), pairs[::-1], pairs)

    def numbers(self, pairs: np.ndarray) -> np.ndarray:
        """Each pair's owner in `of_pairs`, or -1."""
        own = places(self._codes, self.links.codes(pairs))
        if self.earlier is None:
            return own
        known = self.earlier.numbers(pairs)
        return np.where((known < 0) & (own >= 0), len(self.earlier._codes) + own, known)

    def are_denied(self, pairs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """Whether each pair has had interactions, but no meeting."""
        seen = self.of_pairs.counts(self.numbers(pairs), cutoffs) > 0
        return seen & ~self.links.met_before(pairs, cutoffs)

    def at_ends(self, rows: np.ndarray, ends: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The nodes at these ends of each interaction in turn, and their times."""
        return self.pairs[:, rows][list(ends)].T.ravel(), self.times[rows].repeat(len(ends))

    @cached_property
    def moments(self) -> Meetings:
        return Meetings(self.links)

    @cached_property
    def arrivals(self) -> np.ndarray:
        """A number for each node that rises with its first appearance, if it has one."""
        found = np.full(self.links.nodes, np.inf)
        if self.earlier:
            found[: self.earlier.links.nodes] = self.earlier.arrivals
        np.minimum.at(found, self.pairs.T.ravel(), (2.0 * self._rows[:, None] + _EITHER).ravel())
        return found

    @cached_property
    def sent(self) -> Archive:
        return self._of_roles(
            _EITHER if self.symmetric else (0,), self.earlier.sent if self.earlier else None
        )

    @cached_property
    def received(self) -> Archive:
        if self.symmetric:
            return self.sent
        return self._of_roles((1,), self.earlier.received if self.earlier else None)

    @cached_property
    def met(self) -> Archive:
        """The meetings, in either direction."""
        return self._contacts(self.meetings, _EITHER, self.earlier.met if self.earlier else None)

    @cached_property
    def chosen(self) -> Archive:
        """The meetings, under each node that may be asked about as their target."""
        if not self.links.directed:
            return self.met
        return self._contacts(
            self.meetings, self.chosen_ends, self.earlier.chosen if self.earlier else None
        )

    @cached_property
    def partners(self) -> Archive:
        """The first meeting of any two nodes, in either direction."""
        firsts = _firsts(self.first_meetings, self.links.codes(np.sort(self.pairs, axis=0)))
        if self.earlier:
            firsts = self.earlier._unmet(self.pairs[::-1], firsts)
        return self._contacts(firsts, _EITHER, self.earlier.partners if self.earlier else None)

    @cached_property
    def successors(self) -> Archive:
        """The first meeting with each node that a node has a link to."""
        if not self.links.directed:
            return self.partners
        return self._contacts(
            self.first_meetings, (0,), self.earlier.successors if self.earlier else None
        )

    @cached_property
    def whole(self) -> Archive:
        """All events under one owner."""
        owners = np.zeros(len(self.times), np.int64)
        return Archive.of(
            owners, self.times, self._rows, 1, self.earlier.whole if self.earlier else None
        )

    def _unmet(self, pairs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Those of the rows whose pairs have not met in this timeline."""
        return rows[~self.links.contains(pairs[:, rows])]

    def _of_roles(self, ends: tuple[int, ...], earlier: Archive | None) -> Archive:
        nodes, times = self.at_ends(np.arange(len(self.times)), ends)
        return Archive.of(nodes, times, self._rows.repeat(len(ends)), self.links.nodes, earlier)

    def _contacts(
        self, rows: np.ndarray, ends: tuple[int, ...], earlier: Archive | None
    ) -> Archive:
        others, _ = self.at_ends(rows, tuple(1 - end for end in ends))
        return Archive.of(*self.at_ends(rows, ends), others, self.links.nodes, earlier)


def _in_order(given: Interactions) -> tuple[Interactions, np.ndarray]:
    """Interactions without times are spread over one unit of time, in a fixed random order."""
    times = np.random.default_rng(0).random(len(given)) if given.times is None else given.times
    order = np.argsort(times, kind="stable")
    return replace(given, times=times).only(order), times[order].astype(np.float64)


def _firsts(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Among these sorted rows, the first one with each key."""
    return rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
