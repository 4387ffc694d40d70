"""The edges' ends as rows of the node table."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.spelling import meaning, respelt
from stillgraph.data.own.table import Table, Tables, is_integers, picked
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_JOIN = "\x1f"  # between a graph's id and a node's, where node ids repeat between graphs


def resolve(
    tables: Tables, links: EdgeColumns, id_column: int, graph_column: int | None, unlisted: str
) -> tuple[Table, np.ndarray]:
    """The node table with any nodes that `unlisted` keeps, and [2, edges] of its row numbers.

    An end that is dropped is -1.
    """
    nodes, edges = tables.nodes, links.table
    by_number = graph_column is None and tables.declared is None
    if by_number and (pairs := numbered_pairs(nodes, id_column, links)) is not None:
        return nodes, pairs
    ids = filled(nodes, id_column)
    owners = None if graph_column is None else filled(nodes, graph_column)
    named = [_spelt_as(edges, end, ids) for end in links.ends]
    wanted = ends = np.array([names[codes] for names, codes in named])
    if owners is not None and links.graph is not None:
        graphs, places = _spelt_as(edges, links.graph, owners)
        wanted = graphs[places] + _JOIN + ends
        pairs = _rows(index := unique_index(nodes, ids, owners + _JOIN + ids), wanted)
    else:  # each id is looked up once, however many edges name it
        index = unique_index(nodes, ids, ids)
        pairs = np.array([_rows(index, names)[codes] for names, codes in named])
    absent = pd.unique(wanted.T[pairs.T < 0])
    if (pairs < 0).any() and (unlisted == "refuse" or (ends[pairs < 0] == "").any()):
        raise _unknown_node(nodes, links, wanted, pairs)
    if tables.declared is not None:
        declared = respelt(tables.declared, ids)
        absent = declared[_rows(index, declared) < 0]
    if not len(absent):
        return nodes, pairs
    if unlisted != "keep":
        counts = len(absent), (pairs < 0).any(axis=0).sum()
        log.warning("%s: dropped %d unlisted node(s) and their %d edge(s)", edges.source, *counts)
        return nodes, pairs
    if owners is not None and links.graph is None:
        raise StillgraphError(
            f"{edges.source} names nodes that {nodes.source} lacks, and not their graphs; add "
            "them there, or set `unlisted` to drop"
        )
    log.warning(
        "%s: kept %d unlisted node(s), with no features or label", edges.source, len(absent)
    )
    rows, added = (
        np.r_[np.arange(len(ids)), [-1] * len(absent)],
        pd.Series(absent).str.rpartition(_JOIN),
    )
    columns = [picked(cells, rows) for cells in nodes.columns]
    columns[id_column] = np.r_[ids, added[2].to_numpy(object)]
    if owners is not None and graph_column is not None:
        columns[graph_column] = np.r_[owners, added[0].to_numpy(object)]
    pairs = _rows(index.append(pd.Index(absent, object)), wanted)
    lines = None if nodes.lines is None else nodes.lines[rows]
    return replace(nodes, columns=columns, lines=lines), pairs


def numbered_pairs(nodes: Table, id_column: int, links: EdgeColumns) -> np.ndarray | None:
    """The rows of the edges' ends, with no text made of them. None unless the ids are stored as
    distinct integers, and every end is one of them."""
    ids, ends = nodes.columns[id_column], [links.table.columns[end] for end in links.ends]
    integers = all(map(is_integers, (ids, *ends)))
    return links.table.places_among(ids, links.ends) if integers else None


def filled(table: Table, column: int) -> np.ndarray:
    texts = table.texts(column)
    if (texts == "").any():
        raise table.error((texts == "").argmax(), f"{table.names[column]!r} is blank; fill it in")
    return texts


def unique_index(table: Table, ids: np.ndarray, keys: np.ndarray) -> pd.Index:
    """An index of the keys. Two spellings of one whole number count as the same id."""
    meanings = keys
    if "." in (together := "".join(ids)) or not together.isascii():
        whole = [m if "." not in (m := meaning(name)) else name for name in ids]
        meanings = np.array(
            [k[: len(k) - len(n)] + w for k, n, w in zip(keys, ids, whole, strict=True)], object
        )
    if (repeated := pd.Index(meanings, object).duplicated()).any():
        row = int(repeated.argmax())
        earlier = int((meanings == meanings[row]).argmax())
        spelt = "" if ids[earlier] == ids[row] else f", as {ids[earlier]!r}"
        cause = f"the id {ids[row]!r} is also on {table.place(earlier)}{spelt}"
        raise table.error(row, f"{cause}; give each id one row")
    return pd.Index(keys, object)


def _rows(index: pd.Index, keys: np.ndarray) -> np.ndarray:
    """Each key's place in the index, or -1."""
    return index.get_indexer(pd.Index(keys.ravel(), object)).reshape(keys.shape)


def _spelt_as(table: Table, column: int, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like `Table.distinct`, with the values spelt as in `known`."""
    values, codes = table.distinct(column)
    return respelt(values, known), codes


def _unknown_node(
    nodes: Table, links: EdgeColumns, wanted: np.ndarray, pairs: np.ndarray
) -> StillgraphError:
    row, end = np.argwhere(pairs.T < 0)[0]
    graph, _, name = wanted[end, row].rpartition(_JOIN)
    within = f" of graph {graph!r}" if graph else ""
    remedy = "Add it there, or set `unlisted` (--unlisted) to keep or drop"
    if (pairs < 0).all():
        remedy += ". No edge names a known node, so check that the tables belong together"
    remedy = links.better_ends() or remedy
    return links.table.error(
        row,
        f"the node {name!r}{within} is not in {nodes.source} "
        f"({(pairs < 0).any(axis=0).sum()} edge(s) name unknown nodes). "
        f"{remedy if name else 'Fill it in'}",
    )
