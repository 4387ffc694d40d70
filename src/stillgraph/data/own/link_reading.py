"""A user's files, read for link prediction. No node's features are made from the edges."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from stillgraph.data.own.edge_features import edge_roles
from stillgraph.data.own.edge_labels import refuse_possible_labels
from stillgraph.data.own.encoding import Column, Encoding, columns_for, encode
from stillgraph.data.own.kinds import Role, feature_roles
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.link_columns import learn_layout, read_interactions
from stillgraph.data.own.link_layout import LinkLayout
from stillgraph.data.own.link_limit import check_file_size, check_rows
from stillgraph.data.own.link_sides import have_own_ids, name_ends
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import NODE_IDS, Options
from stillgraph.data.own.parts import SplitBy, with_default_columns
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.resolving import filled, resolve
from stillgraph.data.own.roles import id_column, listed_roles, note_unused
from stillgraph.data.own.sources import Source, open_table, open_tables
from stillgraph.data.own.spelling import respelt, shortest_spellings
from stillgraph.data.own.table import Table, Tables, key, listing
from stillgraph.data.own.times import time_columns
from stillgraph.errors import StillgraphError
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.sides import found_sides
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike, is_matrix
from stillgraph.tasks.links import LINKS

log = logging.getLogger(__name__)

LEVEL = "link"


@dataclass(frozen=True, eq=False)
class LinkReading:
    """Where the two sides number their nodes apart, `encoding.names` holds the sides' names."""

    x: np.ndarray
    ids: np.ndarray  # as the user spells them
    columns: EdgeColumns
    pairs: np.ndarray  # [2, rows of the edge table], with -1 for a node that was dropped
    encoding: Encoding
    separate: np.ndarray | None = None  # each node's side, if the sides have ids of their own
    files: dict[str, str] = field(default_factory=dict)  # of such sides, by their names
    by: SplitBy = field(default_factory=SplitBy)  # with the columns that were found

    @property
    def undirected(self) -> bool:
        return self.encoding.options.undirected or self.columns.table.undirected

    def interactions(self) -> Interactions:
        return read_interactions(self.columns, self.pairs, self.undirected, _layout(self.encoding))

    def graph(self) -> Graph:
        rows, ends = self.columns.listed(self.pairs, self.undirected, mirrored=True)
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
        about = {"encoding": self.encoding, "interactions": self.interactions()}
        return kind(**arrays, node_id=ids, bipartite=self.sides, **about)

    def rows_of(self, names: np.ndarray, end: int) -> np.ndarray:
        """The row of each id, or -1. `end` is 0 for sources and 1 for targets."""
        rows = np.arange(len(self.ids))
        rows = rows if self.separate is None else rows[self.separate == end]
        known = pd.Index(self.ids[rows], object)
        found = known.get_indexer(respelt(names, known))
        # Our own output has an apostrophe before an id that a spreadsheet would run.
        unmarked = np.array([name.removeprefix("'") for name in names[found < 0]], object)
        found[found < 0] = known.get_indexer(unmarked)
        return np.where(found < 0, -1, rows[found])


def read_links(
    edges: Source,
    nodes: Source,
    options: Options,
    like: Encoding | None = None,
    *,
    bipartite: bool | None = None,
    by: SplitBy | None = None,
) -> LinkReading:
    """With `like`, its options and columns hold. `by` names any columns of parts and of times."""
    check_file_size(edges)
    by = by or SplitBy()
    if like:
        options, separate = like.options, bool(like.names)
    else:
        with without_notes():  # they come with the second reading
            options, separate, by = _settled(edges, nodes, _checked(options), bipartite, by)
    reading = (_by_side if separate else _as_one)(edges, nodes, options, like)
    edge_columns, encoding = reading.columns, reading.encoding
    if not like:
        layout = learn_layout(edge_columns, options, by.time_column)
        encoding = replace(encoding, links=layout, roles=_with_roles(encoding.roles, layout))
    used = _layout(encoding).columns_in(edge_columns.table)
    edge_columns.note_unused(used, replace(options, weight=None))
    return replace(reading, encoding=encoding, by=by)


def _layout(encoding: Encoding) -> LinkLayout:
    return encoding.links or LinkLayout()


def _with_roles(roles: tuple[Role, ...], layout: LinkLayout) -> tuple[Role, ...]:
    return tuple(
        replace(own, role=layout.roles.get(own.column, own.role))
        if (own.table, own.role) == ("edges", "ignore")
        else own
        for own in roles
    )


