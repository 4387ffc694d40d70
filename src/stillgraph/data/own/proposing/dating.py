"""When the rows of each table happened, and which of their dates were known only later."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from stillgraph.data.own.proposing import names
from stillgraph.data.own.proposing.draft import Draft
from stillgraph.data.own.table import listing
from stillgraph.data.own.times import NEARLY_ALL, Times, postdates, time_columns
from stillgraph.errors import StillgraphError

NO_TIME = "none"
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "ts", "dt", "at", "on", "utc", "day"}
_STARTS = {
    "created", "creation", "create", "ordered", "placed", "opened", "open", "posted", "sent",
    "submitted", "joined", "join", "signup", "registered", "registration", "start", "started",
    "issued", "booked", "purchase", "purchased", "event", "occurred", "added", "inserted",
}  # fmt: skip
_SEQUELS = {
    "shipped", "ship", "shipping", "delivered", "delivery", "closed", "close", "paid", "resolved",
    "completed", "finished", "end", "ended", "returned", "return", "cancelled", "canceled",
    "refunded", "approved", "churned", "churn", "left", "death", "died",
}  # fmt: skip
_REVISIONS = {
    "updated", "update", "modified", "edited", "changed", "last", "latest", "deleted", "due",
    "expires", "expiry", "expiration", "until",
}  # fmt: skip


class _Moment(IntEnum):
    """What a column's name says that it dates. The first is the best time for a row."""

    EVENT = 0
    START = 1
    UNKNOWN = 2
    SEQUEL = 3
    REVISION = 4


@dataclass(frozen=True)
class _Dated:
    column: str
    moment: _Moment
    values: np.ndarray  # in days if `calendar`, with NaN for a gap
    calendar: bool

    @property
    def filled(self) -> float:
        return float(np.mean(~np.isnan(self.values)))

    @property
    def dates_most_rows(self) -> bool:
        """A later step that many rows have not reached cannot be their time."""
        return self.filled >= (NEARLY_ALL if self.moment >= _Moment.SEQUEL else 0.5)

    @property
    def preference(self) -> tuple[int, float, float]:
        return self.moment, -round(self.filled, 1), float(np.nanmedian(self.values))


def propose_times(drafts: list[Draft]) -> None:
    """A table that has a `time` already keeps it."""
    dated = {draft: _dated_columns(draft) for draft in drafts}
    if any(own.calendar for columns in dated.values() for own in columns):
        # Plain numbers cannot be compared with dates, and are rather durations or years.
        dated = {
            d: [own for own in dated[d] if own.calendar or own.column == d.time] for d in dated
        }
    times: dict[Draft, np.ndarray] = {}
    for draft in drafts:
        _take_own_time(draft, dated[draft], _Moment.UNKNOWN, times)
    _inherit(drafts, dated, times)
    # An event with no time would be seen from the start, so a late time is better than none.
    referred = {table for draft in drafts for table in draft.refers.values() if table != draft.name}
    for draft in drafts:
        if draft not in times and draft.refers and draft.name not in referred:
            _take_own_time(draft, dated[draft], _Moment.REVISION, times)
    for draft in drafts:
        others = [own for own in dated[draft] if own.column != draft.time]
        draft.outcomes += [own.column for own in others if _is_later(own, times.get(draft))]
        if draft not in times and len(draft.table) and time_columns(draft.table):
            draft.time = draft.time or NO_TIME


def _dated_columns(draft: Draft) -> list[_Dated]:
    table, free = draft.table, draft.free_columns()
    columns = [table.names[number] for number in time_columns(table)] if len(table) else []
    columns = [column for column in columns if column in free and _may_be_a_time(draft, column)]
    found = []
    for column in [*columns, draft.time] if draft.time and draft.time != NO_TIME else columns:
        try:
            times = Times.of(table, table.require(column))
        except StillgraphError as error:
            # It may still become the time, so that `fit` refuses it and no row sees the future.
            draft.comments.append(f"{error}.")
            times = Times(np.zeros(len(table)), dates=True)
        if not np.isnan(times.values).all():
            days = times.values / (times.per_day or 1)
            found.append(_Dated(column, _moment(column, draft.name), days, bool(times.per_day)))
    return found


