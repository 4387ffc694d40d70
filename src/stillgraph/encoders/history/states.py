"""Leaky states: walk through each owner's events in order, and read the states on the way."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.threads import side_by_side, threads_for

_EVENTS_A_THREAD = 50_000  # at least

_SCALES = 4


@dataclass(frozen=True)
class Reading:
    """The states that each query found. What no event has set is NaN."""

    counts: np.ndarray  # [queries, scales], of the events, each decayed by its age
    first: np.ndarray  # [queries], the time of the earliest event
    latest: np.ndarray  # [queries], the latest event's place in `Stream.events`, or -1
    sums: np.ndarray  # [queries, columns, scales], decayed likewise
    means: np.ndarray  # [queries, columns, scales], weighted likewise
    last: np.ndarray  # [queries, columns], the mean at the latest time that has a value
    low: np.ndarray  # [queries, columns]
    high: np.ndarray  # [queries, columns]


@dataclass(frozen=True)
class Stream:
    """Events in the order of their owners, and for each owner in the order of time."""

    events: np.ndarray  # their numbers, as they were given
    times: np.ndarray
    starts: np.ndarray  # [owners + 1]

    @classmethod
    def of(cls, owners: np.ndarray, times: np.ndarray, count: int) -> Self:
        """Without the events whose owner is -1, or whose time is not finite."""
        kept = np.flatnonzero((owners >= 0) & np.isfinite(times))
        kept = kept[np.argsort(times[kept], kind="stable")]
        starts = np.r_[0, np.bincount(owners[kept], minlength=count).cumsum()]
        events = np.empty_like(kept)
        _deal(kept, owners.astype(np.int64, copy=False), starts[:-1].copy(), events)
        return cls(events, times[events], starts)

    def seen_by(self, owners: np.ndarray, cutoffs: np.ndarray) -> "Stream":
        """With only the events that these queries read."""
        ends = self.starts[:-1].copy()
        asking = owners >= 0
        np.maximum.at(ends, owners[asking], self.ends(owners[asking], cutoffs[asking]))
        sizes = ends - self.starts[:-1]
        starts = np.r_[0, sizes.cumsum()]
        places = np.arange(starts[-1]) + np.repeat(self.starts[:-1] - starts[:-1], sizes)
        return Stream(self.events[places], self.times[places], starts)

    def ends(self, owners: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """For each query, the place after its owner's last event from strictly before it."""
        found = np.empty(len(owners), np.int64)
        _ends(self.times, self.starts, owners.astype(np.int64), cutoffs.astype(np.float64), found)
        return found

    def time_scales(self, end: float = np.inf, longest_gap: float = np.inf) -> np.ndarray:
        """From twice a short gap between an owner's events to many typical gaps, or none if no
        owner has two times before `end`."""
        gaps = np.diff(self.times, prepend=np.inf)
        gaps[self.starts[:-1][np.diff(self.starts) > 0]] = 0
        known = (self.times < end) & (gaps > 0) & (gaps < longest_gap)
        if not known.any():
            return np.empty(0)
        short, typical = np.quantile(gaps[known], [0.25, 0.5])
        low, high = 2 * short, min(np.ptp(self.times[known]) / 2, 100 * typical)
        return np.geomspace(low, max(high, 8 * low), _SCALES)

    def read(
        self,
        owners: np.ndarray,
        cutoffs: np.ndarray,
        scales: np.ndarray,
        values: np.ndarray | None = None,
    ) -> Reading:
        """Each query reads its owner's events from strictly before its cutoff; -1 has none.

        An event weighs exp(-age / scale). `values` is [events, columns] in the stream's order, with
        NaN for a gap. Each event and each query is visited once.
        """
        values = np.empty((len(self.events), 0), np.float32) if values is None else values
        queries, columns = len(owners), values.shape[1]
        found = Reading(
            np.zeros((queries, len(scales)), np.float32),
            np.full(queries, np.nan),
            np.full(queries, -1),
            np.zeros((queries, columns, len(scales)), np.float32),
            np.full((queries, columns, len(scales)), np.nan, np.float32),
            *np.full((3, queries, columns), np.nan, np.float32),
        )
        asked = Stream.of(owners, cutoffs.astype(np.float64), len(self.starts) - 1)
        table, rates = np.ascontiguousarray(values, np.float32), 1 / np.asarray(scales, np.float64)

        def walk(bounds: tuple[int, int]) -> None:
            some = slice(bounds[0], bounds[1] + 1)
            given = (self.times, self.starts[some], table, rates)
            _walk(*given, asked.events, asked.times, asked.starts[some], *vars(found).values())

        # Each thread takes whole owners, with about as many events as the others.
        shares = np.linspace(0, len(self.events), threads_for(len(table) // _EVENTS_A_THREAD) + 1)
        side_by_side(walk, list(pairwise(self.starts.searchsorted(shares).tolist())))
        return found


@compiled
def _deal(events: np.ndarray, owners: np.ndarray, places: np.ndarray, dealt: np.ndarray) -> None:
    for event in events:
        dealt[places[owners[event]]] = event
        places[owners[event]] += 1


@compiled
def end_before(times: np.ndarray, starts: np.ndarray, owner: int, cutoff: float) -> int:
    """`Stream.ends` for one query, for compiled loops."""
    low, high = starts[owner], starts[owner + 1]
    while low < high:
        middle = (low + high) // 2
        if times[middle] < cutoff:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _ends(
    times: np.ndarray, starts: np.ndarray, owners: np.ndarray, cutoffs: np.ndarray, ends: np.ndarray
) -> None:
    for query in range(len(owners)):
        ends[query] = end_before(times, starts, owners[query], cutoffs[query])


@compiled
def _walk(
    times: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    rates: np.ndarray,
    queries: np.ndarray,
    cutoffs: np.ndarray,
    query_starts: np.ndarray,
    counts: np.ndarray,
    first: np.ndarray,
    latest: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
    last: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    columns, scales = values.shape[1], len(rates)
    count, decay = np.empty(scales), np.empty(scales)
    total, weight = np.empty((columns, scales)), np.empty((columns, scales))
    tied_total, tied_count, tied_time = np.empty(columns), np.empty(columns), np.empty(columns)
    least, most = np.empty(columns), np.empty(columns)
    for owner in range(len(starts) - 1):
        if query_starts[owner] == query_starts[owner + 1] or starts[owner] == starts[owner + 1]:
            continue
        count[:] = 0
        total[:] = 0
        weight[:] = 0
        tied_time[:] = np.nan
        least[:] = np.inf
        most[:] = -np.inf
        event = starts[owner]
        now = times[event]
        for place in range(query_starts[owner], query_starts[owner + 1]):
            while event < starts[owner + 1] and times[event] < cutoffs[place]:
                for s in range(scales):
                    decay[s] = np.exp((now - times[event]) * rates[s]) if rates[s] else 1.0
                    count[s] = count[s] * decay[s] + 1
                now = times[event]
                for c in range(columns):
                    value = values[event, c]
                    known = not np.isnan(value)
                    for s in range(scales):
                        total[c, s] = total[c, s] * decay[s] + (value if known else 0.0)
                        weight[c, s] = weight[c, s] * decay[s] + known
                    if known:
                        if tied_time[c] != now:
                            tied_total[c], tied_count[c], tied_time[c] = 0, 0, now
                        tied_total[c] += value
                        tied_count[c] += 1
                        least[c], most[c] = min(least[c], value), max(most[c], value)
                event += 1
            if event == starts[owner]:
                continue
            query = queries[place]
            first[query], latest[query] = times[starts[owner]], event - 1
            for s in range(scales):
                decay[s] = np.exp((now - cutoffs[place]) * rates[s]) if rates[s] else 1.0
                counts[query, s] = count[s] * decay[s]
            for c in range(columns):
                if np.isnan(tied_time[c]):
                    continue
                last[query, c] = tied_total[c] / tied_count[c]
                low[query, c], high[query, c] = least[c], most[c]
                for s in range(scales):
                    sums[query, c, s] = total[c, s] * decay[s]
                    faded = weight[c, s] < 1e-200
                    means[query, c, s] = last[query, c] if faded else total[c, s] / weight[c, s]
