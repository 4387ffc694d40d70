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
from stillgraph.data.own.content import inner_suffix
from stillgraph.data.own.delimited import RaggedRows, parse_table
from stillgraph.data.own.links import expected_edges
from stillgraph.data.own.matrices import SIDES, Adjacency, parse_matrix_market
from stillgraph.data.own.numbers import is_numeric
from stillgraph.data.own.options import Options
from stillgraph.data.own.table import Table, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

# Two names for one kind of thing, such as gene1 and gene2, or drug_a and drug_b.
_PAIRED = re.compile(r"(\D{2,}?)[ _.-]?(1|a|0)(\D*)\n\1[ _.-]?(?!\2)[2b1]\3", re.IGNORECASE)


def open_edge_text(
    text: str, name: str, options: Options, is_id: Callable[[str], bool] | None
) -> Table | Adjacency:
    """`is_id` tells whether a text names a node, if there is a table of them."""
    if (matrix := parse_matrix_market(text, name)) is not None:
        return matrix
    if (graph := networks.parse_edge_list(text, name)) is not None:
        return networks.edge_table(graph, name)
    if inner_suffix(Path(name)) == ".adjlist" or _is_adjacency_list(text, is_id):
        log.warning("%s: took each line for a node and the targets of its edges", name)
        return _listed(text, name)
    try:
        table = parse_table(text, name, expected_edges(options, is_id))
    except RaggedRows as error:
        raise StillgraphError(
            f"{error}. If each line is a node and its neighbours, end the file's name in .adjlist"
        ) from None
    if banner := re.match(r"% (sym|asym|bip) ", text):
        return _as_konect_declares(table, banner[1], options)
    if options.source is None and table.bare and len(table) == 2 and len(table.names) > 4:
        log.warning("%s: took its two rows for the sources and the targets", name)
        ends = np.array([table.texts(column) for column in range(len(table.names))])
        return Table(name, ["source", "target"], list(ends.T))
    if options.source is None and table.bare and re.match(r"0,1(,2)?\n", text):
        log.warning("%s: line 1 counts as an edge; remove it if it is pandas' header", name)
    return table


def with_header_found(table: Table) -> Table:
    """A first row is a header if it has paired names, or a word above a column of numbers."""
    if not table.bare or len(table) < 2 or len(table.names) < 2:
        return table
    top, below = table.with_rows(np.arange(1)), table.with_rows(np.arange(1, min(len(table), 100)))
    names = [top.texts(column)[0] for column in range(len(table.names))]
    worded = any(
        below.is_plain(i) and any(below.texts(i)) and not is_numeric(top, i)
        for i in range(2, len(names))
    )
    paired = _PAIRED.fullmatch("\n".join(names[:2]))
    if not (worded or paired):
        return table
    below = table.with_rows(np.arange(1, len(table)))
    ids = np.r_[below.distinct(0)[0], below.distinct(1)[0]]
    if not set(names[:2]).isdisjoint(ids):
        return table
    if paired and not worded and any(name.startswith(paired[1]) for name in ids):
        raise table.error(
            0,
            f"{listing(names[:2])} may be the names of columns or an edge; give --source and "
            "--target these names, or else 'column 1' and 'column 2'",
        )
    return replace(below, names=names, bare=False, header_line=table.line(0))


def _is_adjacency_list(text: str, is_id: Callable[[str], bool] | None) -> bool:
    """Lines of three or more different lengths, whose words are all ids; or NetworkX's heading."""
    lines = text[:100_000].splitlines()[:200]
    if re.fullmatch(r"#.*\n# GMT .*\n# .*", "\n".join(lines[:3])):
        return True
    rows = networks.adjacency_rows(lines[:-1])
    return len(set(map(len, rows))) > 2 and all(map(is_id or str.isdigit, chain(*rows)))


def _listed(text: str, source: str) -> Adjacency:
    rows = networks.adjacency_rows(text.splitlines())
    places = {node: place for place, node in enumerate(dict.fromkeys(chain(*rows)))}
    distinct = {(places[node], places[other]) for node, *others in rows for other in others}
    pairs = np.array(list(distinct), np.int64).reshape(-1, 2)
    matrix = sp.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(places),) * 2)
    return Adjacency(source, matrix, np.array(list(places), object))


def _as_konect_declares(table: Table, kind: str, options: Options) -> Table:
    """The KONECT collection says in a first comment whether a graph is undirected or bipartite."""
    if kind == "sym":
        log.warning("%s: every edge runs both ways, as its first line says", table.source)
    unnamed = options.source is None and options.weight in (None, "none")
    if table.bare and unnamed and (kind == "bip" or len(table.names) == 4):
        names = [*(SIDES if kind == "bip" else ["source", "target"]), "weight", "time"]
        table = replace(table, names=names[: len(table.names)] + table.names[4:], bare=False)
    return replace(table, undirected=kind == "sym", two_sided=kind == "bip")
