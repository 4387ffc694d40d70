"""A database's rows as a user sees them: in an answer, and in the example of a request."""

from typing import cast

import numpy as np
import pandas as pd

from stillgraph.data.own.database_layout import DatabaseLayout, TableLayout
from stillgraph.data.own.durations import duration, horizon_of
from stillgraph.data.own.encoding import Encoding
from stillgraph.files import Json
from stillgraph.graph.database import BAGS, Database, Field

_DAY = 86_400  # seconds
_BLOCK_ROWS = 100_000  # whose times are Python strings at once
_KINDS = {"boolean": "number"}  # of a field, where it differs from its role


def is_read_like(database: Database, encoding: Encoding) -> bool:
    """Whether its columns have the fitted roles, and things become known as late as they did."""
    layout, options = layout_of(encoding), encoding.options
    per_day = 1 if layout.dates else None
    lengths = duration("", options.delay, per_day), horizon_of(options.horizon, per_day)
    timing = (database.target, database.dates, database.delay, database.horizon)
    return (
        timing == (layout.target, layout.dates, *lengths)
        and set(database.label_names) >= set(encoding.classes or encoding.names)
        and all(_has_table(database, own) for own in layout.tables)
    )


def layout_of(encoding: Encoding | None) -> DatabaseLayout:
    assert encoding is not None
    assert encoding.database is not None
    return encoding.database


def row_ids(database: Database, rows: np.ndarray) -> list[str]:
    """Their keys, or else their numbers."""
    keys = database.tables[database.target].keys
    return list(map(str, (rows if keys is None else keys[rows]).tolist()))


def row_columns(
    database: Database, rows: np.ndarray, encoding: Encoding | None
) -> pd.DataFrame | None:
    """For a table with no key, the references and the time, which tell a reader its rows."""
    table = database.tables[database.target]
    if table.keys is not None:
        return None
    columns = {}
    for own in table.references:
        referred, keys = own.rows[rows], np.full(len(rows), None)
        places, distinct = pd.factorize(referred[referred >= 0])
        named = cast(np.ndarray, database.tables[own.table].keys)[distinct].astype(object)
        keys[referred >= 0] = named[places]
        columns[own.column] = pd.array(keys, "string")
    name = layout_of(encoding).table(database.target).time
    if name is not None and table.times is not None:
        blocks = np.array_split(table.times[rows], 1 + len(rows) // _BLOCK_ROWS)
        shown = (pd.Series(shown_times(own, database.dates), dtype="string") for own in blocks)
        columns[name] = pd.concat(shown).array
    return pd.DataFrame(columns, index=range(len(rows)), dtype="string")


def shown_times(times: np.ndarray, dates: bool) -> np.ndarray:
    """As text that reads back as the same times, with None for a blank."""
    known = np.nan_to_num(times)
    if dates:
        moments = (known * _DAY).round().astype("datetime64[s]")
        texts = np.strings.replace(np.datetime_as_string(moments), "T00:00:00", "")
    else:
        texts = np.strings.mod("%.15g", known)
    return np.where(np.isnan(times), np.array(None), texts)


def latest_time(database: Database) -> str | None:
    return shown_times(np.array([database.latest]), database.dates)[0]


def row_request(database: Database, encoding: Encoding | None, kept: bool) -> Json:
    """What a model stores about its input: a made-up row for each table, and, if the database is
    `kept`, the id of a fitted row."""
    tables = layout_of(encoding).tables
    rows = {own.name: _typical_row(database, own) for own in tables}
    return {"rows": rows, "node": row_ids(database, np.arange(1))[0] if kept else None}


def _has_table(database: Database, own: TableLayout) -> bool:
    if (table := database.tables.get(own.name)) is None:
        return False
    fields = {(field.name, field.kind, field.outcome) for field in table.fields}
    fitted = {(one.name, _KINDS.get(one.role, one.role), one.outcome) for one in own.fields}
    references = {(reference.column, reference.table) for reference in table.references}
    dated = table.times is not None
    return fields >= fitted and references >= set(own.refers) and dated == own.is_dated


def _typical_row(database: Database, own: TableLayout) -> Json:
    """It is new, refers to nothing, and has the latest time."""
    row: Json = dict.fromkeys(column for column, _ in own.refers)
    if own.key is not None:
        row = {own.key: "a new key"} | row
    if own.time is not None:
        row[own.time] = latest_time(database)
    return row | {field.name: _typical(field) for field in database.tables[own.name].fields}


def _typical(field: Field) -> str | float | None:
    if field.kind in BAGS:
        return field.names[field.values.sum(axis=0).argmax()] if len(field.names) else None
    known = np.sort(field.values[~np.isnan(field.values)])
    if not len(known):
        return None
    median = known[[len(known) // 2]]
    return shown_times(median, dates=True)[0] if field.kind == "date" else float(median[0])
