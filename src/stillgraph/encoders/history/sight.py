"""Where paths lead, and from when each thing is known. All that keeps the future out is here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillgraph.encoders.history.features import Events, Feature, Path, Step, Value
from stillgraph.encoders.history.states import Stream
from stillgraph.graph.database import Database

ALWAYS = -1e30  # the time of a row that has none
_NO_SCALES = np.empty(0)


@dataclass(frozen=True)
class Place:
    """Rows of one table, with -1 where a path has led nowhere."""

    table: str
    rows: np.ndarray
    since: np.ndarray  # the latest time of the rows on the way there

    def take(self, values: np.ndarray, blank: float) -> np.ndarray:
        """Each row's entry of an array with one for every row of the table."""
        if not len(values):
            return np.full(len(self.rows), blank)
        return np.where(self.rows >= 0, values[self.rows], blank)


@dataclass(frozen=True)
class Sight:
    database: Database

    @cached_property
    def end(self) -> float:
        """A time after all others."""
        times = [table.times for table in self.database.tables.values() if table.times is not None]
        return max([0.0, *(float(np.fmax.reduce(own, initial=0)) for own in times)]) + 1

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
            own = own + database.delay + database.horizon
        return np.nextafter(np.nan_to_num(own, nan=np.inf), np.inf)

    def stream(self, events: Events, of: Feature | None = None) -> Stream:
        """The events, each at the time from which that feature of it is known."""
        path, late = self.timing(events, of)
        key = ("stream", repr((events, path, late)))
        if key not in self.database.memo:
            owners, times = self._owners_and_times(events)
            every = self.start(events.table, np.arange(len(times)))
            reached = self.follow(every, path)
            known = np.maximum(times, self.late_times(reached) if late else ALWAYS)
            known = np.maximum(known, reached.since)
            if (path or late) and np.array_equal(known, times, equal_nan=True):
                self.database.memo[key] = self.stream(events)
            else:
                count = self.database.tables[owners.table].count
                self.database.memo[key] = Stream.of(owners.rows, known, count)
        return self.database.memo[key]

    def timing(self, events: Events, of: Feature | None) -> tuple[Path, bool]:
        """Features that agree in this become known together."""
        if not isinstance(of, Value):
            return (), False
        return of.path, self.is_late(self.table_at(events.table, of.path), of)

    def _owners_and_times(self, events: Events) -> tuple[Place, np.ndarray]:
        """An event whose time is blank is never known."""
        table = self.database.tables[events.table]
        every = self.start(events.table, np.arange(table.count))
        last = self.follow(every, tuple(map(Step, events.via[:-1])))
        owners = self.follow(last, (Step(events.via[-1]),))
        if table.times is None:
            return owners, last.since
        times = table.times + table.precision * (1 - 1e-6)
        if self.database.times is None:
            times = np.nan_to_num(times, nan=ALWAYS)
        return owners, np.maximum(times, last.since)

    def _latest(self, place: Place, events: Events, column: str, cutoffs: np.ndarray) -> Place:
        """Among the events with that reference. Its key decides between those of one time."""
        key = ("latest", repr((events, column)))
        if key not in self.database.memo:
            owners, times = self._owners_and_times(events)
            reference = self.database.tables[events.table].reference(column)
            keys = self.database.tables[reference.table].keys
            assert keys is not None
            order = np.flatnonzero(reference.rows >= 0)
            order = order[keys.argsort().argsort()[reference.rows[order]].argsort(kind="stable")]
            count = self.database.tables[owners.table].count
            found = Stream.of(owners.rows[order], times[order], count)
            self.database.memo[key] = Stream(order[found.events], found.times, found.starts)
        stream = self.database.memo[key]
        latest = Place(events.table, stream.read(place.rows, cutoffs, _NO_SCALES).latest, cutoffs)
        return Place(events.table, latest.take(stream.events, -1), place.since)
