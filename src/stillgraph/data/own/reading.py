"""From a user's input to a graph, with its ids, labels and encoding."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.database.edge_files import read_edge_files, read_edge_files_like
from stillgraph.data.own.database.hetero import hetero_schema, is_hetero
from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.database.reading import DatabaseReading, read_database, read_database_like
from stillgraph.data.own.edge_features import edge_features, edge_types
from stillgraph.data.own.edge_rows import EdgeRows, with_merged_edges
from stillgraph.data.own.encoding import Encoding, encode
from stillgraph.data.own.graph_times import late_edges
from stillgraph.data.own.kinds import Role
from stillgraph.data.own.labels import typed
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.molecule_files import is_molecule_file
from stillgraph.data.own.molecules import Molecules
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.resolving import filled, resolve, unique_index
from stillgraph.data.own.roles import (
    NoLabels,
    Roles,
    assign_roles,
    graph_column,
    id_column,
    listed_roles,
    note_unused,
)
from stillgraph.data.own.sources import Source, open_tables
from stillgraph.data.own.spelling import respelt
from stillgraph.data.own.table import Table, Tables, key, listing
from stillgraph.data.own.targets import read_outputs
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import DataLike, GraphLike
from stillgraph.tasks import TASKS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    dataset: Dataset
    ids: Sequence[str]  # of the nodes, or of the graphs; a database has its own keys instead
    encoding: Encoding
    edge_rows: EdgeRows | None = None
    unread: Mapping[str, str] = field(default_factory=dict)  # the cause, by id; not among `ids`
    listed: Sequence[str] = ()  # of molecules, all ids in the input's order

    @classmethod
    def of_database(cls, found: DatabaseReading) -> "Reading":
        return cls(found.dataset, [], found.encoding)

    def inputs(self, kind: Callable[..., GraphLike] = SimpleNamespace) -> DataLike:
        """The graph, the list of graphs or the database, as an estimator takes it."""
        graphs, labels = self.dataset.inputs, self.dataset.labels
        if isinstance(graphs, Database):
            return graphs
        names = list(self.dataset.names)
        shared = {"encoding": self.encoding, "classes": names}
        if self.encoding.options.typed_labels and self.dataset.problem == "classification":
            shared["classes"] = typed(names)
        if self.dataset.problem == "regression":
            shared["targets"] = shared.pop("classes")
            labels = labels[:, 0] if labels.shape[1] == 1 else labels

        def convert(graph: Graph, **own: object) -> GraphLike:
            arrays = {"x": graph.x, "edge_index": graph.edges, "edge_weight": graph.weights}
            arrays |= {} if graph.types is None else {"edge_type": graph.types}
            return kind(**arrays, **own, **shared)

        if isinstance(graphs, Graph):
            rows = {} if self.edge_rows is None else {"edge_rows": self.edge_rows}
            return convert(graphs, y=labels, node_id=self.ids, **rows)
        return [convert(g, y=labels[i : i + 1], graph_id=self.ids[i]) for i, g in enumerate(graphs)]


def read(
    edges: Source,
    nodes: Source,
    graphs: Source,
    options: Options,
    like: Encoding | None = None,
    *,
    to_fit: bool = False,
    partly: bool = False,
    by: SplitBy | None = None,
) -> Reading:
    """With `like`, its options and columns hold. `to_fit` asks for labels that can be learnt.

    With `partly`, molecules that cannot be read become `unread`, and are not refused. Nodes that
    have times, by `by` or by `like`, give a database.
    """
    by = by or SplitBy()
    options = like.options if like else settled(options, edges, graphs)
    with within_memory():
        if (schema := database_schema(edges, nodes, graphs, options, like)) is not None:
            if like is not None:
                return Reading.of_database(read_database_like(schema, like))
            return Reading.of_database(read_database(schema, options, by, to_fit))
        tables = open_tables(edges, nodes, graphs, options, like)
        if like is not None and like.database is not None:
            return Reading.of_database(read_edge_files_like(tables, like))
        if like is None and by.time_column and not tables.nodes.is_none(by.time_column):
            if task_of(tables, options, None) == "node":
                return Reading.of_database(read_edge_files(tables, options, by, to_fit))
            options = options.ignoring([*filter(None, [by.time_column, by.edge_time_column])])
        return read_tables(tables, options, like, to_fit=to_fit, partly=partly)


def database_schema(
    edges: Source, nodes: Source, graphs: Source, options: Options, like: Encoding | None
) -> DatabaseSchema | None:
    """None for a graph's own files."""
    if not isinstance(edges, DatabaseSchema) and not is_hetero(edges):
        if options.table is not None and like is None:
            raise StillgraphError("--table names a table of a schema; give --schema, or no --table")
        return None
    if nodes is not None or graphs is not None:
        raise StillgraphError("a database has all its tables in one schema; give no other files")
    return edges if isinstance(edges, DatabaseSchema) else hetero_schema(edges, options, like)


