"""A user's files, read and divided for `stillgraph fit`: what a model learns from, and its test."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.data.copies import copy_groups
from stillgraph.data.own import parts
from stillgraph.data.own.database.edge_files import read_edge_files
from stillgraph.data.own.database.reading import DatabaseReading, read_database
from stillgraph.data.own.durations import duration
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.molecules import Molecules, skeletons
from stillgraph.data.own.options import GRAPH_IDS, LABELS, Options
from stillgraph.data.own.overlap import label_overlap
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.reading import (
    Reading,
    database_schema,
    read_tables,
    settled,
    task_of,
    within_memory,
)
from stillgraph.data.own.roles import id_column
from stillgraph.data.own.sources import Source, open_tables
from stillgraph.data.own.table import Table, Tables, key
from stillgraph.data.own.timeline import Timeline
from stillgraph.data.own.times import Times, date_columns, edge_time_column
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.graph.structure import Graph

_LEAST_SCAFFOLDS = 5  # one for each fold
# Why a split was made, where no flag named its column.
_ASKED = "--random-split asks for it"
_MARKED = "that column marks the parts"
_TIMED = "that column gives the rows' times, and new rows come later (if not, give --random-split)"
_SCAFFOLDS = "molecules of one scaffold give each other away"
_SERIES = "there are too few scaffolds to hold some out"
_PLAIN = "they have no column of parts or of times, and no copies"


@dataclass(frozen=True)
class Holdout:
    whole: Reading  # what the saved model is fitted on
    split: Split
    description: Json
    groups: np.ndarray | None = None  # a number for each row


@dataclass(frozen=True)
class _Rows:
    """The labelled rows, before they are divided."""

    whole: Reading
    table: Table
    by: SplitBy  # with the columns that were found by default
    timeline: Timeline | None = None
    tables: Tables | None = None  # unless they became a database


def read_holdout(
    edges: Source, nodes: Source, graphs: Source, options: Options, by: SplitBy, seed: int
) -> Holdout:
    options = settled(options, edges, graphs)
    with within_memory():
        if (schema := database_schema(edges, nodes, graphs, options, None)) is not None:
            if by.edge_time_column is not None:
                raise StillgraphError("give each table its `time`, and no --edge-time-column")
            rows = _of_database(read_database(schema, options, by, to_fit=True))
        else:
            named = filter(None, [by.column, by.time_column])
            kept = replace(options, ignore=(*options.ignore, *named))
            rows = _of_graphs(open_tables(edges, nodes, graphs, kept, None), options, by)
        holdout = _divided(rows, by, seed)
    if rows.timeline is not None:
        timeline = _with_gap(rows.timeline, holdout)
        split, about = timeline.in_order(holdout.split, holdout.description["by"])
        lengths = {"horizon": options.horizon, "delay": options.delay}
        holdout = replace(holdout, split=split, description=holdout.description | about | lengths)
    elif by.edge_time_column is not None:
        raise StillgraphError("--edge-time-column goes with --time-column; give both or neither")
    if (kind := holdout.description["by"]) != "random":
        column = holdout.description.get("column")
        origin = f"the split by {kind if column is None else repr(column)}"
        parts.check_parts(holdout.whole.dataset, holdout.split, origin)
    return holdout


def _with_gap(timeline: Timeline, holdout: Holdout) -> Timeline:
    """With no horizon, the parts stay as far apart as the labels before the test overlap."""
    whole, split = holdout.whole.dataset.whole, holdout.split
    if not isinstance(whole, Database) or whole.horizon is not None:
        return timeline
    return replace(timeline, gap=label_overlap(whole, np.r_[split.train, split.val]))


def _of_database(found: DatabaseReading) -> _Rows:
    database, layout = found.dataset.whole, found.encoding.database
    assert isinstance(database, Database)
    assert layout is not None
    rows = _Rows(Reading.of_database(found), found.table, found.by)
    if database.times is None:
        return rows
    own, times = layout.table(layout.target), Times(database.times, database.dates)
    of_edges = layout.table("edges").time if layout.of_edge_files else None
    column = own.time or own.inherits[0]
    timeline = Timeline(found.table, column, times, database.horizon or 0.0, of_edges)
    return replace(rows, timeline=timeline)


def _of_graphs(tables: Tables, options: Options, by: SplitBy) -> _Rows:
    table = tables.nodes if tables.graphs is None else tables.graphs
    # Molecules have no dated edges, so times matter to them only where they decide the split.
    timed = isinstance(tables, Molecules) and by.column is not None
    taken = _with_roles(tables, options)
    by = parts.with_default_columns(table, by, taken, list(options.ignore), timed)
    if by.time_column is not None and table.is_none(by.time_column):
        by = replace(by, time_column=None)
    dividing = []
    if by.column is not None and by.kind != "time" and not _by_molecule(tables, options, by):
        dividing = parts.dividing_columns(table, _column(tables, table, by.column, by.kind))
    if by.time_column is None:
        options.refuse_durations()
        return _Rows(_read_without(tables, options, dividing), table, by, tables=tables)
    time = _column(tables, table, by.time_column, "time")
    if task_of(tables, options, None) == "node":
        return _of_database(read_edge_files(tables, options, by, to_fit=True))

    links = _links(tables, options)
    dating = edge_time_column(
        links, by.edge_time_column or ("none" if options.smiles else None), time
    )
    if dating is not None and dating == links.weight and options.weight is None:
        options = replace(options, weight="none")  # the third column of a list with no header
    of_edges = None if dating is None else links.table.names[dating]
    both = () if of_edges is None else (time, of_edges)
    whole = _read_without(tables, options, [*dividing, time, *both[1:]], both)
    times = Times.of(table, table.require(time))
    horizon = duration("--horizon", options.horizon, times.per_day)
    return _Rows(whole, table, by, Timeline(table, time, times, horizon, of_edges), tables)


def _divided(rows: _Rows, flagged: SplitBy, seed: int) -> Holdout:
    """By a column of parts or groups, or else by time, or else with like rows kept together."""
    by, dataset = rows.by, rows.whole.dataset
    if rows.timeline is not None:
        rows.timeline.require(dataset.labelled)
    if by.random_split:
        return _at_random(rows, seed, _ASKED)
    if by.group_column is not None:
        return _by_group(rows, by.group_column, seed)
    if by.split_column is not None:
        marked = _as_marked(rows, by.split_column, by_default=flagged.split_column is None)
        if marked is not None:
            return marked
    if rows.timeline is None:
        return _like_rows_together(rows, seed)
    description = {"by": "time", "column": rows.timeline.column}
    holdout = Holdout(rows.whole, rows.timeline.split(dataset.labelled), description)
    by_default = flagged.time_column is None and by.time_column is not None
    return _later_and_new(rows, holdout) if by_default else holdout


def _as_marked(rows: _Rows, name: str, by_default: bool) -> Holdout | None:
    """None if the column was found by default, and holds out no labelled row."""
    table, dataset = rows.table, rows.whole.dataset
    column = table.require(name)
    marks = parts.marked_parts(table, column)
    description = {"by": "split", "column": table.names[column]}
    if by_default:
        if "test" not in marks[dataset.labelled]:  # as in a contest, which keeps those labels
            marks = np.select([marks == "val", marks == "train"], ["test", "train"], "")
        if "test" not in marks[dataset.labelled]:
            return None
        description["why"] = _MARKED
    return Holdout(rows.whole, parts.as_marked(dataset, table, column, marks), description)


def _with_roles(tables: Tables, options: Options) -> list[str]:
    """The columns that cannot decide the split."""
    ids = tables.nodes.names[id_column(tables.nodes, replace(options, id=tables.id or options.id))]
    labels = options.label_names or (*LABELS, "y")
    graph_ids = [options.graph_id] if options.graph_id else GRAPH_IDS
    declared = [name for name, role in options.declared if role != "ignore"]
    return [ids, *labels, *graph_ids, *declared, *options.outcomes]


def _later_and_new(rows: _Rows, holdout: Holdout) -> Holdout:
    """A split by time, in which no copy of an earlier row validates or is tested."""
    description, before = holdout.description | {"why": _TIMED}, holdout.split
    if (groups := _copies(rows)) is None:
        return replace(holdout, description=description)
    split = parts.without_seen(before, groups)
    if not len(split.val) or not len(split.test):
        raise StillgraphError(
            f"the latest rows by {description['column']!r} are all copies of earlier ones; to test "
            "on them all the same, name that column with --time-column, or to test on unseen rows, "
            "name a column that copies share with --group-column"
        )
    description["copies"] = len(before.val) + len(before.test) - len(split.val) - len(split.test)
    return replace(holdout, split=split, description=description, groups=groups)


def _like_rows_together(rows: _Rows, seed: int) -> Holdout:
    tables, whole, dataset = rows.tables, rows.whole, rows.whole.dataset
    if isinstance(tables, Molecules):
        kind, why, groups = "scaffold", _SCAFFOLDS, _molecule_groups(tables, scaffolds=True)
        if len(set(groups[dataset.labelled])) < _LEAST_SCAFFOLDS:
            kind, why, groups = "molecule", _SERIES, _molecule_groups(tables, scaffolds=False)
    elif (copies := _copies(rows)) is not None:
        repeats = len(dataset.labelled) - len(pd.unique(copies[dataset.labelled]))
        kind, why, groups = "copies", f"{repeats:,} row(s) repeat another row", copies
    else:
        return _at_random(rows, seed, _PLAIN)
    if (count := len(pd.unique(groups[dataset.labelled]))) < 3:
        raise StillgraphError(
            f"the labelled rows hold {count} different molecule(s), too few to test a model on new "
            "ones; add more, or give --random-split"
        )
    description = {"by": kind, "why": why, "dates": _dates(rows)}
    return Holdout(whole, parts.keeping_together(dataset, groups, seed), description, groups=groups)


def _copies(rows: _Rows) -> np.ndarray | None:
    tables, whole = rows.tables, rows.whole
    if isinstance(tables, Molecules):
        return _molecule_groups(tables, scaffolds=False)
    inputs = whole.dataset.inputs
    if isinstance(inputs, Database):
        predicted = inputs.tables[inputs.target]
        columns = [field.values for field in predicted.fields if not field.outcome]
        if predicted.references or not columns:  # such a row is more than its columns
            return None
        blocks = [np.nan_to_num(c)[:, None] if c.ndim == 1 else c for c in columns]
        x = sp.hstack([sp.coo_array(block) for block in blocks], "csr", np.float32)
        inputs = Graph(x, inputs.edges)
    elif isinstance(inputs, Graph) and whole.encoding.summaries:
        inputs = whole.encoding.of_node_columns(inputs)
    return copy_groups(inputs, whole.dataset.labelled)


def _molecule_groups(molecules: Molecules, scaffolds: bool) -> np.ndarray:
    return np.unique(skeletons(molecules.smiles, scaffolds), return_inverse=True)[1]


def _at_random(rows: _Rows, seed: int, why: str) -> Holdout:
    description = {"by": "random", "why": why, "dates": _dates(rows)}
    return Holdout(rows.whole, parts.at_random(rows.whole.dataset, seed), description)


def _by_group(rows: _Rows, name: str, seed: int) -> Holdout:
    tables, table, dataset = rows.tables, rows.table, rows.whole.dataset
    if isinstance(tables, Molecules) and _by_molecule(tables, rows.whole.encoding.options, rows.by):
        groups = _molecule_groups(tables, scaffolds=False)
    else:
        column = table.require(name)
        name = table.names[column]
        exact = isinstance(tables, Molecules) or "scaffold" in key(name)
        groups = parts.group_numbers(dataset, table, column, exact)
    description = {"by": "group", "column": name, "dates": _dates(rows)}
    return Holdout(rows.whole, parts.by_group(dataset, groups, name, seed), description, groups)


def _by_molecule(tables: Tables, options: Options, by: SplitBy) -> bool:
    return isinstance(tables, Molecules) and key(by.group_column or "") == key(str(options.smiles))


def _column(tables: Tables, table: Table, name: str, kind: str) -> str:
    """As the labelled table spells it."""
    for other in (tables.nodes, tables.edges) if table.find(None, [key(name)]) is None else ():
        if other.find(None, [key(name)]) is not None:
            raise StillgraphError(
                f"{name!r} is a column of {other.source}, but --{kind}-column divides the "
                f"labelled rows; add such a column to {table.source}"
            )
    return table.names[table.require(name)]


def _links(tables: Tables, options: Options) -> EdgeColumns:
    nodes = tables.nodes
    ids = nodes.ids(id_column(nodes, replace(options, id=tables.id or options.id)))
    return EdgeColumns(tables.edges, options, tables.graphs is not None, ids)


def _read_without(
    tables: Tables, options: Options, names: list[str], times: tuple[str, ...] = ()
) -> Reading:
    """The columns join those that are ignored, so `predict` takes tables with or without them."""
    whole = read_tables(tables, options.ignoring(names), to_fit=True, times=times)
    whole.encoding.options.refuse_second_role(names)  # the labels may have been guessed
    return whole


def _dates(rows: _Rows) -> list[str]:
    """The names of the columns of dates that go unused, with those of the labelled table first."""
    if rows.timeline is not None:
        return []
    tables = rows.tables
    every = [rows.table] if tables is None else [tables.graphs, tables.nodes, tables.edges]
    present = (table for table in every if table is not None)
    return [table.names[column] for table in present for column in date_columns(table)]
