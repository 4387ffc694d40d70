"""Every kind of input, as tables of edges, nodes and graphs."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from stillgraph.data.own import arrays, networks
from stillgraph.data.own.content import inner_suffix, read_text
from stillgraph.data.own.delimited import parse_table
from stillgraph.data.own.edge_text import open_edge_text, with_header_found
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.frames import (
    from_frame,
    from_json_lines,
    from_parquet,
    is_parquet,
    require_room,
    sheets_as_text,
)
from stillgraph.data.own.joining import fitting_id_column, joined, with_header_settled
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.links import EdgeColumns, expected_edges
from stillgraph.data.own.long_labels import with_labels_gathered
from stillgraph.data.own.matrices import SIDES, Adjacency, as_matrix, from_matrix
from stillgraph.data.own.molecule_files import is_molecule_file, read_molecule_file
from stillgraph.data.own.molecules import from_smiles
from stillgraph.data.own.options import LABELS, NODE_IDS, Options
from stillgraph.data.own.resolving import numbered_pairs
from stillgraph.data.own.roles import expected_nodes, graph_column, id_column
from stillgraph.data.own.spelling import meaning, shortest_spellings
from stillgraph.data.own.sqlite import SqliteTable
from stillgraph.data.own.table import Table, Tables, key, listing
from stillgraph.data.own.tu import from_tu, is_tu
from stillgraph.data.own.vectors import with_vectors_spread
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike, is_matrix, is_networkx

log = logging.getLogger(__name__)

# A path, a table, a whole graph, a matrix; or for nodes, a list of tables.
Source: TypeAlias = (
    "str | Path | Table | SqliteTable | pd.DataFrame | Mapping | GraphLike | np.ndarray | list"
    " | None"
)


def open_tables(
    edges: Source, nodes: Source, graphs: Source, options: Options, like: Encoding | None
) -> Tables:
    expected = expected_nodes(options)
    if options.smiles:
        return _molecules(edges, nodes, graphs, options, like)
    if edges is None:
        raise StillgraphError("give the edges, or for molecules, `graphs` and its column `smiles`")
    if is_matrix(edges) and is_matrix(nodes):
        return arrays.from_adjacency(edges, nodes)
    if nodes is None and _is_workbook(edges) and sheets_as_text(Path(edges), "nodes"):
        nodes = edges
    sources = list(nodes) if isinstance(nodes, list | tuple) else [] if nodes is None else [nodes]
    require_room(_parquet_files(sources), _parquet_files([edges]))
    node_tables = [open_table(source, "nodes", expected, options.encoding) for source in sources]
    node_tables = [with_labels_gathered(t, id_column(t, options), options) for t in node_tables]
    if whole := _whole_graph(edges, options):
        if graphs is not None:
            raise StillgraphError(f"{whole.edges.source} holds whole graphs; give no table of them")
        ids = set(map(meaning, whole.nodes.texts(0)))
        node_tables = [with_header_settled(table, ids) for table in node_tables]
        tables = replace(whole, nodes=joined([whole.nodes, *node_tables], 0, options))
    else:
        tables = _matched(_open_edges(edges, options, node_tables), node_tables, options)
        if graphs is not None:
            owners = graph_column(tables.nodes, options)
            ids = set() if owners is None else set(map(meaning, tables.nodes.distinct(owners)[0]))
            table = open_table(graphs, "graphs", expected, options.encoding)
            table = with_labels_gathered(table, graph_column(table, options) or 0, options)
            tables = replace(tables, graphs=with_header_settled(table, ids))

    kept = [
        *(name for name, role in options.declared if role != "number"),
        *(c.name for c in (like.columns if like else ())),
        *(like.database.tables[0].single_columns if like and like.database else ()),
    ]
    if options.problem == "classification" or (options.problem == "multilabel" and not whole):
        kept += options.label_names or LABELS  # such a cell may list a row's labels by number
    own = [name for name in (tables.id, options.id) if name]
    own.append(tables.nodes.names[id_column(tables.nodes, options)])
    return replace(
        tables,
        nodes=with_vectors_spread(tables.nodes, kept + own),
        graphs=tables.graphs and with_vectors_spread(tables.graphs, kept + tables.graphs.names[:1]),
    )


def _molecules(
    edges: Source, nodes: Source, graphs: Source, options: Options, like: Encoding | None
) -> Tables:
    given = [source for source in (edges, graphs) if source is not None]
    if len(given) != 1 or nodes is not None:
        raise StillgraphError(
            "molecules come from their SMILES strings; give their one table as `graphs`, and no "
            "edges or nodes"
        )
    if is_molecule_file(given[0]):
        return from_smiles(read_molecule_file(_file(given[0], "molecules"), options), options, like)
    wanted = key(str(options.smiles))
    expected = Expected(lambda row: wanted in (key(cell.strip()) for cell in row))
    return from_smiles(open_table(given[0], "molecules", expected, options.encoding), options, like)


def _file(source: Source, what: str) -> Path:
    if not isinstance(source, str | Path):
        raise StillgraphError(f"{what} is a {type(source).__name__}; give a path or a DataFrame")
    if not Path(source).is_file() and not (Path(source).is_dir() and is_parquet(Path(source))):
        raise StillgraphError(f"{source} is not a file; check the path of the {what}")
    return Path(source)


def _parquet_files(sources: list[Source]) -> list[Path]:
    paths = [Path(given) for given in sources if isinstance(given, str | Path)]
    return [path for path in paths if path.exists() and is_parquet(path)]


def open_table(source: Source, what: str, expected: Expected, encoding: str = "utf-8") -> Table:
    found = _table_or_text(source, what, expected, encoding)
    return parse_table(found, str(source), expected) if isinstance(found, str) else found


def _table_or_text(source: Source, what: str, expected: Expected, encoding: str) -> Table | str:
    if isinstance(source, Table):
        return source
    if isinstance(source, SqliteTable):
        return source.read()
    if isinstance(source, pd.DataFrame | Mapping):
        try:
            frame = pd.DataFrame(source)
        except ValueError as error:
            raise StillgraphError(f"the {what} do not form a table: {error}") from None
        return from_frame(frame, f"the table of {what}")
    path = _file(source, what)
    if is_parquet(path):
        return from_parquet(path)
    if _is_workbook(path):
        return _from_workbook(path, what, expected)
    text = read_text(path, encoding)
    return from_json_lines(text, str(path)) or text


def _is_workbook(source: Source) -> TypeGuard[str | Path]:
    path = Path(source) if isinstance(source, str | Path) else Path()
    return path.suffix.lower() in (".xlsx", ".xlsm") and path.is_file()


def _from_workbook(path: Path, what: str, expected: Expected) -> Table:
    """Its only sheet, or else the one that is named for `what` or has the expected header."""
    sheets = sheets_as_text(path)
    names = [name for name in sheets if key(name) == key(what)] or list(sheets)
    tables = [parse_table(sheets[name], f"{path}, sheet {name!r}", expected) for name in names]
    fitting = [table for table in tables if expected.is_header(table.names)] or tables
    if len(fitting) != 1:
        raise StillgraphError(
            f"{path} has {len(names)} sheets with values ({listing(names)}); give the name "
            f"{what!r} to the one that holds the {what}"
        )
    return fitting[0]


def _whole_graph(source: Source, options: Options) -> Tables | None:
    """The tables of an input that holds its own nodes, or None if it holds only edges."""
    if isinstance(source, str | Path):
        if is_tu(Path(source)):
            return from_tu(Path(source), options.problem)
        path = _file(source, "edges")
        if path.suffix.lower() == ".npz" and not arrays.is_matrix_file(path):
            return arrays.from_npz(path, options.problem)
        if inner_suffix(path) in networks.GRAPH_FORMATS:
            return networks.from_graph_file(path, inner_suffix(path), options.encoding)
    elif is_networkx(source):
        return networks.from_networkx(source)
    elif hasattr(source, "to_dict") and hasattr(source, "edge_index"):
        return arrays.from_data(source, options.problem)
    return None


def _open_edges(source: Source, options: Options, node_tables: list[Table]) -> Table | Adjacency:
    if is_matrix(source):
        return from_matrix("the matrix", arrays.entries_of(source))
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".npy", ".npz"):
        return from_matrix(str(source), arrays.read_matrix_file(Path(source)))
    is_id = _id_test(node_tables[0], options) if node_tables else None
    expected = expected_edges(options, is_id)
    given = _table_or_text(source, "edges", expected, options.encoding)
    found = open_edge_text(given, str(source), options, is_id) if isinstance(given, str) else given
    named = options.source not in (None, *SIDES)  # as the ends of a matrix are not
    if isinstance(found, Adjacency) or named or found.two_sided:
        return found
    if expected_edges(options, None).is_header(found.names):
        return found
    if (matrix := as_matrix(found)) is not None:
        return matrix
    return found if is_id else with_header_found(found)


def _id_test(nodes: Table, options: Options) -> Callable[[str], bool]:
    """Whether a text is a node's id, in the guessed column or in another with no repeats."""

    @cache
    def ids(column: int) -> set[str]:
        try:
            texts = nodes.distinct(column)[0].tolist()
        except StillgraphError:
            return set()
        every = "".join(texts)
        one_spelling = every.isascii() and "." not in every and "+" not in every
        return set(texts if one_spelling else map(meaning, texts))

    def is_id(text: str) -> bool:
        worded = [i for i in range(min(len(nodes.names), 10)) if not nodes.is_plain(i)]
        others = (ids(i) for i in worded if options.id is None and len(ids(i)) == len(nodes))
        return meaning(text) in ids(guess) or any(meaning(text) in other for other in others)

    guess = id_column(nodes, options)
    return is_id


