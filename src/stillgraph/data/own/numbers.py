"""A table's column as numbers."""

import re
from contextlib import suppress

import numpy as np

from stillgraph.data.own.table import Table

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand or about one
# Such as $5, 12 % or 1,234.5: meant as numbers, so never to be taken for categories.
_DRESSED = re.compile(r"[(+-]?[$€£¥]?\s?-?\d[\d\s.,']*[%$€£¥)]?")


def is_numeric(table: Table, column: int) -> bool:
    """Whether at least half of the values that are present look like numbers."""
    if table.columns[column].dtype.kind != "O":
        return True
    values, codes = table.distinct(column)
    if _plain(values) is not None:
        return True
    texts, counts = [_tidy(value) for value in values], np.bincount(codes)
    numeric = [bool(_NUMBER.fullmatch(text) or _DRESSED.fullmatch(text)) for text in texts]
    return 2 * counts[numeric].sum() >= counts[[text not in MISSING for text in texts]].sum()


def numbers(
    table: Table, column: int, remedy: str = "correct it", dtype: type = np.float32
) -> np.ndarray:
    """With NaN for a missing value."""
    parsed = table.columns[column]
    if parsed.dtype.kind == "O":
        values, codes = table.distinct(column)
        plain = _plain(values)
        if plain is None or table.decimal_comma:
            plain = _careful(table, column, [_tidy(value) for value in values], codes, remedy)
        parsed = plain[codes]
    with np.errstate(over="ignore"):
        too_large = np.isinf(parsed.astype(np.float32))
    if too_large.any():
        cause = f"{table.names[column]!r} is infinite or beyond 3e38; correct it, or leave it blank"
        raise table.error(too_large.argmax(), cause)
    return parsed.astype(dtype)


def _tidy(value: str) -> str:
    return value.lower().replace("−", "-")


def _plain(values: np.ndarray) -> np.ndarray | None:
    with suppress(ValueError):
        if "_" not in "".join(values):  # Python reads 1_2 as 12
            return np.where(values == "", "nan", values).astype(np.float64)
    return None


def _careful(
    table: Table, column: int, texts: list[str], codes: np.ndarray, remedy: str
) -> np.ndarray:
    def refuse(index: int, cause: str) -> Exception:
        row = (codes == index).argmax()
        value, name = table.texts(column)[row], table.names[column]
        return table.error(row, f"{value!r} in the numeric column {name!r} {cause}")

    for index, text in enumerate(texts):
        if text not in MISSING and not _NUMBER.fullmatch(text):
            raise refuse(index, f"is not a plain number; {remedy}")
    # The mark that the file does not use for decimals, if nothing in the column shows otherwise.
    mark = "." if table.decimal_comma else ","
    marked = [index for index, text in enumerate(texts) if mark in text]
    if marked and all(_GROUPED.fullmatch(texts[index]) for index in marked):
        raise refuse(
            marked[0], "may hold decimals or thousands; use one decimal mark, and no other"
        )
    return np.array([np.nan if t in MISSING else float(t.replace(",", ".")) for t in texts])