def _checked(options: Options) -> Options:
    if options.unlabelled or options.graph_id or options.smiles or options.label_names[1:]:
        raise StillgraphError(
            "links are predicted in one graph, from its edges alone; leave out `unlabelled`, "
            "`graph_id` and `smiles`, and name at most one column under `label`"
        )
    if options.edge_features not in ((), ("none",)):
        raise StillgraphError(
            "edge columns cannot describe a link that does not exist yet, and those of earlier "
            "events are used anyway; leave out `edge_features`, and name any ratings under "
            "`label`, which takes those of 0 or less for no link"
        )
    return replace(options, problem=LINKS, edge_features=("none",))


def _tables(edges: Source, nodes: Source, options: Options, like: Encoding | None = None) -> Tables:
    tables = open_tables(edges, nodes, None, replace(options, problem=Options.problem), like)
    check_rows(tables.edges.source, len(tables.edges))
    return tables


def _settled(
    edges: Source, nodes: Source, options: Options, bipartite: bool | None, by: SplitBy
) -> tuple[Options, bool, SplitBy]:
    """The options that later tables are read with, whether the sides are apart, and the split."""
    table = _tables(edges, nodes if is_matrix(nodes) else None, options).edges
    ends = EdgeColumns(table, options, False)
    if table.bare and not options.source and (header := _header(ends, nodes, options)):
        options = replace(options, source=header[0], target=header[1])
        table = _tables(edges, None, options).edges
        ends = EdgeColumns(table, options, False)
    if table.bare and ends.ends != (0, 1):  # a few later triples might not look like any
        options = replace(options, source=ends.end_names[0], target=ends.end_names[1])
    for name in options.label_names:
        if table.require(name) in ends.ends:
            raise StillgraphError(f"{name!r} is an end of the edges; leave out --label")
    by = _with_columns(ends, options, by)
    options = options.ignoring([*filter(None, [by.split_column, by.time_column])])
    if ends.weight is not None and options.weight is None:
        unwanted = {key(name) for name in (*options.ignore, *options.label_names)}
        if key(table.names[ends.weight]) in unwanted or ends.weight in time_columns(table):
            options = replace(options, weight="none")
            ends = EdgeColumns(table, options, False)
    if ends.label is None:
        refuse_possible_labels(table, ends.unused(options))
    given = [] if is_matrix(nodes) else _node_tables(nodes, ends.end_names, options.encoding)
    return options, bipartite is not False and have_own_ids(ends, given, bool(bipartite)), by


def _with_columns(ends: EdgeColumns, options: Options, by: SplitBy) -> SplitBy:
    """With the columns of parts and of times that no flag names."""
    table = ends.table
    taken = [*ends.end_names, *options.label_names, *filter(None, [options.weight])]
    by = with_default_columns(table, by, taken, list(options.ignore))
    if by.time_column is not None and table.is_none(by.time_column):
        by = replace(by, time_column=None)
    roles = dict.fromkeys(map(key, options.label_names), "their label")
    roles |= {key(options.weight or ""): "their weight"}
    roles |= dict.fromkeys(map(key, ends.end_names), "an end of the edges")
    for kind, name in (("split", by.split_column), ("time", by.time_column)):
        if name is not None and not _has(table, name):
            raise StillgraphError(
                f"{table.source} has no column {name!r}, and for links --{kind}-column divides the "
                f"edges; its columns are {listing(table.names)}"
            )
        if name is not None and key(name) in roles:
            raise StillgraphError(
                f"the column {name!r} decides the split, so it cannot also be {roles[key(name)]}; "
                "choose another"
            )
    return by


def _header(ends: EdgeColumns, nodes: Source, options: Options) -> list[str] | None:
    """Names such as `customer` and `product` look like ids, but no other edge has them."""
    cells = np.array([ends.table.texts(end) for end in ends.ends])
    names, below = cells[:, :1].ravel().tolist(), set(cells[:, 1:].ravel())
    if not below or below & {*names}:
        return None
    if any(re.search(r"\d", name) for name in names):  # as in entity1, relation, entity2
        stem = re.fullmatch(r"(\D+)1 \1[2]", " ".join(names))
        return names if stem and not any(name.startswith(stem[1]) for name in below) else None
    source, target = ends.end_names
    if nodes is not None:
        given = _node_tables(nodes, names, options.encoding)
        return names if any(_has(own, name) for own in given for name in names) else None
    if name_ends(names) or all(re.search(r"\d", name) for name in below):
        return names
    raise StillgraphError(
        f"{ends.table.source} starts with {listing(names)}, which no other edge names; give "
        f"--source {names[0]!r} --target {names[1]!r} if that is its header, or else --source "
        f"{source!r} --target {target!r}"
    )


def _as_one(edges: Source, nodes: Source, options: Options, like: Encoding | None) -> LinkReading:
    """The reading in which an id means the same node at either end of an edge."""
    tables = _tables(edges, nodes, options, like)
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
    features, roles = _features("nodes", table, column, options, like.columns if like else None)
    encoding = like or _encoding(ends, options, features, roles)
    return LinkReading(encode(table, features), table.texts(column), ends, pairs, encoding)


