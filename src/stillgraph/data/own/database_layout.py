"""All that was decided about a database's tables, so that later ones are read alike."""

from dataclasses import dataclass, replace

from stillgraph.files import Json

ROW = "row"  # the `task` of an encoding that has such a layout


@dataclass(frozen=True)
class FieldLayout:
    name: str
    role: str  # number, boolean, date, category, tags or text
    outcome: bool = False
    tags: tuple[str, ...] = ()  # those that were found, which show what separates later ones


@dataclass(frozen=True)
class TableLayout:
    name: str
    key: str | None = None
    refers: tuple[tuple[str, str], ...] = ()  # each column, with the table that it refers to
    fields: tuple[FieldLayout, ...] = ()
    time: str | None = None  # the column of its own times
    per_day: int | None = None  # how many of that column's units make a day
    time_from: str | None = None  # the one reference that gives its rows their times
    inherits: tuple[str, ...] = ()  # the references whose latest time a row takes
    precision: float = 0.0

    @classmethod
    def from_json(cls, stored: Json) -> "TableLayout":
        table = cls(**stored)
        fields = (FieldLayout(**own | {"tags": tuple(own["tags"])}) for own in stored["fields"])
        return replace(
            table,
            refers=tuple((column, other) for column, other in table.refers),
            fields=tuple(fields),
            inherits=tuple(table.inherits),
        )

    @property
    def is_dated(self) -> bool:
        return self.time is not None or bool(self.inherits)

    @property
    def single_columns(self) -> list[str]:
        """Those that are never spread as vectors, whatever later cells look like."""
        named = [self.key, self.time, *(column for column, _ in self.refers)]
        named += [field.name for field in self.fields]
        return [name for name in named if name is not None]


@dataclass(frozen=True)
class DatabaseLayout:
    tables: tuple[TableLayout, ...]
    target: str
    dates: bool = False  # whether the times count days since 1970
    implied: tuple[str, ...] = ()  # further tables, which are the values that refer to them
    of_edge_files: bool = False  # whether the tables are a graph's `nodes` and `edges`

    @classmethod
    def from_json(cls, stored: Json) -> "DatabaseLayout":
        tables = tuple(map(TableLayout.from_json, stored["tables"]))
        return replace(cls(**stored), tables=tables, implied=tuple(stored["implied"]))

    @property
    def names(self) -> list[str]:
        return [table.name for table in self.tables]

    def table(self, name: str) -> TableLayout:
        return self.tables[self.names.index(name)]
