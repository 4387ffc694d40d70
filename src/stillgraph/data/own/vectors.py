"""Columns whose cells hold vectors, such as embeddings, spread over a column for each entry."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.table import Table, check_cells, is_numbers, key, on_threads
from stillgraph.graph.validation import as_array

_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|nan|NaN"
_BETWEEN = r"\s*+[,;|]\s*+|\s++"
_LISTED = rf"(?:{_NUMBER})(?:(?:{_BETWEEN})(?:{_NUMBER}))"
_BRACKETED = re.compile(rf"\[\s*+(?:{_LISTED}*+)?\s*+\]|[({{]\s*+{_LISTED}++\s*+[)}}]")
_BARE = re.compile(rf"{_LISTED}{{2,}}+")  # with two entries, it could be a decimal comma
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.\s]\d{2,3})*[,.\s]\d{3}([.,]\d+)?")
# As Python prints a tensor or an array, and NumPy's numbers in a list.
_PRINTED = re.compile(r"(?:tensor|array)\((\[[^\[\]]*+\])[^\[\]]*\)|np\.\w++\(([^()]*+)\)")
_PROBED = 200  # rows


def with_vectors_spread(table: Table, kept: Collection[str]) -> Table:
    """The entries of `x` become `x 0`, `x 1` and so on. The columns named in `kept` stay."""
    names, columns, kept = [], [], set(map(key, kept))
    others = [number for number, name in enumerate(table.names) if key(name) not in kept]
    on_threads(table.is_plain, others)  # the table keeps what this parses
    for number, name in enumerate(table.names):
        if key(name) in kept or (matrix := _vectors(table, number)) is None:
            names.append(name)
            columns.append(table.columns[number])
        else:
            names += [f"{name} {i}" for i in range(matrix.shape[1])]
            columns += list(matrix.T)
    return table if names == table.names else replace(table, names=names, columns=columns)


def _vectors(table: Table, column: int) -> np.ndarray | None:
    """[rows, entries], with NaN for a blank cell; or None if the column holds something else."""
    cells, name = table.columns[column], table.names[column]
    if is_numbers(cells):
        return None
    if isinstance(cells, np.ndarray) and any(map(_is_array, cells)):
        try:
            rows = [
                None if _is_gap(cell) else as_array(cell).astype(float).ravel() for cell in cells
            ]
        except (TypeError, ValueError):
            return None
    else:
        if table.floats(column) is not None or not _holds_written_vectors(table, column):
            return None
        rows = [_parsed(table, row, name, text) for row, text in enumerate(table.texts(column))]
    known = [row for row, vector in enumerate(rows) if vector is not None]
    lengths = [len(vector) for vector in rows if vector is not None]
    for row, length in zip(known, lengths, strict=True):
        if length != lengths[0]:
            raise table.error(
                row,
                f"the vector in {name!r} has {length} entries, but that on {table.place(known[0])} "
                f"has {lengths[0]}; give all the same length, or name the column under `ignore`",
            )
    check_cells(table.source, len(rows) * lengths[0])
    matrix = np.full((len(rows), lengths[0]), np.nan)
    matrix[known] = [vector for vector in rows if vector is not None]
    return matrix


def _is_array(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _is_gap(cell: object) -> bool:
    return not _is_array(cell) and bool(pd.isna(cell))


def _holds_written_vectors(table: Table, column: int) -> bool:
    if isinstance(cells := table.columns[column], np.ndarray) and any(
        isinstance(c, dict | set) for c in cells
    ):
        return False
    texts = [_unwrapped(text) for text in table.distinct(column)[0][:_PROBED] if text]
    vectors = [
        _BRACKETED.fullmatch(text)
        or (_BARE.fullmatch(text) and not _THOUSANDS.fullmatch(text))
        or (text.startswith("[") and "..." in text)
        for text in texts
    ]
    return 2 * sum(map(bool, vectors)) > len(texts)


def _unwrapped(text: str) -> str:
    return _PRINTED.sub(r"\1\2", text) if "(" in text else text


def _parsed(table: Table, row: int, name: str, text: str) -> np.ndarray | None:
    if (text := _unwrapped(text)).lower() in MISSING:
        return None
    if not (_BRACKETED.fullmatch(text) or _BARE.fullmatch(text)):
        cause = "was cut short with ... when it was saved" if "..." in text else "cannot be read"
        raise table.error(
            row, f"the vector in {name!r} {cause}; write all its numbers, as in [1, 2]"
        )
    return np.array(re.findall(_NUMBER, text), float)
