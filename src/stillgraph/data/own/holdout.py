"""A user's files, read and divided for `stillgraph fit`: what a model learns from, and its test."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.copies import copy_groups
from stillgraph.data.dataset import Dataset
from stillgraph.data.own import parts
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.molecules import Molecules, skeletons
from stillgraph.data.own.options import GRAPH_IDS, LABELS, Options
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
from stillgraph.graph.structure import Graph

log = logging.getLogger(__name__)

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
    options = settled(options, edges, graphs)
    with within_memory():
        kept = replace(options, ignore=(*options.ignore, *filter(None, [by.column])))
        tables = open_tables(edges, nodes, graphs, kept, None)
        if by.column is None and not by.random_split:
            holdout = _by_default(tables, options, by, seed)
        elif by.column is None:
            holdout = _at_random(tables, read_tables(tables, options, to_fit=True), seed, _ASKED)
        else:
            holdout = _by_column(tables, options, by, seed)
    kind = holdout.description["by"]
    if by.edge_time_column is not None and kind != "time":
        raise StillgraphError("--edge-time-column goes with --time-column; give both or neither")
    if kind != "random":
        column = holdout.description.get("column")
        origin = f"the split by {kind if column is None else repr(column)}"
        parts.check_parts(holdout.whole.dataset, holdout.split, origin)
    return holdout


def _by_default(tables: Tables, options: Options, by: SplitBy, seed: int) -> Holdout:
    """By a column of parts, or else by time, or else at random with like rows kept together."""
    table, taken, whole = _labelled(tables), _with_roles(tables, options), None
    found = _default_column(table, by, taken, options)
    if (name := found.split_column) is not None:
        column, dividing = table.require(name), parts.dividing_columns(table, name)
        whole, marks = _read_without(tables, options, dividing), parts.marked_parts(table, column)
        if "test" not in marks[whole.dataset.labelled]:  # as in a contest, which keeps those labels
            marks = np.select([marks == "val", marks == "train"], ["test", "train"], "")
        if "test" in marks[whole.dataset.labelled]:
            split = parts.as_marked(whole.dataset, table, column, marks)
            return Holdout(whole, split, {"by": "split", "column": name, "why": _MARKED})
        options = replace(options, ignore=(*options.ignore, *dividing))
        found = _default_column(table, by, [*taken, *dividing], options)
    if found.time_column is not None:
        return _later_and_new(tables, _by_column(tables, options, found, seed))
    return _like_rows_together(tables, whole or read_tables(tables, options, to_fit=True), seed)


def _with_roles(tables: Tables, options: Options) -> list[str]:
    """The columns that cannot decide the split."""
    ids = tables.nodes.names[id_column(tables.nodes, replace(options, id=tables.id or options.id))]
    labels = options.label_names or (*LABELS, "y")
    graph_ids = [options.graph_id] if options.graph_id else GRAPH_IDS
    declared = [name for name, role in options.declared if role != "ignore"]
    return [ids, *labels, *graph_ids, *declared]


def _default_column(table: Table, by: SplitBy, taken: list[str], options: Options) -> SplitBy:
    """An ignored column is no feature, but still orders the rows if no other column does."""
    found = parts.default_split(table, by, [*taken, *options.ignore])
    if found.column is None and options.ignore:
        return parts.default_split(table, by, taken)
    return found


def _later_and_new(tables: Tables, holdout: Holdout) -> Holdout:
    """A split by time, in which no copy of an earlier row validates or is tested."""
    description, before = holdout.description | {"why": _TIMED}, holdout.split
    if (groups := _copies(tables, holdout.whole)) is None:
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


def _like_rows_together(tables: Tables, whole: Reading, seed: int) -> Holdout:
    dataset = whole.dataset
    if isinstance(tables, Molecules):
        kind, why, groups = "scaffold", _SCAFFOLDS, _molecule_groups(tables, scaffolds=True)
        if len(set(groups[dataset.labelled])) < _LEAST_SCAFFOLDS:
            kind, why, groups = "molecule", _SERIES, _molecule_groups(tables, scaffolds=False)
    elif (copies := _copies(tables, whole)) is not None:
        repeats = len(dataset.labelled) - len(set(copies[dataset.labelled]))
        kind, why, groups = "copies", f"{repeats:,} row(s) repeat another row", copies
    else:
        return _at_random(tables, whole, seed, _PLAIN)
    if (count := len(set(groups[dataset.labelled]))) < 3:
        raise StillgraphError(
            f"the labelled rows hold {count} different molecule(s), too few to test a model on new "
            "ones; add more, or give --random-split"
        )
    description = {"by": kind, "why": why, "dates": _dates(tables)}
    return Holdout(whole, parts.keeping_together(dataset, groups, seed), description, groups=groups)


def _copies(tables: Tables, whole: Reading) -> np.ndarray | None:
    if isinstance(tables, Molecules):
        return _molecule_groups(tables, scaffolds=False)
    inputs = whole.dataset.inputs
    if isinstance(inputs, Graph) and whole.encoding.summaries:
        inputs = whole.encoding.of_node_columns(inputs)
    return copy_groups(inputs, whole.dataset.labelled)


def _molecule_groups(molecules: Molecules, scaffolds: bool) -> np.ndarray:
    return np.unique(skeletons(molecules.smiles, scaffolds), return_inverse=True)[1]


def _at_random(tables: Tables, whole: Reading, seed: int, why: str) -> Holdout:
    description = {"by": "random", "why": why, "dates": _dates(tables)}
    return Holdout(whole, parts.at_random(whole.dataset, seed), description)


def _labelled(tables: Tables) -> Table:
    return tables.nodes if tables.graphs is None else tables.graphs


def _by_column(tables: Tables, options: Options, by: SplitBy, seed: int) -> Holdout:
    table, wanted = _labelled(tables), [key(str(by.column))]
    if isinstance(tables, Molecules) and by.group_column and wanted == [key(str(options.smiles))]:
        whole = read_tables(tables, options, to_fit=True)
        groups = _molecule_groups(tables, scaffolds=False)
        return _by_group(tables, whole, groups, by.group_column, seed)
    for other in (tables.nodes, tables.edges) if table.find(None, wanted) is None else ():
        if other.find(None, wanted) is not None:
            raise StillgraphError(
                f"{by.column!r} is a column of {other.source}, but --{by.kind}-column divides the "
                f"labelled rows; add such a column to {table.source}"
            )
    column = table.require(str(by.column))
    name = table.names[column]
    if by.kind == "time":
        return _by_time(tables, options, table, column, by.edge_time_column)
    whole = _read_without(tables, options, parts.dividing_columns(table, name))
    if by.kind == "split":
        split = parts.as_marked(whole.dataset, table, column, parts.marked_parts(table, column))
        return Holdout(whole, split, {"by": "split", "column": name})
    exact = isinstance(tables, Molecules) or "scaffold" in key(name)
    groups = parts.group_numbers(whole.dataset, table, column, exact)
    return _by_group(tables, whole, groups, name, seed)


def _by_group(tables: Tables, whole: Reading, groups: np.ndarray, name: str, seed: int) -> Holdout:
    split = parts.by_group(whole.dataset, groups, name, seed)
    description = {"by": "group", "column": name, "dates": _dates(tables)}
    return Holdout(whole, split, description, groups=groups)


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
        "--tags": options.tags,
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
