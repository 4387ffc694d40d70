"""The column of an edge table that says which rows are links, and which are known non-links."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from stillgraph.data.own.numbers import is_numeric, numbers
from stillgraph.data.own.options import WEIGHTS, Options
from stillgraph.data.own.spelling import truth
from stillgraph.data.own.table import Table, key
from stillgraph.errors import StillgraphError

_LABELS = ("label", "y", "link", "linked", "islink")
_RATINGS = ("rating", "stars", "vote", "sign")
_WORDS = dict.fromkeys(("positive", "pos", "like", "up", "+"), True)
_WORDS |= dict.fromkeys(("negative", "neg", "dislike", "down", "-"), False)
_REMEDY = "write 1 for a link and 0 for none, or name the column under --ignore"


def label_column(table: Table, options: Options, taken: Collection[int | None]) -> int | None:
    """The one that `label` names, or else the first of a usual name that denies some link."""
    if options.label_names:
        return table.find(None, map(key, options.label_names))  # a later table may list only links
    ignored = set(map(key, options.ignore))
    for name in (*_LABELS, *_RATINGS, *WEIGHTS):
        if name in ignored or (column := table.find(None, [name])) is None or column in taken:
            continue
        values = _values(table, column)
        are_classes = name in _LABELS and (values > 1).any()
        if (values <= 0).any() and not are_classes:
            return column
    return None


def rating_column(table: Table, options: Options, ends: Collection[int]) -> int | None:
    """The one that `label` names, if it says more than yes and no, or else one of a usual name."""
    named = table.find(None, map(key, options.label_names))
    if named is not None and (_values(table, named) > 1).any():
        return named
    ignored = set(map(key, options.ignore))
    column = table.find(None, [name for name in _RATINGS if name not in ignored])
    return None if column is None or column in ends or not is_numeric(table, column) else column


def are_links(table: Table, column: int) -> np.ndarray:
    values = numbers(table, column, _REMEDY) if is_numeric(table, column) else _said(table, column)
    if (unknown := np.isnan(values)).any():
        value, name = table.texts(column)[unknown.argmax()], table.names[column]
        cause = f"{value!r} in the column {name!r} does not say whether the pair is linked"
        raise table.error(unknown.argmax(), f"{cause}; {_REMEDY}")
    return values > 0


def refuse_possible_labels(table: Table, unused: Collection[int]) -> None:
    """A column of yes and no may describe links, or deny them. So may ratings with no header."""
    for column in unused:
        values, name = _values(table, column), table.names[column]
        if re.fullmatch(r"(train|val|test)mask|is(train|val|test)", key(name)):
            continue
        placed_so = key(name) in _LABELS or (table.bare and column == 2)
        may_deny = placed_so or np.isin(values, (-1, 0, 1)).all()
        if may_deny and (values <= 0).any() and (values > 0).any():
            raise StillgraphError(
                f"{table.source}: the column {name!r} may say which pairs are linked; give "
                f"--label {name!r} if rows with {table.texts(column)[(values <= 0).argmax()]!r} "
                f"are no links, or --ignore {name!r} if all rows are links"
            )


def _values(table: Table, column: int) -> np.ndarray:
    """With NaN for whatever is neither a number nor a word for yes or no."""
    with suppress(StillgraphError):  # nested values, or numbers that cannot be read
        return numbers(table, column) if is_numeric(table, column) else _said(table, column)
    return np.full(len(table), np.nan)


def _said(table: Table, column: int) -> np.ndarray:
    texts, codes = table.distinct(column)
    return np.array([_WORDS.get(text.lower(), truth(text)) for text in texts], float)[codes]
