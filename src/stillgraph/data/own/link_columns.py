"""The rows of an edge table as interactions, with their times, ratings and other columns."""

import logging
from dataclasses import replace

import numpy as np

from stillgraph.data.own.database.fields import field_role, learn_field, read_field
from stillgraph.data.own.database_layout import FieldLayout
from stillgraph.data.own.edge_labels import rating_column
from stillgraph.data.own.kinds import declared_roles
from stillgraph.data.own.link_layout import LinkLayout
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.numbers import days, is_dates, is_numeric, numbers
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import columns_of_parts
from stillgraph.data.own.table import Table, key, listing
from stillgraph.data.own.times import Times
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Field
from stillgraph.graph.interactions import Interactions

log = logging.getLogger(__name__)


def learn_layout(edges: EdgeColumns, options: Options, time: str | None) -> LinkLayout:
    """Other columns describe what has happened, so only edges with times get fields."""
    table, rating = edges.table, rating_column(edges.table, options, edges.ends)
    ratings = None if rating is None else table.names[rating]
    if time is None:
        return LinkLayout(ratings=ratings)
    column, declared = table.require(time), declared_roles(table, options)
    described = set(edges.feature_columns(replace(options, edge_features=())))
    described -= {column, rating, *columns_of_parts(table, [])}
    roles = {own: field_role(table, own, declared.get(own)).role for own in sorted(described)}
    fields = tuple(
        learn_field(table, own, role, outcome=False)
        for own, role in roles.items()
        if role != "ignore"
    )
    dates = Times.of(table, column).per_day is not None
    return LinkLayout(table.names[column], dates, ratings, fields)


def rows_of_interactions(
    edges: EdgeColumns, pairs: np.ndarray, undirected: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The table's row and the two ends of each. A loop is none."""
    rows, ends = edges.listed(pairs, undirected)
    kept = ends[0] != ends[1]
    return (rows, ends) if kept.all() else (rows[kept], ends[:, kept])


def read_interactions(
    edges: EdgeColumns, pairs: np.ndarray, undirected: bool, layout: LinkLayout
) -> Interactions:
    """`pairs` has the two nodes of each of the table's rows, or -1 for one that was dropped."""
    table, weights = edges.table, edges.weights()
    rows, ends = rows_of_interactions(edges, pairs, undirected)
    denied = np.zeros(len(table), bool) if weights is None else weights == 0
    if absent := [name for name in layout.roles if table.find(None, [key(name)]) is None]:
        log.warning(
            "%s lacks the column(s) %s, which count as blank", table.source, listing(absent)
        )
    fields = [_field(table, own) for own in layout.fields]
    if layout.time is not None and edges.weight is not None and weights is not None:
        fields.append(Field("weight", "number", weights))
    return Interactions(
        ends,
        denied[rows],
        times=None if layout.time is None else _filled_times(table, layout, denied)[rows],
        dates=layout.dates,
        ratings=None if layout.ratings is None else _ratings(table, layout.ratings)[rows],
        fields=tuple(replace(field, values=field.values[rows]) for field in fields),
        weights=None if edges.weight is None or weights is None else weights[rows],
    )


def read_times(table: Table, column: int, dates: bool) -> np.ndarray:
    """In days if the model's are `dates`, and with NaN for a blank."""
    in_text = dates and not table.is_plain(column)
    if in_text and (is_dates(table, column) or not is_numeric(table, column)):
        return days(table, column)  # which refuses a word as no date
    times = Times.of(table, column)
    if np.isnan(times.values).all() or not (dates or times.dates):
        return times.values
    if not dates or (per_day := times.per_day) is None:
        fitted = "dates or Unix times" if dates else "plain numbers"
        raise StillgraphError(
            f"{table.source}: the model's times were {fitted}, but those in "
            f"{table.names[column]!r} are not; write them alike"
        )
    return times.values / per_day


def _filled_times(table: Table, layout: LinkLayout, denied: np.ndarray) -> np.ndarray:
    """A non-link with no time is known from the start."""
    if (column := table.find(None, [key(str(layout.time))])) is None:
        raise StillgraphError(
            f"the model reads each edge's time; give {table.source} the column {layout.time!r}"
        )
    times = read_times(table, column, layout.dates)
    if (blank := np.isnan(times) & (~denied | denied.all())).any():
        cause = f"the time column {layout.time!r} is blank for {blank.sum()} edge(s)"
        raise table.error(blank.argmax(), f"{cause}; fill it in, or fit with --random-split")
    return np.where(np.isnan(times), np.nanmin(times, initial=np.inf), times)


def _ratings(table: Table, name: str) -> np.ndarray:
    if (column := table.find(None, [key(name)])) is None:
        return np.full(len(table), np.nan)
    return numbers(table, column, "give a number, or name the column under --ignore", np.float64)


def _field(table: Table, layout: FieldLayout) -> Field:
    """Like an outcome, a column may be absent from a later table."""
    return replace(read_field(table, replace(layout, outcome=True)), outcome=False)
