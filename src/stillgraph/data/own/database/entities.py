"""From tables and their layout to the entities of a database."""

from collections.abc import Mapping

from stillgraph.data.own.database.fields import read_field
from stillgraph.data.own.database.implied import implied_keys
from stillgraph.data.own.database.keys import KeyIndex, read_keys, referred_rows
from stillgraph.data.own.database.timing import own_times, with_inherited_times
from stillgraph.data.own.database_layout import DatabaseLayout
from stillgraph.data.own.table import Table
from stillgraph.graph.database import Database, Entities, Reference


def read_entities(
    tables: Mapping[str, Table], layout: DatabaseLayout, earlier: Database | None = None
) -> dict[str, Entities]:
    """Only the rows of these tables. They may refer to those of an `earlier` database, after which
    they are counted."""
    given = [own for own in layout.tables if own.name in tables]
    known = {} if earlier is None else _indexes(earlier)
    keys = {
        own.name: read_keys(tables[own.name], own.key, known.get(own.name))
        for own in given
        if own.key is not None
    }
    found = {}
    for name in layout.implied:
        columns = [(tables[own.name], c) for own in given for c, to in own.refers if to == name]
        keys[name] = implied_keys(columns, known.get(name))
        found[name] = Entities(len(keys[name]), keys=keys[name])
    indexes = known | {name: KeyIndex(own, known.get(name)) for name, own in keys.items()}
    for own in given:
        table = tables[own.name]
        references = (
            Reference(column, other, referred_rows(table, column, other, indexes[other]))
            for column, other in own.refers
        )
        found[own.name] = Entities(
            len(table),
            tuple(read_field(table, field) for field in own.fields),
            tuple(references),
            keys.get(own.name),
            None if own.time is None else own_times(table, own, layout),
        )
    return with_inherited_times(found, layout, {} if earlier is None else earlier.tables)


def _indexes(database: Database) -> dict[str, KeyIndex]:
    """Of the tables that have keys. The database keeps them for the next rows that are added."""
    return {
        name: database.memo.setdefault(("keys", name), KeyIndex(table.keys))
        for name, table in database.tables.items()
        if table.keys is not None
    }
