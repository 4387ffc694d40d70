"""How a text table is laid out, judged from its first rows: the separator, title and header."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from statistics import multimode

import pyarrow.compute as pc

SEPARATORS = ("\t", ";", ",", "::", "||", "|", " ", "\x01", "^", "~", ":")  # the first wins a tie
COMMENT_MARKS = ("#", "%")
COMMENT = r" *[#%](?![^\s#%]).*"  # but #abc may be an id
_HEAD = re.compile(rf"(?:(?:{COMMENT})?\n)*+(?:.*\n?){{100}}")
_HEAD_LENGTH, _TITLE_ROWS = 2**22, 10

Row = list[str]


@dataclass(frozen=True)
class Expected:
    """How to tell a table's header."""

    is_header: Callable[[Row], bool]  # for names that are known
    is_data: Callable[[list[Row]], bool] = lambda _: False  # failing that, of the first two rows


@dataclass(frozen=True)
class Layout:
    separator: str
    first: Row  # the header, or else the first row
    line: int  # of `first`
    skipped: int  # lines above the rows
    width: int  # of most rows
    has_header: bool
    known_header: bool  # whether the header has a name that was looked for
    quoted: bool  # whether `first` starts with a quote
    titled: bool  # whether any text is above `first`
    fit: float  # the share of rows that are as wide as `first`


@dataclass(frozen=True)
class _Record:
    line: int
    last_line: int
    cells: Row
    start: str  # its first character


def find_layout(text: str, expected: Expected) -> Layout | None:
    """That of the separator which fits best. None if the text has no row."""
    head = match[0] if (match := _HEAD.match(text, 0, _HEAD_LENGTH)) else ""
    tried = (_layout(head, mark, expected) for mark in SEPARATORS if mark in head or mark in "\t,")
    return max(filter(None, tried), key=lambda found: (found.known_header, found.fit), default=None)


def delimiter(separator: str) -> str:
    """The one character that stands for it in a `tidied` text."""
    return separator if len(separator) == 1 else "\x1f"


def tidied(text: str, separator: str, comment: str = "") -> str:
    """As a CSV parser needs it, with `comment` for each comment. Every line keeps its number."""
    if separator != " ":
        text = text.replace(separator, delimiter(separator))
    elif pc.match_substring_regex(text, r"(?m)\t|  |^ | $").as_py():  # far quicker than `re`
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
    if "#" in text or "%" in text or (separator != " " and '"' in text and ' "' in text):
        # Quoted cells are matched too, so that nothing inside one is taken for a comment.
        quoted = rf'(?<![^\n{re.escape(delimiter(separator))}]) *("(?:[^"]++|"")*+")'
        text = re.sub(rf"(?m)^{COMMENT}|{quoted}", lambda match: match[1] or comment, text)
    return text


def split_row(line: str, separator: str) -> Row:
    return next(csv.reader([line[:100_000]], delimiter=delimiter(separator)), [])


def _layout(head: str, separator: str, expected: Expected) -> Layout | None:
    if not (records := _records(tidied(head, separator), separator)):
        return None
    width = _usual_width(records)
    top = [record.cells for record in records[:_TITLE_ROWS]]
    # A spreadsheet pads a title with empty cells.
    full = [i for i, row in enumerate(top) if len(row) == width and any(row[1:] or row)]
    known = [i for i, row in enumerate(top) if expected.is_header(row)]
    named_rows = records[0].start == '"' and len(top[0]) == width - 1 > 1  # as R writes them
    if known:
        start = next((i for i in known if i in full), known[0])
    else:
        start = full[0] if full and not named_rows and not expected.is_data(top[:1]) else 0
    header = None if known else _commented_header(head, records[0].line, separator, expected)
    if header and len(header.cells) == width:
        records, start, known = [header, *records], 0, [0]
    first, *below = records[start:]
    rows = [[cell.strip() for cell in record.cells] for record in (first, *below[:1])]
    has_header = bool(known) or not expected.is_data(rows)
    widths, own = [len(record.cells) for record in below], len(first.cells)
    alike = max(widths.count(own), widths.count(own + 1) * (first.start == '"'))
    return Layout(
        separator,
        first=rows[0],
        line=first.line,
        skipped=first.last_line if has_header else first.line - 1,
        width=max(own, _usual_width(below)) if has_header and below else own,
        has_header=has_header,
        known_header=bool(known),
        quoted=first.start == '"',
        titled=any(map(str.strip, head.split("\n")[: first.line - 1])),
        fit=(1 + alike) / (1 + len(below)) if known or own > 1 else 0.01 * (separator == ","),
    )


def _records(head: str, separator: str) -> list[_Record]:
    """The rows that are not blank. #abc starts a comment, unless it starts most of them."""
    lines, records, last = re.findall(r".*\n|.+", head), [], 0
    reader = csv.reader(lines, delimiter=delimiter(separator))
    with suppress(csv.Error):  # a very long cell; the rows above it must suffice
        for cells in reader:
            if "".join(cells).strip():
                records.append(_Record(last + 1, reader.line_num, cells, lines[last].lstrip()[:1]))
            last = reader.line_num
    plain = [record for record in records if record.start not in COMMENT_MARKS]
    width = _usual_width(plain or records)
    rows = [own for own in records if own.start not in COMMENT_MARKS or len(own.cells) == width]
    return rows if len(rows) >= 2 * len(plain) else plain


def _commented_header(head: str, line: int, separator: str, expected: Expected) -> _Record | None:
    """The last comment above this line that has known names, as in SNAP's files."""
    for number, text in reversed(list(enumerate(head.split("\n")[: line - 1], 1))):
        cells = split_row(tidied(text.lstrip("#% "), separator), separator)
        if expected.is_header(cells):
            return _Record(number, number, cells, "#")
    return None


def _usual_width(records: list[_Record]) -> int:
    return max(multimode(len(record.cells) for record in records), default=0)
