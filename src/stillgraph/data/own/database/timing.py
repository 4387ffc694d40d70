"""The times of all tables in one unit, be they a table's own or those of what it refers to."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import cast

import numpy as np

from stillgraph.data.own.database_layout import DatabaseLayout, TableLayout
from stillgraph.data.own.numbers import days
from stillgraph.data.own.table import Table, listing
from stillgraph.data.own.times import Times, ranges_meet
from stillgraph.errors import StillgraphError
from stillgraph.graph.appended import appended
from stillgraph.graph.database import Database, Entities

log = logging.getLogger(__name__)

ALWAYS = -1e30  # the time of a row that has no dated row to take one from


def with_units(layout: DatabaseLayout, tables: Mapping[str, Table]) -> DatabaseLayout:
    """Dates and Unix times become days. They cannot be compared with plain numbers."""
    columns = {own.name: own.time for own in layout.tables if own.time is not None}
    every = {name: Times.of(tables[name], tables[name].require(columns[name])) for name in columns}
    times = {name: own for name, own in every.items() if not np.isnan(own.values).all()}
    units = {name: own.per_day for name, own in times.items()}
    dated = [name for name in units if units[name]]
    plain = [name for name in units if not units[name]]
    for name in dated if plain else ():
        if not any(ranges_meet(times[name], times[other]) for other in plain):
            raise StillgraphError(
                f"{tables[plain[0]].source}: {columns[plain[0]]!r} holds numbers, but "
                f"{columns[name]!r} in {tables[name].source} holds dates or Unix times; write "
                "both alike, or name another column for the times"
            )
    if plain or not dated:
        return layout
    own_units = (replace(own, per_day=units.get(own.name)) for own in layout.tables)
    return replace(layout, tables=tuple(own_units), dates=True)


def own_times(table: Table, own: TableLayout, layout: DatabaseLayout) -> np.ndarray:
    name = str(own.time)
    column = table.require(name)
    written = own.per_day == 1 and not table.is_plain(column)  # as dates, however few are valid
    times = Times(days(table, column), dates=True) if written else Times.of(table, column)
    blank = np.isnan(times.values)
    if blank.any() and own.name != layout.target:
        log.warning("%s: %r is blank in %d row(s)", table.source, name, blank.sum())
    if blank.all():
        return times.values
    per_day = times.per_day or (own.per_day if own.per_day != 1 else None)
    if layout.dates and per_day:
        return times.values / per_day
    if layout.dates or times.dates:
        wanted = "dates or Unix times" if layout.dates else "plain numbers"
        cause = f"the model was fitted with {wanted} in {name!r}; write these times alike"
        raise table.error(blank.argmin(), cause)
    return times.values


def with_inherited_times(
    tables: Mapping[str, Entities], layout: DatabaseLayout, earlier: Mapping[str, Entities]
) -> dict[str, Entities]:
    """The tables that have no times of their own take those that they refer to. Their rows follow
    those of any `earlier` tables."""
    heirs = [own for own in layout.tables if own.inherits and own.name in tables]
    found = dict(tables)
    for own in heirs:
        found[own.name] = replace(found[own.name], times=np.full(found[own.name].count, ALWAYS))
    settled = False
    while not settled:  # references may form chains and circles, and times only ever rise
        settled = True
        for own in heirs:
            times, before = _latest(found, earlier, own, layout.target), found[own.name].times
            settled &= before is not None and np.array_equal(times, before, equal_nan=True)
            found[own.name] = replace(found[own.name], times=times)
    return found


def _latest(
    tables: Mapping[str, Entities], earlier: Mapping[str, Entities], own: TableLayout, target: str
) -> np.ndarray:
    latest = np.full(tables[own.name].count, ALWAYS)
    for reference in map(tables[own.name].reference, own.inherits):
        name, given = reference.table, reference.rows >= 0
        parts = [cast(np.ndarray, part[name].times) for part in (earlier, tables) if name in part]
        parents = np.full(len(latest), np.nan if own.time_from else ALWAYS)
        parents[given] = reduce(appended, parts)[reference.rows[given]]
        # Among the predicted rows, one with no time is no event, as a shop among payments is not.
        skips_blanks = name == target and not own.time_from
        latest = np.maximum(latest, np.nan_to_num(parents, nan=ALWAYS) if skips_blanks else parents)
    return latest


def with_resolution(layout: DatabaseLayout, tables: Mapping[str, Entities]) -> DatabaseLayout:
    """If the predicted rows have the time of day, a row with only a day may lie anywhere in it."""
    times = tables[layout.target].times
    if not layout.dates or times is None or _are_days(times):
        return layout
    coarse = (
        replace(own, precision=float(_are_days(tables[own.name].times))) for own in layout.tables
    )
    return replace(layout, tables=tuple(coarse))


def at_resolution(tables: Mapping[str, Entities], layout: DatabaseLayout) -> dict[str, Entities]:
    given = {own.name: replace(tables[own.name], precision=own.precision) for own in layout.tables}
    return given | {name: tables[name] for name in layout.implied}


def note_rest_of_day(database: Database) -> None:
    """A predicted row with only a day stands at its start, which hides its own rows of that day."""
    if not database.dates or database.times is None or not _are_days(database.times):
        return
    hidden: dict[str, np.ndarray] = {}
    for name, reference in database.referring_to(database.target):
        if (times := database.tables[name].times) is not None:
            after = times - np.r_[database.times, np.nan][reference.rows]
            later = (after > 0) & (after >= database.delay) & (after < 1)
            hidden[name] = later | hidden.get(name, False)
    if names := [name for name in hidden if hidden[name].any()]:
        log.warning(
            "the rows of %r have only days, so each is scored at the start of its day, and does "
            "not see the %s row(s) of %s that refer to it later that day; if it is scored once "
            "the day is over, give --delay 1d",
            *(database.target, f"{sum(own.sum() for own in hidden.values()):,}", listing(names)),
        )


def _are_days(times: np.ndarray | None) -> bool:
    return times is not None and not (np.nan_to_num(times) % 1).any()
