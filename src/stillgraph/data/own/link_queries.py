"""The nodes and pairs that a user asks about, from their ids to row numbers."""

from collections.abc import Sequence

import numpy as np

from stillgraph.data.own.link_reading import LinkReading
from stillgraph.data.own.links import EdgeColumns, expected_edges
from stillgraph.data.own.options import Options
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.sources import Source, open_table
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table, key, listing
from stillgraph.errors import StillgraphError

_REMEDY = "correct the id, or add the node to a table of nodes"


def read_sources(reading: LinkReading, names: Sequence[object]) -> np.ndarray:
    ids = np.array([str(name).strip() for name in names], object)
    rows = reading.rows_of(ids, 0)
    if (rows < 0).any():
        unknown = listing(ids[rows < 0].tolist())
        raise StillgraphError(f"the graph has no {_noun(reading, 0)} {unknown}; {_REMEDY}")
    return rows


def read_pairs(reading: LinkReading, source: Source) -> np.ndarray:
    """[2, pairs], from a table with the edges' columns of ends, or with any usual ones."""
    known, encoding = set(map(meaning, reading.ids)), reading.encoding.options.encoding

    def is_id(text: str) -> bool:
        return meaning(text) in known or text.removeprefix("'") in known

    table = open_table(source, "pairs", expected_edges(Options(), is_id), encoding)
    ends = _ends(reading, table)
    pairs = np.array([reading.rows_of(filled(table, own), end) for end, own in enumerate(ends)])
    if (pairs < 0).any():
        row, end = np.argwhere(pairs.T < 0)[0]
        cause = f"the graph has no {_noun(reading, end)} {table.texts(ends[end])[row]!r}"
        count = (pairs < 0).any(axis=0).sum()
        raise table.error(row, f"{cause} ({count} pair(s) name unknown nodes); {_REMEDY}")
    return pairs


def _ends(reading: LinkReading, table: Table) -> tuple[int, int]:
    edges = reading.columns.table
    source, target = (table.find(None, [key(edges.names[end])]) for end in reading.columns.ends)
    if source is not None and target is not None and not (table.bare or edges.bare):
        return source, target
    columns = EdgeColumns(table, Options(weight="none"), False, set(reading.ids))
    columns.log_notes()
    return columns.ends


def _noun(reading: LinkReading, end: int) -> str:
    return "node" if reading.separate is None else reading.encoding.names[end]
