"""A user's files, read and divided for `stillgraph fit`: what a model learns from, and its test."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.own import parts
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.reading import Reading, read_tables, settled, within_memory
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.roles import id_column
from stillgraph.data.own.sources import Source, open_tables
from stillgraph.data.own.table import Table, Tables, key
from stillgraph.data.own.times import Times, date_columns, edge_time_column, edge_times
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Holdout:
    """Labelled rows have the same numbers in all of these readings."""

    whole: Reading  # what the saved model is fitted on
    split: Split
    description: Json
    past: Reading | None = None  # without the edges from after the cut-off, if there are any
    later: Dataset | None = None  # as `past` is read, but up to the last test row's time
    groups: np.ndarray | None = None  # a number for each row

    @property
    def tested_on(self) -> Dataset:
        return self.later or (self.past or self.whole).dataset


def read_holdout(
    edges: Source, nodes: Source, graphs: Source, options: Options, by: SplitBy, seed: int
) -> Holdout:
    options = settled(options)
    with within_memory():
        kept = replace(options, ignore=(*options.ignore, *filter(None, [by.column])))
        tables = open_tables(edges, nodes, graphs, kept, None)
        if by.column is None:
            return _at_random(tables, options, seed)
        holdout = _by_column(tables, options, by, seed)
    origin = f"the split by {holdout.description['column']!r}"
    parts.check_parts(holdout.whole.dataset, holdout.split, origin)
    return holdout


def _at_random(tables: Tables, options: Options, seed: int) -> Holdout:
    whole, table = read_tables(tables, options, to_fit=True), _labelled(tables)
    if (column := table.find(None, ["split"])) is not None:
        name = table.names[column]
        log.warning("The split is random; to follow the column %r, give --split-column", name)
    description = {"by": "random", "dates": _dates(tables)}
    return Holdout(whole, parts.at_random(whole.dataset, seed), description)


def _labelled(tables: Tables) -> Table:
    return tables.nodes if tables.graphs is None else tables.graphs


def _by_column(tables: Tables, options: Options, by: SplitBy, seed: int) -> Holdout:
    table, wanted = _labelled(tables), [key(str(by.column))]
    for other in (tables.nodes, tables.edges) if table.find(None, wanted) is None else ():
        if other.find(None, wanted) is not None:
            raise StillgraphError(
                f"{by.column!r} is a column of {other.source}, but --{by.kind}-column divides the "
                f"labelled rows; add such a column to {table.source}"
            )
    column = table.require(str(by.column))
    name = table.names[column]
    description = {"by": by.kind, "column": name}
    if by.kind == "time":
        return _by_time(tables, options, table, column, by.edge_time_column)
    whole = _read_without(tables, options, [name])
    if by.kind == "split":
        return Holdout(whole, parts.as_marked(whole.dataset, table, column), description)
    groups = parts.group_numbers(whole.dataset, table, column)
    split = parts.by_group(whole.dataset, groups, name, seed)
    return Holdout(whole, split, description | {"dates": _dates(tables)}, groups=groups)


def _by_time(
    tables: Tables, options: Options, table: Table, column: int, edge_column: str | None
) -> Holdout:
    name, times, links = table.names[column], Times.of(table, column), _links(tables, options)
    dating = edge_time_column(links, edge_column or ("none" if options.smiles else None), name)
    if dating is not None and dating == links.weight and options.weight is None:
        options = replace(options, weight="none")  # the third column of a list with no header
    names = [name] if dating is None else [name, links.table.names[dating]]
    whole = _read_without(tables, options, names)
    split = parts.by_time(whole.dataset, table, column, times.values)
    cut_off, end = times.values[split.val].max(), times.values[split.test].max()
    description: Json = {"by": "time", "column": name}
    description |= {"cut_off": times.shown(cut_off), "end": times.shown(end)}
    if dating is None:
        return Holdout(whole, split, description)

    dated = edge_times(links.table, dating, times)
    fitted, tested = dated <= cut_off, dated <= end
    if not fitted.any():
        log.warning(
            "%s: no edge is dated up to the cut-off, %s, so the search cannot learn to use edges; "
            "check that both columns count time alike",
            *(links.table.source, description["cut_off"]),
        )
    counts = {"fitted": int(fitted.sum()), "tested": int(tested.sum()), "all": len(dated)}
    description["edges"] = {"column": links.table.names[dating], **counts}
    # Fewer rows must not change which columns are taken for an edge's ends.
    source, target = (links.table.names[end] for end in links.ends)
    options = replace(whole.encoding.options, source=source, target=target)

    def with_edges(kept: np.ndarray, like: Encoding | None) -> Reading:
        some = replace(tables, edges=tables.edges.with_rows(np.flatnonzero(kept)))
        with without_notes():
            return read_tables(some, options, like, to_fit=True)

    past = whole if fitted.all() else with_edges(fitted, None)
    later = with_edges(tested, past.encoding).dataset if (tested > fitted).any() else None
    return Holdout(whole, split, description, past, later)


def _links(tables: Tables, options: Options) -> EdgeColumns:
    nodes = tables.nodes
    ids = nodes.texts(id_column(nodes, replace(options, id=tables.id or options.id)))
    return EdgeColumns(tables.edges, options, tables.graphs is not None, ids)


def _read_without(tables: Tables, options: Options, names: list[str]) -> Reading:
    """The columns join those that are ignored, so `predict` takes tables with or without them."""
    _refuse_second_role(names, options)
    whole = read_tables(tables, replace(options, ignore=(*options.ignore, *names)), to_fit=True)
    _refuse_second_role(names, whole.encoding.options)  # the labels may have been guessed
    return whole


def _refuse_second_role(names: list[str], options: Options) -> None:
    roles = {
        "--label": options.label_names,
        "--categorical": options.categorical,
        "--weight": [options.weight] if options.weight else [],
        "--text": options.text,
        "--edge-features": options.edge_features,
    }
    for flag, columns in roles.items():
        if both := [name for name in names if key(name) in map(key, columns)]:
            raise StillgraphError(
                f"the column {both[0]!r} decides the split, so it cannot also serve {flag}; copy "
                "it under another name if you need both"
            )


def _dates(tables: Tables) -> list[str]:
    """The names of the columns of dates, with those of the labelled table first."""
    every = (table for table in (tables.graphs, tables.nodes, tables.edges) if table is not None)
    return [table.names[column] for table in every for column in date_columns(table)]
