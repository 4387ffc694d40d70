"""Compute features of rows, each as of its own time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar, cast

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.history.features import Feature, Summary, Value
from stillgraph.encoders.history.sight import ALWAYS, Place, Sight
from stillgraph.encoders.history.states import Reading
from stillgraph.graph.database import Field

CALENDAR: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hour": lambda days: days % 1 * 24,
    "weekday": lambda days: (np.floor(days) + 3) % 7,
    "day of the year": lambda days: np.floor(days % 365.2425),
}
_BLOCK_VALUES = 2**27  # of the events' values, and of the states that are read, at a time

Item = TypeVar("Item")


def compute(sight: Sight, features: Sequence[Feature], rows: np.ndarray) -> np.ndarray:
    """[rows, features] in float32, with NaN where there is nothing to tell."""
    start = sight.start(sight.database.target, rows)
    return _Computer(sight, start, sight.scored_at(rows), predicted=True).table(features)


class _Computer:
    """The rows are `predicted` ones, or else events, which are asked about once they are known."""

    def __init__(self, sight: Sight, start: Place, times: np.ndarray, predicted: bool) -> None:
        self.sight, self.start, self.times, self.predicted = sight, start, times, predicted
        self.database = sight.database

    def table(self, features: Sequence[Feature]) -> np.ndarray:
        table = np.empty((len(features), len(self.times)), np.float32)
        for on_path in _grouped(enumerate(features), lambda pair: pair[1].path):
            place = self.sight.follow(self.start, on_path[0][1].path, self.times)
            for group in _grouped(on_path, lambda pair: self._source(pair[1])):
                numbers, alike = zip(*group, strict=True)
                work = self._values if isinstance(alike[0], Value) else self._summaries
                table[list(numbers)] = work(place, alike)
        return table.T

    def _source(self, feature: Feature) -> Hashable:
        if isinstance(feature, Value):
            return feature.kind, feature.name * (feature.kind != "key")
        return feature.events, self.sight.timing(feature.events, feature.of)

    def _values(self, place: Place, values: Sequence[Value]) -> np.ndarray:
        """[values, rows]"""
        first, table = values[0], self.database.tables[place.table]
        if self.sight.is_late(place.table, first):
            known = self.sight.late_times(place) <= self.times
            place = Place(place.table, np.where(known, place.rows, -1), place.since)
        if first.kind == "key":
            keys = cast(np.ndarray, table.keys)
            return np.array([place.take(keys == value.name, np.nan) for value in values])
        if first.kind == "label":
            output = self.database.label_names.index(first.name)
            return place.take(self.database.labels[:, output], np.nan)
        if first.kind == "calendar":
            return CALENDAR[first.name](self.times)
        if first.kind == "age":
            return self._age(place.take(cast(np.ndarray, table.times), np.nan))
        field = table.field(first.name)
        if not isinstance(field.values, np.ndarray):
            return _members(field, place, [cast(str, value.member) for value in values])
        found = place.take(field.values, np.nan)
        if first.kind == "blank":
            return np.where(place.rows < 0, np.nan, np.isnan(found))
        return self.times - found if field.kind == "date" and self.database.dates else found

    def _age(self, times: np.ndarray) -> np.ndarray:
        return np.where(times > ALWAYS / 100, self.times - times, np.nan)

    def _summaries(self, place: Place, summaries: Sequence[Summary]) -> np.ndarray:
        """[summaries, rows]. They share their events, and the times at which those are known."""
        first, cutoffs = summaries[0], self.times
        if self.predicted and not first.path and not self.database.delay:
            cutoffs = np.nextafter(cutoffs, np.inf)  # what touches a row at its time is its own
        stream = self.sight.stream(first.events, first.of).seen_by(place.rows, cutoffs)
        times = np.maximum(stream.times, ALWAYS / 10)
        if self.database.times is None:
            times = np.full(len(times), self.sight.end)
        start = self.sight.start(first.events.table, stream.events)
        events = _Computer(self.sight, start, times, predicted=False)

        scales = list(dict.fromkeys(summary.scale for summary in summaries))
        columns = list(dict.fromkeys(summary.of for summary in summaries if summary.of))
        states = 2 * len(scales) + 3  # for a query and a column
        step = max(1, _BLOCK_VALUES // max(2 * len(times), states * len(cutoffs), 1))
        found = np.empty((len(summaries), len(cutoffs)), np.float32)
        for offset in range(0, max(1, len(columns)), step):
            block = {of: i for i, of in enumerate(columns[offset : offset + step])}
            lengths = np.array([np.inf if scale is None else scale for scale in scales])
            reading = stream.read(place.rows, cutoffs, lengths, events.table(list(block)))
            for i, summary in enumerate(summaries):
                if summary.of is None:
                    found[i] = self._of_times(summary, reading, stream.times, scales)
                elif summary.of in block:
                    found[i] = _of_values(summary, reading, block[summary.of], scales)
            del reading  # before the next one is made
        return found

    def _of_times(
        self, summary: Summary, reading: Reading, times: np.ndarray, scales: list[float | None]
    ) -> np.ndarray:
        if summary.statistic == "count":
            return reading.counts[:, scales.index(summary.scale)]
        if summary.statistic == "since first":
            return self._age(reading.first)
        return self._age(Place("", reading.latest, self.times).take(times, np.nan))


def _of_values(
    summary: Summary, reading: Reading, column: int, scales: list[float | None]
) -> np.ndarray:
    if summary.statistic in ("mean", "sum"):
        states = reading.means if summary.statistic == "mean" else reading.sums
        return states[:, column, scales.index(summary.scale)]
    plain = {"last": reading.last, "min": reading.low, "max": reading.high}
    return plain[summary.statistic][:, column]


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


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()
