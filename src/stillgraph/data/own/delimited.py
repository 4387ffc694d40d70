"""Text tables, as people and spreadsheets save them."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from stillgraph.data.own.table import Table, check_cells
from stillgraph.errors import StillgraphError
from stillgraph.resources import require_memory

log = logging.getLogger(__name__)

MOST_BYTES = 500_000_000
_DELIMITERS = "\t;,| "  # in the order that settles a tie
_SAMPLE, _TITLE_ROWS = 100, 10

Row = list[str]


@dataclass(frozen=True)
class Expected:
    """How to tell a table's header."""

    is_header: Callable[[Row], bool]  # for names that are known
    is_data: Callable[[list[Row]], bool] = lambda _: False  # failing that, of the first two rows


@dataclass(slots=True)
class _Record:
    line: int
    cells: Row
    marked: bool = False  # it starts with a bare #, and so may be a comment


def read_delimited(path: Path, expected: Expected) -> Table:
    text = _read_text(path)
    delimiter = max(_DELIMITERS, key=lambda d: _fit(text, d, expected))
    records = _without_comments(path, list(_records(path, text, delimiter)), expected)
    if not records:
        raise StillgraphError(f"{path} is empty; it needs at least a header or one row")
    start, known = _first_row(records, expected)
    if start:
        log.warning("%s: took what is above line %d for a title", path, records[start].line)
    first, body = records[start], records[start + 1 :]
    names = [name.strip() for name in first.cells]
    if not known and expected.is_data([names, *(record.cells for record in body[:1])]):
        names, body = [f"column {i + 1}" for i in range(len(names))], records[start:]
    check_cells(str(path), len(body) * len(names))
    cells = np.array([_fitted(path, row, first) for row in body], object).reshape(-1, len(names))
    used = [i for i, name in enumerate(names) if name or "".join(cells[:, i]).strip()]
    return Table(
        source=str(path),
        names=[names[i] for i in used],
        columns=[cells[:, i] for i in used],
        lines=np.array([record.line for record in body]),
        decimal_comma=delimiter == ";" and bool(re.search(r"\d,\d", text)),
    )


def _read_text(path: Path) -> str:
    if (size := path.stat().st_size) > MOST_BYTES:
        raise StillgraphError(
            f"{path} has {size:,} bytes, and the limit for a text table is {MOST_BYTES:,}; "
            "use Parquet or NPZ"
        )
    require_memory(30 * size, f"reading {path}", "use Parquet or NPZ")
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))  # any UTF, with or without a BOM
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    if "\0" in text:
        raise StillgraphError(f"{path} is not a text table; save it as CSV, TSV or Parquet")
    return text


def _records(path: Path | None, text: str, delimiter: str) -> Iterator[_Record]:
    """All but the blank rows."""
    lines, number = io.StringIO(text, newline=None), 0
    for line in lines:
        number += 1
        start, marked = number, line.lstrip(" ").startswith("#")
        line = line.strip().replace("\t", " ") if delimiter == " " else line.rstrip("\n")
        if '"' not in line:
            cells = line.split() if delimiter == " " else line.split(delimiter)
        else:
            # A quoted cell may run on, but not in a comment. The last line marks an unclosed one.
            following = [] if marked else chain(lines, ["\0"])
            reader = csv.reader(
                chain([f"{line}\n"], following), delimiter=delimiter, skipinitialspace=True
            )
            try:
                cells = next(reader)
            except csv.Error:
                cells = ["\0"]
            if cells[-1].endswith("\0"):
                cause = "a quote is never closed, or a value is longer than 128 kB"
                raise StillgraphError(f"{path}, line {start}: {cause}")
            number += reader.line_num - 1
        if any(map(str.strip, cells)):
            yield _Record(start, cells, marked)


def _fit(text: str, delimiter: str, expected: Expected) -> tuple[bool, float]:
    """Whether a delimiter gives a known header, and the share of rows that are as wide as it."""
    sample: list[_Record] = []
    with suppress(StillgraphError):  # the full read reports it, if this delimiter wins
        sample.extend(islice(_records(None, text[: 2**22], delimiter), _SAMPLE))
    if not (records := [r for r in sample if not r.marked or _is_header(r, expected)] or sample):
        return False, 0
    start, known = _first_row(records, expected)
    widths = [len(record.cells) for record in records[start:]]
    alike = widths.count(widths[0]) / len(widths)
    return known, alike if known or widths[0] > 1 else 0.01 * (delimiter == ",")


def _unmarked(record: _Record) -> Row:
    first = record.cells[0].lstrip("# ")
    return [first] * bool(first) + record.cells[1:] if record.marked else record.cells


def _is_header(record: _Record, expected: Expected) -> bool:
    return expected.is_header(_unmarked(record))


def _without_comments(path: Path, records: list[_Record], expected: Expected) -> list[_Record]:
    """A # starts a comment, unless it starts the header or most ids, as hashtags would."""
    if not any(record.marked for record in records):
        return records
    plain = [record for record in records if not record.marked]
    width = Counter(len(record.cells) for record in plain or records).most_common(1)[0][0]
    rowlike = [
        r
        for r in records
        if r.marked and len(r.cells) == width and re.match(r"#[^\s#]", r.cells[0])
    ]
    if len(rowlike) >= len(plain):
        plain = sorted(plain + rowlike, key=lambda record: record.line)
    elif doubtful := [r for r in rowlike if r.line > plain[_first_row(plain, expected)[0]].line]:
        raise StillgraphError(
            f"{path}, line {doubtful[0].line}: {doubtful[0].cells[0]!r} may start a row or a "
            "comment; put it in quotes if it is a value, or a space after the # if not"
        )
    if plain and not _first_row(plain, expected)[1]:
        above = [r for r in records if r.line < plain[0].line and _is_header(r, expected)]
        if above and len(_unmarked(above[-1])) == width:
            plain.insert(0, _Record(above[-1].line, _unmarked(above[-1])))
    if skipped := len(records) - len(plain):
        log.warning("%s: skipped %d comment line(s)", path, skipped)
    return plain


def _first_row(records: list[_Record], expected: Expected) -> tuple[int, bool]:
    """Where the table starts, below any title, and whether that row is a known header."""
    top = records[:_TITLE_ROWS]
    width = Counter(len(record.cells) for record in records[:_SAMPLE][::-1]).most_common(1)[0][0]
    # A spreadsheet pads a title with empty cells.
    full = [
        i
        for i, cells in enumerate(map(_unmarked, top))
        if len(cells) == width and (width == 1 or "".join(cells[1:]).strip())
    ]
    if known := [i for i, record in enumerate(top) if _is_header(record, expected)]:
        return next((i for i in known if i in full), known[0]), True
    return (full[0] if full and not expected.is_data([top[0].cells]) else 0), False


def _fitted(path: Path, record: _Record, first: _Record) -> Row:
    cells, width = record.cells, len(first.cells)
    if len(cells) == width:
        return cells
    if "".join(cells[width:] + first.cells[len(cells) :]).strip():
        raise StillgraphError(
            f"{path}, line {record.line}: it has {len(cells)} value(s), but line {first.line} has "
            f"{width}; give every row the same number, and quote values that hold the separator"
        )
    return (cells + [""] * width)[:width]
