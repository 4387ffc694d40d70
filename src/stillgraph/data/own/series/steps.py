"""From a column of times to a clock and its ticks, and from a duration to steps."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.table import Table
from stillgraph.data.own.times import Times
from stillgraph.errors import StillgraphError
from stillgraph.graph.clock import DAY, Clock

_ZONE = r"(?i):\d\d(?:\.\d+)? ?(?:(z|utc|gmt)|(?:utc|gmt)?([+-])(\d\d):?(\d\d)?)$"
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *([a-z]*)")
_MONTH = 365.25 * DAY / 12
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
    **dict.fromkeys(("mo", "month", "months"), _MONTH),
    **dict.fromkeys(("y", "year", "years"), 12 * _MONTH),
}


def read_ticks(
    table: Table, column: int, times: Times, fitted: Clock | None
) -> tuple[Clock, np.ndarray]:
    """The clock, which is a `fitted` one in the table's latest zone, and each row's tick."""
    name = table.names[column]
    if (blank := np.isnan(times.values)).any():
        raise table.error(
            blank.argmax(), f"the time {name!r} is blank; fill it in, or drop the row"
        )
    if fitted and fitted.dates != times.dates:
        kind = "dates" if fitted.dates else "numbers"
        raise StillgraphError(f"{table.source}: the model's times were {kind}; write {name!r} so")
    moments = np.round(times.values * DAY, 3) if times.dates else times.values
    offsets = _offsets(table, column) if times.dates else np.full(len(table), np.nan)
    wall = moments + np.nan_to_num(offsets)
    if fitted is None and np.ptp(moments) == 0:
        raise StillgraphError(f"{table.source}: all rows have one time; give a longer series")
    clock = fitted or _clock(moments, wall, times.dates)
    latest = offsets[moments.argmax()]
    clock = replace(clock, offset=None if np.isnan(latest) else int(latest))
    ticks, regular = clock.ticks(wall if clock.local else moments)
    if not regular.all():
        raise table.error(
            row := regular.argmin(),
            f"the time {table.texts(column)[row]!r} lies between the steps of {clock} that "
            f"{'the model has' if fitted else 'most rows keep'}; correct it, or sum up the rows "
            "at regular times",
        )
    return clock, ticks


def _clock(moments: np.ndarray, wall: np.ndarray, dates: bool) -> Clock:
    """Steps of more than an hour may follow the wall clock through daylight saving."""
    universal = Clock.through(np.unique(moments), dates)
    if not dates or universal.seconds <= 3600:
        return universal
    local = replace(Clock.through(np.unique(wall), dates), local=True)
    if (
        universal.seconds >= DAY
        or local.ticks(wall)[1].mean() >= universal.ticks(moments)[1].mean()
    ):
        return local
    return universal


def _offsets(table: Table, column: int) -> np.ndarray:
    """Each row's seconds east of UTC, or NaN if it states no zone."""
    texts, codes = table.distinct(column)
    found = pd.Series(texts, dtype=object).str.extract(_ZONE)
    seconds = 3600 * found[2].astype(float) + 60 * found[3].astype(float).fillna(0)
    return seconds.mask(found[1] == "-", -seconds).mask(found[0].notna(), 0).to_numpy()[codes]


def wall_shifts(table: Table, column: int, clock: Clock, steps: np.ndarray) -> np.ndarray | None:
    """For `Series.shifts`, from each row's step. A step with no row keeps the zone before it."""
    if clock.offset is None or clock.local:
        return None
    offsets = pd.Series(_offsets(table, column)).fillna(0).groupby(steps).max()
    shifts = offsets.reindex(range(steps.max() + 1)).ffill() // clock.step
    return shifts.to_numpy(np.int64)


def may_repeat(clock: Clock, ticks: np.ndarray) -> np.ndarray:
    """Whether each is a time with no zone that comes twice where daylight saving ends: early on a
    Sunday in October, November or April."""
    if not clock.dates or clock.offset is not None or clock.seconds > 3600:
        return np.zeros(len(ticks), bool)
    when = pd.to_datetime(clock.times(ticks), unit="s")
    return (when.day_of_week == 6) & when.month.isin([4, 10, 11]) & when.hour.isin([1, 2, 3])


def horizon_steps(given: object, clock: Clock) -> int:
    """From a number of steps, or a duration such as 24h."""
    match = _DURATION.fullmatch("1" if given is None else str(given).strip().lower())
    if not match or match[2] not in ("", *_SECONDS):
        raise StillgraphError(
            f"--horizon is {given!r}; give a number of steps, or a duration such as 30min, 24h, "
            "7d, 2w or 6mo"
        )
    steps, unit = float(match[1]), match[2]
    if unit and not clock.dates:
        raise StillgraphError("the times are numbers, so give --horizon as a number of steps")
    if unit:
        steps *= _SECONDS[unit] / clock.seconds
        steps *= 5 / 7 if clock.unit == "weekday" and _SECONDS[unit] > DAY else 1
    if steps < 1 or abs(steps - round(steps)) > 1e-6:
        raise StillgraphError(
            f"--horizon {given} is not one or more whole steps of {clock}; give a number of steps"
        )
    return round(steps)
