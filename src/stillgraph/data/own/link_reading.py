"""A user's files, read for link prediction: no labels, and no features made from the edges."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from stillgraph.data.own.encoding import Column, Encoding, encode, learn_columns
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import NODE_IDS, Options
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.resolving import filled, resolve
from stillgraph.data.own.roles import id_column, note_unused
from stillgraph.data.own.sources import Source, _open_table, open_tables
from stillgraph.data.own.spelling import meaning, respelt, shortest_spellings
from stillgraph.data.own.table import Table, Tables, key, listing
from stillgraph.errors import StillgraphError
from stillgraph.graph.sides import found_sides
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike

log = logging.getLogger(__name__)

LEVEL = "link"
_PEOPLE = re.compile(r"user|customer|client|buyer|member|reader|viewer|listener")
_THINGS = re.compile(r"item|product|movie|film|book|song|track|artist|article|sku|game|video")


@dataclass(frozen=True, eq=False)
class LinkReading:
    """Where the two sides number their nodes apart, `encoding.names` holds the sides' names."""

    x: np.ndarray
    ids: np.ndarray  # as the user spells them
    columns: EdgeColumns
    pairs: np.ndarray  # [2, rows of the edge table], with -1 for a node that was dropped
    encoding: Encoding
    separate: np.ndarray | None = None  # each node's side, if the sides have ids of their own

    def graph(self, kept: np.ndarray | None = None) -> Graph:
        """With the edges of all rows of the edge table, or of those in a mask."""
        undirected = self.encoding.options.undirected or self.columns.table.undirected
        pairs = self.pairs if kept is None else np.where(kept, self.pairs, -1)
        rows, ends = self.columns.listed(pairs, undirected, mirrored=True)
        weights = self.columns.weights()
        return Graph(self.x, ends, None if weights is None else weights[rows])

    @cached_property
    def sides(self) -> np.ndarray | None:
        """Those of the two columns, if no node is in both."""
        if self.separate is not None:
            return self.separate
        edges = self.pairs[:, (self.pairs >= 0).all(axis=0)]
        return found_sides(Graph(self.x, edges), directed=True)

    def inputs(self, kind: Callable[..., GraphLike] = SimpleNamespace) -> GraphLike:
        """The graph, as a `LinkPredictor` takes it."""
        graph, ids = self.graph(), self.ids.tolist()
        if self.separate is not None:
            sides = np.array(self.encoding.names)[self.separate]
            ids = [f"{side}:{name}" for side, name in zip(sides, ids, strict=True)]
        arrays = {"x": graph.x, "edge_index": graph.edges, "edge_weight": graph.weights}
        return kind(**arrays, node_id=ids, bipartite=self.sides, encoding=self.encoding)

    def rows_of(self, names: np.ndarray, end: int) -> np.ndarray:
        """The row of each id, or -1. `end` is 0 for sources and 1 for targets."""
        rows = np.arange(len(self.ids))
        rows = rows if self.separate is None else rows[self.separate == end]
        found = pd.Index(self.ids[rows], object).get_indexer(respelt(names, self.ids[rows]))
        return np.where(found < 0, -1, rows[found])


def read_links(
    edges: Source,
    nodes: Source,
    options: Options,
    like: Encoding | None = None,
    *,
    bipartite: bool | None = None,
) -> LinkReading:
    """With `like`, its options and columns hold. `bipartite` is guessed if it is None."""
    options = like.options if like else _with_header_found(edges, nodes, _checked(options))
    separately = bool(like.names) if like else bipartite is not False
    if separately and (found := _by_side(edges, nodes, options, like, bipartite)):
        return found
    tables = open_tables(edges, nodes, None, options, like)
    if tables.graphs is not None:
        raise StillgraphError(
            f"{tables.edges.source} holds many graphs, but links are predicted in one; give one"
        )
    options = replace(options, id=tables.id or options.id)
    column = id_column(tables.nodes, options)
    if tables.nodes.find(options.id, NODE_IDS) is None:  # later tables then need no guessing
        options = replace(options, id=tables.nodes.names[column] or None)
    ends = _edge_columns(tables.edges, options, like, set(tables.nodes.texts(column)))
    table, pairs = resolve(tables, ends, column, None, options.unlisted)
    _check_names(options, [table, tables.edges], like)
    features = _features(table, column, options, like.columns if like else None)
    encoding = like or Encoding(
        LEVEL, options, features, ends.weight is not None, ends=ends.end_names
    )
    return LinkReading(encode(table, features), table.texts(column), ends, pairs, encoding)


