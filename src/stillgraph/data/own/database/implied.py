"""Ids that have no table of their own. Each refers to an implied table of its distinct values."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.database.keys import KeyIndex
from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.database_layout import DatabaseLayout
from stillgraph.data.own.kinds import column_role
from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.options import Options
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table, key, keys
from stillgraph.errors import StillgraphError

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$")
_MOST_DISTINCT = 0.9  # of the values of a column that repeats


def with_implied_tables(
    layout: DatabaseLayout, schema: DatabaseSchema, tables: Mapping[str, Table], options: Options
) -> DatabaseLayout:
    """An implied table is named like the first column that refers to it."""
    if layout.of_edge_files:
        return layout
    flagged = [*options.label_names, *options.outcomes, *(name for name, _ in options.declared)]
    free = {}
    for own in layout.tables:
        named = [*own.single_columns, *schema.forms[own.name].named_columns, *flagged]
        taken = set(map(key, named))
        free[own.name] = [name for name in tables[own.name].names if not keys(name) & taken]
    implied: dict[str, str] = {}
    refers = {own.name: list(own.refers) for own in layout.tables}
    for name, column in implying_columns(tables, free):
        unused = f"{column} values" if column in schema.forms else column
        refers[name].append((column, implied.setdefault(key(column), unused)))
    referring = (replace(own, refers=tuple(refers[own.name])) for own in layout.tables)
    return replace(layout, tables=tuple(referring), implied=tuple(implied.values()))


def implying_columns(
    tables: Mapping[str, Table], free: Mapping[str, Collection[str]]
) -> list[tuple[str, str]]:
    """Each with its table's name, among the columns that are `free` of any role.

    An id that repeats in one table counts in all, but for a bare `id`, which any table may have.
    """
    ids = [(name, own) for name in free for own in free[name] if _holds_ids(tables[name], own)]
    repeating = [(name, column) for name, column in ids if _repeats(tables[name], column)]
    shared = {key(column) for _, column in repeating} - {"id"}
    return [pair for pair in ids if pair in repeating or key(pair[1]) in shared]


def implied_keys(columns: Iterable[tuple[Table, str]], earlier: KeyIndex | None) -> np.ndarray:
    """The distinct values of these columns, but for any `earlier` ones."""
    values = (text for table, name in columns for text in _values(table, table.require(name)))
    found = np.array(sorted(set(map(meaning, values))), object)
    return found if earlier is None else found[earlier.rows(found) < 0]


def _holds_ids(table: Table, name: str) -> bool:
    if not _ID_NAME.search(name) or table.names.count(name) > 1:
        return False
    column = table.require(name)
    if (numbers := table.floats(column)) is not None:
        return not (np.nan_to_num(numbers) % 1).any()
    try:
        return column_role(table, column, None).role not in ("tags", "text", "date", "boolean")
    except StillgraphError:  # nested values
        return False


def _repeats(table: Table, name: str) -> bool:
    column = table.require(name)
    texts, codes = table.distinct(column)
    values = _values(table, column)
    filled = pd.Index(texts, object).isin(values)[codes].sum()
    return 1 < len(values) <= _MOST_DISTINCT * filled


def _values(table: Table, column: int) -> list[str]:
    return [text for text in table.distinct(column)[0] if text.lower() not in MISSING]
