"""A user's files, read for `stillgraph fit --problem links`, with each edge's part of the split."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.own.holdout import SplitBy
from stillgraph.data.own.link_reading import LinkReading, read_links
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import marked_parts
from stillgraph.data.own.reading import within_memory
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.sources import Source
from stillgraph.data.own.table import Table, key
from stillgraph.data.own.times import Times, date_columns
from stillgraph.data.splits import PARTS
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.tasks.links import PERCENTS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkHoldout:
    reading: LinkReading
    description: Json
    parts: np.ndarray | None = None  # for each row of the edge table: 0, 1, 2, or -1 for no part


def read_link_holdout(
    edges: Source, nodes: Source, options: Options, by: SplitBy, bipartite: bool | None
) -> LinkHoldout:
    """The column that decides the split joins the ignored ones, so `predict` does not need it."""
    options = replace(options, ignore=(*options.ignore, *filter(None, [by.column])))
    with within_memory():
        reading = read_links(edges, nodes, options, bipartite=bipartite)
        column = None if by.column is None else _column(reading.columns, by, options)
        if column is not None and column == reading.columns.weight:
            log.warning("%r decides the split, so the edges have no weights", by.column)
            with without_notes():
                options = replace(options, weight="none")
                reading = read_links(edges, nodes, options, bipartite=bipartite)
    _note_rows_without_links(reading)
    table = reading.columns.table
    if column is None:
        _note_other_splits(table)
        return LinkHoldout(reading, {"by": "random"})
    parts, description = (_by_time if by.kind == "time" else _as_marked)(table, column)
    return LinkHoldout(reading, description, parts)


def _column(edges: EdgeColumns, by: SplitBy, options: Options) -> int:
    table, name = edges.table, str(by.column)
    if table.find(None, [key(name)]) is None:
        raise StillgraphError(
            f"{name!r} is a column of the nodes, but for links --{by.kind}-column divides the "
            f"edges; add such a column to {table.source}"
        )
    column = table.require(name)
    if column in edges.ends or (column == edges.weight and options.weight is not None):
        role = "an end of the edges" if column in edges.ends else "their weight"
        raise StillgraphError(
            f"the column {name!r} decides the split, so it cannot also be {role}; choose another"
        )
    return column


def _note_rows_without_links(reading: LinkReading) -> None:
    (start, end), weights = reading.pairs, reading.columns.weights()
    counts = {
        "join a node to itself": np.count_nonzero((start == end) & (start >= 0)),
        "have the weight 0": 0 if weights is None else np.count_nonzero(weights == 0),
    }
    for cause, count in counts.items():
        if count:
            source = reading.columns.table.source
            log.warning("%s: %d edge(s) %s, so they are no links", source, count, cause)


def _note_other_splits(table: Table) -> None:
    if (column := table.find(None, ["split"])) is not None:
        name = table.names[column]
        log.warning("The split is random; to follow the column %r, give --split-column", name)
    elif dated := date_columns(table):
        log.warning(
            "The split is random, which flatters a model that must predict later links; to test "
            "on the latest ones by %r, give --time-column",
            table.names[dated[0]],
        )


def _as_marked(table: Table, column: int) -> tuple[np.ndarray, Json]:
    marks, name = marked_parts(table, column), table.names[column]
    for part in ("train", "test"):
        if part not in marks:
            raise StillgraphError(
                f"{table.source}: no edge has {part!r} in the split column {name!r}; mark some, "
                "or leave out --split-column"
            )
    if unused := np.count_nonzero(marks == ""):
        log.warning(
            "%s: %d edge(s) are in no part of %r, so only the final refit uses them",
            *(table.source, unused, name),
        )
    parts = np.select([marks == part for part in PARTS], [0, 1, 2], -1)
    return parts, {"by": "split", "column": name}


def _by_time(table: Table, column: int) -> tuple[np.ndarray, Json]:
    """The latest fifth is tested, and the tenth before it validates. Equal times stay together."""
    times, name = Times.of(table, column), table.names[column]
    if (blank := np.isnan(times.values)).any():
        cause = f"the time column {name!r} is blank for {blank.sum()} edge(s)"
        raise table.error(blank.argmax(), f"{cause}; fill it in, or remove them")
    distinct, step, counts = np.unique(times.values, return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        raise StillgraphError(
            f"{table.source}: all edges have the same time in {name!r}; give finer times, or "
            "leave out --time-column"
        )
    percents = 100 * counts.cumsum()[:-1] / len(step)
    last = [np.abs(percents - end).argmin() for end in np.cumsum(PERCENTS)[:2]]
    cut_off, last_validation = map(times.shown, distinct[last])
    about = {"by": "time", "column": name, "cut_off": cut_off, "last_validation": last_validation}
    return np.searchsorted(last, step), about
