"""How a text table is laid out, judged from its first rows: the separator, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

COMMENT_MARKS = ("#", "%")
_DELIMITERS = "\t;,| "  # in the order that settles a tie
_SAMPLE_ROWS, _SAMPLE_BYTES, _TITLE_ROWS = 100, 2**22, 10

Row = list[str]


@dataclass(frozen=True)
class Expected:
    """How to tell a table's header."""

    is_header: Callable[[Row], bool]  # for names that are known
    is_data: Callable[[list[Row]], bool] = lambda _: False  # failing that, of the first two rows


@dataclass(frozen=True)
class Record:
    line: int
    last_line: int
    cells: Row
    marked: bool = False  # it starts with a bare # or %, and so may be a comment
    quoted: bool = False  # it starts with a quote


@dataclass(frozen=True)
class Layout:
    delimiter: str
    first: Record  # the header, or else the first row
    has_header: bool
    known_header: bool  # whether the header has a name that was looked for
    width: int  # of most rows
    titled: bool
    comments: int  # above `first`
    marked_ids: bool  # whether most rows start with a comment mark, as hashtags would


def find_layout(content: bytes, expected: Expected) -> Layout | None:
    """None if the text has no row."""
    end = content.rfind(b"\n", 0, _SAMPLE_BYTES) + 1 if len(content) > _SAMPLE_BYTES else None
    head = str(memoryview(content)[: end or None], "utf-8")
    samples = {d: _sample(head, d) for d in _DELIMITERS if d in head or d in "\t,"}
    delimiter = max(samples, key=lambda d: _fit(samples[d], d, expected))
    records, marked_ids = _without_comments(samples[delimiter], expected)
    if not records:
        return None
    start, known = _first_row(records, expected)
    first, below = records[start], records[start + 1 :]
    rows = [[cell.strip() for cell in first.cells], *(record.cells for record in below[:1])]
    has_header = known or not expected.is_data(rows)
    width = len(first.cells)
    if has_header and below:  # they may have a cell more than the header, which is checked later
        width = max(width, _usual_width(below))
    comments = sum(record.marked and record.line < first.line for record in samples[delimiter])
    return Layout(delimiter, first, has_header, known, width, bool(start), comments, marked_ids)


def split_row(line: str, delimiter: str) -> Row:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def looks_like_a_row(cells: Row, width: int) -> bool:
    """Of a line that starts with a comment mark."""
    return len(cells) == width and bool(re.match(r"[#%][^\s#%]", cells[0]))


def _sample(head: str, delimiter: str) -> list[Record]:
    """The first rows that are not blank, and the comments among them."""
    sample, plain = [], 0
    for record in islice(_records(head, delimiter), 100 * _SAMPLE_ROWS):
        sample.append(record)
        if (plain := plain + (not record.marked)) == _SAMPLE_ROWS:
            break
    return sample


def _records(head: str, delimiter: str) -> Iterator[Record]:
    lines, number = (match[0] for match in re.finditer(r".*\n|.+", head)), 0
    for line in lines:
        marked, start = line.lstrip(" ").startswith(COMMENT_MARKS), number + 1
        line = " ".join(line.split()) if delimiter == " " else line.rstrip("\n")
        following = iter(()) if marked else lines  # a quoted cell may run on, but not in a comment
        reader = csv.reader(
            chain([f"{line}\n"], following), delimiter=delimiter, skipinitialspace=True
        )
        try:
            cells = next(reader)
        except csv.Error:  # a very long cell; the rows above it must suffice
            return
        number += reader.line_num
        if any(map(str.strip, cells)):
            yield Record(start, number, cells, marked, line.startswith('"'))


def _fit(sample: list[Record], delimiter: str, expected: Expected) -> tuple[bool, float]:
    """Whether a delimiter gives a known header, and the share of rows that are as wide as it."""
    if not (records := [r for r in sample if not r.marked or _is_header(r, expected)] or sample):
        return False, 0
    start, known = _first_row(records, expected)
    first, *widths = (len(record.cells) for record in records[start:])
    named_rows = records[start].quoted * widths.count(first + 1)  # R gives their column no header
    alike = (1 + max(widths.count(first), named_rows)) / (1 + len(widths))
    return known, alike if known or first > 1 else 0.01 * (delimiter == ",")


def _unmarked(record: Record) -> Row:
    first = record.cells[0].lstrip("#% ")
    return [first] * bool(first) + record.cells[1:] if record.marked else record.cells


def _is_header(record: Record, expected: Expected) -> bool:
    return expected.is_header(_unmarked(record))


def _usual_width(records: list[Record]) -> int:
    return Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]


def _without_comments(records: list[Record], expected: Expected) -> tuple[list[Record], bool]:
    """A mark starts a comment, unless it starts the header or most ids."""
    if not any(record.marked for record in records):
        return records, False
    plain = [record for record in records if not record.marked]
    width = _usual_width(plain or records)
    rowlike = [r for r in records if r.marked and looks_like_a_row(r.cells, width)]
    if marked_ids := len(rowlike) >= len(plain):
        plain = sorted(plain + rowlike, key=lambda record: record.line)
    if plain and not _first_row(plain, expected)[1]:
        above = [r for r in records if r.line < plain[0].line and _is_header(r, expected)]
        if above and len(_unmarked(above[-1])) == width:
            plain.insert(0, replace(above[-1], cells=_unmarked(above[-1]), marked=False))
    return plain, marked_ids


def _first_row(records: list[Record], expected: Expected) -> tuple[int, bool]:
    """Where the table starts, below any title, and whether that row is a known header."""
    top, width = records[:_TITLE_ROWS], _usual_width(records[:_SAMPLE_ROWS])
    # A spreadsheet pads a title with empty cells.
    full = [
        i
        for i, cells in enumerate(map(_unmarked, top))
        if len(cells) == width and (width == 1 or "".join(cells[1:]).strip())
    ]
    if known := [i for i, record in enumerate(top) if _is_header(record, expected)]:
        return next((i for i in known if i in full), known[0]), True
    of_r = top[0].quoted and len(top[0].cells) == width - 1 > 1
    return (full[0] if full and not of_r and not expected.is_data([top[0].cells]) else 0), False
