"""A long or a wide table of values in time, and any edges, as a `Series`."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stillgraph.data.own.encoding import Encoding, encode
from stillgraph.data.own.kinds import booleans
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.numbers import numbers
from stillgraph.data.own.options import NODE_IDS, Options
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.series import layout as columns
from stillgraph.data.own.series.edges import read_edges
from stillgraph.data.own.series.layout import SeriesLayout
from stillgraph.data.own.series.steps import horizon_steps, may_repeat, read_ticks, wall_shifts
from stillgraph.data.own.sources import Source, open_table
from stillgraph.data.own.spelling import shortest_spellings
from stillgraph.data.own.table import Table, key, keys, natural
from stillgraph.data.own.times import Times
from stillgraph.data.series_dataset import CHANNEL
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.clock import Clock
from stillgraph.graph.series import SERIES, Series
from stillgraph.resources import require_memory

log = logging.getLogger(__name__)

_MOST_STEPS_A_TIME = 5  # of the steps between the first and the last, for each that has a row


@dataclass(frozen=True)
class SeriesReading:
    series: Series
    encoding: Encoding
    layout: SeriesLayout
    steps: np.ndarray  # of each row of the table


@dataclass(frozen=True)
class _Cells:
    """What the table's rows hold."""

    ids: list[str]
    nodes: np.ndarray  # each row's first node
    values: np.ndarray  # [rows, nodes in a row, columns]
    x: np.ndarray


def open_series(nodes: Source, options: Options, time: str | None) -> Table:
    given = nodes if isinstance(nodes, list | tuple) else [nodes]
    if len(given) != 1 or nodes is None:
        raise StillgraphError("a forecast reads one table of values in time; give it as --nodes")
    names = {key(name) for name in (time or "time", "date", *options.label_names)}
    expected = Expected(lambda row: any(keys(cell.strip()) & names for cell in row))
    table = open_table(given[0], "nodes", expected, options.encoding)
    if not len(table):
        raise StillgraphError(f"{table.source} has no rows; give the values so far")
    return table


def read_first(
    edges: Source, table: Table, options: Options, layout: SeriesLayout, horizon: object
) -> SeriesReading:
    """Settle the columns' roles and the clock. `layout` only names the columns of times."""
    time = table.require(layout.time)
    times = Times.of(table, time)
    clock, ticks = read_ticks(table, time, times, None)
    encoding = Encoding(SERIES, options, (), False, (CHANNEL,))
    covariates: tuple[str, ...] = ()
    if options.label_names:
        taken = {time, *map(table.require, options.label_names)}
        several = 1.5 * len(np.unique(ticks)) < len(ticks)
        if several or table.find(options.id, NODE_IDS) is not None:
            options = columns.with_id_column(table, options, taken)
        taken |= set() if options.id is None else {table.require(options.id)}
        encoding, covariates = columns.long_encoding(
            table, options, taken, _nodes(table, options)[1]
        )
    elif options.id is not None:
        raise StillgraphError("with --id the table is a long one; name its values with --label")
    steps = horizon_steps(horizon, clock)
    layout = replace(layout, clock=clock, horizon=steps, covariates=covariates)
    return _reading(edges, table, times, ticks, encoding, layout, fitted=False)


def read_like(edges: Source, nodes: Source, like: Encoding, layout: SeriesLayout) -> SeriesReading:
    table = open_series(nodes, like.options, layout.time)
    time = table.require(layout.time)
    times = Times.of(table, time)
    clock, ticks = read_ticks(table, time, times, layout.clock)
    return _reading(edges, table, times, ticks, like, replace(layout, clock=clock), fitted=True)


