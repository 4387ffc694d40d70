"""A user's files, read for link prediction, with each edge's part of the split."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.own.link_reading import LinkReading, read_links
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy, marked_parts
from stillgraph.data.own.reading import within_memory
from stillgraph.data.own.sources import Source
from stillgraph.data.own.table import Table, key
from stillgraph.data.own.times import Times
from stillgraph.data.splits import PARTS, Split, at_random
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.tasks.links import PERCENTS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkHoldout:
    reading: LinkReading
    description: Json
    parts: np.ndarray | None = None  # for each row of the edge table: 0, 1, 2, or -1 for no part

    def divided(
        self, links: Links, percents: Sequence[int], count: int, seed: int
    ) -> tuple[Links, list[Split]]:
        """The links to test on, and the one split of the table's rows, or else `count` random ones.

        A link is not held out if an earlier part has it or its reverse. A training link's weight
        comes from its training rows alone, even if a later row repeats it.
        """
        if self.parts is None:
            return links, random_splits(links, percents, count, seed)
        graphs = (self.reading.graph(self.parts == part) for part in range(3))
        parts = [Links.of(own, links.directed, links.sides, links.seeds) for own in graphs]
        train, val, test = (np.flatnonzero(part.contains(links.pairs)) for part in parts)
        split = Split(
            train,
            np.setdiff1d(val, links.with_reverses(train)),
            np.setdiff1d(test, links.with_reverses(np.r_[train, val])),
        )
        if repeats := len(val) + len(test) - len(split.val) - len(split.test):
            log.warning(
                "%d held-out link(s) are left out, as earlier parts have them or their reverses",
                repeats,
            )
        if links.weights is None:
            return links, [split]
        weights = links.weights.copy()
        weights[train] = 1 if parts[0].weights is None else parts[0].weights
        return replace(links, weights=weights), [split]


def random_splits(links: Links, percents: Sequence[int], count: int, seed: int) -> list[Split]:
    """Of the links' numbers. A link gives its reverse away, so the two are in one part."""
    start, end = links.pairs
    once = np.flatnonzero((start < end) | ~links.contains(links.pairs[::-1]))
    return [
        Split(*map(links.with_reverses, split.parts.values()))
        for split in at_random(once, percents, count, seed)
    ]


def read_link_holdout(
    edges: Source, nodes: Source, options: Options, by: SplitBy, bipartite: bool | None
) -> LinkHoldout:
    if by.time_column is not None and by.kind != "time":
        other = "--random-split" if by.random_split else f"--{by.kind}-column"
        raise StillgraphError(
            f"for links, {other} and --time-column each decide the split; give one of them"
        )
    with within_memory():
        reading = read_links(edges, nodes, options, bipartite=bipartite, by=by)
    by, table, linked = reading.by or by, reading.columns.table, _rows_of_links(reading)
    if by.column is None:
        return LinkHoldout(reading, {"by": "random"})
    column = _column(reading.columns, by)
    if by.kind == "time":
        parts, about = _by_time(table, column, linked)
    else:
        parts, about = _as_marked(table, column), {}
    return LinkHoldout(reading, {"by": by.kind, "column": table.names[column]} | about, parts)


def _column(edges: EdgeColumns, by: SplitBy) -> int:
    table, name = edges.table, str(by.column)
    if table.find(None, [key(name)]) is None:
        raise StillgraphError(
            f"{name!r} is a column of the nodes, but for links --{by.kind}-column divides the "
            f"edges; add such a column to {table.source}"
        )
    column = table.require(name)
    roles = {edges.weight: "their weight", edges.label: "their label"}
    if role := "an end of the edges" if column in edges.ends else roles.get(column):
        raise StillgraphError(
            f"the column {name!r} decides the split, so it cannot also be {role}; choose another"
        )
    return column


def _rows_of_links(reading: LinkReading) -> np.ndarray:
    (start, end), weights = reading.pairs, reading.columns.weights()
    loops = (start == end) & (start >= 0)
    denied = np.zeros(len(start), bool) if weights is None else weights == 0
    causes = {"join a node to itself": loops, "are labelled or rated 0 or less": denied}
    for cause, rows in causes.items():
        if rows.any():
            source = reading.columns.table.source
            log.warning("%s: %d edge(s) %s, so they are no links", source, rows.sum(), cause)
    return ~loops & ~denied


def _as_marked(table: Table, column: int) -> np.ndarray:
    marks, name = marked_parts(table, column), table.names[column]
    for part in ("train", "test"):
        if part not in marks:
            raise StillgraphError(
                f"{table.source}: no edge has {part!r} in the split column {name!r}; mark some, "
                "or give --random-split"
            )
    if unused := np.count_nonzero(marks == ""):
        log.warning(
            "%s: %d edge(s) are in no part of %r, so only the final refit uses them",
            *(table.source, unused, name),
        )
    return np.select([marks == part for part in PARTS], [0, 1, 2], -1)


def _by_time(table: Table, column: int, linked: np.ndarray) -> tuple[np.ndarray, Json]:
    """The parts take their shares of the `linked` rows in order. Equal times stay together."""
    times, name = Times.of(table, column), table.names[column]
    if (blank := np.isnan(times.values) & linked).any():
        cause = f"the time column {name!r} is blank for {blank.sum()} edge(s)"
        raise table.error(blank.argmax(), f"{cause}; fill it in, or give --random-split")
    distinct, counts = np.unique(times.values[linked], return_counts=True)
    if len(distinct) < 2:
        raise StillgraphError(
            f"{table.source}: all edges have the same time in {name!r}; give finer times, or "
            "--random-split"
        )
    reached = 100 * counts.cumsum()[:-1] / counts.sum()
    last = distinct[[np.abs(reached - end).argmin() for end in np.cumsum(PERCENTS)[:2]]]
    cut_off, last_validation = map(times.shown, last)
    return last.searchsorted(times.values), {"cut_off": cut_off, "last_validation": last_validation}