def _fits_by_number(nodes: Table, links: EdgeColumns, options: Options) -> bool:
    """Whether a column that is named as the ids has every end of the edges."""
    column = nodes.find(options.id, NODE_IDS)
    return column is not None and numbered_pairs(nodes, column, links) is not None


def _matched(edges: Table | Adjacency, node_tables: list[Table], options: Options) -> Tables:
    """Settle what the nodes' and the edges' tables can tell only together."""
    if isinstance(edges, Adjacency):
        named = edges.names
        used = np.arange(edges.matrix.shape[0] + 1).astype(str) if named is None else named
    else:
        ids = node_tables[0].ids(id_column(node_tables[0], options)) if node_tables else None
        links = EdgeColumns(edges, options, graphs=True, ids=ids)
        if len(node_tables) == 1 and _fits_by_number(node_tables[0], links, options):
            return Tables(edges, node_tables[0])
        used = named = links.ids()
    if not node_tables:
        listed = edges.ids(None) if isinstance(edges, Adjacency) else used[used != ""]
        other_spellings = shortest_spellings(listed)
        own = np.array([name for name in listed if name not in other_spellings], object)
        nodes = Table(edges.source, [options.id or "id"], [own])
        return Tables(edges.edges(listed) if isinstance(edges, Adjacency) else edges, nodes)

    if any(table.header_line for table in node_tables):
        meanings = set(map(meaning, used))
        node_tables = [with_header_settled(table, meanings) for table in node_tables]
    # With no header the labels come last, and a table of one column beside its ids holds them.
    node_tables = sorted(node_tables, key=lambda table: table.bare and len(table.names) == 2)
    first, ends = node_tables[0], np.empty(0, object) if named is None else named
    if (column := fitting_id_column(first, options, ends)) is None:
        first = replace(
            first, names=["id", *first.names], columns=[np.arange(len(first)), *first.columns]
        )
        log.warning("%s: took the row numbers for the node ids", first.source)
        column = 0
    found = None if column == id_column(first, options) else first.names[column]
    if found:
        log.warning("%s: took the column %r for the node ids, as the edges do", first.source, found)
    nodes = joined([first, *node_tables[1:]], column, options)
    if not isinstance(edges, Adjacency):
        return Tables(edges, nodes, id=found)
    listed = edges.ids(nodes.texts(column))
    return Tables(edges.edges(listed), nodes, id=found, declared=listed)
