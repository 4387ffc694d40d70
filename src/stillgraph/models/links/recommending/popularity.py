"""How much each item had been taken before a time, lately and ever, and how it was rated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stillgraph.encoders.history.states import Stream
from stillgraph.models.links.recommending.histories import GAP
from stillgraph.models.links.recommending.log import Log

_SCALES = np.array([0.001, 0.01, 0.1])  # as shares of the fitted span of time
_CHART_CELLS = 2**21  # marks times items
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

    @property
    def runs(self) -> bool:
        return len(self.scales) > 1


class Popularity:
    def __init__(self, log: Log, clock: Clock) -> None:
        self._clock, self._now, self._items = clock, log.now, np.arange(log.shape[1])
        self._stream = Stream.of(log.items, log.times, log.shape[1])
        self._values = np.column_stack([~log.denied, log.ratings])[self._stream.events]
        times = np.sort(log.times)
        self._whole = Stream(np.arange(len(log)), times, np.array([0, len(log)]))

    def columns(self, items: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """[items, columns]: its count, its share of all rows at each scale, and so on."""
        if (cutoffs == self._now).all():
            return self._at_present[items]
        return self._read(items, cutoffs)

    def charts(self, cutoffs: np.ndarray) -> np.ndarray:
        """[2, cutoffs, items]: the shares of late and of all time, at the last mark before each."""
        if (cutoffs >= self._now).all():
            return self._chart(self._at_present)[:, None].repeat(len(cutoffs), axis=1)
        marks, charts = self._at_marks
        return charts[:, marks.searchsorted(cutoffs, "right") - 1]

    @cached_property
    def _at_present(self) -> np.ndarray:
        return self._read(self._items, np.full(len(self._items), self._now))

    @cached_property
    def _at_marks(self) -> tuple[np.ndarray, np.ndarray]:
        marks = np.r_[self._clock.marks[self._clock.marks < self._now], self._now]
        found = self._read(np.tile(self._items, len(marks)), marks.repeat(len(self._items)))
        charts = self._chart(found).reshape(2, len(marks), -1)
        return np.r_[-np.inf, marks], np.pad(charts, ((0, 0), (1, 0), (0, 0)))

    def _chart(self, columns: np.ndarray) -> np.ndarray:
        shares = columns[:, 1 : 1 + len(self._clock.scales)]
        return np.array([shares[:, -3:].mean(axis=1), shares[:, -1]])

    def _read(self, items: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        scales = self._clock.scales
        found = self._stream.read(items, cutoffs, scales, self._values)
        times, places = np.unique(cutoffs, return_inverse=True)
        totals = self._whole.read(np.zeros(len(times), int), times, scales).counts[places]
        taken = np.nan_to_num(found.sums[:, 0])
        columns = [taken[:, -1], taken / (totals + 1), found.means[:, :, -1]]
        if self._clock.runs:
            latest = self._stream.times[found.latest[found.latest >= 0]]
            idle = np.full(len(items), np.nan)
            idle[found.latest >= 0] = cutoffs[found.latest >= 0] - latest
            columns += [(cutoffs - found.first) / scales[0], idle / scales[0]]
        return np.nan_to_num(np.column_stack(columns).astype(np.float32), nan=GAP)