def _reading(
    edges: Source,
    table: Table,
    times: Times,
    ticks: np.ndarray,
    encoding: Encoding,
    layout: SeriesLayout,
    fitted: bool,
) -> SeriesReading:
    cells = (_long if encoding.options.label_names else _wide)(table, encoding, layout)
    channels, start = len(encoding.names), int(ticks.min())
    steps = ticks - start
    if not (known := ~np.isnan(cells.values[:, :, :channels]).all(axis=(1, 2))).any():
        raise StillgraphError(f"{table.source} has no value to forecast from; fill some in")
    _check_density(table, steps, layout.clock)
    kept = _distinct_rows(table, ticks, cells, layout) & (steps <= steps[known].max())
    shape = (steps[known].max() + 1, len(cells.ids), cells.values.shape[2])
    work = "a series of {:,} steps, {:,} nodes and {:,} column(s)".format(*shape)
    require_memory(8 * int(np.prod(shape)), work, "use fewer steps or nodes")
    values = np.full(shape, np.nan)
    places = cells.nodes[kept, None] + np.arange(cells.values.shape[1])
    values[steps[kept, None], places] = cells.values[kept]

    ids = Table(table.source, ["id"], [np.array(cells.ids, object)])
    found = read_edges(edges, ids, times, encoding, layout, fitted)
    timed: Json = {}
    if found.times is not None:  # an edge is known from the first row that is not before it
        moments, first = np.unique(times.values, return_index=True)
        listed = np.r_[steps[first], steps.max() + 1][moments.searchsorted(found.times)]
        others = frozenset(np.setdiff1d(listed, listed[found.rows]).tolist())
        timed = {"edge_steps": listed[found.rows], "listing_steps": others}
    if not fitted:
        encoding = replace(encoding, weighted=found.weights is not None, ends=found.end_names)
        layout = replace(layout, edge_time=found.time_name)
    series = Series(
        *(cells.x, found.ends, found.weights),
        values=values,
        channels=channels,
        horizon=layout.horizon,
        clock=layout.clock,
        start=start,
        shifts=wall_shifts(table, table.require(layout.time), layout.clock, steps),
        ids=tuple(cells.ids),
        **timed,
    )
    return SeriesReading(series, encoding, layout, steps)


def _nodes(table: Table, options: Options) -> tuple[list[str], np.ndarray]:
    """The sorted ids of a long table, and each row's place among them."""
    if options.id is None:
        return [options.label_names[0]], np.zeros(len(table), np.int64)
    codes, texts = pd.factorize(filled(table, table.require(options.id)))
    shorter = shortest_spellings(texts)
    spelt = [shorter.get(text, text) for text in texts]
    ids = sorted(set(spelt), key=natural)
    return ids, pd.Index(ids, object).get_indexer(spelt)[codes]


def _long(table: Table, encoding: Encoding, layout: SeriesLayout) -> _Cells:
    ids, nodes = _nodes(table, encoding.options)
    changing = map(table.require, (*encoding.names, *layout.covariates))
    values = np.column_stack([_numbers(table, column) for column in changing])
    static = [table.require(column.name) for column in encoding.columns]
    x = encode(columns.static_table(table, static, nodes), encoding.columns)
    return _Cells(ids, nodes, values[:, None], x)


def _wide(table: Table, encoding: Encoding, layout: SeriesLayout) -> _Cells:
    own = columns.node_columns(table, encoding.options, {table.require(layout.time)})
    values = np.column_stack([_numbers(table, column) for column in own])
    ids, x = [table.names[column] for column in own], np.ones((len(own), 1), np.float32)
    return _Cells(ids, np.zeros(len(table), np.int64), values[:, :, None], x)


def _numbers(table: Table, column: int) -> np.ndarray:
    flags = booleans(table, column, alone=True)
    return numbers(table, column, dtype=np.float64) if flags is None else flags


def _check_density(table: Table, steps: np.ndarray, clock: Clock) -> None:
    distinct = np.unique(steps)
    if distinct[-1] > _MOST_STEPS_A_TIME * len(distinct):
        after = distinct[np.diff(distinct).argmax() + 1]
        raise table.error(
            (steps == after).argmax(),
            f"most steps of {clock} have no row, and the longest gap ends here; correct the "
            "times, write months as in 2024-12, or sum up the rows at regular times",
        )


def _distinct_rows(
    table: Table, ticks: np.ndarray, cells: _Cells, layout: SeriesLayout
) -> np.ndarray:
    """All rows, but for the second pass through an hour that daylight saving repeats."""
    places = pd.Series((ticks - ticks.min()) * len(cells.ids) + cells.nodes)
    earlier = places.groupby(places).cumcount().to_numpy()
    again = np.flatnonzero(earlier)
    wrong = again[(earlier[again] > 1) | ~may_repeat(layout.clock, ticks[again])]
    if len(wrong):
        first = table.place(int((places == places[wrong[0]]).argmax()))
        cause = f"{cells.ids[cells.nodes[wrong[0]]]!r} has this time in {first} too; keep one row"
        if cells.values.shape[1] > 1:
            cause = f"this time is in {first} too; keep one row, or for a long table give --label"
        raise table.error(wrong[0], cause)
    if len(again):
        log.warning(
            "%s, %s: left out %d row(s) of the hour that repeats when daylight saving ends; times "
            "with a zone, as in 02:00+01:00, keep both",
            *(table.source, table.place(int(again[0])), len(again)),
        )
    return earlier == 0
