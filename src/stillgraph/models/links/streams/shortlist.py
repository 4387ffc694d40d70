"""The targets that are worth scoring for a source at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.models.links.streams.describing import StreamDescription
from stillgraph.models.links.streams.leaders import Leaders
from stillgraph.models.links.streams.walks import most_reached

_BLOCK_PAIRS = 2**18
_FAN = 64


class Shortlister:
    """Several lists take turns: a source's latest contacts, the nodes a few steps away, those
    that are popular or active, and those that are alike."""

    def __init__(self, described: StreamDescription, repeats: bool) -> None:
        self._described, self._timeline, self.repeats = described, described.timeline, repeats
        self._links = described.timeline.links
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
        return ~closed if self.repeats else ~closed & ~timeline.moments.before(pairs, cutoffs)

    def targets(self, side: int) -> np.ndarray:
        """In the order in which they first appear, so that their ids play no part."""
        targets = self._links.targets(side)
        return targets[np.argsort(self._arrivals[targets], kind="stable")]

    @cached_property
    def _arrivals(self) -> np.ndarray:
        ends = self._timeline.pairs.T.ravel()
        arrivals = np.full(self._links.nodes, len(ends))
        np.minimum.at(arrivals, ends, np.arange(len(ends)))
        return arrivals

    def _chosen(
        self, side: int, sources: np.ndarray, cutoffs: np.ndarray, length: int, alike: bool
    ) -> np.ndarray:
        """[sources, targets], in which a short row ends in -1."""
        targets, likeness = self._links.targets(side), self._described.likeness
        if len(targets) <= length:
            return np.tile(self.targets(side), (len(sources), 1))
        lists = [*self._near(sources, cutoffs, length), *self._leading(side, cutoffs, length)]
        if likeness and alike:
            lists.append(likeness.most_alike(sources, cutoffs, targets, length))
        offered = np.full((len(sources), 2 * length, len(lists)), -1, np.int32)
        for turn, own in enumerate(lists):
            offered[:, : own.shape[1], turn] = own
        linked = self._timeline.successors
        starts = linked.stream.starts[sources]
        ends = starts if self.repeats else linked.stream.ends(sources, cutoffs)
        taken = np.full(self._links.nodes, len(sources))
        taken[targets] = -1
        chosen = np.full((len(sources), length), -1)
        offered = offered.reshape(len(sources), -1)
        _fill(sources, offered, targets, linked.others, starts, ends, taken, chosen)
        return chosen

    def _near(self, sources: np.ndarray, cutoffs: np.ndarray, length: int) -> Iterator[np.ndarray]:
        timeline, fan = self._timeline, min(length, _FAN)
        for contacts in (timeline.met, timeline.partners):
            yield contacts.latest(sources, cutoffs, 2 * length)
            steps = 2 if self._links.sides is None else 3
            yield most_reached(contacts, sources, cutoffs, steps, length, fan)
        if self._links.sides is None:
            yield most_reached(timeline.partners, sources, cutoffs, 3, length, fan)

    def _leading(self, side: int, cutoffs: np.ndarray, length: int) -> list[np.ndarray]:
        if (cutoffs != self._described.now).any():
            return self._leading_at(side, cutoffs, length)
        if (side, length) not in self._leading_now:
            self._leading_now[side, length] = self._leading_at(side, cutoffs[:1], length)
        return self._leading_now[side, length]

    def _leading_at(self, side: int, cutoffs: np.ndarray, length: int) -> list[np.ndarray]:
        timeline, clock = self._timeline, self._described.clock
        if side not in self._leaders:
            eligible = np.isin(np.arange(self._links.nodes), self._links.targets(side))
            self._leaders[side] = (
                Leaders(timeline.chosen, eligible),
                Leaders(timeline.met, eligible),
            )
        popular, active = self._leaders[side]
        asked = (active, clock.scales[0]), (popular, clock.recent), (popular, clock.scales[-2])
        return [leaders.at(cutoffs, scale, 2 * length) for leaders, scale in asked]


@compiled
def _fill(
    sources: np.ndarray,
    offered: np.ndarray,
    spare: np.ndarray,
    barred: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    taken: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Each row takes the first distinct nodes that it is offered, and then spare ones, but none in
    its part of `barred`. A node is free for the rows after the one in `taken`."""
    width = offered.shape[1]
    for row in range(len(sources)):
        taken[sources[row]] = max(taken[sources[row]], row)
        for place in range(starts[row], ends[row]):
            taken[barred[place]] = max(taken[barred[place]], row)
        count = 0
        for place in range(width + len(spare)):
            node = offered[row, place] if place < width else spare[place - width]
            if node >= 0 and taken[node] < row:
                chosen[row, count], taken[node] = node, row
                count += 1
                if count == chosen.shape[1]:
                    break
