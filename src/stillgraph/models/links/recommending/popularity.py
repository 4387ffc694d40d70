"""How much each item had been taken before a time, lately and ever, and how it was rated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stillgraph.encoders.history.archive import Archive
from stillgraph.graph.appended import appended
from stillgraph.models.links.recommending.histories import GAP
from stillgraph.models.links.recommending.log import Log
from stillgraph.models.links.tally import Tally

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
    def __init__(self, log: Log, clock: Clock, earlier: "Popularity | None" = None) -> None:
        """With an `earlier` one, the log has only the rows that are added."""
        self._clock, self._items = clock, np.arange(log.shape[1])
        self.now: float = log.now
        self._values: np.ndarray = np.column_stack([~log.denied, log.ratings])
        rows, of_items, whole = np.arange(len(log)), None, None
        if earlier:
            self.now = max(earlier.now, log.now) if len(log) else earlier.now
            self._values = appended(earlier._values, self._values)
            rows, of_items, whole = rows + len(earlier._values), earlier._of_items, earlier._whole
        archive = Archive.of(
            log.items, log.times, rows, log.shape[1], of_items.archive if of_items else None
        )
        self._of_items: Tally = Tally(archive, clock.scales, self._values, of_items)
        everyone = np.zeros(len(log), np.int64)
        archive = Archive.of(
            everyone, np.sort(log.times), rows, 1, whole.archive if whole else None
        )
        self._whole: Tally = Tally(archive, clock.scales, None, whole)

    def columns(self, items: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """For each item: how often it was taken, its share of all rows at each scale, the share of
        its own rows that are not denied, its mean rating, its age and how long it has lain idle."""
        if len(items) >= len(self._items) and (cutoffs == self.now).all():
            return self._columns_now[items]
        return self._columns(items, cutoffs)

    def charts(self, cutoffs: np.ndarray) -> np.ndarray:
        """[2, cutoffs, items]: the shares of late and of all time, at the last mark before each."""
        if (cutoffs >= self.now).all():
            return self._charts_now.repeat(len(cutoffs), axis=1)
        marks, charts = self._charts_at_marks
        return charts[:, marks.searchsorted(cutoffs, "right") - 1]

    @cached_property
    def _columns_now(self) -> np.ndarray:
        return self._columns(self._items, np.full(len(self._items), self.now))

    @cached_property
    def _charts_now(self) -> np.ndarray:
        return self._charts(np.array([self.now]))

    @cached_property
    def _charts_at_marks(self) -> tuple[np.ndarray, np.ndarray]:
        marks = np.r_[self._clock.marks[self._clock.marks < self.now], self.now]
        return np.r_[-np.inf, marks], np.pad(self._charts(marks), ((0, 0), (1, 0), (0, 0)))

    def _charts(self, marks: np.ndarray) -> np.ndarray:
        asked = np.tile(self._items, len(marks)), marks.repeat(len(self._items))
        taken = self._of_items.read(*asked).sums[:, 0]
        shares = taken.reshape(len(marks), len(self._items), -1) / self._totals(marks)[:, None]
        return np.array([shares.mean(axis=2), shares[:, :, -1]])

    def _totals(self, cutoffs: np.ndarray) -> np.ndarray:
        """[cutoffs, scales], one more than the count of all rows."""
        times, places = np.unique(cutoffs, return_inverse=True)
        return self._whole.read(np.zeros(len(times), int), times).counts[places] + 1

    def _columns(self, items: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        scales = self._clock.scales
        found = self._of_items.read(items, cutoffs)
        taken = found.sums[:, 0]
        columns = [taken[:, -1], taken / self._totals(cutoffs), found.means[:, :, -1]]
        if len(scales) > 1:
            columns += [(cutoffs - time) / scales[0] for time in (found.first, found.latest)]
        return np.nan_to_num(np.column_stack(columns).astype(np.float32), nan=GAP)
