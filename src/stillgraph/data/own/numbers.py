"""A table's column as numbers."""

import re

import numpy as np
import pandas as pd

from stillgraph.data.own.table import Table, is_numbers

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand or about one
# Such as $5, 12 % or 1,234.5: meant as numbers, so never to be taken for categories.
_DRESSED = re.compile(r"[(+-]?[$€£¥]?\s?-?\d[\d\s.,']*[%$€£¥)]?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d)")


def is_numeric(table: Table, column: int) -> bool:
    """Whether at least half of the values that are present look like numbers."""
    if table.is_plain(column):
        return True
    values, codes = table.distinct(column)
    texts, counts = [_tidy(value) for value in values], np.bincount(codes, minlength=len(values))
    numeric = [bool(_NUMBER.fullmatch(text) or _DRESSED.fullmatch(text)) for text in texts]
    return 2 * counts[numeric].sum() >= counts[[text not in MISSING for text in texts]].sum()


def numbers(
    table: Table, column: int, remedy: str = "correct it", dtype: type = np.float32
) -> np.ndarray:
    """With NaN for a missing value."""
    parsed, cells = table.floats(column), table.columns[column]
    # Where decimals have commas, 1.234 may be a thousand.
    if parsed is None or (table.decimal_comma and not is_numbers(cells)):
        values, codes = table.distinct(column)
        parsed = _careful(table, column, [_tidy(value) for value in values], codes, remedy)[codes]
    with np.errstate(over="ignore"):
        too_large = np.isinf(rounded := parsed.astype(np.float32))
    if too_large.any():
        cause = f"{table.names[column]!r} is infinite or beyond 3e38; correct it, or leave it blank"
        raise table.error(too_large.argmax(), cause)
    return rounded if dtype is np.float32 else parsed.astype(dtype)


def _tidy(value: str) -> str:
    return value.lower().replace("−", "-")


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


def is_dates(table: Table, column: int) -> bool:
    """Whether at least half of the values that are present start with an ISO 8601 date."""
    values, codes = table.distinct(column)
    dated = np.array([bool(_ISO_DATE.match(value)) for value in values], bool)[codes].sum()
    return 2 * dated >= np.array([v.lower() not in MISSING for v in values], bool)[codes].sum() > 0


def days(table: Table, column: int) -> np.ndarray:
    """Since 1970 in UTC, with NaN for a missing date."""
    values, codes = table.distinct(column)
    missing = np.array([value.lower() in MISSING for value in values], bool)
    parsed = pd.to_datetime(
        np.where(missing, "", values), errors="coerce", utc=True, format="ISO8601"
    )
    if (bad := (parsed.isna() & ~missing)[codes]).any():
        cause = f"{values[codes[bad.argmax()]]!r} in the column {table.names[column]!r} is no date"
        raise table.error(bad.argmax(), f"{cause}; write it as in 2024-12-31, or leave it blank")
    return ((parsed - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(np.float64)[codes]