def _checked(options: Options) -> Options:
    if options.label_names or options.unlabelled or options.graph_id or options.smiles:
        raise StillgraphError(
            "links are predicted in one graph, from its edges alone; leave out `label`, "
            "`unlabelled`, `graph_id` and `smiles`"
        )
    if options.edge_features not in ((), ("none",)):
        raise StillgraphError(
            "edge columns cannot describe a link that does not exist yet; leave out "
            "`edge_features`, or name one of them under `weight`"
        )
    return replace(options, edge_features=("none",))


def _with_header_found(edges: Source, nodes: Source, options: Options) -> Options:
    """Names such as `customer` and `product` look like ids, but no other edge has them."""
    if options.source or options.target:
        return options
    with suppress(StillgraphError), without_notes():  # a later reading explains any fault
        table = open_tables(edges, None, None, options, None).edges
        if not table.bare or len(table) < 2:
            return options
        ends = np.array([table.texts(0), table.texts(1)])
        names = ends[:, 0].tolist()
        if {*names} & {*ends[0, 1:], *ends[1, 1:]} or any(re.search(r"\d", n) for n in names):
            return options
        given = _node_tables(nodes, names)
        if not given or any(_has(own, name) for own in given for name in names):
            options = replace(options, source=names[0], target=names[1])
    if options.source:
        log.warning(
            "%s: took %s for the names of columns; if they are nodes, give --source 'column 1' "
            "--target 'column 2'",
            *(table.source, listing(names)),
        )
    return options


def _edge_columns(
    table: Table, options: Options, like: Encoding | None, ids: set[str] | None = None
) -> EdgeColumns:
    if not len(table) and not (like and ids):
        raise StillgraphError(f"{table.source} has no edges; give some links to start from")
    ends = EdgeColumns(table, options, False, ids)
    ends.log_notes()
    ends.note_unused(set(), replace(options, weight=None))
    if like and like.weighted != (ends.weight is not None):
        had = "weights" if like.weighted else "no weights"
        raise StillgraphError(f"the model's edges had {had}; give {table.source} the same")
    return ends


def _check_names(options: Options, tables: list[Table], like: Encoding | None) -> None:
    for name in () if like else (*options.ignore, *options.categorical, *options.text):
        if not any(_has(table, name) for table in tables):
            names = [name for table in tables for name in table.names]
            raise StillgraphError(f"no table has a column {name!r}; they have {listing(names)}")


def _has(table: Table, name: str) -> bool:
    return table.find(None, [key(name)]) is not None


def _features(
    table: Table, ids: int, options: Options, fitted: tuple[Column, ...] | None
) -> tuple[Column, ...]:
    if fitted is not None:
        if fitted and len(table.names) == 1:
            raise StillgraphError(
                f"the model reads the node column(s) {listing([own.name for own in fitted])}; "
                "give a table of nodes that has them"
            )
        note_unused(table, {ids, *(table.require(column.name) for column in fitted)}, options)
        return fitted
    ignore, categorical, text = (
        tuple(name for name in names if _has(table, name))
        for names in (options.ignore, options.categorical, options.text)
    )
    taken = {ids, *map(table.require, ignore)}
    taken |= {i for i, name in enumerate(table.names) if re.fullmatch(r"(Unnamed: \d+)?", name)}
    return learn_columns(table, taken, replace(options, categorical=categorical, text=text))


