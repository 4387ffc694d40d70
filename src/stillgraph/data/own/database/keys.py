"""A table's keys, and the rows that references to them mean."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stillgraph.data.own.resolving import filled, unique_index
from stillgraph.data.own.spelling import respelt
from stillgraph.data.own.table import Cells, Table, is_integers


def read_keys(table: Table, name: str, earlier: np.ndarray | None = None) -> np.ndarray:
    """As text, after any `earlier` ones. None is blank, and none repeats."""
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
    found, earlier = found.astype(object), earlier.astype(object)
    if (repeated := pd.Index(respelt(found, earlier), object).isin(earlier)).any():
        cause = f"the key {found[repeated.argmax()]!r} is known already; give a new row a new key"
        raise table.error(repeated.argmax(), cause)
    return np.r_[earlier, found]


def referred_rows(table: Table, name: str, other: str, keys: np.ndarray) -> np.ndarray:
    """For each row, the place among the `other` table's keys that it names, or -1 for a blank."""
    values, codes = table.distinct(table.require(name))
    index = pd.Index(keys, object)
    places = index.get_indexer(pd.Index(values, object))
    if (absent := (places < 0) & (values != "")).any():
        places[absent] = index.get_indexer(pd.Index(respelt(values[absent], index), object))
    if (unknown := ((places < 0) & (values != ""))[codes]).any():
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
