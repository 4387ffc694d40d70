"""The targets that are worth scoring for a source at a time."""

from collections.abc import Iterator

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.models.links.streams.describing import StreamDescription
from stillgraph.models.links.streams.leaders import Leaders
from stillgraph.models.links.streams.walks import latest_contacts, most_reached

_BLOCK_PAIRS = 2**18
_FAN = 96
_RARER = 3  # turns of a list of nearby nodes, for each turn of another list


class Shortlister:
    """Several lists take turns: a source's latest contacts, the nodes a few steps away, those
    that are popular or active, and those that are alike."""

    def __init__(
        self, described: StreamDescription, repeats: bool, earlier: "Shortlister | None" = None
    ) -> None:
        """An `earlier` one is that of the description's earlier one."""
        self.described, self._timeline, self.repeats = described, described.timeline, repeats
        self._links, self._earlier = described.timeline.links, earlier
        self._leaders: dict[int, tuple[Leaders, Leaders]] = {}  # by side
        self._leading_now: dict[tuple[int, int], list[np.ndarray]] = {}  # by side and length

    def __call__(
        self, sources: np.ndarray, cutoffs: np.ndarray, length: int, alike: bool = True
    ) -> Iterator[np.ndarray]:
        """Blocks of [2, pairs]: a place in `sources`, and a target that is open to it.

        The search for targets that are `alike` compares each source with every target.
        """
        by_time = np.argsort(cutoffs, kind="stable")
        for side in (0, 1):
            places = by_time[self._links.side_of(sources[by_time]) == side]
            step = max(1, _BLOCK_PAIRS // length)
            for first in range(0, len(places), step):
                own = places[first : first + step]
                chosen = self._chosen(side, sources[own], cutoffs[own], length, alike)
                rows, ends = own[(chosen >= 0).nonzero()[0]], chosen[chosen >= 0]
                kept = self.is_open(np.array([sources[rows], ends]), cutoffs[rows])
                yield np.array([rows, ends])[:, kept]

    def is_open(self, pairs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """Whether each pair may be recommended at its time."""
        timeline = self._timeline
        closed = self._links.rules_out(pairs) | timeline.are_denied(pairs, cutoffs)
        closed |= self._links.denies(pairs) & (timeline.numbers(pairs) < 0)  # at no time
        return ~closed if self.repeats else ~closed & ~self._links.met_before(pairs, cutoffs)

    def targets(self, side: int) -> np.ndarray:
        """In the order in which they first appear, so that their ids play no part."""
        targets = self._links.targets(side)
        return targets[np.argsort(self._timeline.arrivals[targets], kind="stable")]

    def _chosen(
        self, side: int, sources: np.ndarray, cutoffs: np.ndarray, length: int, alike: bool
    ) -> np.ndarray:
        """[sources, targets], in which a short row ends in -1."""
        targets, likeness = self._links.targets(side), self.described.likeness
        if len(targets) <= length:
            return np.tile(self.targets(side), (len(sources), 1))
        lists = [*self._near(sources, cutoffs, length)]
        rarer = [*self._leading(side, cutoffs, length)]
        if likeness and alike:
            rarer.append(likeness.most_alike(sources, cutoffs, targets, length))
        offered = np.hstack(
            [np.broadcast_to(own, (len(sources), own.shape[1])) for own in lists + rarer]
        )
        turns = [np.arange(own.shape[1]) for own in lists]
        turns += [_RARER * np.arange(own.shape[1]) for own in rarer]
        offered = offered.take(np.concatenate(turns).argsort(kind="stable"), axis=1)
        chosen = np.full((len(sources), length), -1)
        barred = _, starts, ends = self._barred(sources, cutoffs)
        taken_by, barred_to = np.full(self._links.nodes, np.inf), np.full(self._links.nodes, -1)
        taken_by[targets] = -1
        order = np.lexsort((ends, starts))
        _fill(order, sources, offered, targets, barred, taken_by, barred_to, chosen)
        return chosen

    def _barred(self, sources: np.ndarray, cutoffs: np.ndarray) -> tuple[np.ndarray, ...]:
        """The nodes that the sources have links to, and where each one's part of those starts and
        ends. Where pairs meet again, there are none."""
        if self.repeats:
            return np.empty(0, np.int64), *np.zeros((2, len(sources)), np.int64)
        linked = self._timeline.successors
        excerpt = linked.excerpt(sources, cutoffs)
        starts = excerpt.stream.starts[excerpt.parts]
        return excerpt.stream.events, starts, starts + linked.counts(sources, cutoffs)

    def _near(self, sources: np.ndarray, cutoffs: np.ndarray, length: int) -> Iterator[np.ndarray]:
        timeline, count, fan = self._timeline, self._links.nodes, min(length, _FAN)
        for contacts in (timeline.met, timeline.partners):
            yield latest_contacts(contacts, sources, cutoffs, 2 * length)
            steps = 2 if self._links.sides is None else 3
            yield most_reached(contacts, count, sources, cutoffs, steps, length, fan)
        if self._links.sides is None:
            yield most_reached(timeline.partners, count, sources, cutoffs, 3, length, fan)

    def _leading(self, side: int, cutoffs: np.ndarray, length: int) -> list[np.ndarray]:
        if (cutoffs != self.described.now).any():
            return self._leading_at(side, cutoffs, length)
        if (side, length) not in self._leading_now:
            self._leading_now[side, length] = self._leading_at(side, cutoffs[:1], length)
        return self._leading_now[side, length]

    def _leading_at(self, side: int, cutoffs: np.ndarray, length: int) -> list[np.ndarray]:
        (popular, active), clock = self._leaders_of(side), self.described.clock
        asked = (active, clock.scales[0]), (popular, clock.recent), (popular, clock.scales[-2])
        return [leaders.at(cutoffs, scale, length // 2) for leaders, scale in asked]

    def _leaders_of(self, side: int) -> tuple[Leaders, Leaders]:
        """Among the targets for this side, the popular ones and the active ones."""
        if side not in self._leaders:
            timeline, eligible = self._timeline, np.zeros(self._links.nodes, bool)
            eligible[self._links.targets(side)] = True
            popular, active = self._earlier._leaders_of(side) if self._earlier else (None, None)
            self._leaders[side] = (
                Leaders(
                    *timeline.at_ends(timeline.meetings, timeline.chosen_ends), eligible, popular
                ),
                Leaders(*timeline.at_ends(timeline.meetings, (0, 1)), eligible, active),
            )
        return self._leaders[side]


@compiled
def _fill(
    order: np.ndarray,
    sources: np.ndarray,
    offered: np.ndarray,
    spare: np.ndarray,
    barred: tuple[np.ndarray, ...],
    taken_by: np.ndarray,
    barred_to: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Each row takes the first distinct nodes that it is offered, and then spare ones, but none in
    its part of `barred`. The rows come in the `order` of those parts, so each entry is marked
    once, however many rows a hub has. No row takes a node whose `taken_by` is infinite."""
    (linked, starts, ends), width, marked = barred, offered.shape[1], 0
    for turn in range(len(order)):
        row = order[turn]
        source, count = sources[row], 0
        for place in range(max(marked, starts[row]), ends[row]):
            barred_to[linked[place]] = source
        marked = ends[row]
        for place in range(width + len(spare)):
            node = offered[row, place] if place < width else spare[place - width]
            if node >= 0 and taken_by[node] < turn and source != node and source != barred_to[node]:
                chosen[row, count], taken_by[node] = node, turn
                count += 1
                if count == chosen.shape[1]:
                    break
