"""The tables of a SQLite database, and the keys and references that it declares."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from stillgraph.data.own.proposing.draft import Draft
from stillgraph.data.own.table import listing
from stillgraph.errors import StillgraphError

# Without views, SQLite's own tables, and virtual tables with those that store them.
_TABLES = r"""
    SELECT name FROM sqlite_master AS own
    WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
    AND NOT EXISTS (
        SELECT 1 FROM sqlite_master
        WHERE type = 'table' AND rootpage = 0 AND instr(own.name, name || '_') = 1
    )
"""
_PRIMARY_KEY = "SELECT name FROM pragma_table_info(?) WHERE pk > 0"
_FOREIGN_KEYS = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC'


@dataclass(frozen=True)
class _ForeignKey:
    columns: list[str]
    table: str
    referred: tuple[str, ...]  # in lower case, with "" for the primary key


def table_names(path: Path) -> list[str]:
    if names := [name for (name,) in _rows(path, _TABLES)]:
        return names
    raise StillgraphError(f"{path} has no tables; check the path of the database")


def take_constraints(drafts: list[Draft]) -> None:
    """The drafts are the tables of one database."""
    for draft in drafts:
        primary = [name.strip() for (name,) in _rows(draft.file, _PRIMARY_KEY, str(draft.within))]
        if len(primary) == 1 and primary[0] in draft.free_columns():
            draft.key = draft.key or primary[0]
    by_name = {str(draft.within).lower(): draft for draft in drafts}
    declared = [(draft, foreign) for draft in drafts for foreign in _foreign_keys(draft)]
    for name, parent in by_name.items():
        referred = {own.referred for _, own in declared if own.table.lower() == name}
        _take_referred_key(parent, referred)
    for draft, foreign in declared:
        other = by_name.get(foreign.table.lower())
        if other and other.key and foreign.referred in _ways_to_name(other.key):
            _refer(draft, foreign.columns[0], other)
        else:
            draft.comments.append(
                f"The foreign key {listing(foreign.columns)} is not followed, since it does not "
                f"name the one `key` of a table {foreign.table!r}."
            )


def _foreign_keys(draft: Draft) -> Iterator[_ForeignKey]:
    rows = _rows(draft.file, _FOREIGN_KEYS, str(draft.within))
    for _, group in groupby(rows, key=lambda row: row[0]):
        _, tables, columns, referred = zip(*group, strict=True)
        lowered = tuple((name or "").strip().lower() for name in referred)
        yield _ForeignKey([column.strip() for column in columns], tables[0], lowered)


def _ways_to_name(key: str) -> set[tuple[str, ...]]:
    return {("",), (key.lower(),)}


def _take_referred_key(parent: Draft, referred: set[tuple[str, ...]]) -> None:
    """If foreign keys name only another unique column, that one becomes the key."""
    if not (parent.key and referred & _ways_to_name(parent.key)):
        named = (name for name in parent.free_columns() if (name.lower(),) in referred)
        parent.key = next(filter(parent.is_unique, named), parent.key)


def _refer(draft: Draft, column: str, parent: Draft) -> None:
    if column == draft.key or column in draft.free_columns():
        draft.refers[column] = parent.name


def _rows(path: Path, query: str, *values: str) -> list[tuple]:
    address = f"{path.resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise StillgraphError(f"{path} cannot be read: {error}; export it again") from None
