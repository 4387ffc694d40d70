"""A user's series with its split: by default the last fifth is tested."""

from dataclasses import dataclass

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy, default_split, dividing_columns, marked_parts
from stillgraph.data.own.series.layout import SeriesLayout, time_column
from stillgraph.data.own.series.reading import SeriesReading, open_series, read_first
from stillgraph.data.own.sources import Source
from stillgraph.data.own.table import Table
from stillgraph.data.own.times import time_columns
from stillgraph.data.series_dataset import last_percent, series_dataset, split_by_time
from stillgraph.data.splits import PARTS, Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json

NO_SCHEMA = "a forecast has no schema; give `fit` the series as --nodes, and any --edges"
# The options that do not apply to forecasts, each with the reason.
_NOT_FOR_FORECASTS = {
    **dict.fromkeys(("graphs", "graph_id", "smiles", "bipartite"), "the nodes form one graph"),
    **dict.fromkeys(
        ("group_column", "random_split", "split_per_source"), "the latest steps are tested"
    ),
    "table": "the series is the one table of --nodes",
    "unlabelled": "a blank is a gap",
    "delay": "a forecast starts after the last step",
    "edge_features": "only the edges' weights and times are read",
}
_OWN = ("time_column", "split_column", "edge_time_column", "horizon")


@dataclass(frozen=True)
class SeriesHoldout:
    reading: SeriesReading
    dataset: Dataset
    split: Split
    description: Json  # of the split
    settings: Json  # the options that `Options` lacks, with the defaults that were chosen


def read_series_holdout(edges: Source, nodes: Source, given: Json) -> SeriesHoldout:
    """`given` has the fields of `Options` and `SplitBy`, and `horizon`."""
    for name, reason in _NOT_FOR_FORECASTS.items():
        if given.get(name) not in (None, False, [], ()):
            flag = f"--{name.replace('_', '-')}"
            raise StillgraphError(f"with --problem forecast, {reason}; leave out {flag}")
    options = Options.of({k: v for k, v in given.items() if k not in (*_OWN, *_NOT_FOR_FORECASTS)})
    time, marks, edge_time, horizon = (
        None if given.get(name) is None else str(given[name]) for name in _OWN
    )
    table = open_series(nodes, options, time)
    time = table.names[time_column(table, time, options)]
    marks = marks or _split_column(table, time, options)
    if marks is not None:
        marks = table.names[table.require(marks)]
        options = options.ignoring(dividing_columns(table, marks))
    reading = read_first(edges, table, options, SeriesLayout(time, edge_time=edge_time), horizon)
    series = reading.series
    dataset = series_dataset(series, reading.encoding.names)
    if marks is None:
        split = split_by_time(dataset, last_percent(series))
    else:
        split = split_by_time(dataset, *_marked_steps(table, marks, reading.steps))
    firsts = series.times(np.array([split.val[0], split.test[0]]) // series.nodes + 1).tolist()
    description = {"by": "time" if marks is None else "split", "column": marks or time}
    description |= dict(zip(("first_validation", "first_test"), firsts, strict=True))
    chosen = (time, marks, reading.layout.edge_time, series.horizon)
    return SeriesHoldout(reading, dataset, split, description, dict(zip(_OWN, chosen, strict=True)))


def _split_column(table: Table, time: str, options: Options) -> str | None:
    """The one that `fit` finds for any problem, such as a column that is named split."""
    taken = [time, *options.label_names, *options.ignore]
    taken += [table.names[column] for column in time_columns(table)]
    return default_split(table, SplitBy(), taken).split_column


def _marked_steps(table: Table, name: str, steps: np.ndarray) -> tuple[int, int | None, int]:
    """The first step of the test, the first of any validation, and the one after the test."""
    parts = marked_parts(table, table.require(name))
    marked = {part: steps[parts == part] for part in PARTS}
    for part in ("train", "test"):
        if not len(marked[part]):
            raise StillgraphError(f"{table.source}: no row has {part!r} in {name!r}; mark some")
    latest = marked["train"].max()
    for part in PARTS[1:]:
        if (early := (parts == part) & (steps <= latest)).any():
            raise table.error(
                early.argmax(),
                f"this {part} row is not later than every row of an earlier part; in {name!r}, "
                "mark train, val and test in the order of time, alike for all nodes",
            )
        latest = marked[part].max(initial=latest)
    val = int(marked["val"].min()) if len(marked["val"]) else None
    return int(marked["test"].min()), val, int(latest) + 1