def _may_be_a_time(draft: Draft, column: str) -> bool:
    """Large numbers may be amounts or phone numbers, so their name must agree."""
    if not draft.table.is_plain(draft.table.require(column)):
        return True
    telling = {*_TIME_WORDS, *_STARTS, *_SEQUELS, *_REVISIONS, "year", "timestep"}
    return bool(telling.intersection(names.words(column)))


def _moment(column: str, table: str) -> _Moment:
    words = set(names.words(column)) - _TIME_WORDS
    of_the_table = {word for word in words if names.shares_a_stem(word, table)}
    if words & _REVISIONS:
        return _Moment.REVISION
    if words & _SEQUELS:  # a shipment's own event is that it was shipped
        return _Moment.UNKNOWN if of_the_table & _SEQUELS else _Moment.SEQUEL
    if words == of_the_table:
        return _Moment.EVENT
    return _Moment.START if words & _STARTS else _Moment.UNKNOWN


def _take_own_time(
    draft: Draft, dated: list[_Dated], latest: _Moment, times: dict[Draft, np.ndarray]
) -> None:
    if draft.time:
        fitting = [own for own in dated if own.column == draft.time]
    else:
        fitting = [own for own in dated if own.moment <= latest and own.dates_most_rows]
    if fitting:
        best = min(fitting, key=lambda own: own.preference)
        draft.time, times[draft] = best.column, best.values


def _inherit(
    drafts: list[Draft], dated: dict[Draft, list[_Dated]], times: dict[Draft, np.ndarray]
) -> None:
    """A row cannot be older than what it refers to, so it takes the time of its latest parent.

    If nearly all rows have a later date, they may exist only from then on, so they take that.
    Predicted rows do not, since they would see more.
    """
    by_name = {draft.name: draft for draft in drafts}
    for draft in _parents_first(by_name):
        if draft in times or draft.time:
            continue
        offered = {
            column: _parent_times(draft, column, by_name[table], times[by_name[table]])
            for column, table in draft.refers.items()
            if by_name[table] in times
        }
        if not offered:
            continue
        latest = pd.DataFrame(offered).max(axis=1)
        later = [own for own in dated[draft] if postdates(own.values, latest.to_numpy())]
        if later and "label" not in draft.columns.values():
            _take_own_time(draft, later, _Moment.REVISION, times)
            draft.comments.append(
                f"If its rows exist before their {draft.time!r}, replace `time` with `time_from: "
                f"{next(iter(offered))}`, and add that column to `outcomes`."
            )
            continue
        times[draft] = latest.to_numpy()
        always = (column for column in offered if (offered[column] == latest).all())
        draft.time_from = next(always, None)
        if draft.time_from is None:
            draft.comments.append(f"Each row takes its latest time by {listing(list(offered))}.")


def _parents_first(by_name: dict[str, Draft]) -> list[Draft]:
    """Tables may refer to each other in a circle, which is then cut anywhere."""
    seen: set[str] = set()
    ordered: list[Draft] = []

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for parent in by_name[name].refers.values():
                visit(parent)
            ordered.append(by_name[name])

    for name in by_name:
        visit(name)
    return ordered


def _parent_times(draft: Draft, column: str, parent: Draft, times: np.ndarray) -> pd.Series:
    by_key = pd.Series(times).groupby(parent.ids(str(parent.key))).first()
    return draft.ids(column).map(by_key).astype(float)


def _is_later(dated: _Dated, times: np.ndarray | None) -> bool:
    if dated.moment >= _Moment.SEQUEL:
        return True
    return times is not None and bool((dated.values > times).any())