def _by_side(
    edges: Source, nodes: Source, options: Options, like: Encoding | None, bipartite: bool | None
) -> LinkReading | None:
    """The reading in which sources and targets have ids of their own, if they do."""
    try:
        with without_notes():
            ends = EdgeColumns(open_tables(edges, None, None, options, None).edges, options, False)
            names = [ends.table.names[number] for number in ends.ends]
            given = _node_tables(nodes, names)
    except StillgraphError:
        if like:
            raise
        return None  # the usual reading may succeed, or else explains the fault
    own = [next((table for table in given if _has(table, name)), None) for name in names]
    one_a_side = len(given) == len(set(own) - {None}) == 2 - own.count(None)
    if not like and not _are_separate(
        ends, len(given) * one_a_side, bipartite or _are_kinds(names)
    ):
        return None
    if not one_a_side:
        raise StillgraphError(
            f"{listing(names)} have ids of their own, so each table of nodes must describe one of "
            "them; give at most one for each, with its ids in a column of that name"
        )
    if not like:
        _check_names(options, [*given, ends.table], None)
        log.warning("%s: %s are two sides with ids of their own", ends.table.source, listing(names))
    return _joined(_edge_columns(ends.table, options, like), own, options, like)


def _are_separate(ends: EdgeColumns, tables: int, bipartite: bool) -> bool:
    """`tables` counts the sides that have a table of their own."""
    sources, targets = (set(map(meaning, ends.table.distinct(end)[0])) for end in ends.ends)
    if sources.isdisjoint(targets):
        return tables == 2 or (tables == 1 and bipartite)
    return tables == 2 or bipartite


def _are_kinds(names: list[str]) -> bool:
    """Whether one column is named for people and the other for things, as `user` and `item` are."""
    people, things = ([bool(p.match(key(name))) for name in names] for p in (_PEOPLE, _THINGS))
    return people in ([True, False], [False, True]) and things == people[::-1]


def _node_tables(nodes: Source, names: list[str]) -> list[Table]:
    wanted = {"id", *map(key, names)}
    expected = Expected(lambda row: any(key(cell.strip()) in wanted for cell in row))
    sources = list(nodes) if isinstance(nodes, list | tuple) else [] if nodes is None else [nodes]
    return [_open_table(source, "nodes", expected) for source in sources]


def _joined(
    ends: EdgeColumns, tables: list[Table | None], options: Options, like: Encoding | None
) -> LinkReading:
    """The sources and then the targets. Each side has zeros for the other's features."""
    if options.undirected:
        log.warning("Edges between two such sides count as running from the first to the second")
    options = replace(options, undirected=False)
    ids, pairs, blocks, columns = list[np.ndarray](), [], [], list[Column]()
    for side, (number, given) in enumerate(zip(ends.ends, tables, strict=True)):
        table, column, rows = _side(ends.table, number, given, options.unlisted)
        features = _features(table, column, options, like.columns_of_side(side) if like else None)
        columns += [replace(own, name=f"{side}:{own.name}") for own in features]
        blocks.append(encode(table, features)[:, : sum(own.width for own in features)])
        pairs.append(np.where(rows < 0, -1, rows + sum(map(len, ids))))
        ids.append(table.texts(column))
    x = block_diag(*blocks) if columns else np.ones((sum(map(len, ids)), 1), np.float32)
    names = tuple(ends.table.names[number] for number in ends.ends)
    encoding = like or Encoding(
        LEVEL, options, tuple(columns), ends.weight is not None, names, ends=names
    )
    sides = np.repeat([0, 1], list(map(len, ids)))
    return LinkReading(x, np.concatenate(ids), ends, np.array(pairs), encoding, sides)


def _side(
    edges: Table, number: int, nodes: Table | None, unlisted: str
) -> tuple[Table, int, np.ndarray]:
    """One side's table, its column of ids, and the row that each edge names."""
    if nodes is None:
        named = pd.unique(filled(edges, number))
        longer = shortest_spellings(named)
        own = np.array([name for name in named if name not in longer], object)
        nodes = Table(edges.source, [edges.names[number]], [own])
    column = nodes.require(edges.names[number])
    loops = replace(edges, names=["source", "target"], columns=[edges.columns[number]] * 2)
    ends = EdgeColumns(loops, Options(), False)
    nodes, pairs = resolve(Tables(loops, nodes), ends, column, None, unlisted)
    return nodes, column, pairs[0]
