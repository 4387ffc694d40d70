"""A table of a SQLite database, which is only ever read."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stillgraph.data.own.frames import from_frame
from stillgraph.data.own.table import Table, listing
from stillgraph.errors import StillgraphError

_MAGIC = b"SQLite format 3\0"
_NAMES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class SqliteTable:
    path: Path
    name: str

    def __str__(self) -> str:
        return f"{self.path}, table {self.name!r}"

    def read(self) -> Table:
        address = f"{self.path.resolve().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True)) as connection:
                return from_frame(self._frame(connection), str(self))
        except sqlite3.Error as error:
            raise StillgraphError(f"{self} cannot be read: {error}; export it again") from None

    def _frame(self, connection: sqlite3.Connection) -> pd.DataFrame:
        names = [name for (name,) in connection.execute(_NAMES)]
        if self.name.lower() not in map(str.lower, names):
            raise StillgraphError(
                f"{self.path} has no table {self.name!r}; under `table`, name one of "
                f"{listing(names)}"
            )
        quoted = self.name.replace('"', '""')
        cursor = connection.execute(f'SELECT * FROM "{quoted}"')
        columns = [column[0] for column in cursor.description]
        # As objects first, or a NULL would round a column's large integers.
        batches = [
            pd.DataFrame(rows, columns=columns, dtype=object).infer_objects()
            for rows in iter(lambda: cursor.fetchmany(_BATCH_ROWS), [])
        ]
        return pd.concat(batches, ignore_index=True) if batches else pd.DataFrame(columns=columns)


def is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC
