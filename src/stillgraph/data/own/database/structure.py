"""The keys, references and times of a schema's tables."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.database.timing import ALWAYS
from stillgraph.data.own.database_layout import DatabaseLayout, TableLayout
from stillgraph.data.own.options import Options
from stillgraph.data.own.table import Table, key, listing
from stillgraph.data.own.times import (
    Times,
    date_columns,
    event_time_columns,
    postdates,
    time_columns,
)
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Entities


def learn_structure(
    schema: DatabaseSchema, tables: Mapping[str, Table], options: Options, time: str | None
) -> DatabaseLayout:
    """With no fields yet. A `time` replaces the one that the schema gives the predicted table."""
    target, found = str(options.table), {}
    for name, table in tables.items():
        form = schema.forms[name]
        if name == target and time is not None:
            form = form.model_copy(update={"time": time, "time_from": None})
        # A reference that is only known afterwards cannot be followed, so it becomes a category.
        outcomes = set(map(key, [*form.outcomes, *options.outcomes]))
        refers = {
            _spelt(table, column): other
            for column, other in form.refers.items()
            if key(column) not in outcomes
        }
        found[name] = TableLayout(
            name,
            _key(schema, name, table),
            tuple(refers.items()),
            time=None
            if form.time is None or table.is_none(form.time)
            else _spelt(table, form.time),
            time_from=form.time_from and _spelt(table, form.time_from),
        )
    declared = time or schema.forms[target].time
    timeless = target if declared is not None and tables[target].is_none(declared) else None
    layouts = _with_inheritance(found, timeless)
    for own in layouts:
        if own.time_from is not None and not own.inherits:
            raise StillgraphError(
                f"{schema.source}: {own.name!r} takes its time from {own.time_from!r}, which is no "
                "reference to rows with times; name such a reference, and give it no `time` too"
            )
    return DatabaseLayout(layouts, target, of_edge_files=schema.of_edge_files)


def check_undated(
    schema: DatabaseSchema, tables: Mapping[str, Table], layout: DatabaseLayout
) -> None:
    """Every row sees all of a table with no time, so that must hold no events."""
    if not layout.table(layout.target).is_dated:
        return
    for own in layout.tables:
        form, table = schema.forms[own.name], tables[own.name]
        if own.is_dated or form.time is not None:
            continue
        found = [table.names[column] for column in event_time_columns(table, layout.dates)]
        if names := [name for name in found if name not in form.linking_columns]:
            raise StillgraphError(
                f"{schema.source}: {own.name!r} has the times {listing(names)} but no `time`, so "
                f"rows would see its future; add `time: {names[0]}`, or `time: none` if all its "
                "rows were always known"
            )


def check_backdated(
    schema: DatabaseSchema,
    tables: Mapping[str, Table],
    layout: DatabaseLayout,
    entities: Mapping[str, Entities],
) -> None:
    """Rows that all have a later date than they inherit may not have existed before that date."""
    if not layout.table(layout.target).is_dated:
        return
    for own in layout.tables:
        form, table, inherited = schema.forms[own.name], tables[own.name], entities[own.name].times
        if inherited is None or own.time or form.time or own.time_from or not len(table):
            continue
        inherited = np.where(inherited == ALWAYS, np.nan, inherited)
        for name, times in _own_dates(table, layout.dates).items():
            if name not in form.linking_columns and postdates(times, inherited):
                raise StillgraphError(
                    f"{schema.source}: {own.name!r} has no `time`, so its rows would count from "
                    f"the time of what they refer to, but their {name!r} is later; add `time: "
                    f"{name}` if they exist only from then on, or else `time_from: "
                    f"{own.inherits[0]}` with {name!r} among any `outcomes`"
                )


def _own_dates(table: Table, dates: bool) -> dict[str, np.ndarray]:
    """By column, in days if the database has `dates`."""
    written = set(date_columns(table)).intersection(time_columns(table))
    named = set(event_time_columns(table, dates))
    found = {}
    for column in sorted(named | written if dates else named - written):
        with suppress(StillgraphError):  # only some of its values are dates
            times = Times.of(table, column)
            found[table.names[column]] = times.values / ((dates and times.per_day) or 1)
    return found


def _key(schema: DatabaseSchema, name: str, table: Table) -> str | None:
    declared, referring = schema.forms[name].key, schema.referring_columns(name)
    if declared is not None or not referring:
        return declared and _spelt(table, declared)
    own = set(map(key, schema.forms[name].refers))
    names = [key(column) for column in referring]
    # A table that extends another one shares its key, while a `parent` is no key.
    column = table.find(None, [*(other for other in names if other not in own), "id"])
    column = table.find(None, names) if column is None else column
    if column is None:
        raise StillgraphError(
            f"{schema.source}: {referring[0]!r} refers to {name!r}, which has no key; under `key`, "
            f"name one of {listing(table.names)}"
        )
    return table.names[column]


def _with_inheritance(
    tables: Mapping[str, TableLayout], timeless: str | None
) -> tuple[TableLayout, ...]:
    """Each table with no time takes that of what it refers to, over any number of steps."""
    found = dict(tables)
    for _ in tables:
        for own in tables.values():
            if own.time is None and own.name != timeless:
                dated = [column for column, other in own.refers if found[other].is_dated]
                chosen = [column for column in dated if own.time_from in (None, column)]
                found[own.name] = replace(own, inherits=tuple(chosen))
    return tuple(found.values())


def _spelt(table: Table, name: str) -> str:
    return table.names[table.require(name)]