def settled(options: Options, *sources: Source) -> Options:
    """The rows of a table of molecules are graphs, so its `id` names a graph."""
    if not options.smiles and any(map(is_molecule_file, sources)):
        options = replace(options, smiles="smiles")
    if options.smiles and options.id:
        return replace(options, id=None, graph_id=options.graph_id or options.id)
    return options


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise StillgraphError(
            "the input does not fit in memory; use fewer rows or columns"
        ) from None


def read_tables(
    tables: Tables,
    options: Options,
    like: Encoding | None = None,
    *,
    to_fit: bool = False,
    partly: bool = False,
    times: tuple[str, ...] = (),
) -> Reading:
    """The rows of the labelled table keep their numbers. Any that it lacks come after them.

    `times` are the columns that date whole graphs and their edges.
    """
    times = like.times if like else times
    if like is None:  # only in a database does an outcome serve as history
        options = replace(options, ignore=(*options.ignore, *options.outcomes))
    unread = tables.set_aside(partly) if isinstance(tables, Molecules) else ({}, ())
    task = task_of(tables, options, like)
    column = id_column(tables.nodes, replace(options, id=tables.id or options.id))
    links = EdgeColumns(tables.edges, options, task == "graph", tables.nodes.ids(column))
    links.log_notes()
    owner = graph_column(tables.nodes, options) if task == "graph" else None
    table, pairs = resolve(tables, links, column, owner, options.unlisted)
    tables = replace(tables, nodes=table)
    roles = assign_roles(tables, task, options, like)
    weighted = links.weight is not None
    if like and like.weighted != weighted:
        had = "weights" if like.weighted else "no weights"
        raise StillgraphError(f"the model's edges had {had}; give {links.table.source} the same")

    ids = table.ids(roles.id)
    owners = None if roles.graph is None else table.texts(roles.graph)
    if key(ids[-1]) in ("total", "sum"):
        _check_last_row(table, roles.id, linked=bool((pairs == len(ids) - 1).any()))
    names, labels = _labels(tables, task, roles, like, to_fit)
    x, starts = encode(table, roles.features), None
    if owners is not None:
        ids, member = _members(tables, owners, roles)
        if times:
            pairs = np.where(late_edges(tables, times, member[pairs[0]], options), -1, pairs)
    of_edges = edge_features(links, pairs, len(table), options, like, typed=task == "graph")
    x = np.hstack([x, of_edges.values]) if of_edges.summaries else x
    rows = of_edges.rows

    if owners is not None:
        if len(
            crossing := np.flatnonzero((member[pairs[0]] != member[pairs[1]]) & (pairs >= 0).all(0))
        ):
            raise links.table.error(crossing[0], "the edge joins two graphs; remove it")
        order = np.argsort(member, kind="stable")
        x, rows = x[order], replace(rows, ends=np.argsort(order)[rows.ends])
        starts = np.searchsorted(member[order], np.arange(len(ids) + 1))
    blanks = TASKS[options.problem](len(names)).blank(labels, len(ids) - len(labels))
    whole = _merged(x, rows, links.table.source)
    if owners is not None:
        whole = replace(whole, types=edge_types(rows, of_edges.columns, whole))
    outputs = () if options.problem == "classification" else tuple(names)
    of_the_edges = (of_edges.columns, of_edges.summaries, links.end_names)
    encoding = like or Encoding(
        task,
        roles.options,
        roles.features,
        weighted,
        outputs,
        *of_the_edges,
        roles=(*_of_rows(tables, roles), *of_edges.roles),
        classes=() if outputs else tuple(names),
        times=times,
    )
    dataset = Dataset(
        whole, np.concatenate([labels, blanks]), starts, options.problem, tuple(names)
    )
    # Otherwise the graph and the options tell all that further edges would be merged with.
    needed = of_edges.summaries or (rows.undirected and (weighted or not options.undirected))
    return Reading(dataset, ids, encoding, rows if needed and task == "node" else None, *unread)


