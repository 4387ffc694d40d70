"""Labelled rows that have times: dividing them, and keeping later labels out of earlier parts."""

from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.own.table import Table
from stillgraph.data.own.times import Times
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json


@dataclass(frozen=True)
class Timeline:
    table: Table
    column: str  # of the times, or the reference that gives them
    times: Times
    horizon: float  # in the times' unit
    edge_column: str | None = None  # of the times of a graph's edges
    gap: float = 0.0  # for how long the labels overlap, if no horizon was given

    def require(self, rows: np.ndarray) -> None:
        if (blank := np.isnan(self.times.values[rows])).any():
            raise self.table.error(
                rows[blank.argmax()],
                f"the time column {self.column!r} is blank in {blank.sum()} labelled row(s); fill "
                "it in, blank their labels, or give --random-split and no times",
            )

    def split(self, rows: np.ndarray) -> Split:
        """The latest fifth is tested, the fifth before it validates. Equal times stay together."""
        _, step, counts = np.unique(
            self.times.values[rows], return_inverse=True, return_counts=True
        )
        if len(counts) < 3:
            raise StillgraphError(
                f"{self.table.source}: the labelled rows have {len(counts)} different time(s) in "
                f"{self.column!r}, but training, validation and test rows need three; give finer "
                "times, or use --split-column or --random-split"
            )
        shares = counts.cumsum() / len(rows)
        last_val = 1 + np.abs(shares[1:-1] - 0.8).argmin()
        last_train = np.abs(shares[:last_val] - 0.75 * shares[last_val]).argmin()
        part = np.searchsorted([last_train, last_val], step)
        return Split(*(rows[part == number] for number in range(3)))

    def in_order(self, split: Split, by: str) -> tuple[Split, Json]:
        """Without the rows whose labels come too late for the next part, and what to say of it."""
        about: Json = {"time": self.column}
        about |= {} if self.edge_column is None else {"edges": {"column": self.edge_column}}
        if by not in ("split", "time"):
            return split, about
        times = self.times.values
        given = split if len(split.val) else self._with_validation(split)
        train = self._known_before(self._known_before(given.train, given.val), given.test)
        val = self._known_before(given.val, given.test)
        if not len(train) or (len(given.val) and not len(val)):
            part = "validation" if len(train) else "training"
            if self.gap:
                raise StillgraphError(
                    "the labels change gradually, as if their windows overlapped by "
                    f"{self._shown_gap} or more, so the later rows cannot test a model fairly; say "
                    "with --horizon how long a label takes to become known, or 0 if no time"
                )
            raise StillgraphError(
                f"the horizon is so long that no {part} row's label is known when the next part "
                "starts; give rows from a longer period, or a shorter --horizon"
            )
        earlier = np.r_[train, val]
        about["cut_off"] = self.times.shown(times[earlier].max())
        about["end"] = self.times.shown(times[given.test].max())
        about["left_out"] = len(given.train) + len(given.val) - len(earlier)
        if self.gap:
            about["gap"] = self._shown_gap
        if not (self._precede(train, val) and self._precede(earlier, given.test)):
            about["overlaps"] = True
        return replace(given, train=train, val=val), about

    @property
    def _shown_gap(self) -> str:
        per_day = self.times.per_day
        return f"{self.gap / per_day:.4g}d" if per_day else f"{self.gap:g}"

    def _with_validation(self, split: Split) -> Split:
        """The latest fifth of the training rows, unless they all have one time."""
        times = self.times.values[split.train]
        steps, counts = np.unique(times, return_counts=True)
        if len(steps) < 2:
            return split
        last = steps[np.abs(counts.cumsum()[:-1] / len(times) - 0.8).argmin()]
        return replace(split, train=split.train[times <= last], val=split.train[times > last])

    def _precede(self, rows: np.ndarray, later: np.ndarray) -> bool:
        times = self.times.values
        return bool(times[rows].max(initial=-np.inf) <= times[later].min(initial=np.inf))

    def _known_before(self, rows: np.ndarray, later: np.ndarray) -> np.ndarray:
        """All the rows, if the parts overlap. Both have the same delay, so it plays no part."""
        if not self._precede(rows, later):
            return rows
        times = self.times.values
        return rows[times[rows] + self.horizon + self.gap <= times[later].min(initial=np.inf)]
