"""Text tables. Arrow parses the rows, once `layout` has found where and how they are written."""

import logging
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stillgraph.data.own.layout import (
    Expected,
    Layout,
    Row,
    find_layout,
    looks_like_a_row,
    split_row,
)
from stillgraph.data.own.table import Table, check_cells, is_run, numbered_names
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

NO_HEADER = Expected(is_header=lambda _: False, is_data=lambda _: True)
_END = "\0"  # a last row of our own. If it is not found, a quote has swallowed it.
_BLOCK_BYTES = 2**24  # and so the longest row
_THREAD_BYTES = 2**20
_MOST_ODD_ROWS = 100_000


class RaggedRows(StillgraphError):
    """The rows differ in their number of values."""


def parse_table(content: bytes, source: str, expected: Expected) -> Table:
    """From UTF-8. A large table is copied as seldom as possible, since that takes most time."""
    if re.match(rb'\s*(\{\s*["}]|\[\s*[\[{])', content) or re.search(r"\.jsonl?(\.|$)", source):
        raise StillgraphError(
            f"{source} holds JSON, which is not read; give a table with a row for each node or edge"
        )
    if (layout := find_layout(content, expected)) is None:
        raise StillgraphError(f"{source} is empty; it needs at least a header or one row")
    if layout.titled:
        log.warning("%s: took what is above line %d for a title", source, layout.first.line)
    skipped, start = layout.first.last_line if layout.has_header else layout.first.line - 1, 0
    for _ in range(skipped):
        start = content.find(b"\n", start) + 1 or len(content)
    body, comments = memoryview(content)[start:], layout.comments
    if layout.delimiter == " " or any(content.find(mark, start) >= 0 for mark in b'"#%'):
        text, comments = _tidied(str(body, "utf-8"), source, layout, skipped + 1)
        body, start = memoryview(content := text.encode()), 0
    if comments:
        log.warning("%s: skipped %d comment line(s)", source, comments)
    check_cells(source, (breaks := _line_breaks(body)) * layout.width)
    decimal_comma = layout.delimiter == ";" and bool(re.search(rb"\d,\d", body))
    if content.find(b'"', start) < 0 and (rows := _parsed_in_parallel(body, layout)) is not None:
        lines = skipped + 1 + np.arange(len(rows))
    else:
        rows, lines = _parsed_in_order(body, breaks, source, layout, skipped + 1)
    columns, lines = _without_blank_rows(rows, lines)
    table = Table(source, numbered_names(layout.width), columns, lines, decimal_comma, bare=True)
    if layout.has_header:
        table = _with_header(table, layout)
    used = [
        i
        for i, name in enumerate(table.names)
        if name or not _blank(table.columns[i]).all()  # a spreadsheet saves unused columns too
    ]
    return replace(table, names=[table.names[i] for i in used], columns=[columns[i] for i in used])


def _tidied(body: str, source: str, layout: Layout, first_line: int) -> tuple[str, int]:
    """The rows without comments and spare spaces, which Arrow does not know, and the number of
    comments. Every line keeps its number."""
    delimiter, comments = layout.delimiter, layout.comments
    if delimiter == " " and any(spare in f"\n{body}\n" for spare in ("\t", "  ", " \n", "\n ")):
        body = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", body))

    def tidy(match: re.Match[str]) -> str:
        nonlocal comments
        if match["quoted"]:
            return match["quoted"]
        cells = split_row(match[0][:100_000], delimiter)
        # Within a table, % starts an id more often than a comment, which has a space after it.
        if len(cells) == layout.width and re.match(r" *%+[^ \t%]", match[0]):
            return match[0]
        if not looks_like_a_row(cells, layout.width):
            comments += 1
            return ""
        if not layout.marked_ids:
            line = first_line + body.count("\n", 0, match.start())
            raise StillgraphError(
                f"{source}, line {line}: {cells[0]!r} may start a row or a comment; put it in "
                f"quotes if it is a value, or a space after the {cells[0][0]} if not"
            )
        return match[0]

    # Quoted cells are matched too, so that nothing inside one is taken for a comment.
    if "#" in body or "%" in body or (delimiter != " " and '"' in body and ' "' in body):
        quoted = rf'(?<![^\n{re.escape(delimiter)}]) *(?P<quoted>"(?:[^"]++|"")*+")'
        body = re.sub(rf"(?m)^ *[#%].*|{quoted}", tidy, body)
    return body, comments


