"""A user's files, read for link prediction, with the way in which their rows are divided."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.data.link_dataset import LinkInput
from stillgraph.data.link_splits import random_splits, split_by_time, split_of, split_per_source
from stillgraph.data.own.link_columns import rows_of_interactions
from stillgraph.data.own.link_reading import LinkReading, read_links
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy, marked_parts
from stillgraph.data.own.reading import within_memory
from stillgraph.data.own.sources import Source
from stillgraph.data.own.table import Table
from stillgraph.data.own.times import Times
from stillgraph.data.splits import PARTS, Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkHoldout:
    given: LinkInput
    description: Json
    marks: np.ndarray | None = None  # for each interaction: 0, 1, 2, or -1 for no part

    def divided(self, links: Links, percents: Sequence[int], count: int, seed: int) -> list[Split]:
        """Of the links' rows: the one split that a column gives, or else `count` random ones."""
        if self.description["by"] == "random":
            return random_splits(links, percents, count, seed)
        if self.marks is not None:
            assert self.given.interactions is not None
            return [split_of(self.marks[links.own_rows(self.given.interactions)])]
        by_time = split_per_source if self.description.get("per_source") else split_by_time
        return [by_time(links, percents)]

    def described(self, links: Links, split: Split) -> Json:
        """With the last times of training and of validation, if they hold for all sources."""
        times = links.rows.times
        if times is None or self.description["by"] != "time" or "per_source" in self.description:
            return self.description
        shown, cut_off = Times(times, links.rows.dates).shown, times[split.train].max()
        last = times[split.val].max(initial=cut_off)
        return self.description | {"cut_off": shown(cut_off), "last_validation": shown(last)}


def read_link_holdout(
    edges: Source,
    nodes: Source,
    options: Options,
    by: SplitBy,
    bipartite: bool | None,
    per_source: bool,
) -> tuple[LinkHoldout, dict[str, str]]:
    """Also gives the file of each side that has ids of its own."""
    _check_flags(by, per_source)
    with within_memory():
        reading = read_links(edges, nodes, options, bipartite=bipartite, by=by)
        given = LinkInput.of(reading.inputs())
    _note_rows_without_link(reading)
    table, by = reading.columns.table, reading.by
    time = None if by.time_column is None else table.names[table.require(by.time_column)]
    if by.split_column is not None and not per_source:
        column = table.require(by.split_column)
        rows, _ = rows_of_interactions(reading.columns, reading.pairs, reading.undirected)
        description: Json = {"by": "split", "column": table.names[column]}
        description |= {} if time is None else {"time": time}
        return LinkHoldout(given, description, _as_marked(table, column)[rows]), reading.files
    if time is None:
        if per_source:
            raise StillgraphError(
                f"--split-per-source needs times, but {table.source} has no column of them; name "
                "one with --time-column"
            )
        return LinkHoldout(given, {"by": "random"}), reading.files
    times = None if given.interactions is None else given.interactions.times
    if times is None or (times == times[:1]).all():
        raise StillgraphError(
            f"{table.source}: all edges have the same time in {time!r}; give finer times, or "
            "--random-split"
        )
    description = {"by": "time", "column": time} | ({"per_source": True} if per_source else {})
    return LinkHoldout(given, description), reading.files


def _check_flags(by: SplitBy, per_source: bool) -> None:
    if by.random_split and by.time_column not in (None, "none"):
        raise StillgraphError(
            "for links, --random-split and --time-column each decide the split; give one of them"
        )
    if per_source and (by.random_split or by.split_column is not None):
        other = "--random-split" if by.random_split else "--split-column"
        raise StillgraphError(
            f"{other} and --split-per-source each decide the split; give one of them"
        )


def _note_rows_without_link(reading: LinkReading) -> None:
    (start, end), weights = reading.pairs, reading.columns.weights()
    loops = np.count_nonzero((start == end) & (start >= 0))
    denied = 0 if weights is None else np.count_nonzero(weights == 0)
    causes = {"join a node to itself": loops, "are labelled or rated 0 or less": denied}
    for cause, count in causes.items():
        if count:
            source = reading.columns.table.source
            log.warning("%s: %d edge(s) %s, so they are no links", source, count, cause)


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
            "%s: %d edge(s) are in no part of %r, so no tested model is fitted on them",
            *(table.source, unused, name),
        )
    return np.select([marks == part for part in PARTS], [0, 1, 2], -1)
