"""Compute features of rows, each as of its own time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.encoders.history.archive import Excerpt
from stillgraph.encoders.history.features import Value
from stillgraph.encoders.history.plan import Plan, Summaries
from stillgraph.encoders.history.sight import ALWAYS, Place, Sight
from stillgraph.encoders.history.states import Reading
from stillgraph.graph.database import BAGS, Field

CALENDAR: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hour": lambda days: days % 1 * 24,
    "weekday": lambda days: (np.floor(days) + 3) % 7,
    "day of the year": lambda days: np.floor(days % 365.2425),
}
_BLOCK_VALUES = 2**27  # of the events' values, and of the states that are read, at a time


def compute(sight: Sight, plan: Plan, rows: np.ndarray) -> np.ndarray:
    """[rows, features] in float32, with NaN where there is nothing to tell."""
    start = sight.start(sight.database.target, rows)
    return _Computer(sight, start, sight.scored_at(rows), predicted=True).table(plan)


class _Computer:
    """The rows are `predicted` ones, or else events, which are asked about once they are known."""

    def __init__(self, sight: Sight, start: Place, times: np.ndarray, predicted: bool) -> None:
        self.sight, self.start, self.times, self.predicted = sight, start, times, predicted
        self.database = sight.database

    def table(self, plan: Plan) -> np.ndarray:
        table = np.empty((len(plan.features), len(self.times)), np.float32)
        for path, groups in plan.paths.items():
            place = self.sight.follow(self.start, path, self.times)
            for group in groups:
                if isinstance(group, Summaries):
                    table[group.numbers] = self._summaries(place, group)
                else:
                    table[group.numbers] = self._values(place, group.values)
        return table.T

    def _values(self, place: Place, values: Sequence[Value]) -> np.ndarray:
        """[values, rows]"""
        first, table = values[0], self.database.tables[place.table]
        if self.sight.is_late(place.table, first):
            known = self.sight.late_times(place) <= self.times
            place = Place(place.table, np.where(known, place.rows, -1), place.since)
        if first.kind == "key":
            return _are_keys(cast(np.ndarray, table.keys), place, [value.name for value in values])
        if first.kind == "label":
            output = self.database.label_names.index(first.name)
            return place.take(self.database.labels[:, output], np.nan)
        if first.kind == "calendar":
            return CALENDAR[first.name](self.times)
        if first.kind == "age":
            return self._age(place.take(cast(np.ndarray, table.times), np.nan))
        field = table.field(first.name)
        if field.kind in BAGS:
            return _members(field, place, [cast(str, value.member) for value in values])
        found = place.take(field.values, np.nan)
        if first.kind == "blank":
            return np.where(place.rows < 0, np.nan, np.isnan(found))
        return self.times - found if field.kind == "date" and self.database.dates else found

    def _age(self, times: np.ndarray) -> np.ndarray:
        return np.where(times > ALWAYS / 100, self.times - times, np.nan)

    def _summaries(self, place: Place, group: Summaries) -> np.ndarray:
        """[summaries, rows]"""
        excerpt = self._excerpt(place, group)
        events, times = excerpt.stream.events, excerpt.stream.times
        states = 2 * len(group.scales) + 3  # for a query and a column
        step = max(1, _BLOCK_VALUES // max(2 * len(times), states * len(self.times), 1))
        found = np.empty((len(group.numbers), len(self.times)), np.float32)
        for first in range(0, max(1, len(group.columns.features)), step):
            values = self._of_events(group, group.columns.part(first, step), events, times)
            reading = excerpt.read(group.scales, values, first)
            for statistic, picks in group.picks.items():
                places, columns, scales = picks[:, (first <= picks[1]) & (picks[1] < first + step)]
                found[places] = self._statistic(reading, statistic, columns - first, scales)
            del values, reading  # before the next ones are made
        return found

    def _excerpt(self, place: Place, group: Summaries) -> Excerpt:
        """Only a database that is added to is asked often enough for checkpoints to pay."""
        cutoffs, archive = self.times, self.sight.archive(group.events, group.timing)
        if self.predicted and not group.path and not self.database.delay:
            cutoffs = np.nextafter(cutoffs, np.inf)  # what touches a row at its time is its own
        if self.database.earlier is None:
            return archive.excerpt(place.rows, cutoffs)
        values = partial(self._of_events, group, group.columns)
        changed = self._first_change(group.columns)
        if self.database.times is None and (changed < np.inf or self.sight.ends_later):
            changed = -np.inf  # every event is described as of the end
        return archive.short_excerpt(place.rows, cutoffs, group.checkpoints, values, changed)

    def _first_change(self, plan: Plan) -> float:
        """The time from which the added rows may give earlier events other such features."""
        changed = np.inf
        for path, groups in plan.paths.items():
            archives = [self.sight.archive(step.latest) for step in path if step.latest]
            for group in groups:
                if isinstance(group, Summaries):
                    archives.append(self.sight.archive(group.events, group.timing))
                    changed = min(changed, self._first_change(group.columns))
            changed = min([changed, *(own.times.min(initial=np.inf) for own in archives)])
        return changed

    def _of_events(
        self, group: Summaries, plan: Plan, events: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        """[events, features], each as of the time at which its event is known."""
        if not len(events):
            return np.empty((0, len(plan.features)), np.float32)
        times = np.maximum(times, ALWAYS / 10)
        if self.database.times is None:
            times = np.full(len(times), self.sight.end)
        start = self.sight.start(group.events.table, events)
        return _Computer(self.sight, start, times, predicted=False).table(plan)

    def _statistic(
        self, reading: Reading, statistic: str, columns: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        """[summaries, rows], or [rows] if it is the same for all."""
        if statistic == "count":
            return reading.counts.T[scales]
        if statistic in ("since first", "since latest"):
            return self._age(reading.first if statistic == "since first" else reading.latest)
        if statistic in ("mean", "sum"):
            return (reading.means if statistic == "mean" else reading.sums).T[scales, columns]
        return {"last": reading.last, "min": reading.low, "max": reading.high}[statistic].T[columns]


def _are_keys(keys: np.ndarray, place: Place, names: list[str]) -> np.ndarray:
    """Whether each row has each key."""
    places, rows = pd.factorize(place.rows)
    own = Place(place.table, rows, place.since).take(keys, "")
    return np.array([np.where(rows < 0, np.nan, own == name)[places] for name in names])


def _members(field: Field, place: Place, members: list[str]) -> np.ndarray:
    """Whether each row has each member. A text's words share a length of 1."""
    found = np.zeros((len(members), len(place.rows)), np.float32)
    found[:, place.rows < 0] = np.nan
    rows = np.flatnonzero(place.rows >= 0)
    bags = cast(sp.csr_array, field.values)[place.rows[rows]]
    places = np.array([field.places.get(member, -1) for member in members])
    cells = bags[:, places[places >= 0]].tocoo()
    weights = np.diff(bags.indptr)[cells.row] ** -0.5 if field.kind == "text" else 1
    found[np.flatnonzero(places >= 0)[cells.col], rows[cells.row]] = weights
    return found
