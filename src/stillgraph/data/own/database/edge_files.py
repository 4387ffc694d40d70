"""A graph whose nodes have times, as the database with the tables `nodes` and `edges`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.database.reading import DatabaseReading, read_database, read_database_like
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.kinds import declared_roles, is_unnamed
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.resolving import resolve
from stillgraph.data.own.roles import id_column, label_columns
from stillgraph.data.own.schema_file import TableForm
from stillgraph.data.own.table import Table, Tables, key
from stillgraph.data.own.times import edge_time_column
from stillgraph.errors import StillgraphError

_SOURCE = "the graph"


def read_edge_files(tables: Tables, options: Options, by: SplitBy, to_fit: bool) -> DatabaseReading:
    options = replace(options, id=tables.id or options.id)
    column = id_column(tables.nodes, options)
    links = EdgeColumns(tables.edges, options, False, tables.nodes.texts(column))
    dating = edge_time_column(links, by.edge_time_column, str(by.time_column))
    if dating is not None and dating == links.weight and options.weight is None:
        options = replace(options, weight="none")  # the third column of a list with no header
        links = EdgeColumns(tables.edges, options, False, tables.nodes.texts(column))
    time = None if dating is None else links.table.names[dating]
    options.refuse_second_role([name for name in (by.time_column, time) if name])
    links.log_notes()
    nodes, pairs = resolve(tables, links, column, None, options.unlisted)
    if column in label_columns(nodes, options, None):
        raise StillgraphError(f"{nodes.source} has no column of node ids; add one named id")
    if not nodes.names[column]:  # a saved row index
        nodes = replace(nodes, names=[*nodes.names[:column], "id", *nodes.names[column + 1 :]])
    elif nodes.find(options.id, ["id"]) is None:
        options = replace(options, id=nodes.names[column])

    source, target = links.end_names
    roles = {source: "source", target: "target"}
    roles |= {} if links.weight is None else {links.table.names[links.weight]: "weight"}
    forms = {
        "nodes": TableForm(file=nodes, key=nodes.names[column]),
        "edges": TableForm.model_validate(
            {
                "file": edge_table(links, nodes.texts(column), pairs, options, time),
                "time": time or "none",
                "refers": {source: "nodes", target: "nodes"},
                "columns": roles,
                "ignore": _unused(links, options, dating),
            }
        ),
    }
    schema = DatabaseSchema(_SOURCE, forms, of_edge_files=True)
    return read_database(schema, replace(options, table="nodes"), by, to_fit)


def read_edge_files_like(tables: Tables, like: Encoding) -> DatabaseReading:
    layout, options = like.database, replace(like.options, id=tables.id or like.options.id)
    if layout is None or not layout.of_edge_files:
        raise StillgraphError("the model was fitted on a database; give its tables with --schema")
    column = id_column(tables.nodes, options)
    links = EdgeColumns(tables.edges, options, False, tables.nodes.texts(column))
    links.log_notes()
    nodes, pairs = resolve(tables, links, column, None, options.unlisted)
    edges = edge_table_like(links, nodes.texts(column), pairs, like)
    nodes = _renamed(nodes, {column: str(layout.table("nodes").key)})
    forms = {"nodes": TableForm(file=nodes), "edges": TableForm(file=edges)}
    return read_database_like(DatabaseSchema(_SOURCE, forms, of_edge_files=True), like)


def edge_table(
    links: EdgeColumns, ids: np.ndarray, pairs: np.ndarray, options: Options, time: str | None
) -> Table:
    """A row for each direction of each edge. `pairs` holds the ends' places among the `ids`."""
    table = links.table
    rows, ends = links.listed(pairs, options.undirected or table.undirected, mirrored=True)
    if (given := int((pairs >= 0).all(axis=0).sum())) < len(rows):
        # An edge that is listed both ways needs no mirror image.
        edges = pd.factorize(ends[0] * len(ids) + ends[1])[0]
        if time is not None:
            edges = edges * len(table) + table.distinct(table.require(time))[1][rows]
        kept = np.r_[np.ones(given, bool), ~np.isin(edges[given:], edges[:given])]
        rows, ends = rows[kept], ends[:, kept]
    listed = table.with_rows(rows)
    columns = list(listed.columns)
    for column, end in zip(links.ends, ends, strict=True):
        columns[column] = ids[end]
    if links.weight is not None and (weights := links.weights()) is not None:
        columns[links.weight] = weights[rows]
    return replace(listed, columns=columns)


def edge_table_like(
    links: EdgeColumns, ids: np.ndarray, pairs: np.ndarray, like: Encoding
) -> Table:
    """With its ends and its weights under the names that they had in the fit."""
    assert like.database is not None
    table = edge_table(links, ids, pairs, like.options, like.database.table("edges").time)
    names = dict(zip(links.ends, like.ends, strict=True))
    if links.weight is not None and like.weighted:
        names[links.weight] = next(role.column for role in like.roles if role.role == "weight")
    return _renamed(table, names)


def _unused(links: EdgeColumns, options: Options, dating: int | None) -> list[str]:
    """The edges' columns that are not to be fields."""
    table, used = links.table, set(links.feature_columns(options))
    if not options.edge_features:  # a declared role beats a name such as `key`
        used |= set(declared_roles(table, options))
    used |= {i for i, name in enumerate(table.names) if key(name) in map(key, options.outcomes)}
    links.note_unused(used if dating is None else {*used, dating}, options)
    others = (i for i in range(len(table.names)) if i not in {*used, *links.ends, links.weight})
    return [table.names[i] for i in others if not is_unnamed(table.names[i])]


def _renamed(table: Table, names: dict[int, str]) -> Table:
    return replace(table, names=[names.get(i, name) for i, name in enumerate(table.names)])
