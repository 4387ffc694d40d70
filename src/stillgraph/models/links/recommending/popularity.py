"""How much each item had been taken before a time, lately and ever, and how it was rated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stillgraph.encoders.history.states import Stream
from stillgraph.models.links.recommending.histories import GAP
from stillgraph.models.links.recommending.log import Log

_SCALES = np.array([0.001, 0.01, 0.1])  # as shares of the fitted span of time
_CHART_CELLS = 2**20  # marks times items
_MOST_MARKS = 512


@dataclass(frozen=True)
class Clock:
    scales: np.ndarray  # of decay; the last is infinite
    marks: np.ndarray  # the times at which all items are counted, for the shortlists

    @classmethod
    def of(cls, log: Log) -> Self:
        if not (span := np.ptp(log.times)):
            return cls(np.array([np.inf]), np.empty(0))
        count = min(_MOST_MARKS, _CHART_CELLS // log.shape[1])
        marks = np.sort(log.times)[np.linspace(0, len(log) - 1, count).astype(int)]
        return cls(np.r_[span * _SCALES, np.inf], np.unique(np.nextafter(marks, np.inf)))


class Popularity:
    def __init__(self, log: Log, clock: Clock) -> None:
        self._clock, self._now, self._items = clock, log.now, np.arange(log.shape[1])
        self._stream = Stream.of(log.items, log.times, log.shape[1])
        self._values = np.column_stack([~log.denied, log.ratings])[self._stream.events]
        self._whole = Stream(np.arange(len(log)), np.sort(log.times), np.array([0, len(log)]))

    def columns(self, items: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """For each item: how often it was taken, its share of all rows at each scale, the share of
        its own rows that are not denied, its mean rating, its age and how long it has lain idle."""
        if (cutoffs == self._now).all():
            return self._columns_now[items]
        return self._columns(items, cutoffs)

    def charts(self, cutoffs: np.ndarray) -> np.ndarray:
        """[2, cutoffs, items]: the shares of late and of all time, at the last mark before each."""
        if (cutoffs >= self._now).all():
            return self._charts_now.repeat(len(cutoffs), axis=1)
        marks, charts = self._charts_at_marks
        return charts[:, marks.searchsorted(cutoffs, "right") - 1]

    @cached_property
    def _columns_now(self) -> np.ndarray:
        return self._columns(self._items, np.full(len(self._items), self._now))

    @cached_property
    def _charts_now(self) -> np.ndarray:
        return self._charts(np.array([self._now]))

    @cached_property
    def _charts_at_marks(self) -> tuple[np.ndarray, np.ndarray]:
        marks = np.r_[self._clock.marks[self._clock.marks < self._now], self._now]
        return np.r_[-np.inf, marks], np.pad(self._charts(marks), ((0, 0), (1, 0), (0, 0)))

    def _charts(self, marks: np.ndarray) -> np.ndarray:
        asked = np.tile(self._items, len(marks)), marks.repeat(len(self._items))
        taken = self._stream.read(*asked, self._clock.scales, self._values[:, :1]).sums
        shares = taken.reshape(len(marks), len(self._items), -1) / self._totals(marks)[:, None]
        return np.array([shares.mean(axis=2), shares[:, :, -1]])

    def _totals(self, cutoffs: np.ndarray) -> np.ndarray:
        """[cutoffs, scales], one more than the count of all rows."""
        times, places = np.unique(cutoffs, return_inverse=True)
        found = self._whole.read(np.zeros(len(times), int), times, self._clock.scales)
        return found.counts[places] + 1

    def _columns(self, items: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        scales = self._clock.scales
        found = self._stream.read(items, cutoffs, scales, self._values)
        taken = found.sums[:, 0]
        columns = [taken[:, -1], taken / self._totals(cutoffs), found.means[:, :, -1]]
        if len(scales) > 1:
            latest = np.full(len(items), np.nan)
            latest[found.latest >= 0] = self._stream.times[found.latest[found.latest >= 0]]
            columns += [(cutoffs - found.first) / scales[0], (cutoffs - latest) / scales[0]]
        return np.nan_to_num(np.column_stack(columns).astype(np.float32), nan=GAP)