def _check_last_row(nodes: Table, ids: int, linked: bool) -> None:
    """Its id is a word that a spreadsheet puts beside its sums."""
    last, name = len(nodes) - 1, nodes.texts(ids)[-1]
    for values in map(nodes.floats, () if linked else range(len(nodes.names))):
        if values is not None and values[-1] and np.isclose(np.nansum(values[:-1]), values[-1]):
            raise nodes.error(last, f"the row {name!r} sums the others, and is no node; remove it")
    log.warning("%s, %s: %r counts as a node", nodes.source, nodes.place(last), name)


def task_of(tables: Tables, options: Options, like: Encoding | None) -> str:
    if tables.edges.two_sided:
        raise StillgraphError(
            f"{tables.edges.source} links users to items, which have ids of their own; set "
            "`problem` to links, or give a square matrix or a table of edges"
        )
    if not len(tables.nodes):
        raise StillgraphError(f"{tables.nodes.source} has no rows; give one for each node")
    many = tables.graphs is not None or options.graph_id is not None
    if like and like.task == "node" and many:
        raise StillgraphError("the model is for the nodes of one graph, but these are graphs")
    return like.task if like else "graph" if many else "node"


def _labels(
    tables: Tables, task: str, roles: Roles, like: Encoding | None, to_fit: bool
) -> tuple[list[str], np.ndarray]:
    """The names of the classes or outputs, and the labels as their task takes them."""
    classes, fitted = roles.options.problem == "classification", like.names if like else ()
    if roles.label is not None:
        known = None if like is None else like.classes if classes else like.names
        return read_outputs(*roles.label, roles.options, known, to_fit)
    if not to_fit:
        return list(fitted), np.arange(0) if classes else np.empty((0, len(fitted) or 1))
    if task == "node" and len(tables.nodes.names) == 1:
        raise NoLabels("there are no labels; give the table that holds them with --nodes")
    if (table := tables.nodes if task == "node" else tables.graphs) is None:
        raise NoLabels("the graphs have no labels; give a table of them under `graphs`")
    raise NoLabels(
        f"name the column of labels under `label`; {table.source} has {listing(table.names)}"
    )


def _of_rows(tables: Tables, roles: Roles) -> list[Role]:
    """The roles of the columns of the graph table and the node table."""
    labels: dict[int | None, str] = dict.fromkeys(roles.label[1] if roles.label else (), "label")
    fixed = {roles.id: "key", roles.graph: "graph"} | (labels if tables.graphs is None else {})
    found = listed_roles("nodes", tables.nodes, fixed, roles.features, roles.settled)
    if tables.graphs is None:
        return found
    fixed = {_graph_ids(tables.graphs, roles): "key", **labels}
    return listed_roles("graphs", tables.graphs, fixed, (), {}) + found


def _graph_ids(graphs: Table, roles: Roles) -> int:
    labels = roles.label[1] if roles.label else []
    others = [i for i in range(len(graphs.names)) if i not in labels]
    choices = [graph_column(graphs, roles.options), graphs.find(None, ["id"]), *others]
    if (column := next((i for i in choices if i is not None), None)) is None:
        raise StillgraphError(f"{graphs.source} has no column of graph ids; add graph_id")
    return column


def _members(tables: Tables, owners: np.ndarray, roles: Roles) -> tuple[list[str], np.ndarray]:
    """The graph ids, those of the graph table first, and each node's place among them."""
    listed, nodes, graphs = np.empty(0, object), tables.nodes, tables.graphs
    if graphs is not None:
        column, labels = _graph_ids(graphs, roles), roles.label[1] if roles.label else []
        listed = filled(graphs, column)
        empty = ~unique_index(graphs, listed, listed).isin(owners := respelt(owners, listed))
        if empty.any():
            name = listed[empty.argmax()]
            raise graphs.error(empty.argmax(), f"the graph {name!r} has no node in {nodes.source}")
        note_unused(graphs, {column, *labels}, roles.options)
    places, ids = pd.factorize(np.concatenate([listed, owners]))
    if graphs is not None and len(ids) > len(listed):
        log.warning(
            "%s: %d graph(s) have no row, and so no label", graphs.source, len(ids) - len(listed)
        )
    return ids.tolist(), places[len(listed) :]


def _merged(x: np.ndarray, rows: EdgeRows, source: str) -> Graph:
    graph = Graph(x, rows.ends, rows.weights)
    given = graph.edges.shape[1] if graph.weights is None else np.count_nonzero(graph.weights)
    merged = with_merged_edges(graph, undirected=False)
    if repeats := given - merged.edges.shape[1]:
        effect = "count once" if graph.weights is None else "add their weights"
        log.warning("%s: %d repeated edge(s) %s", source, repeats, effect)
    return with_merged_edges(merged, undirected=True) if rows.undirected else merged