def _edge_columns(
    table: Table, options: Options, like: Encoding | None, ids: set[str] | None = None
) -> EdgeColumns:
    if not len(table) and not (like and ids):
        raise StillgraphError(f"{table.source} has no edges; give some links to start from")
    ends = EdgeColumns(table, options, False, ids)
    ends.log_notes()
    if like and like.weighted != (ends.weight is not None):
        had = "weights" if like.weighted else "no weights"
        raise StillgraphError(f"the model's edges had {had}; give {table.source} the same")
    return ends


def _check_names(options: Options, tables: list[Table], like: Encoding | None) -> None:
    for name, _ in () if like else options.declared:
        if not any(_has(table, name) for table in tables):
            names = [name for table in tables for name in table.names]
            raise StillgraphError(f"no table has a column {name!r}; they have {listing(names)}")


def _has(table: Table, name: str) -> bool:
    return table.find(None, [key(name)]) is not None


def _features(
    part: str, table: Table, ids: int, options: Options, fitted: tuple[Column, ...] | None
) -> tuple[tuple[Column, ...], list[Role]]:
    """Those of a table of nodes, and the roles of its columns, unless they were `fitted` before."""
    if fitted is None:
        settled = feature_roles(table, {ids}, options)
        features = columns_for(table, settled)
        return features, listed_roles(part, table, {ids: "key"}, features, settled)
    if fitted and len(table.names) == 1:
        raise StillgraphError(
            f"the model reads the node column(s) {listing([own.name for own in fitted])}; "
            "give a table of nodes that has them"
        )
    note_unused(table, {ids, *(table.require(column.name) for column in fitted)}, options)
    return fitted, []


def _encoding(
    ends: EdgeColumns, options: Options, columns: Sequence[Column], roles: list[Role]
) -> Encoding:
    of_edges = edge_roles(ends, (), {})
    if ends.label is not None:
        label = ends.table.names[ends.label]
        of_edges = [replace(r, role="label") if r.column == label else r for r in of_edges]
    weighted, roles = ends.weight is not None, roles + of_edges
    return Encoding(
        LEVEL, options, tuple(columns), weighted, ends=ends.end_names, roles=tuple(roles)
    )


def _node_tables(nodes: Source, names: Sequence[str], encoding: str) -> list[Table]:
    wanted = {"id", *map(key, names)}
    expected = Expected(lambda row: any(key(cell.strip()) in wanted for cell in row))
    sources = list(nodes) if isinstance(nodes, list | tuple) else [] if nodes is None else [nodes]
    return [open_table(source, "nodes", expected, encoding) for source in sources]


def _by_side(edges: Source, nodes: Source, options: Options, like: Encoding | None) -> LinkReading:
    """The sources and then the targets. Each side has zeros for the other's features."""
    ends = _edge_columns(_tables(edges, None, options).edges, options, like)
    names, given = ends.end_names, _node_tables(nodes, ends.end_names, options.encoding)
    tables = [next((table for table in given if _has(table, name)), None) for name in names]
    if not len(given) == len(set(tables) - {None}) == 2 - tables.count(None):
        raise StillgraphError(
            f"{listing(list(names))} have ids of their own, so each table of nodes must describe "
            "one of them; give at most one for each, with its ids in a column of that name, or "
            "give --no-bipartite"
        )
    _check_names(options, [*given, ends.table], like)
    options = replace(options, undirected=False)  # links run from the first side to the second
    ids, pairs, blocks, columns, roles = list[np.ndarray](), [], [], list[Column](), list[Role]()
    files = {}
    for side, (number, name) in enumerate(zip(ends.ends, names, strict=True)):
        table, column, rows = _side(ends.table, number, tables[side], options.unlisted)
        fitted = like.columns_of_side(side) if like else None
        features, own_roles = _features(name, table, column, options, fitted)
        columns += [replace(own, name=f"{side}:{own.name}") for own in features]
        roles += own_roles
        blocks.append(encode(table, features)[:, : sum(own.width for own in features)])
        pairs.append(np.where(rows < 0, -1, rows + sum(map(len, ids))))
        ids.append(table.texts(column))
        files[name] = table.source
    x = block_diag(*blocks) if columns else np.ones((sum(map(len, ids)), 1), np.float32)
    encoding = like or replace(_encoding(ends, options, columns, roles), names=names)
    sides = np.repeat([0, 1], list(map(len, ids)))
    return LinkReading(x, np.concatenate(ids), ends, np.array(pairs), encoding, sides, files)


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
