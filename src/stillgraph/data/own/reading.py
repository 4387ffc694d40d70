"""From a user's input to a graph, with its ids, labels and encoding."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.delimited import Expected
from stillgraph.data.own.encoding import Encoding, encode, learn_columns
from stillgraph.data.own.labels import check_learnable, read_labels
from stillgraph.data.own.links import EdgeColumns, expected_edges
from stillgraph.data.own.options import GRAPH_IDS, LABELS, NODE_IDS, Options
from stillgraph.data.own.sources import open_table, whole_graph
from stillgraph.data.own.table import Table, Tables, key, listing
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    dataset: Dataset  # its labels are places in `classes`, or -1
    ids: list[str]  # of the nodes, or of the graphs
    classes: list[str]
    encoding: Encoding

    def inputs(self, kind: Callable[..., Any] = SimpleNamespace) -> Any:
        """The graph, or the list of graphs, as a classifier takes it."""

        def convert(graph: Graph, **own: Any) -> Any:
            arrays = {"x": graph.x, "edge_index": graph.edges, "edge_weight": graph.weights}
            return kind(**arrays, **own, classes=self.classes, encoding=self.encoding)

        graphs, labels = self.dataset.inputs, self.dataset.labels
        if isinstance(graphs, Graph):
            return convert(graphs, y=labels, node_id=self.ids)
        return [convert(g, y=labels[i : i + 1], graph_id=self.ids[i]) for i, g in enumerate(graphs)]


def read(
    edges: Any,
    nodes: Any,
    graphs: Any,
    options: Options,
    like: Encoding | None = None,
    *,
    to_fit: bool = False,
) -> Reading:
    """With `like`, its options and columns hold. `to_fit` asks for labels that can be learnt."""
    options = like.options if like else options
    tables = whole_graph(edges, nodes) or _open_tables(edges, nodes, graphs, options)
    task = "graph" if tables.graphs is not None or options.graph_id else "node"
    if like and task == "graph" != like.task:
        raise StillgraphError("the model classifies the nodes of one graph, but these are graphs")
    task, table = like.task if like else task, tables.nodes
    if not len(table):
        raise StillgraphError(f"{table.source} has no rows; give one for each node")
    links = EdgeColumns(tables.edges, options, graphs=task == "graph")
    if like and like.weighted != (links.weight is not None):
        had = "weights" if like.weighted else "no weights"
        raise StillgraphError(f"the model's edges had {had}; give {links.table.source} the same")

    owner = _graph_column(table, options) if task == "graph" else None
    label_table = table if task == "node" else tables.graphs
    if to_fit and label_table is None:
        raise StillgraphError("the graphs have no labels; give a table of them under `graphs`")
    label = None if label_table is None else _label_column(label_table, options, like, to_fit)
    id_column = _id_column(table, options, {owner, label if task == "node" else None})
    ids, owners = _filled(table, id_column), None if owner is None else _filled(table, owner)
    index = _unique(table, ids, _scoped(None if links.graph is None else owners, ids))
    if key(ids[-1]) in ("total", "sum"):
        log.warning("%s, %s: %r counts as a node", table.source, table.place(len(ids) - 1), ids[-1])
    pairs = links.resolve(index, table.source, _scoped)

    taken = {id_column, owner, label if task == "node" else None}
    columns = (
        like.columns if like else _columns(table, {i for i in taken if i is not None}, options)
    )
    if like:
        _note_unused(table, taken | {table.require(column.name) for column in columns}, options)
    if label_table is not None and label is not None:
        options = replace(options, label=label_table.names[label])
    encoding = like or Encoding(task, options, columns, links.weight is not None)

    classes, labels = list[str](), np.full(len(label_table or ()), -1)
    if label_table is not None and label is not None:
        classes, labels = read_labels(label_table, label, options.unlabelled)
        if to_fit:
            check_learnable(label_table, classes, labels)
    x, weights, starts = encode(table, columns), links.weights(), None
    if owners is not None:
        ids, member = _members(table, owners, tables.graphs, options, label)
        if len(crossing := np.flatnonzero(member[pairs[0]] != member[pairs[1]])):
            raise links.table.error(crossing[0], "the edge joins two graphs; remove it")
        order = np.argsort(member, kind="stable")
        x, pairs = x[order], np.argsort(order)[pairs]
        starts = np.searchsorted(member[order], np.arange(len(ids) + 1))
        labels = np.pad(labels, (0, len(ids) - len(labels)), constant_values=-1)
    whole = _merged(Graph(x, pairs, weights), options.undirected, links.table.source)
    return Reading(Dataset(whole, labels, starts), list(ids), classes, encoding)


def _open_tables(edges: Any, nodes: Any, graphs: Any, options: Options) -> Tables:
    given = [name for name in (options.id, options.label, options.graph_id) if name]
    names = {*NODE_IDS, *GRAPH_IDS, *LABELS, *map(key, given)}
    expected = Expected(lambda row: any(key(cell) in names for cell in row))
    graph_table = None if graphs is None else open_table(graphs, "graphs", expected)
    if nodes is None:
        table = open_table(edges, "edges", expected_edges(options, None))
        ids = EdgeColumns(table, options, graphs=False).ids()
        return Tables(
            table, Table(table.source, [options.id or "id"], [ids[ids != ""]]), graph_table
        )
    table = open_table(nodes, "nodes", expected)
    owner = table.find(None, [key(options.graph_id)] if options.graph_id else GRAPH_IDS)
    known = set(table.texts(_id_column(table, options, {owner}, quiet=True)))
    return Tables(open_table(edges, "edges", expected_edges(options, known)), table, graph_table)


def _id_column(table: Table, options: Options, taken: set[int | None], quiet: bool = False) -> int:
    if (found := table.find(options.id, NODE_IDS)) is not None:
        return found
    if (found := 1 if 0 in taken else 0) in taken or found == len(table.names):
        raise StillgraphError(f"{table.source} has no column of node ids; add one named id")
    if not quiet:
        log.warning("%s: took the column %r for the node ids", table.source, table.names[found])
    return found


def _graph_column(table: Table, options: Options, otherwise: int | None = None) -> int:
    found = table.find(None, [key(options.graph_id)] if options.graph_id else GRAPH_IDS)
    if (found := otherwise if found is None else found) is None:
        raise StillgraphError(
            f"{table.source} has no column {options.graph_id or 'graph_id'!r} to say which graph "
            f"each node is in; name one of {listing(table.names)} under `graph_id`"
        )
    return found


def _label_column(
    table: Table, options: Options, like: Encoding | None, needed: bool
) -> int | None:
    if like:
        return table.find(None, [key(options.label)] if options.label else [])
    usual = LABELS[:2] if table.find(None, ["x"]) is not None else LABELS  # or y is a coordinate
    if (found := table.find(options.label, usual)) is None and needed:
        raise StillgraphError(
            f"name the column of labels under `label`; {table.source} has {listing(table.names)}"
        )
    return found


def _columns(table: Table, taken: set[int], options: Options) -> Any:
    taken = taken | {table.require(name) for name in options.ignore}
    for number, name in enumerate(table.names):
        if number not in taken and re.fullmatch(r"(Unnamed: \d+)?", name):  # a saved row index
            log.warning("%s: left out column %d, which has no name", table.source, number + 1)
            taken.add(number)
    return learn_columns(table, taken, options)


def _note_unused(table: Table, used: set[int | None], options: Options) -> None:
    ignored = set(map(key, options.ignore))
    if names := [n for i, n in enumerate(table.names) if i not in used and key(n) not in ignored]:
        log.warning("%s: the model does not use %s", table.source, listing(names))


def _filled(table: Table, column: int) -> np.ndarray:
    texts = table.texts(column)
    if (texts == "").any():
        raise table.error((texts == "").argmax(), f"{table.names[column]!r} is blank; fill it in")
    return texts


def _scoped(graphs: np.ndarray | None, ids: np.ndarray) -> np.ndarray:
    """Where edges name their graph, node ids need to be distinct only within one."""
    keys = ids if graphs is None else graphs + "\x1f" + ids
    if "".join(keys).isascii():
        return keys
    return np.array([normalize("NFC", name) for name in keys], object)  # macOS splits off accents


def _unique(table: Table, ids: np.ndarray, keys: np.ndarray) -> pd.Index:
    index = pd.Index(keys, object)
    if not index.is_unique:
        row = int(index.duplicated().argmax())
        earlier = table.place(int((keys == keys[row]).argmax()))
        raise table.error(row, f"the id {ids[row]!r} is also on {earlier}; give each id one row")
    return index


def _members(
    nodes: Table, owners: np.ndarray, graphs: Table | None, options: Options, label: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The graph ids, those of the graph table first, and each node's place among them."""
    listed = np.empty(0, object)
    if graphs is not None:
        column = _graph_column(graphs, options, graphs.find(None, ["id"]) or int(label == 0))
        listed = _filled(graphs, min(column, len(graphs.names) - 1))
        empty = ~_unique(graphs, listed, listed).isin(owners)
        if empty.any():
            name = listed[empty.argmax()]
            raise graphs.error(empty.argmax(), f"the graph {name!r} has no node in {nodes.source}")
        _note_unused(graphs, {column, label}, options)
    places, ids = pd.factorize(np.concatenate([listed, owners]))
    if graphs is not None and len(ids) > len(listed):
        log.warning(
            "%s: %d graph(s) have no row, and so no label", graphs.source, len(ids) - len(listed)
        )
    return ids, places[len(listed) :]


def _merged(graph: Graph, undirected: bool, source: str) -> Graph:
    """With its edges sorted and distinct."""
    given = graph.edges.shape[1] if graph.weights is None else np.count_nonzero(graph.weights)
    if repeats := given - adjacency(graph, "out").nnz:
        effect = "count once" if graph.weights is None else "add their weights"
        log.warning("%s: %d repeated edge(s) %s", source, repeats, effect)
    matrix = adjacency(graph, "undirected" if undirected else "out").sorted_indices().tocoo()
    weights = None if graph.weights is None else matrix.data
    return Graph(graph.x, np.array(matrix.coords, np.int64), weights)
