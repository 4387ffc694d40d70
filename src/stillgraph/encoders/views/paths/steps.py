"""The steps that lead from one table to another, and the paths that they make."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.adjacency import normalised
from stillgraph.graph.appended import ranges
from stillgraph.graph.database import Database

_MOST_STEPS = 4
# These divide the name of a term, so a table's or a column's name has them as in a URL.
_ESCAPES = {ord(sign): f"%{ord(sign):X}" for sign in "%/>:(),"}


@dataclass(frozen=True)
class Step:
    """Each row of the table `via` joins a row of `start` to a row of `end`. It names them in the
    columns `source` and `target`. Where one of these is None, the row stands for itself."""

    start: str
    end: str
    via: str
    source: str | None
    target: str | None

    @property
    def route(self) -> str:
        """What tells it from other steps between the same tables."""
        if self.source is None:
            return f"to {escaped(str(self.target))}"
        if self.target is None:
            return f"by {escaped(self.source)}"
        return f"via {escaped(self.via)}, {escaped(self.source)} to {escaped(self.target)}"

    def undoes(self, last: "Step") -> bool:
        """Whether it only leads back to the row that the last step left."""
        same = (self.via, self.target) == (last.via, last.source)
        return same and self.source is None and last.target is None

    def means(self, database: Database, rows: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
        """[rows, reached], which averages over the rows of `end` that each of these rows of `start`
        is joined to, and those reached rows."""
        counts = self._counts(database.earlier or database)
        known = rows < counts.shape[0]
        places, cells = np.flatnonzero(known), counts[rows[known]].tocoo()
        parts = [(places[cells.row], cells.col, cells.data)]
        if database.earlier is not None:
            starts, ends = self._joins(database)
            order = starts.argsort()
            firsts, lasts = (starts[order].searchsorted(rows, side) for side in ("left", "right"))
            added = ends[order[ranges(firsts, lasts)]]
            places = np.arange(len(rows)).repeat(lasts - firsts)
            parts.append((places, added, np.ones(len(added), np.float32)))
        places, ends, weights = map(np.concatenate, zip(*parts, strict=True))
        reached, columns = np.unique(ends, return_inverse=True)
        joins = sp.csr_array((weights, (places, columns)), (len(rows), len(reached)))
        return normalised(joins, "mean").astype(np.float32), reached

    def _counts(self, database: Database) -> sp.csr_array:
        """[start, end]: how often two rows are joined."""
        key = ("step", repr(self))
        if key not in database.memo:
            starts, ends = self._joins(database)
            shape = database.tables[self.start].count, database.tables[self.end].count
            database.memo[key] = sp.csr_array(
                (np.ones(len(ends), np.float32), (starts, ends)), shape
            )
        return database.memo[key]

    def _joins(self, database: Database) -> tuple[np.ndarray, np.ndarray]:
        """The rows of `start` and of `end` that the `own_rows` of `via` join."""
        via, rows = database.tables[self.via], database.own_rows(self.via)
        starts, ends = (
            rows if column is None else via.reference(column).rows[rows]
            for column in (self.source, self.target)
        )
        joined = (starts >= 0) & (ends >= 0)
        return starts[joined], ends[joined]


@dataclass(frozen=True)
class Path:
    names: tuple[str, ...]  # of its steps
    last: Step
    turns: int  # how often it goes on from a shared row to all the rows that share it

    def then(self, name: str, step: Step) -> "Path":
        turns = self.last.target is not None and step.source is not None
        return Path((*self.names, name), step, self.turns + turns)


def escaped(name: str) -> str:
    return name.translate(_ESCAPES)


def steps_from(database: Database, table: str) -> dict[str, Step]:
    """By name, which is that of the table they reach, with their route if several reach it."""
    steps = list(_steps(database, table))
    arrivals = Counter(step.end for step in steps)
    named = {
        escaped(step.end) + (f" ({step.route})" if arrivals[step.end] > 1 else ""): step
        for step in steps
    }
    return dict(sorted(named.items()))


def paths(database: Database) -> Iterator[Path]:
    """Those from the predicted table: the shortest first, and of those the most direct."""
    onward = {table: steps_from(database, table) for table in database.tables}
    found = [Path((name,), step, 0) for name, step in onward[database.target].items()]
    yield from found
    for _ in range(_MOST_STEPS - 1):
        found = [
            path.then(name, step)
            for path in found
            for name, step in onward[path.last.end].items()
            if not step.undoes(path.last)
        ]
        yield from sorted(found, key=lambda path: path.turns)


def _steps(database: Database, table: str) -> Iterator[Step]:
    for reference in database.tables[table].references:
        yield Step(table, reference.table, table, None, reference.column)
    for name, other in database.tables.items():
        if _only_links(database, name):
            for source, target in permutations(other.references, 2):
                if source.table == table:
                    yield Step(table, target.table, name, source.column, target.column)
        else:
            columns = [source.column for source in other.references if source.table == table]
            yield from (Step(table, name, name, column, None) for column in columns)


def _only_links(database: Database, table: str) -> bool:
    """Whether its rows are no more than edges between other rows."""
    bare = all(field.outcome for field in database.tables[table].fields)
    return bare and table != database.target and not any(database.referring_to(table))
