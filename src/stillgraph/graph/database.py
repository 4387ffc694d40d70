"""A graph with types and times: tables whose rows refer to each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Database(Graph):
    """As a `Graph`, it has a bare node for each row of the table that is predicted."""

    tables: Mapping[str, Entities]
    target: str
    labels: np.ndarray  # [rows, outputs] as a task's targets, with NaN; they are history too
    label_names: tuple[str, ...] = ()  # for each output, such as "fraud = 1" or "price"
    dates: bool = False  # whether the times count days since 1970
    delay: float = 0.0  # a row is scored this long after its time
    horizon: float = 0.0  # and its label and outcomes are known this long after that

    @classmethod
    def of(cls, tables: Mapping[str, Entities], target: str, **others: object) -> Self:
        nodes = np.ones((tables[target].count, 1), np.float32)
        bare = (nodes, np.empty((2, 0), np.int64))
        return cls(*bare, tables=tables, target=target, **others)  # type: ignore[arg-type]

    @property
    def times(self) -> np.ndarray | None:
        """Those of the predicted rows. With none, every row sees the whole database."""
        return self.tables[self.target].times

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
        parts = [np.array(self.target.encode()), np.array([self.delay, self.horizon])]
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
