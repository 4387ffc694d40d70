"""A table's other columns as fields: the role of each, and its values."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.data.own.database_layout import FieldLayout
from stillgraph.data.own.kinds import Role, booleans, column_role, seldom_repeats
from stillgraph.data.own.numbers import days, numbers
from stillgraph.data.own.spelling import usual_spelling
from stillgraph.data.own.table import Table, key, natural
from stillgraph.data.own.tags import tag_sets
from stillgraph.data.own.words import words_of
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Field

_NUMERIC = ("number", "boolean", "date")
_REMEDY = "correct it, or give the column the role `category` or `ignore`"


def field_role(table: Table, column: int, declared: str | None) -> Role:
    """A column that is only partly numbers or dates is a category, if its values repeat."""
    role = column_role(table, column, declared)
    if declared or role.role not in _NUMERIC:
        return role
    try:
        values = _numbers(table, column, role.role)
    except StillgraphError:
        if seldom_repeats(table, column):
            reason = f"only some of its values are plain {role.role}s"
            return replace(role, role="ignore", reason=reason)
        return replace(role, role="category")
    return replace(role, role="ignore", reason="it is empty") if np.isnan(values).all() else role


def learn_field(table: Table, column: int, role: str, outcome: bool) -> FieldLayout:
    lists = tag_sets(table, column)[0] if role == "tags" else []
    tags = sorted({tag for own in lists for tag in own or ()}, key=natural)
    return FieldLayout(table.names[column], role, outcome, tuple(tags))


def read_field(table: Table, layout: FieldLayout) -> Field:
    name, role = layout.name, layout.role
    if layout.outcome and table.find(None, [key(name)]) is None:  # it is not known yet
        table = Table(table.source, [name], [np.full(len(table), "", object)])
    column = table.require(name)
    if role in _NUMERIC:
        kind = "date" if role == "date" else "number"
        field = Field(name, kind, _numbers(table, column, role))
    elif role == "category":
        field = _category(table, column, name)
    elif role == "tags":
        lists, codes = tag_sets(table, column, layout.tags)
        field = _bag(name, "tags", [own or () for own in lists], codes)
    else:
        texts, codes = table.distinct(column)
        field = _bag(name, "text", [words_of(text) for text in texts], codes)
    return replace(field, outcome=layout.outcome)


def _numbers(table: Table, column: int, role: str) -> np.ndarray:
    if role == "date":
        return days(table, column)
    flags = booleans(table, column, alone=True)
    return numbers(table, column, _REMEDY, np.float64) if flags is None else flags


def _category(table: Table, column: int, name: str) -> Field:
    values, codes = table.distinct(column)
    spelt = [usual_spelling(value) for value in values]
    names = sorted(set(spelt) - {""}, key=natural)
    places = pd.Index(names, object).get_indexer(pd.Index(spelt, object))
    return Field.of_codes(name, places.astype(np.int32)[codes], names)


def _bag(name: str, kind: str, lists: Sequence[Iterable[str]], codes: np.ndarray) -> Field:
    """`codes` holds each row's place among the lists."""
    entries = pd.Series(map(list, lists), dtype=object).explode().dropna()
    columns, names = pd.factorize(entries, sort=True)
    cells = (entries.index.to_numpy(np.int32), columns.astype(np.int32))
    counts = sp.csr_array((np.ones(len(columns), np.float32), cells), (len(lists), len(names)))
    return Field(name, kind, counts[codes], names.tolist())
