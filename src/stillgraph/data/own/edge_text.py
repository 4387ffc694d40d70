"""A text file of edges: which of the usual forms it has."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own import networks
from stillgraph.data.own.content import inner_suffix, read_utf8
from stillgraph.data.own.delimited import RaggedRows, parse_table
from stillgraph.data.own.links import expected_edges
from stillgraph.data.own.matrices import Adjacency, as_adjacency, parse_matrix_market
from stillgraph.data.own.options import Options
from stillgraph.data.own.table import Table
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_KONECT_COLUMNS = ["source", "target", "weight", "time"]


def open_edge_text(
    path: Path, options: Options, is_id: Callable[[str], bool] | None
) -> Table | Adjacency:
    """`is_id` tells whether a text names a node, if there is a table of them."""
    content, name = read_utf8(path), str(path)
    text = content.decode()
    if matrix := parse_matrix_market(text, name):
        return matrix
    if (graph := networks.parse_edge_list(text, name)) is not None:
        return networks.edge_table(graph, name)
    if inner_suffix(path) == ".adjlist" or _is_adjacency_list(text, is_id):
        log.warning("%s: took each line for a node and the targets of its edges", name)
        return _listed(text, name)
    try:
        table = parse_table(content, name, expected_edges(options, is_id))
    except RaggedRows as error:
        raise StillgraphError(
            f"{error}. If each line is a node and its neighbours, end the file's name in .adjlist"
        ) from None
    if banner := re.match(r"% (sym|asym|bip) ", text):
        return _as_konect_declares(table, banner[1], options)
    if options.source is not None:
        return table
    if matrix := as_adjacency(table):
        return matrix
    if table.bare and len(table) == 2 and len(table.names) > 4:
        log.warning("%s: took its two rows for the sources and the targets", name)
        ends = np.array([table.texts(column) for column in range(len(table.names))])
        return Table(name, ["source", "target"], list(ends.T))
    if table.bare and re.match(r"0,1(,2)?\n", text):
        log.warning("%s: line 1 counts as an edge; remove it if it is pandas' header", name)
    return table


def _is_adjacency_list(text: str, is_id: Callable[[str], bool] | None) -> bool:
    """Lines of three or more different lengths, whose words are all ids; or NetworkX's heading."""
    lines = text[:100_000].splitlines()[:200]
    if re.fullmatch(r"#.*\n# GMT .*\n# .*", "\n".join(lines[:3])):
        return True
    rows = networks.adjacency_rows(lines[:-1])
    return len(set(map(len, rows))) > 2 and all(map(is_id or str.isdigit, chain(*rows)))


def _listed(text: str, source: str) -> Adjacency:
    graph = networks.parse_adjacency_list(text, source)
    places = {node: row for row, node in enumerate(graph)}
    pairs = np.array([(places[u], places[v]) for u, v in graph.edges], np.int64).reshape(-1, 2)
    matrix = sp.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(places),) * 2)
    return Adjacency(source, matrix, np.array(list(places), object))


def _as_konect_declares(table: Table, kind: str, options: Options) -> Table:
    """The KONECT collection says in a first comment whether a graph is undirected or bipartite."""
    if kind == "bip":
        raise StillgraphError(
            f"{table.source} is bipartite, and numbers both sides from 1; give the sides different "
            "ids, and remove its first line"
        )
    if kind == "sym":
        log.warning("%s: every edge runs both ways, as its first line says", table.source)
    unnamed = options.source is None and options.weight in (None, "none")
    if table.bare and len(table.names) == len(_KONECT_COLUMNS) and unnamed:
        table = replace(table, names=_KONECT_COLUMNS, bare=False)
    return replace(table, undirected=kind == "sym")
