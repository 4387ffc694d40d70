"""The edges between the nodes of a series."""

from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.resolving import resolve
from stillgraph.data.own.series.layout import SeriesLayout
from stillgraph.data.own.sources import Source, open_tables
from stillgraph.data.own.table import Table, Tables, key
from stillgraph.data.own.times import Times, edge_time_column, edge_times
from stillgraph.errors import StillgraphError


@dataclass(frozen=True)
class SeriesEdges:
    ends: np.ndarray  # [2, edges]
    weights: np.ndarray | None = None
    rows: np.ndarray | None = None  # each edge's in its table
    end_names: tuple[str, ...] = ()
    times: np.ndarray | None = None  # of the table's rows, in the unit of the series' times
    time_name: str | None = None


def read_edges(
    source: Source,
    ids: Table,
    times: Times,
    encoding: Encoding,
    layout: SeriesLayout,
    fitted: bool,
) -> SeriesEdges:
    """`ids` has one column. For a `fitted` model, the edges of nodes that it lacks are dropped."""
    if fitted and bool(encoding.ends) != (source is not None):
        had, remedy = ("with", "give them") if encoding.ends else ("without", "leave them out")
        raise StillgraphError(f"the model was fitted {had} edges; {remedy}")
    if source is None or (isinstance(source, Table) and not len(source)):
        return SeriesEdges(np.empty((2, 0), np.int64))
    options = replace(encoding.options, id=ids.names[0], label=None)
    tables = open_tables(source, ids, None, options, None)
    table, refuses = tables.edges, options.unlisted == "refuse" and not fitted
    links = EdgeColumns(table, options, False, ids.texts(0))
    links.log_notes()
    if fitted and encoding.weighted != (links.weight is not None):
        had = "weights" if encoding.weighted else "no weights"
        raise StillgraphError(f"the model's edges had {had}; give {table.source} the same")
    listed = Tables(table, ids, declared=tables.declared)
    _, pairs = resolve(listed, links, 0, None, "refuse" if refuses else "drop")
    rows, ends = links.listed(pairs, options.undirected or table.undirected, mirrored=True)
    weights = links.weights()
    found = SeriesEdges(ends, None if weights is None else weights[rows], rows, links.end_names)
    column = table.find(layout.edge_time) if fitted else _time_column(links, layout, options)
    links.note_unused(set() if column is None else {column}, options)
    if column is None:
        return found
    if (blank := np.isnan(Times.of(table, column).values)).any():
        raise table.error(
            blank.argmax(), "the edge has no time; give the one from which it is known"
        )
    moments = edge_times(table, column, times)
    if times.dates and not (np.nan_to_num(times.values) % 1).any():  # a step is all of its day
        moments = np.floor(moments)
    return replace(found, times=moments, time_name=table.names[column])


def _time_column(links: EdgeColumns, layout: SeriesLayout, options: Options) -> int | None:
    if layout.edge_time is None and not links.unused(options):
        return None
    found = edge_time_column(links, layout.edge_time, layout.time)
    ignored = found is not None and key(links.table.names[found]) in map(key, options.ignore)
    return None if ignored and layout.edge_time is None else found
