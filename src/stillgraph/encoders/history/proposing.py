"""Which features to try. The choice reads nothing from after the latest training row's time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import cast

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.history.computing import CALENDAR
from stillgraph.encoders.history.features import Events, Feature, Path, Step, Summary, Value
from stillgraph.encoders.history.sight import ALWAYS, Sight
from stillgraph.graph.database import Field

_MOST_VALUES, _MOST_SUMMARIES = 4096, 3000
_MOST_STEPS = 3
_NARROW = 48  # values of an event; any more get only their overall mean
_SHARES_OF_A_DAY = (1 / 86_400, 1 / 1440, 1 / 24, 1.0)


@dataclass(frozen=True)
class _Room:
    """How many of a bag's commonest members become values."""

    members: int
    words: int


_OWN, _REFERRED = _Room(256, 2048), _Room(32, 512)
_OF_EVENTS, _BRIEFLY = _Room(10, 256), _Room(3, 0)


class Proposer:
    def __init__(self, sight: Sight, rows: np.ndarray) -> None:
        """`rows` are the training rows."""
        self.sight, self.database = sight, sight.database
        self.end = float(sight.scored_at(rows).max())
        self.timed = self.database.times is not None

    def features(self) -> list[Feature]:
        """The nearest come first, and the farthest are left out of a very rich database."""
        anchors = list(self._anchors())
        latest = [found for path in anchors if len(path) < 2 for found in self._latest(path)]
        own = self._values((), self.database.target, _OWN)
        calendar = [
            Value((), "calendar", n) for n in CALENDAR if self.timed and self.database.dates
        ]
        referred = (self._values(path, self.database.target, _REFERRED) for path in anchors[1:])
        further = (self._values(path, self.database.target, _BRIEFLY) for path in latest)
        values = chain(calendar, own, *referred, *further)
        summaries = chain(
            self._of_anchors([path for path in anchors if len(path) < 2], in_full=True),
            self._of_anchors([path for path in anchors if len(path) == 2] + latest, in_full=False),
            *(self._of_neighbours(path) for path in anchors if len(path) < 2),
        )
        return [*islice(values, _MOST_VALUES), *islice(summaries, _MOST_SUMMARIES)]

    def _anchors(self) -> Iterator[Path]:
        """The row itself, and the rows that it refers to, step by step."""
        paths: list[Path] = [()]
        for _ in range(_MOST_STEPS + 1):
            yield from paths
            paths = [
                (*path, Step(reference.column))
                for path in paths
                for reference in self.database.tables[self._table(path)].references
            ]

    def _latest(self, path: Path) -> Iterator[Path]:
        """What the latest event also refers to, such as a driver's present team."""
        reached = set()
        for events in self._events(self._table(path)):
            for reference in self.database.tables[events.table].references:
                other = len(events.via) == 1 and reference.column not in events.via
                # Edges lead back to their own table, in either direction.
                kind = (reference.table, reference.table == self._table(path) and events)
                if other and kind not in reached and self._is_dated(events):
                    reached.add(kind)
                    yield (*path, Step(reference.column, events))

    def _events(self, table: str) -> list[Events]:
        """The tables that refer to this one, the largest first, and those that refer to them."""
        near, far = [], []
        for name, reference in self.database.referring_to(table):
            near.append(Events(name, (reference.column,)))
            below = self.database.referring_to(name) if name != table else ()
            far += [Events(other, (own.column, reference.column)) for other, own in below]
        return sorted(near, key=lambda events: -len(self._past(events.table))) + far

    def _values(self, path: Path, start: str, room: _Room, event: bool = False) -> Iterator[Value]:
        """Of the row that the path leads to from a row of `start`, which may be an `event`."""
        name = self.sight.table_at(start, path)
        table, past = self.database.tables[name], self._past(name)
        another = name == self.database.target and (event or bool(path))
        # The outcomes of what a row refers to may well be its own.
        late = self.timed and table.times is not None and (another or (event and not path))
        late = late and not (another and self.database.horizon is None)
        if late and another:
            outputs = self.database.label_names
            binary = len(outputs) == 2 and np.nanmax(abs(self._labels().sum(axis=1) - 1)) == 0
            yield from (Value(path, "label", output) for output in outputs[int(binary) : _NARROW])
        if path and table.times is not None:
            yield Value(path, "age")
        fields = [field for field in table.fields if late or not field.outcome]
        for field in sorted(fields, key=lambda field: field.kind == "text"):
            yield from self._of_field(path, field, past, room)
        if path and path[-1].latest is None:
            yield from self._of_keys(path, start, room)

    def _of_field(self, path: Path, field: Field, past: np.ndarray, room: _Room) -> Iterator[Value]:
        if isinstance(field.values, np.ndarray):
            blank = np.isnan(field.values[past])
            yield from [Value(path, "field", field.name)] * (not blank.all())
            yield from [Value(path, "blank", field.name)] * bool(0 < blank.sum() < len(blank))
            return
        most = room.words if field.kind == "text" else room.members
        if field.kind == "text" and path and not self.timed:  # the views of paths have its words
            return
        bags = cast(sp.csr_array, field.values)
        counts = np.bincount(bags[past].indices, minlength=len(field.names))
        yield from (
            Value(path, "field", field.name, m) for m in _commonest(counts, field.names, most)
        )

    def _of_keys(self, path: Path, start: str, room: _Room) -> Iterator[Value]:
        """A reference is also a category, if a few rows are referred to very often."""
        source = self.sight.table_at(start, path[:-1])
        reference = self.database.tables[source].reference(path[-1].column)
        rows, keys = reference.rows[self._past(source)], self.database.tables[reference.table].keys
        counts = np.bincount(rows[rows >= 0])
        counts[counts < max(20, len(rows) / 100)] = 0
        yield from (Value(path, "key", key) for key in _commonest(counts, keys, room.members))

    def _of_anchors(self, paths: list[Path], in_full: bool) -> Iterator[Summary]:
        for path in paths:
            for events in self._events(self._table(path)):
                if in_full or len(events.via) == 1:
                    yield from self._summaries(path, events, in_full and len(events.via) == 1)

    def _summaries(self, path: Path, events: Events, in_full: bool) -> Iterator[Summary]:
        scales = self._scales(events)
        every = [*scales, None]
        middle = every[1:3] or every
        yield from (Summary(path, events, "count", scale=scale) for scale in every)
        if self._is_dated(events):
            yield from (Summary(path, events, since) for since in ("since latest", "since first"))
        own = list(self._values((), events.table, _OF_EVENTS if in_full else _BRIEFLY, event=True))
        joined = [
            value
            for step in self._other_steps(events)
            for value in self._values((step,), events.table, _OF_EVENTS, event=True)
            if in_full or value.kind == "label"
        ]
        for number, value in enumerate([*own, *joined]):
            is_number = value.kind in ("field", "label") and value.member is None
            if value.kind != "label" and (number >= _NARROW or self._is_word(events, value)):
                yield from [Summary(path, events, "mean", value)] * in_full
                continue
            main = value.kind == "label" or (in_full and (is_number or not value.path))
            yield from (
                Summary(path, events, "mean", value, s) for s in (every if main else middle)
            )
            if scales and (main or is_number):
                yield Summary(path, events, "last", value)
            if main and is_number:
                yield from (Summary(path, events, "sum", value, s) for s in (*scales[:2], None))
                yield from (Summary(path, events, extreme, value) for extreme in ("min", "max"))

    def _of_neighbours(self, path: Path) -> Iterator[Summary]:
        """The history of the other rows that the events refer to, as it stood at each event."""
        for events in self._events(self._table(path)):
            for step in self._other_steps(events) if len(events.via) == 1 else ():
                scale = next(iter(self._scales(events)[1:]), None)
                for further in self._events(self.sight.table_at(events.table, (step,)))[:4]:
                    for inner in islice(self._main_summaries((step,), further), 12):
                        yield Summary(path, events, "mean", inner, scale)

    def _main_summaries(self, path: Path, events: Events) -> Iterator[Summary]:
        if len(events.via) > 1:
            return
        steps = [(), *((step,) for step in self._other_steps(events))]
        values = [v for own in steps for v in self._values(own, events.table, _Room(0, 0), True)]
        scale = next(iter(self._scales(events)[2:]), None)
        yield Summary(path, events, "count", scale=scale)
        for value in sorted(values, key=lambda value: value.kind != "label"):
            if value.kind in ("label", "field"):
                yield Summary(path, events, "mean", value, scale)

    def _scales(self, events: Events) -> list[float]:
        lengths = self.sight.archive(events).stream.time_scales(self.end, -ALWAYS / 100)
        return sorted({self._rounded(length) for length in lengths})

    def _rounded(self, length: float) -> float:
        units = _SHARES_OF_A_DAY if self.database.dates else ()
        unit = max((unit for unit in units if unit <= length), default=1.0)
        return unit * float(f"{length / unit:.{1 if length < 10 * unit else 2}g}")

    def _other_steps(self, events: Events) -> list[Step]:
        references = self.database.tables[events.table].references
        return [Step(own.column) for own in references if own.column != events.via[0]]

    def _is_word(self, events: Events, value: Value) -> bool:
        table = self.database.tables[self.sight.table_at(events.table, value.path)]
        return value.member is not None and table.field(value.name).kind == "text"

    def _is_dated(self, events: Events) -> bool:
        return self.database.tables[events.table].times is not None

    def _table(self, path: Path) -> str:
        return self.sight.table_at(self.database.target, path)

    def _labels(self) -> np.ndarray:
        return self.database.labels[self._past(self.database.target)]

    def _past(self, name: str) -> np.ndarray:
        table = self.database.tables[name]
        known = np.ones(table.count, bool) if table.times is None else table.times <= self.end
        return np.flatnonzero(known)


def _commonest(
    counts: np.ndarray, names: Sequence[str] | np.ndarray | None, most: int
) -> list[str]:
    """Of those that occur twice. Ties go by name, so that the order of the rows plays no part."""
    assert names is not None
    ranked = sorted((-counts[i], str(names[i])) for i in np.flatnonzero(counts > 1).tolist())
    return [name for _, name in ranked[:most]]
