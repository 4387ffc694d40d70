"""The nodes and pairs that a user asks about, from their ids to row numbers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.data.own.link_columns import read_times
from stillgraph.data.own.link_layout import LinkLayout
from stillgraph.data.own.link_reading import LinkReading
from stillgraph.data.own.links import EdgeColumns, expected_edges
from stillgraph.data.own.options import Options
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.sources import Source, open_table
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table, key, listing
from stillgraph.data.own.times import time_columns
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_REMEDY = "correct the id, or add the node to a table of nodes"


@dataclass(frozen=True, eq=False)
class PairTimes:
    values: np.ndarray  # in the model's unit, with NaN for a blank
    written: np.ndarray  # as the user spells them


def read_sources(reading: LinkReading, names: Sequence[object]) -> np.ndarray:
    ids = np.array([str(name).strip() for name in names], object)
    rows = reading.rows_of(ids, 0)
    if (rows < 0).any():
        unknown = listing(ids[rows < 0].tolist())
        raise StillgraphError(f"the graph has no {_noun(reading, 0)} {unknown}; {_REMEDY}")
    return rows


def read_pairs(reading: LinkReading, source: Source) -> tuple[np.ndarray, PairTimes | None]:
    """[2, pairs] and any times, from a table with the edges' columns, or with any usual ones."""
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
    return pairs, pair_times(table, ends, reading.encoding.links)


def pair_times(table: Table, ends: Sequence[int], layout: LinkLayout | None) -> PairTimes | None:
    """From the column that is named as the edges' times are, or else the only one of times."""
    found = [own for own in time_columns(table) if own not in ends]
    if layout is None or layout.time is None:
        if found:
            log.warning("%s: its times are not used, since the model has none", table.source)
        return None
    if (column := table.find(None, [key(layout.time)])) is None:
        if len(found) > 1:
            raise StillgraphError(
                f"{table.source}: any of {listing([table.names[own] for own in found])} may date "
                f"the pairs; give that column the name {layout.time!r}"
            )
        column = next(iter(found), None)
    if column is None:
        return None
    return PairTimes(read_times(table, column, layout.dates), table.texts(column))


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
