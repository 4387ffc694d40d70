"""From tables and their layout to the entities of a database."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stillgraph.data.own.database.fields import followed_by, read_field
from stillgraph.data.own.database.implied import implied_keys
from stillgraph.data.own.database.keys import read_keys, referred_rows
from stillgraph.data.own.database.timing import own_times, with_inherited_times
from stillgraph.data.own.database_layout import DatabaseLayout
from stillgraph.data.own.table import Table
from stillgraph.graph.database import Entities, Reference


def read_entities(
    tables: Mapping[str, Table], layout: DatabaseLayout, earlier: Mapping[str, Entities]
) -> dict[str, Entities]:
    """The rows of the tables come after any `earlier` ones, to which they may refer."""
    given = [own for own in layout.tables if own.name in tables]
    keys = {name: table.keys for name, table in earlier.items() if table.keys is not None}
    for own in given:
        if own.key is not None:
            keys[own.name] = read_keys(tables[own.name], own.key, keys.get(own.name))
    found = dict(earlier)
    for name in layout.implied:
        columns = [(tables[own.name], c) for own in given for c, to in own.refers if to == name]
        keys[name] = implied_keys(columns, keys.get(name))
        found[name] = Entities(len(keys[name]), keys=keys[name])
    for own in given:
        table = tables[own.name]
        references = (
            Reference(column, other, referred_rows(table, column, other, keys[other]))
            for column, other in own.refers
        )
        new = Entities(
            len(table),
            tuple(read_field(table, field) for field in own.fields),
            tuple(references),
            keys.get(own.name),
            None if own.time is None else own_times(table, own, layout),
        )
        found[own.name] = _appended(earlier[own.name], new) if earlier else new
    return with_inherited_times(found, layout, tables)


def _appended(old: Entities, new: Entities) -> Entities:
    """`new` already has the keys of both."""
    references = (
        replace(own, rows=np.r_[old.reference(own.column).rows, own.rows]) for own in new.references
    )
    return Entities(
        old.count + new.count,
        tuple(followed_by(old.field(own.name), own) for own in new.fields),
        tuple(references),
        new.keys,
        None if new.times is None else np.r_[old.times, new.times],
    )
