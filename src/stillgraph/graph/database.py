"""A graph with types and times: tables whose rows refer to each other."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.appended import appended, joined
from stillgraph.graph.structure import Graph, Matrix, digest

BAGS = ("category", "tags", "text")


@dataclass(frozen=True, eq=False)
class Field:
    """A column as its table has it. Nothing here depends on any other row, as a scale would."""

    name: str
    kind: str  # "number", "date" (in days since 1970), or one of `BAGS`
    values: Matrix  # floats with NaN for a gap; for a bag, [rows, names] counts
    names: Sequence[str] = ()  # of a bag's categories, tags or words
    outcome: bool = False  # whether it is known only after its row's time

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def followed_by(self, more: "Field") -> Self:
        """With the rows of both `appended`. Names that are new come after its own."""
        if self.kind not in BAGS:
            return replace(self, values=appended(self.values, more.values))
        new = [name for name in more.names if name not in self.places]
        places = ChainMap({name: i for i, name in enumerate(new, len(self.names))}, self.places)
        columns, bags = np.array([places[name] for name in more.names], np.int32), more.values
        assert isinstance(bags, sp.csr_array)
        names = [*self.names, *new] if new else self.names
        cells = bags.data, columns[bags.indices], bags.indptr
        rows = sp.csr_array(cells, (bags.shape[0], len(names))).sorted_indices()
        both = replace(self, values=appended(self.values, rows), names=names)
        object.__setattr__(both, "places", places)
        return both

    def only(self, rows: np.ndarray) -> Self:
        """These rows, with only the names that they have."""
        values = self.values[rows]
        if isinstance(values, np.ndarray):
            return replace(self, values=values)
        used, columns = np.unique(values.indices, return_inverse=True)
        values = sp.csr_array((values.data, columns, values.indptr), (len(rows), len(used)))
        return replace(self, values=values, names=[self.names[place] for place in used])

    def joined(self) -> Self:
        return replace(self, values=joined(self.values))

    @classmethod
    def of_codes(cls, name: str, codes: np.ndarray, names: Sequence[str]) -> Self:
        """A category for each row, as its place among the names, or -1."""
        known = codes >= 0
        starts = np.r_[0, known.cumsum()].astype(np.int32 if len(codes) < 2**31 else np.int64)
        cells = (np.ones(starts[-1], np.float32), codes[known].astype(starts.dtype), starts)
        return cls(name, "category", sp.csr_array(cells, (len(codes), len(names))), names)


@dataclass(frozen=True, eq=False)
class Reference:
    """A type of edge: each row points to at most one row of `table`."""

    column: str
    table: str
    rows: np.ndarray  # -1 for a blank


@dataclass(frozen=True, eq=False)
class Entities:
    """A table, which is a type of node."""

    count: int
    fields: tuple[Field, ...] = ()
    references: tuple[Reference, ...] = ()
    keys: np.ndarray | None = None  # as text; a table that is referred to has them
    times: np.ndarray | None = None  # float64, with NaN for a blank
    # 1 if the times are days while those of the predicted rows are finer. Its rows then count as
    # past only once their day is over.
    precision: float = 0.0

    def field(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)

    def reference(self, column: str) -> Reference:
        return next(reference for reference in self.references if reference.column == column)

    def followed_by(self, more: "Entities") -> Self:
        """With the rows of both `appended`. Both count the rows that they refer to alike."""
        references = (
            replace(own, rows=appended(self.reference(own.column).rows, own.rows))
            for own in more.references
        )
        return replace(
            self,
            count=self.count + more.count,
            fields=tuple(self.field(own.name).followed_by(own) for own in more.fields),
            references=tuple(references),
            keys=None if more.keys is None else appended(self.keys, more.keys),
            times=None if more.times is None else appended(self.times, more.times),
        )

    def only(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            count=len(rows),
            fields=tuple(field.only(rows) for field in self.fields),
            references=tuple(replace(own, rows=own.rows[rows]) for own in self.references),
            keys=None if self.keys is None else self.keys[rows],
            times=None if self.times is None else self.times[rows],
        )

    def joined(self) -> Self:
        """With real arrays in place of `appended` ones."""
        return replace(
            self,
            fields=tuple(field.joined() for field in self.fields),
            references=tuple(replace(own, rows=joined(own.rows)) for own in self.references),
            keys=joined(self.keys),
            times=joined(self.times),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Database(Graph):
    """As a `Graph`, it has a bare node for each row of the table that is predicted."""

    tables: Mapping[str, Entities]
    target: str
    labels: np.ndarray  # [rows, outputs] as a task's targets, with NaN; they are history too
    label_names: tuple[str, ...] = ()  # for each output, such as "fraud = 1" or "price"
    dates: bool = False  # whether the times count days since 1970
    delay: float = 0.0  # a row is scored this long after its time
    # Its label and outcomes are known this long after that. With None, no other row sees them.
    horizon: float | None = 0.0
    # The database that this one adds a few rows to. Its columns are then `appended` ones.
    earlier: "Database | None" = None

    @classmethod
    def of(cls, tables: Mapping[str, Entities], target: str, **others: object) -> Self:
        nodes = np.ones((tables[target].count, 1), np.float32)
        bare = (nodes, np.empty((2, 0), np.int64))
        return cls(*bare, tables=tables, target=target, **others)  # type: ignore[arg-type]

    @property
    def times(self) -> np.ndarray | None:
        """Those of the predicted rows. With none, every row sees the whole database."""
        return self.tables[self.target].times

    @cached_property
    def latest(self) -> float:
        """The latest time of any row, or NaN."""
        found = np.nan if self.earlier is None else self.earlier.latest
        for name, table in self.tables.items():
            if table.times is not None:
                found = np.fmax.reduce(table.times[self.own_rows(name)], initial=found)
        return float(found)

    @cached_property
    def prepared(self) -> dict[object, Any]:
        """What an encoder keeps for the databases that add rows to this one."""
        return {}

    def own_rows(self, table: str) -> np.ndarray:
        """Those that the `earlier` database lacks."""
        first = 0 if self.earlier is None else self.earlier.tables[table].count
        return np.arange(first, self.tables[table].count)

    def followed_by(self, more: Mapping[str, Entities], labels: np.ndarray) -> Self:
        """With further rows of some tables, at a cost that follows those rows alone."""
        assert self.earlier is None
        tables = {name: self.tables[name].followed_by(own) for name, own in more.items()}
        return replace(
            self,
            x=np.broadcast_to(np.float32(1), (self.nodes + len(labels), 1)),
            tables={**self.tables, **tables},
            labels=appended(self.labels, labels),
            earlier=self,
        )

    def joined(self) -> Self:
        """As if all its rows had been read at once."""
        tables = {name: table.joined() for name, table in self.tables.items()}
        return replace(self, tables=tables, labels=joined(self.labels), earlier=None)

    def with_labels(self, labels: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        """It shares the memo, which holds only what follows from references and times."""
        other = replace(self, labels=labels, label_names=names or self.label_names)
        object.__setattr__(other, "memo", self.memo)
        return other

    def referring_to(self, table: str) -> Iterator[tuple[str, Reference]]:
        """Each reference to that table, with the name of the table that has it."""
        for name, own in self.tables.items():
            yield from ((name, ref) for ref in own.references if ref.table == table)

    @cached_property
    def fingerprint(self) -> str:
        parts = [np.array(self.target.encode()), np.array([self.delay, self.horizon], float)]
        for name, table in sorted(self.tables.items()):
            parts += [np.array(name.encode()), *(ref.rows for ref in table.references)]
            parts += [] if table.times is None else [table.times]
            for field in table.fields:
                x, about = field.values, "\n".join([field.name, str(field.outcome), *field.names])
                parts.append(np.array(about.encode()))
                parts += [x] if isinstance(x, np.ndarray) else [x.indptr, x.indices, x.data]
        return digest(*parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Described(Graph):
    """Some of a database's predicted rows, with features that sum up what each can see."""

    database: Database
    rows: np.ndarray
    own: np.ndarray  # the features that come from a row's own columns

    @property
    def times(self) -> np.ndarray | None:
        return None if self.database.times is None else self.database.times[self.rows]

    def with_features(self, x: Matrix) -> Self:
        return replace(self, x=x)

    def alone(self) -> Graph:
        """The rows with nothing from any other row."""
        x = self.x[:, self.own] if len(self.own) else np.ones((self.nodes, 1), np.float32)
        return Graph(np.ascontiguousarray(x), self.edges)
