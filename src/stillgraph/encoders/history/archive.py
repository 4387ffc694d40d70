"""A stream that is sorted once, and a few events that are added to it without sorting it again."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from stillgraph.compiling import compiled
from stillgraph.encoders.history.checkpoints import Checkpoints, Values
from stillgraph.encoders.history.states import Reading, Start, Stream
from stillgraph.graph.appended import ranges


@dataclass(frozen=True)
class Excerpt:
    """The events that some queries read. Its stream's owners are parts of the archive's."""

    stream: Stream
    parts: np.ndarray  # of each query, or -1
    cutoffs: np.ndarray
    start: Start | None

    def read(self, scales: np.ndarray, values: np.ndarray, column: int = 0) -> Reading:
        """`values` are those of its events, and the first is this `column` of any checkpoints."""
        start = self.start and replace(self.start, column=column)
        return self.stream.read(self.parts, self.cutoffs, scales, values, start)


@dataclass(frozen=True)
class Archive:
    """A query is an owner and a cutoff. It sees that owner's events from strictly before the
    cutoff, and the owner -1 has none."""

    stream: Stream
    # The added events, by owner and then by time. They may have owners that the stream lacks.
    owners: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    times: np.ndarray = field(default_factory=lambda: np.empty(0))
    events: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(
        cls,
        owners: np.ndarray,
        times: np.ndarray,
        events: np.ndarray,
        count: int,
        earlier: Self | None = None,
    ) -> Self:
        """The events of `count` owners, as `Stream.of` keeps them, or else those that are added to
        the stream of an `earlier` archive. Events of one time keep their order."""
        if earlier is None:
            stream = Stream.of(owners, times, count)
            return cls(replace(stream, events=events[stream.events]))
        kept = np.flatnonzero((owners >= 0) & np.isfinite(times))
        kept = kept[np.lexsort((times[kept], owners[kept]))]
        return cls(earlier.stream, owners[kept].astype(np.int64), times[kept], events[kept])

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """As `span` takes them."""
        return self.stream.times, self.stream.starts, self.times, self.owners

    def spans(self, owners: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """[4, queries]: where the events that each sees start and end in the stream, and where
        among the added ones."""
        found = np.empty((4, len(owners)), np.int64)
        _spans(self.arrays, owners.astype(np.int64), cutoffs.astype(np.float64), found)
        return found

    def counts(self, owners: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        start, end, added_start, added_end = self.spans(owners, cutoffs)
        return end - start + added_end - added_start

    def latest_times(self, owners: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """Of the events that each query sees, or NaN."""
        start, end, added_start, added_end = self.spans(owners, cutoffs)
        found, added = np.full(len(owners), np.nan), added_end > added_start
        found[end > start] = self.stream.times[end[end > start] - 1]
        found[added] = np.fmax(found[added], self.times[added_end[added] - 1])
        return found

    def excerpt(self, owners: np.ndarray, cutoffs: np.ndarray) -> Excerpt:
        """Each owner that is asked about is a part, from its first event on."""
        parts, asked = _numbered(owners)
        return Excerpt(self._parts(asked, 0, _latest(parts, cutoffs)), parts, cutoffs, None)

    def short_excerpt(
        self,
        owners: np.ndarray,
        cutoffs: np.ndarray,
        checkpoints: Checkpoints,
        values: Values,
        changed: float = np.inf,
    ) -> Excerpt:
        """Each query starts at the last checkpoint before its cutoff and its owner's added events.
        `changed` is the time from which the stream's own events may have other `values`."""
        start, end, added_start, added_end = self.spans(owners, cutoffs)
        if len(stopped := np.flatnonzero((added_end > added_start) | (changed < cutoffs))):
            after = np.nextafter(np.append(self.times, np.inf), np.inf)  # they come last in a tie
            first = np.where(added_end > added_start, added_start, -1)[stopped]
            end[stopped] = self.spans(owners[stopped], np.minimum(after[first], changed))[1]
        skipped = (end - start) // checkpoints.spacing * checkpoints.spacing
        size = len(self.stream.events) + 1
        parts, codes = _numbered(owners.astype(np.int64) * size + skipped)
        asked, skipped = np.divmod(codes, size)
        starts = self.stream.starts.take(asked, mode="clip")
        numbers = checkpoints.numbers(starts, starts + skipped, values)
        stream = self._parts(asked, skipped, _latest(parts, cutoffs))
        return Excerpt(stream, parts, cutoffs, Start(checkpoints.states, numbers))

    def _parts(self, owners: np.ndarray, skipped: np.ndarray | int, cutoffs: np.ndarray) -> Stream:
        """What each of these queries sees, but for its first events."""
        start, end, added_start, added_end = self.spans(owners, cutoffs)
        start += skipped
        places, starts = ranges(start, end), np.append(0, (end - start).cumsum())
        events, times = self.stream.events[places], self.stream.times[places]
        if not (counts := added_end - added_start).any():
            return Stream(events, times, starts)
        added, parts = ranges(added_start, added_end), np.arange(len(owners)).repeat(counts)
        after = self.spans(owners[parts], np.nextafter(self.times[added], np.inf))[1]
        places = starts[parts] + after - start[parts]
        return Stream(
            np.insert(events, places, self.events[added]),
            np.insert(times, places, self.times[added]),
            starts + np.append(0, counts.cumsum()),
        )


def _numbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's place among the distinct ones, and those. A negative code has the place -1."""
    places, asking = np.full(len(codes), -1), codes >= 0
    places[asking], distinct = pd.factorize(codes[asking])
    return places, distinct


def _latest(parts: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Each part's latest cutoff."""
    found = np.full(parts.max(initial=-1) + 2, -np.inf)  # the last entry takes those of -1
    np.fmax.at(found, parts, cutoffs)
    return found[:-1]


@compiled
def span(
    times: np.ndarray,
    starts: np.ndarray,
    added_times: np.ndarray,
    added_owners: np.ndarray,
    owner: int,
    cutoff: float,
) -> tuple[int, int, int, int]:
    """`Archive.spans` for one query, for compiled loops. A tuple of the arrays would be slower."""
    start = end = added_start = added_end = 0
    if 0 <= owner < len(starts) - 1:
        start = starts[owner]
        end = _first_from(times, start, starts[owner + 1], cutoff)
    if len(added_owners):
        added_start = _first_from(added_owners, 0, len(added_owners), owner)
        added_end = _first_from(added_owners, added_start, len(added_owners), owner + 1)
        added_end = _first_from(added_times, added_start, added_end, cutoff)
    return start, end, added_start, added_end


@compiled
def _first_from(values: np.ndarray, low: int, high: int, bound: float) -> int:
    """The first place from `low` on whose value is not below the bound, or else `high`."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < bound:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _spans(
    arrays: tuple[np.ndarray, ...], owners: np.ndarray, cutoffs: np.ndarray, found: np.ndarray
) -> None:
    times, starts, added_times, added_owners = arrays
    for query in range(len(owners)):
        own = span(times, starts, added_times, added_owners, owners[query], cutoffs[query])
        for part in range(4):
            found[part, query] = own[part]
