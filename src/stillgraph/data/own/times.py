"""The times of rows and of edges, as numbers or as days."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.numbers import days, is_dates, numbers
from stillgraph.data.own.table import Table, key, keys, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_TIME_NAMES = ("time", "timestamp", "ts", "date", "datetime", "createdat", "timestep", "year")
_TIME_WORD = re.compile(r"(?i:timestamp|[\W_](date|ts)$)|[a-z]Date$")
_EVENT = re.compile(r"(?i:date|time|^(day|when)$|ed$|[\W_](at|on|day)$)|[a-z](At|On)$")
_BIRTH = re.compile(r"birth|(?<![a-z])(dob|born)(?![a-z])", re.IGNORECASE)  # an age, and no event
_REMEDY = "write times as numbers, or as dates such as 2024-12-31"
_PROBED = 1000  # rows
NEARLY_ALL = 0.9  # of the rows
_DAY, _PER_SECOND = 86_400, (1, 10**3, 10**6, 10**9)
# In Unix seconds: 1990 to 2039 for a column that may hold anything, and 1973 to 2128 for times.
_RECENT, _POSSIBLE = (631_152_000, 2_208_988_800), (10**8, 5 * 10**9)


@dataclass(frozen=True)
class Times:
    values: np.ndarray  # NaN for a blank
    dates: bool  # whether they count days since 1970

    @classmethod
    def of(cls, table: Table, column: int) -> "Times":
        plain = table.floats(column)
        if is_dates(table, column) if plain is None else _are_compact_dates(plain):
            return cls(days(table, column), dates=True)
        return cls(numbers(table, column, _REMEDY, np.float64), dates=False)

    @property
    def per_day(self) -> int | None:
        """How many of its units make a day, if these are dates or Unix times."""
        known = self.values[~np.isnan(self.values)]
        if self.dates or not len(known):
            return 1 if self.dates else None
        return _epoch_units_a_day(np.median(known, keepdims=True), _POSSIBLE)

    def shown(self, time: float) -> str:
        if not self.dates or abs(time) > _POSSIBLE[1]:
            return f"{time:.15g}"
        moment = np.datetime64(round(time * _DAY), "s")
        return str(moment).replace("T", " ").removesuffix(" 00:00:00")


def date_columns(table: Table) -> list[int]:
    """Those that hold dates, judging by rows from all over the table."""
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
    found = set(date_columns(table))
    for column, name in enumerate(table.names):
        if (values := table.floats(column)) is None or np.isnan(values).all():
            continue
        named = _is_named_like_times(name)
        if named or _look_like_unix_times(values) or _are_compact_dates(values):
            found.add(column)
    return sorted(column for column in found if not _BIRTH.search(table.names[column]))


def event_time_columns(table: Table, dates: bool) -> list[int]:
    """Those that are named like the time of an event, and hold dates or else plain numbers."""
    found = []
    for column in time_columns(table):
        name = table.names[column]
        if _is_named_like_times(name) or _EVENT.search(name):
            with suppress(StillgraphError):  # only some of its values are dates
                found += [column] * (not dates or Times.of(table, column).per_day is not None)
    return found


def postdates(times: np.ndarray, others: np.ndarray) -> bool:
    """Whether nearly all rows have these times, and they lie after the others more than before."""
    later, earlier = (times > others).sum(), (times < others).sum()
    return bool(np.mean(~np.isnan(times)) >= NEARLY_ALL and later > earlier)


def _is_named_like_times(name: str) -> bool:
    return bool(keys(name).intersection(_TIME_NAMES) or _TIME_WORD.search(name))


def _look_like_unix_times(values: np.ndarray) -> bool:
    """Large numbers that would all lie within one hour are rather measurements with an offset."""
    per_day = _epoch_units_a_day(values, _RECENT)
    return per_day is not None and np.nanmax(values) - np.nanmin(values) > per_day / 24


def _epoch_units_a_day(values: np.ndarray, span: tuple[int, int]) -> int | None:
    """None unless some unit makes all these numbers Unix times within the span."""
    first, last = np.nanmin(values), np.nanmax(values)
    return next((n * _DAY for n in _PER_SECOND if n * span[0] <= first <= last < n * span[1]), None)


def _are_compact_dates(values: np.ndarray) -> bool:
    """Such as 20241231."""
    known = values[~np.isnan(values)]
    if not len(known) or known.min() < 19000101 or known.max() > 20991231:
        return False
    return bool(
        np.isin(known // 100 % 100, range(1, 13)).all() and np.isin(known % 100, range(1, 32)).all()
    )


def edge_time_column(links: EdgeColumns, given: str | None, time_column: str) -> int | None:
    """The column that dates the edges, if there is one."""
    table = links.table
    if given is not None:
        return None if table.is_none(given) else table.require(given)
    if (same := table.find(None, [key(time_column)])) not in (None, *links.ends):
        return same
    found = [i for i in time_columns(table) if i not in (*links.ends, links.weight)]
    found = [i for i in found if not table.is_plain(i)] or found  # dates come before numbers
    if len(found) > 1:
        raise StillgraphError(
            f"{table.source}: any of {listing([table.names[i] for i in found])} may date the "
            "edges; name one with --edge-time-column"
        )
    if found:
        log.warning("%s: took %r for the edges' times", table.source, table.names[found[0]])
        return found[0]
    log.warning(
        "%s: found no column of times, so each edge counts as known once its ends exist; if "
        "there is one, name it with --edge-time-column",
        table.source,
    )
    return None


def edge_times(table: Table, column: int, of_rows: Times) -> np.ndarray:
    """Each edge's time, in the unit of the rows' times."""
    times, name = Times.of(table, column), table.names[column]
    values, blank = times.values, np.isnan(times.values)
    own, other = times.per_day, of_rows.per_day
    if times.dates and not of_rows.dates:  # whole milliseconds convert exactly
        values, own = (values * 1000 * _DAY).round(), 1000 * _DAY
    if own and other:
        values = values / (own // other) if own >= other else values * (other // own)
    elif (own or other) and not blank.all() and not ranges_meet(times, of_rows):
        kinds = ["dates or Unix times" if unit else "numbers" for unit in (own, other)]
        raise StillgraphError(
            f"{table.source}: {name!r} holds {kinds[0]}, but the time column holds {kinds[1]}; "
            "write both alike, or give --edge-time-column another column or none"
        )
    if blank.any():
        log.warning(
            "%s: %r is blank for %d edge(s), so they are left out",
            *(table.source, name, blank.sum()),
        )
    return values


def ranges_meet(one: Times, other: Times) -> bool:
    """Whether both are numbers, and their ranges meet."""
    start = max(np.nanmin(one.values), np.nanmin(other.values))
    end = min(np.nanmax(one.values), np.nanmax(other.values))
    return not (one.dates or other.dates) and start <= end
