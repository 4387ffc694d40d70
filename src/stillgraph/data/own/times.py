"""The times of rows and of edges, as numbers or as days."""

import logging
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.numbers import days, is_dates, numbers
from stillgraph.data.own.table import Table, key, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_TIME_NAMES = ("time", "timestamp", "ts", "date", "datetime", "createdat", "timestep", "year")
_REMEDY = "write times as numbers, or as dates such as 2024-12-31"
_PROBED = 1000  # rows
_PER_SECOND = (1, 10**3, 10**6, 10**9)
_EARLIEST, _LATEST = 631_152_000, 2_208_988_800  # seconds


@dataclass(frozen=True)
class Times:
    values: np.ndarray  # NaN for a blank
    dates: bool  # whether they count days since 1970

    @classmethod
    def of(cls, table: Table, column: int) -> "Times":
        if table.floats(column) is None and is_dates(table, column):
            return cls(days(table, column), dates=True)
        return cls(numbers(table, column, _REMEDY, np.float64), dates=False)

    def shown(self, time: float) -> str:
        if not self.dates:
            return f"{time:.15g}"
        moment = np.datetime64(round(time * 86_400), "s")
        return str(moment).replace("T", " ").removesuffix(" 00:00:00")


def date_columns(table: Table) -> list[int]:
    """Those that hold ISO dates, judging by rows from all over the table."""
    sample, found = table.with_rows(np.arange(0, len(table), len(table) // _PROBED + 1)), []
    for column in range(len(table.names)):
        with suppress(StillgraphError):  # nested values
            if not table.is_plain(column) and is_dates(sample, column):
                found.append(column)
    return found


def time_columns(table: Table) -> list[int]:
    """Those of dates, and those of numbers that are Unix times or are named like times.

    The caller leaves out the columns that have another role, such as ids and labels.
    """
    named = {table.find(None, [name]) for name in _TIME_NAMES}
    numeric = [
        column
        for column in range(len(table.names))
        if table.is_plain(column) and (column in named or _epoch_unit(table.floats(column)))
    ]
    return sorted({*date_columns(table), *numeric})


def _epoch_unit(values: np.ndarray | None) -> int | None:
    """How many of these numbers make a second, if they are all Unix times from 1990 to 2039."""
    if values is None or np.isnan(values).all():
        return None
    first, last = np.nanmin(values), np.nanmax(values)
    return next((n for n in _PER_SECOND if n * _EARLIEST <= first and last < n * _LATEST), None)


def edge_time_column(links: EdgeColumns, given: str | None, time_column: str) -> int | None:
    """The column that dates the edges, if there is one."""
    table = links.table
    if given is not None:
        undated = key(given) == "none" and table.find(None, ["none"]) is None
        return None if undated else table.require(given)
    if (same := table.find(None, [key(time_column)])) not in (None, *links.ends):
        return same
    named = {table.find(None, [name]) for name in _TIME_NAMES}
    found = [i for i in date_columns(table) if i not in links.ends]
    found = found or sorted(i for i in named if i is not None and i not in links.ends)
    if len(found) > 1:
        raise StillgraphError(
            f"{table.source}: any of {listing([table.names[i] for i in found])} may date the "
            "edges; name one with --edge-time-column"
        )
    if found:
        log.warning("%s: took %r for the edges' times", table.source, table.names[found[0]])
        return found[0]
    log.warning(
        "%s: found no column of times, so all edges count as known from the start; if there is "
        "one, name it with --edge-time-column",
        table.source,
    )
    return None


def edge_times(table: Table, column: int, of_rows: Times) -> np.ndarray:
    """Each edge's time, in the unit of the rows' times."""
    times, name = Times.of(table, column), table.names[column]
    blank = np.isnan(times.values)
    if times.dates != of_rows.dates and not blank.all():
        own, other = ("dates", "numbers") if times.dates else ("numbers", "dates")
        raise StillgraphError(
            f"{table.source}: {name!r} holds {own}, but the time column holds {other}; write both "
            "alike, or give --edge-time-column another column or none"
        )
    if blank.any():
        log.warning(
            "%s: %r is blank for %d edge(s), so only the final refit uses them",
            *(table.source, name, blank.sum()),
        )
    whole_days = of_rows.dates and not (np.nan_to_num(of_rows.values) % 1).any()
    return np.floor(times.values) if whole_days else times.values  # a date means all of its day
