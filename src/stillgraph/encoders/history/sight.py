"""Where paths lead, and from when each thing is known. All that keeps the future out is here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stillgraph.encoders.history.archive import Archive
from stillgraph.encoders.history.features import Events, Feature, Path, Step, Value
from stillgraph.graph.database import Database

ALWAYS = -1e30  # the time of a row that has none

# The path from an event to a value, and whether that value is known only after its row's time.
Timing = tuple[Path, bool]
AT_ONCE: Timing = (), False


@dataclass(frozen=True)
class Place:
    """Rows of one table, with -1 where a path has led nowhere."""

    table: str
    rows: np.ndarray
    since: np.ndarray  # the latest time of the rows on the way there

    def take(self, values: np.ndarray, blank: float | str) -> np.ndarray:
        """Each row's entry of an array with one for every row of the table."""
        if not len(values):
            return np.full(len(self.rows), blank)
        return np.where(self.rows >= 0, values[self.rows], blank)


@dataclass(frozen=True)
class Sight:
    database: Database

    @property
    def end(self) -> float:
        """A time after all others."""
        return float(np.fmax(self.database.latest, 0)) + 1

    @property
    def ends_later(self) -> bool:
        """Whether the added rows have moved the `end`."""
        return self._earlier is not None and self._earlier.end < self.end

    @cached_property
    def _earlier(self) -> "Sight | None":
        return Sight(self.database.earlier) if self.database.earlier else None

    def scored_at(self, rows: np.ndarray) -> np.ndarray:
        """Of predicted rows. One with no time sees everything."""
        if self.database.times is None:
            return np.full(len(rows), self.end)
        return np.nan_to_num(self.database.times[rows], nan=self.end) + self.database.delay

    def start(self, table: str, rows: np.ndarray) -> Place:
        return Place(table, rows, np.full(len(rows), ALWAYS))

    def table_at(self, table: str, path: Path) -> str:
        for step in path:
            source = table if step.latest is None else step.latest.table
            table = self.database.tables[source].reference(step.column).table
        return table

    def follow(self, place: Place, path: Path, cutoffs: np.ndarray | None = None) -> Place:
        """A step to the latest event needs `cutoffs`. With them, later rows are not reached."""
        for step in path:
            if step.latest is not None:
                assert cutoffs is not None
                place = self._latest(place, step.latest, step.column, cutoffs)
            reference = self.database.tables[place.table].reference(step.column)
            place = Place(reference.table, place.take(reference.rows, -1), place.since)
            if (times := self.database.tables[place.table].times) is not None:
                since = np.fmax(place.since, place.take(times, ALWAYS))
                rows = place.rows if cutoffs is None else np.where(since > cutoffs, -1, place.rows)
                place = Place(place.table, rows, since)
        return place

    def is_late(self, table: str, value: Value) -> bool:
        """Whether this value of that table's row is known only after the row's time."""
        if value.kind in ("field", "blank"):
            return self.database.tables[table].field(value.name).outcome
        return value.kind == "label"

    def late_times(self, place: Place) -> np.ndarray:
        """The first moment at which the rows' outcomes and labels are known."""
        database, times = self.database, self.database.tables[place.table].times
        if times is None:
            return np.full(len(place.rows), np.inf)
        own = place.take(times, np.nan)
        if place.table == database.target:
            if database.horizon is None:
                return np.full(len(place.rows), np.inf)
            own = own + database.delay + database.horizon
        return np.nextafter(np.nan_to_num(own, nan=np.inf), np.inf)

    def archive(self, events: Events, timing: Timing = AT_ONCE) -> Archive:
        """The events, each at the time from which its values of that timing are known."""
        key = ("archive", repr((events, timing)))
        if key not in self.database.memo:
            self.database.memo[key] = self._archive(events, timing)
        return self.database.memo[key]

    def timing(self, events: Events, of: Feature | None) -> Timing:
        """Features that agree in this become known together."""
        if not isinstance(of, Value):
            return AT_ONCE
        return of.path, self.is_late(self.table_at(events.table, of.path), of)

    def _archive(self, events: Events, timing: Timing) -> Archive:
        (path, late), rows = timing, self.database.own_rows(events.table)
        earlier = self._earlier.archive(events, timing) if self._earlier else None
        if earlier and not len(rows):
            return earlier
        owners, times = self._owners_and_times(events, rows)
        reached = self.follow(self.start(events.table, rows), path)
        known = np.maximum(times, self.late_times(reached) if late else ALWAYS)
        known = np.maximum(known, reached.since)
        if not earlier and timing != AT_ONCE and np.array_equal(known, times, equal_nan=True):
            return self.archive(events)
        count = self.database.tables[owners.table].count
        return Archive.of(owners.rows, known, rows, count, earlier)

    def _owners_and_times(self, events: Events, rows: np.ndarray) -> tuple[Place, np.ndarray]:
        """An event whose time is blank is never known."""
        table = self.database.tables[events.table]
        last = self.follow(self.start(events.table, rows), tuple(map(Step, events.via[:-1])))
        owners = self.follow(last, (Step(events.via[-1]),))
        if table.times is None:
            return owners, last.since
        times = table.times[rows] + table.precision * (1 - 1e-6)
        if self.database.times is None:
            times = np.nan_to_num(times, nan=ALWAYS)
        return owners, np.maximum(times, last.since)

    def _latest(self, place: Place, events: Events, column: str, cutoffs: np.ndarray) -> Place:
        """Among the events with that reference. Its key decides between those of one time."""
        archive = self._referring(events, column)
        start, end, added_start, added_end = archive.spans(place.rows, cutoffs)
        found, times = np.full(len(end), -1), np.full(len(end), -np.inf)
        last = end[end > start] - 1
        found[end > start] = archive.stream.events[last]
        times[end > start] = archive.stream.times[last]
        for query in np.flatnonzero(added_end > added_start):
            event, time = archive.events[added_end[query] - 1], archive.times[added_end[query] - 1]
            if time == times[query]:
                found[query] = self._by_key(events, column, np.array([found[query], event]))[-1]
            elif time > times[query]:
                found[query] = event
        return Place(events.table, found, place.since)

    def _referring(self, events: Events, column: str) -> Archive:
        """The events with that reference. Those of one time are in the order of its keys."""
        key = ("referring", repr((events, column)))
        if key not in self.database.memo:
            rows = self.database.own_rows(events.table)
            references = self.database.tables[events.table].reference(column).rows
            rows = self._by_key(events, column, rows[references[rows] >= 0])
            owners, times = self._owners_and_times(events, rows)
            count = self.database.tables[owners.table].count
            earlier = self._earlier._referring(events, column) if self._earlier else None
            self.database.memo[key] = Archive.of(owners.rows, times, rows, count, earlier)
        return self.database.memo[key]

    def _by_key(self, events: Events, column: str, rows: np.ndarray) -> np.ndarray:
        """These events in the order of the keys that they refer to."""
        reference = self.database.tables[events.table].reference(column)
        keys = self.database.tables[reference.table].keys
        assert keys is not None
        places, referred = pd.factorize(reference.rows[rows])
        return rows[keys[referred].argsort().argsort()[places].argsort(kind="stable")]