def _line_breaks(body: memoryview) -> int:
    codes, step = np.frombuffer(body, np.uint8), 2**18  # in strips, as bytes.count is slow
    return sum(int(np.count_nonzero(codes[i : i + step] == 10)) for i in range(0, len(codes), step))


def _parsed_in_parallel(body: memoryview, layout: Layout) -> pa.Table | None:
    """The cells as text, if each line is a full row. On threads, Arrow cannot name a line."""
    names = numbered_names(layout.width)
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_THREAD_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, quote_char=False, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None


def _parsed_in_order(
    body: memoryview, breaks: int, source: str, layout: Layout, first_line: int
) -> tuple[pa.Table, np.ndarray]:
    """The cells as text, and each row's line."""
    names, odd = numbered_names(layout.width), dict[int, str]()
    last = f"\n{_END}{layout.delimiter * (layout.width - 1)}"

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip" if len(odd) < _MOST_ODD_ROWS else "error"

    try:
        rows = pyarrow.csv.read_csv(
            pa.py_buffer(b"".join([b"\n", body, last.encode()])),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowException:
        if len(odd) >= _MOST_ODD_ROWS:
            raise RaggedRows(f"the rows of {source} differ in their number of values") from None
        raise StillgraphError(
            f"{source}: a quote is never closed, or a row is longer than {_BLOCK_BYTES:,} bytes"
        ) from None

    regular = np.ones(len(rows) + len(odd), bool)
    regular[list(odd)] = False
    spans = np.ones(len(regular), np.int64)  # how many lines each row takes
    if len(regular) != breaks + 3:
        spans[regular] += sum(pc.count_substring(c, "\n").to_numpy() for c in rows.columns)
        spans[list(odd)] += np.array([text.count("\n") for text in odd.values()], np.int64)
    lines = first_line - 1 + np.cumsum(spans) - spans
    if not regular[-1] or rows.column(0)[-1].as_py() != _END:
        raise StillgraphError(f"{source}, line {lines[-1]}: a quote is never closed")

    if odd:
        mended = [_fitted(text, lines[row], source, layout) for row, text in odd.items()]
        rows = pa.concat_tables([rows, pa.table(list(zip(*mended, strict=True)), names)])
        rows = rows.take(np.r_[np.flatnonzero(regular), list(odd)].argsort())
    return rows[:-1], lines[:-1]


def _without_blank_rows(
    rows: pa.Table, lines: np.ndarray
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    blank = np.flatnonzero(_blank(rows.column(0)))
    for column in rows.columns[1:]:
        blank = blank[_blank(column.take(blank))] if len(blank) else blank
    kept = np.delete(np.arange(len(lines)), blank)
    together = len(kept) and kept[-1] - kept[0] == len(kept) - 1  # then nothing is copied
    rows = rows.slice(kept[0], len(kept)) if together else rows.take(kept)
    return rows.columns, lines[kept]


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def _fitted(text: str, line: int, source: str, layout: Layout) -> Row:
    """A row of another length may be blank, or differ only by cells that are not used."""
    cells, first, width = split_row(text[:100_000], layout.delimiter), layout.first, layout.width
    if "".join(cells).strip() and "".join(cells[width:] + first.cells[len(cells) :]).strip():
        raise _ragged(source, line, len(cells), layout)
    return (cells + [""] * width)[:width]


def _with_header(table: Table, layout: Layout) -> Table:
    first, width = layout.first, layout.width
    names = [name.strip() for name in first.cells]
    unnamed = [row for c in table.columns[len(names) :] for row in np.flatnonzero(~_blank(c))[:1]]
    if unnamed and len(names) == width - 1 and (first.quoted or is_run(table, 0)):
        names = ["", *names]  # R writes no header above its row names
    elif unnamed:
        raise _ragged(table.source, table.line(min(unnamed)), width, layout)
    names = (names + [""] * width)[:width]
    return replace(
        table, names=names, bare=False, header_line=None if layout.known_header else first.line
    )


def _ragged(source: str, line: int, values: int, layout: Layout) -> RaggedRows:
    return RaggedRows(
        f"{source}, line {line}: it has {values} value(s), but line {layout.first.line} has "
        f"{len(layout.first.cells)}; give every row the same number, and quote values that hold "
        "the separator"
    )
