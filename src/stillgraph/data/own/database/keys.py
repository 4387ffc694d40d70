"""A table's keys, and the rows that references to them mean."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.resolving import filled, unique_index
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Cells, Table, is_integers


class KeyIndex:
    """The rows of a table by their keys. Those of any `earlier` index come first."""

    def __init__(self, keys: np.ndarray, earlier: "KeyIndex | None" = None) -> None:
        self.keys, self._earlier = keys, earlier

    def rows(self, values: np.ndarray) -> np.ndarray:
        """With -1 for a value that is no key, however a number is spelt."""
        rows = self._spelt_so(values)
        if (absent := (rows < 0) & (values != "")).any():
            respelt = [self._spelling(meaning(value)) for value in values[absent]]
            rows[absent] = self._spelt_so(np.array(respelt, object))
        return rows

    def _spelt_so(self, values: np.ndarray) -> np.ndarray:
        rows = self._index.get_indexer(pd.Index(values, object))
        if self._earlier is None:
            return rows
        return np.where(rows < 0, self._earlier._spelt_so(values), len(self._earlier.keys) + rows)

    def _spelling(self, usual: str) -> str:
        return self._unusual.get(usual, self._earlier._spelling(usual) if self._earlier else usual)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys, object)

    @cached_property
    def _unusual(self) -> dict[str, str]:
        """The keys that are not in their usual spelling, under that one."""
        return dict(sorted((meaning(key), key) for key in self._index if meaning(key) != key))


def read_keys(table: Table, name: str, earlier: KeyIndex | None) -> np.ndarray:
    """As text. None is blank, and none repeats another or an `earlier` one."""
    column = table.require(name)
    whole = _integers(table.columns[column])
    if whole is not None and len(whole) and pd.Index(whole).is_unique:
        width = max(len(str(whole.min())), len(str(whole.max())))
        found = whole.astype(f"U{width}")  # far smaller than a Python string for each
    else:
        found = filled(table, column)
        unique_index(table, found, found)
    if earlier is None:
        return found
    found = found.astype(object)
    if (repeated := earlier.rows(found) >= 0).any():
        cause = f"the key {found[repeated.argmax()]!r} is known already; give a new row a new key"
        raise table.error(repeated.argmax(), cause)
    return found


def referred_rows(table: Table, name: str, other: str, keys: KeyIndex) -> np.ndarray:
    """For each row, the row of the `other` table that it names, or -1 for a blank.

    A word such as NULL is a blank too, unless it is a key.
    """
    values, codes = table.distinct(table.require(name))
    places = keys.rows(values)
    absent = (places < 0) & (values != "")
    absent[absent] = [value.lower() not in MISSING for value in values[absent]]
    if (unknown := absent[codes]).any():
        row = unknown.argmax()
        raise table.error(
            row,
            f"{values[codes[row]]!r} in {name!r} is no key of the table {other!r} "
            f"({unknown.sum():,} row(s) refer to nothing); add it there, or leave it blank",
        )
    return places[codes]


def _integers(cells: Cells) -> np.ndarray | None:
    """None unless each cell is an integer in its usual spelling, which 007 is not."""
    if isinstance(cells, np.ndarray):
        return cells if is_integers(cells) else None
    with suppress(pa.ArrowInvalid):
        whole = cells.cast(pa.int64())
        if pc.all(pc.equal(whole.cast(cells.type), cells)).as_py():
            return whole.to_numpy()
    return None
