"""A request's new nodes and edges, as rows for a graph that was fitted with times."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.options import NODE_IDS
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.table import Table, key, picked
from stillgraph.graph.database import Database
from stillgraph.persistence.row_forms import latest_time, layout_of
from stillgraph.serving.additions import Index
from stillgraph.serving.request import Request

log = logging.getLogger(__name__)


def graph_additions(
    request: Request, fitted: Database, encoding: Encoding, known: Index
) -> dict[str, Table]:
    """The tables `nodes` and `edges`, if they have rows. `known` has the fitted nodes."""
    layout = layout_of(encoding)
    own, edges = layout.table("nodes"), request.edges("new_edges", encoding)
    nodes, name = request.table("new_nodes"), str(own.key)
    if nodes is None:
        nodes = Table("`new_nodes`", own.single_columns, [np.empty(0) for _ in own.single_columns])
    elif (column := nodes.find(None, [key(name), *NODE_IDS])) is not None:
        nodes = replace(nodes, names=[*nodes.names[:column], name, *nodes.names[column + 1 :]])
    if encoding.options.unlisted in ("keep", "drop") and len(edges):
        nodes, edges = _with_unlisted_settled(nodes, edges, name, encoding, known)
    tables = {"nodes": nodes, "edges": edges}
    return {
        part: _dated(table, layout.table(part).time, fitted)
        for part, table in tables.items()
        if len(table)
    }


def _with_unlisted_settled(
    nodes: Table, edges: Table, name: str, encoding: Encoding, known: Index
) -> tuple[Table, Table]:
    """Nodes that only the edges name get blank rows, or else their edges are dropped."""
    column = nodes.require(name)
    ids = filled(nodes, column)
    ends = np.array([filled(edges, edges.require(end)) for end in encoding.ends], object)
    unknown = Index(ids.tolist(), range(len(ids)), known).rows(ends.ravel()).reshape(2, -1) < 0
    if not unknown.any():
        return nodes, edges
    if encoding.options.unlisted == "drop":
        log.warning("%s: dropped %d edge(s) of unlisted nodes", edges.source, unknown.any(0).sum())
        return nodes, edges.with_rows(np.flatnonzero(~unknown.any(axis=0)))
    absent = pd.unique(ends.T[unknown.T])
    log.warning("kept %d unlisted node(s), with no features", len(absent))
    rows = np.r_[np.arange(len(ids)), np.full(len(absent), -1)]
    columns = [picked(cells, rows) for cells in nodes.columns]
    columns[column] = np.r_[ids, absent]
    return replace(nodes, columns=columns), edges


def _dated(table: Table, time: str | None, fitted: Database) -> Table:
    """Rows that come without the column of times count as the latest."""
    if time is None or table.find(None, [key(time)]) is not None:
        return table
    latest = latest_time(fitted)
    log.warning(
        "%s has no %r, so its rows get the latest fitted time, %s", table.source, time, latest
    )
    times = np.full(len(table), latest, object)
    return replace(table, names=[*table.names, time], columns=[*table.columns, times])
