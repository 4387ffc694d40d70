"""A database with further rows, as a request to a served model brings them."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from stillgraph.data.own.database.edge_files import edge_table_like
from stillgraph.data.own.database.entities import read_entities
from stillgraph.data.own.database.opening import with_nulls_blank
from stillgraph.data.own.database.reading import labels_like, spread_like
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.roles import note_unused
from stillgraph.data.own.table import Table, key, keys, listing
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database
from stillgraph.tasks import TASKS

log = logging.getLogger(__name__)


def extended(database: Database, new: Mapping[str, Table], encoding: Encoding) -> Database:
    """The new rows of each table come after its old ones, and may refer to old or new keys."""
    layout, options = encoding.database, encoding.options
    assert layout is not None
    if unknown := [name for name in new if name not in layout.names]:
        raise StillgraphError(
            f"the model has no table {unknown[0]!r}; give rows for {listing(layout.names)}"
        )
    tables = {name: with_nulls_blank(table) for name, table in new.items() if len(table)}
    if layout.of_edge_files and "edges" in tables:
        tables["edges"] = _edges(tables["edges"], encoding)
    tables = spread_like(tables, layout, options)
    for name, table in tables.items():
        _note_unknown_columns(table, name, encoding)
    entities = read_entities(tables, layout, database)
    targets, names = database.labels[:0], database.label_names
    if layout.target in tables:
        labels = labels_like(tables[layout.target], encoding, names)
        targets = TASKS[options.problem](len(names)).targets(labels)
        times = entities[layout.target].times
        if times is not None and (blanks := np.isnan(times).sum()):
            log.warning(
                "%s: %d row(s) have a blank time, so they are scored after all other rows",
                *(tables[layout.target].source, blanks),
            )
    return database.followed_by(entities, targets)


def _note_unknown_columns(table: Table, name: str, encoding: Encoding) -> None:
    fitted = {key(role.column) for role in encoding.roles if role.table == name}
    known = {column for column, own in enumerate(table.names) if keys(own) & fitted}
    note_unused(table, known, encoding.options)


def _edges(table: Table, encoding: Encoding) -> Table:
    links = EdgeColumns(table, encoding.options, graphs=False)
    places, ids = pd.factorize(np.concatenate([filled(table, end) for end in links.ends]))
    return edge_table_like(links, ids, places.reshape(2, -1), encoding)
