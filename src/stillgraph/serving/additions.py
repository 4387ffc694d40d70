"""A request's new nodes and edges, read as further rows of the fitted tables would be."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stillgraph.data.own.edge_features import edge_rows
from stillgraph.data.own.edge_rows import EdgeRows
from stillgraph.data.own.encoding import Column, Encoding, encode
from stillgraph.data.own.link_columns import read_interactions
from stillgraph.data.own.link_layout import LinkLayout
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import NODE_IDS, Options
from stillgraph.data.own.resolving import filled, unique_index
from stillgraph.data.own.roles import note_unused
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table, key, listing, picked
from stillgraph.data.own.vectors import with_vectors_spread
from stillgraph.errors import StillgraphError
from stillgraph.graph.interactions import Interactions

log = logging.getLogger(__name__)

_LARGEST = 1e30
NO_GRAPH = (
    "this model does not hold its fitted graph, since an earlier version saved it, its edges were "
    "changed after they were read, or it has over two million nodes; send the whole graph as "
    "`nodes` and `edges`, or fit again"
)


class Index:
    """The rows of nodes by their ids, however a number is spelt."""

    def __init__(
        self, ids: Sequence[str], rows: Sequence[int], base: "Index | None" = None
    ) -> None:
        self._rows = {meaning(name): row for name, row in zip(ids, rows, strict=True)}
        self._rows |= zip(ids, rows, strict=True)
        self._base = base

    def rows(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """With -1 for an unknown id."""
        return np.array([self._row(name) for name in ids], np.int64)

    def require(self, ids: np.ndarray, noun: str = "node") -> np.ndarray:
        if ((rows := self.rows(ids)) < 0).any():
            owner = "the graph" if noun == "node" else "the input"
            raise StillgraphError(f"{owner} has no {noun} {listing(ids[rows < 0].tolist())}")
        return rows

    def _row(self, name: str) -> int:
        if self._base is not None and (row := self._base._row(name)) >= 0:
            return row
        return self._rows.get(name, self._rows.get(meaning(name), -1))


@dataclass(frozen=True, eq=False)
class NewNodes:
    ids: list[str]
    x: np.ndarray  # only the features of the node table's columns
    index: Index  # of the fitted nodes and these


def new_nodes(
    table: Table | None,
    columns: tuple[Column, ...],
    options: Options,
    known: Index,
    first: int,
    named: np.ndarray,
) -> NewNodes:
    """They get the rows from `first` on. With `unlisted` at keep, so do the unknown ids among those
    that the edges have `named`."""
    if table is None:
        names = [options.id or "id", *(column.name for column in columns)]
        table = Table("`new_nodes`", names, [np.empty(0) for _ in names])
    if (own := table.find(None, [*([key(options.id)] if options.id else []), *NODE_IDS])) is None:
        raise StillgraphError(f"{table.source} has no column {options.id or 'id'!r} of node ids")
    ids = filled(table, own)
    unique_index(table, ids, ids)
    if (taken := known.rows(ids) >= 0).any():
        cause = f"the fitted graph already has the node {ids[taken.argmax()]!r}"
        raise table.error(taken.argmax(), f"{cause}; leave it out here, or give it a new id")
    kept = [table.names[own], *options.ignore, *options.label_names, *(c.name for c in columns)]
    if any(cells.dtype == object for i, cells in enumerate(table.columns) if i != own):
        own_name, table = table.names[own], with_vectors_spread(table, kept)
        own = table.names.index(own_name)
    used = {own, *(table.require(column.name) for column in columns)}
    note_unused(table, used, replace(options, ignore=(*options.ignore, *options.label_names)))
    index = Index(ids.tolist(), range(first, first + len(ids)), known)
    if options.unlisted == "keep" and len(absent := named[index.rows(named) < 0]):
        absent = absent[~pd.Index(list(map(meaning, absent))).duplicated()]
        if columns:
            log.warning("kept %d unlisted node(s), with no features", len(absent))
        rows, ids = np.r_[np.arange(len(ids)), [-1] * len(absent)], np.r_[ids, absent]
        table = replace(table, columns=[picked(cells, rows) for cells in table.columns])
        index = Index(ids.tolist(), range(first, first + len(ids)), known)
    width = sum(column.width for column in columns) or 1
    x = encode(table, columns) if len(table) else np.empty((0, width), np.float32)
    if (huge := (np.abs(x) > _LARGEST).any(axis=1)).any():  # it would overflow in its neighbours
        cause = f"the features of the node {ids[huge.argmax()]!r} are too large to compute with"
        raise table.error(huge.argmax(), f"{cause}; correct them")
    return NewNodes(ids.tolist(), x, index)


class NewEdges:
    def __init__(self, table: Table, encoding: Encoding) -> None:
        self._links, self._encoding = EdgeColumns(table, encoding.options, False), encoding
        self._links.log_notes()
        used = {table.require(column.name) for column in encoding.edge_columns}
        used |= encoding.links.columns_in(table) if encoding.links else set()
        self._links.note_unused(used, encoding.options)
        if encoding.weighted != (self._links.weight is not None):
            had = "weights" if encoding.weighted else "no weights"
            raise StillgraphError(f"the model's edges had {had}; give {table.source} the same")
        self.ends = np.array([filled(table, end) for end in self._links.ends], object)

    def rows(self, sources: Index, targets: Index, undirected: bool) -> EdgeRows:
        table = self._links.table
        pairs = np.array([sources.rows(self.ends[0]), targets.rows(self.ends[1])])
        if (unknown := (pairs < 0).any(axis=0)).any():
            if self._encoding.options.unlisted != "drop":
                row, end = np.argwhere(pairs.T < 0)[0]
                cause = f"the node {self.ends[end, row]!r} is not in the fitted graph"
                raise table.error(row, f"{cause}; correct the id, or add it to `new_nodes`")
            log.warning("%s: dropped %d edge(s) of unlisted nodes", table.source, unknown.sum())
        return edge_rows(self._links, pairs, self._encoding.edge_columns, undirected)

    def interactions(self, sources: Index, targets: Index) -> Interactions:
        pairs = np.array([sources.rows(self.ends[0]), targets.rows(self.ends[1])])
        layout = self._encoding.links or LinkLayout()
        return read_interactions(self._links, pairs, self._encoding.options.undirected, layout)
