"""Leaky states: walk through each owner's events in order, and read the states on the way."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.encoders.history import loops
from stillgraph.threads import side_by_side, threads_for

_EVENTS_A_THREAD = 50_000  # at least

_SCALES = 4


@dataclass(frozen=True)
class Reading:
    """The states that each query found. What no event has set is NaN."""

    counts: np.ndarray  # [queries, scales], of the events, each decayed by its age
    first: np.ndarray  # [queries], the time of the earliest event
    latest: np.ndarray  # [queries], and of the latest
    sums: np.ndarray  # [queries, columns, scales], decayed likewise
    means: np.ndarray  # [queries, columns, scales], weighted likewise
    last: np.ndarray  # [queries, columns], the mean at the latest time that has a value
    low: np.ndarray  # [queries, columns]
    high: np.ndarray  # [queries, columns]


@dataclass(frozen=True)
class States:
    """Where walks stood after some events, so that others can go on from there."""

    of_events: np.ndarray  # [states, entries], as `loops` lays them out
    of_values: np.ndarray  # [states, columns, entries]

    @classmethod
    def unset(cls, count: int, columns: int, scales: int) -> Self:
        of_values = np.empty((count, columns, loops.SUMS + 2 * scales))
        return cls(np.empty((count, loops.COUNTS + scales)), of_values)


@dataclass(frozen=True)
class Start:
    """The state from which the walk through each owner's events starts."""

    states: States
    numbers: np.ndarray  # [owners], among the states, or -1 for the state before any event
    column: int = 0  # of the states, which is that of the first value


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
        start: Start | None = None,
    ) -> Reading:
        """Each query reads its owner's events from strictly before its cutoff; -1 has none.

        An event weighs exp(-age / scale). `values` is [events, columns] in the stream's order, with
        NaN for a gap. Each event and each query is visited once.
        """
        values = np.empty((len(self.events), 0), np.float32) if values is None else values
        queries, columns, count = len(owners), values.shape[1], len(self.starts) - 1
        start = start or Start(States.unset(0, columns, len(scales)), np.full(count, -1))
        found = Reading(
            np.zeros((queries, len(scales)), np.float32),
            np.full(queries, np.nan),
            np.full(queries, np.nan),
            np.zeros((queries, columns, len(scales)), np.float32),
            np.full((queries, columns, len(scales)), np.nan, np.float32),
            *np.full((3, queries, columns), np.nan, np.float32),
        )
        asked = Stream.of(owners, cutoffs.astype(np.float64), count)
        table, rates = np.ascontiguousarray(values, np.float32), 1 / np.asarray(scales, np.float64)
        states = start.states.of_events, start.states.of_values

        def walk(bounds: tuple[int, int]) -> None:
            some = slice(bounds[0], bounds[1] + 1)
            loops.walk(
                (self.times, self.starts[some], table, rates),
                (*states, start.numbers[some], start.column),
                (asked.events, asked.times, asked.starts[some]),
                tuple(vars(found).values()),
            )

        # Each thread takes whole owners, with about as many events as the others.
        threads = threads_for(len(table) // _EVENTS_A_THREAD)
        inner = self.starts.searchsorted(len(table) * np.arange(1, threads) // threads)
        side_by_side(walk, list(pairwise([0, *inner.tolist(), count])))
        return found


@compiled
def _deal(events: np.ndarray, owners: np.ndarray, places: np.ndarray, dealt: np.ndarray) -> None:
    for event in events:
        dealt[places[owners[event]]] = event
        places[owners[event]] += 1
