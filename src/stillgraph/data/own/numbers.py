"""A table's column as numbers, or as dates."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stillgraph.data.own.table import Cells, Table, is_numbers
from stillgraph.errors import StillgraphError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n"}
_PROBED = 2000  # rows
_GAPS = " '\u00a0\u2009\u202f\u2019"  # what may part thousands, beside a point or a comma
# Such as $5 or 12 %: meant as numbers, so never to be taken for categories.
_DRESSED = rf"[(+-]?[$€£¥]?[{_GAPS}]?-?[0-9][0-9.,{_GAPS}]*[%$€£¥)]?"

_DAY_AND_MONTH = r"^(\d\d?)[./-] ?(\d\d?)[./-] ?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAYS = (
    r"\d{4}[./-]\d\d?[./-]\d\d?",
    r"\d\d?[./-] ?\d\d?[./-] ?\d{4}",
    rf"\d\d?/\d\d?/\d\d|[0-3]\d\.[01]\d\.\d\d|\d\d?-{_MONTH}-\d\d",  # with a short year
    rf"\d{{4}}[ /-]{_MONTH}[ /-]\d\d?",
    # A weekday may come first, and the time may come before the year.
    rf"([a-z]+,? )?({_DAY}[ ./-]*{_MONTH}|{_MONTH}\.? +{_DAY})( [\d:]{{8}}( \S+)?)?[ ,./-]*\d{{4}}",
)
_PERIODS = rf"\d{{4}}([/-](0[1-9]|1[0-2])|-?q[1-4])|((0?[1-9]|1[0-2])/|{_MONTH}[ -])(19|20)\d\d"
_DATE = rf"({'|'.join(_DAYS)})((t|,? +)\d.*)?|\d{{8}}t\d.*|{_PERIODS}"


def _number(decimal: str, thousands: str) -> str:
    """The pattern of a number with these marks. Indian ones have groups of two."""
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if thousands == "," else ""
    whole = rf"(\d+|[1-9]\d?\d?([{thousands}{_GAPS}]\d\d\d)+{indian})"
    return rf"[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)"


_WITH_POINT, _WITH_COMMA = _number(".", ","), _number(",", ".")


def is_numeric(table: Table, column: int) -> bool:
    """Whether at least half of the values that are present look like numbers."""
    if table.is_plain(column):
        return True
    texts, codes = _tidied(table, column)
    numeric = _are(texts, f"{_WITH_POINT}|{_WITH_COMMA}|{_DRESSED}")[codes].sum()
    present = (~texts.isin(MISSING)).to_numpy()[codes].sum()
    return 2 * numeric >= present and not is_dates(table, column)


def numbers(
    table: Table, column: int, remedy: str = "correct it", dtype: type = np.float32
) -> np.ndarray:
    """With NaN for a missing value."""
    parsed, cells = table.floats(column), table.columns[column]
    # Where decimals have commas, 1.234 may be a thousand.
    if parsed is None or (table.decimal_comma and not is_numbers(cells)):
        parsed = _written_numbers(table, column, remedy)
    with np.errstate(over="ignore"):
        too_large = np.isinf(rounded := parsed.astype(np.float32))
    if too_large.any():
        cause = f"{table.names[column]!r} is infinite or beyond 3e38; correct it, or leave it blank"
        raise table.error(too_large.argmax(), cause)
    return rounded if dtype is np.float32 else parsed.astype(dtype)


def is_dates(table: Table, column: int) -> bool:
    """Whether at least half of the values that are present look like dates, in a sample."""
    if (iso := _iso_days(table.columns[column])) is not None:
        return not np.isnan(iso).all()
    texts, codes = _tidied(table, column)
    present = codes[~texts.isin(MISSING).to_numpy()[codes]]
    sample = texts.take(present[:: len(present) // _PROBED + 1])
    return 2 * _are(sample, _DATE).sum() >= len(sample) > 0


def days(table: Table, column: int) -> np.ndarray:
    """Since 1970 in UTC, with NaN for a missing date. A month counts as its first day."""
    if (iso := _iso_days(table.columns[column])) is not None:
        return iso
    texts, codes = _tidied(table, column)
    missing = texts.isin(MISSING).to_numpy()
    written = table.distinct(column)[0]
    parsed = pd.to_datetime(written, errors="coerce", utc=True, format="ISO8601", cache=False)
    if not (_are(texts, r"\d{4}-.*") & parsed.notna() | missing).all():
        texts = texts.where(_are(texts, rf"{_DATE}|\d{{8}}"), "")  # pandas would read "now" too
        texts = _year_first(table, column, texts.str.replace(r" *(utc|gmt)", "", regex=True))
        written = texts.str.upper().to_numpy(object)
        parsed = pd.to_datetime(written, errors="coerce", utc=True, format="mixed", cache=False)
    if (bad := parsed.isna() & ~missing).any():
        cause = "is no date; write it as in 2024-12-31"
        raise _refusal(table, column, bad, "column", cause)
    return ((parsed - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(np.float64)[codes]


def _iso_days(cells: Cells) -> np.ndarray | None:
    """None unless Arrow can read them all, which it does with no Python string for each."""
    if isinstance(cells, np.ndarray):
        return None
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            for texts in (cells[:_PROBED], cells):  # Arrow would try every value before it gives up
                blank = pc.equal(texts, "")
                filled = pc.if_else(blank, None, texts) if pc.any(blank).as_py() else texts
                moments = filled.cast(kind)
            return np.asarray(moments.cast(pa.int64()), np.float64) / 86_400e6
    return None


def _year_first(table: Table, column: int, texts: pd.Series) -> pd.Series:
    """31/12/2024 as 2024-12-31. A number above 12 shows which is the day, in the whole column."""
    texts = texts.str.replace(rf"{_DAY_AND_MONTH}([0-6]\d)\b", r"\1/\2/20\3", regex=True)
    texts = texts.str.replace(rf"{_DAY_AND_MONTH}([7-9]\d)\b", r"\1/\2/19\3", regex=True)
    day_first, month_first = (
        texts.str.replace(rf"{_DAY_AND_MONTH}(\d{{4}}),?", order, regex=True)
        for order in (r"\3-\2-\1", r"\3-\1-\2")
    )
    no_month = r"\d{4}-(1[3-9]|[2-9]\d)-.*"
    wrong = [_are(reading, no_month).sum() for reading in (day_first, month_first)]
    if not any(wrong) and (differ := (day_first != month_first).to_numpy(bool)).any():
        cause = "may start with the day or with the month; write the dates as in 2024-12-31"
        raise _refusal(table, column, differ, "column", cause)
    return day_first if wrong[0] <= wrong[1] else month_first


def _written_numbers(table: Table, column: int, remedy: str) -> np.ndarray:
    """1,234 and 1.234 are read as the column's other values show, or else the file's."""
    texts, codes = _tidied(table, column)
    missing = texts.isin(MISSING).to_numpy()
    point, comma = _are(texts, _WITH_POINT), _are(texts, _WITH_COMMA)
    if (bad := ~(point | comma | missing)).any():
        raise _refusal(table, column, bad, "numeric column", f"is not a plain number; {remedy}")
    points, commas = (point & ~comma).any(), (comma & ~point).any()
    if points == commas:
        unusual = "." if table.decimal_comma else ","
        if (unsure := point & comma & _are(texts, f".*[{unusual}].*")).any():
            cause = "may hold decimals or thousands; save it with no separator of thousands"
            raise _refusal(table, column, unsure, "numeric column", cause)
        commas = table.decimal_comma
    with_comma = texts.str.replace(".", "", regex=False).str.replace(",", ".")
    texts = texts.mask(comma if commas else ~point, with_comma).mask(missing, "nan")
    return texts.str.replace(f"[,{_GAPS}]", "", regex=True).to_numpy(object).astype(float)[codes]


def _tidied(table: Table, column: int) -> tuple[pd.Series, np.ndarray]:
    values, codes = table.distinct(column)
    return pd.Series(values, dtype="string[pyarrow]").str.lower().str.replace("−", "-"), codes


def _are(texts: pd.Series, pattern: str) -> np.ndarray:
    return texts.str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def _refusal(table: Table, column: int, bad: np.ndarray, noun: str, cause: str) -> StillgraphError:
    """Of the first row that has one of the `bad` among the column's distinct values."""
    row = bad[table.distinct(column)[1]].argmax()
    value, name = table.texts(column)[row], table.names[column]
    return table.error(row, f"{value!r} in the {noun} {name!r} {cause}")
