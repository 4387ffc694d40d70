"""Text tables. Arrow parses the rows, once `layout` has found where and how they are written."""

import logging
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stillgraph.data.own.layout import (
    COMMENT_MARKS,
    Expected,
    Layout,
    delimiter,
    find_layout,
    split_row,
    tidied,
)
from stillgraph.data.own.options import NODE_IDS
from stillgraph.data.own.table import Table, check_cells, is_run, numbered_names
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

NO_HEADER = Expected(is_header=lambda _: False, is_data=lambda _: True)
_LONGEST_ROW, _MOST_ODD_ROWS = 2**24, 100_000
_DECIMAL_POINT = r";-?\d+\.(\d\d?|\d{4,})[;\n]"


class RaggedRows(StillgraphError):
    """The rows differ in their number of values."""


def parse_table(text: str, source: str, expected: Expected) -> Table:
    """Every cell keeps its text, and every row its line."""
    if (layout := find_layout(text, expected)) is None:
        raise StillgraphError(f"{source} is empty; it needs at least a header or one row")
    if layout.titled:
        log.warning("%s: took what is above line %d for a title or comments", source, layout.line)
    body = "".join(text.split("\n", layout.skipped)[layout.skipped :]).rstrip("\n")
    comment = "#" + delimiter(layout.separator) * layout.width  # too wide to be a row
    commas = layout.separator == ";" and bool(re.search(r"\d,\d", body))
    points = commas and "." in body and bool(re.search(_DECIMAL_POINT, body))
    # An open quote would swallow the last, empty row.
    body = f"\n{tidied(body, layout.separator, comment)}\n\n"
    content = body.encode()
    del body  # it is as large as the file
    rows, lines = _parsed(content, source, layout)
    table = Table(
        source,
        numbered_names(layout.width),
        rows.columns,
        lines,
        decimal_comma=commas and not points,
        bare=True,
    )
    table = _without_blanks(_with_header(table, layout) if layout.has_header else table)
    _check_marked_rows(table, text)
    return table


def _parsed(content: bytes, source: str, layout: Layout) -> tuple[pa.Table, np.ndarray]:
    """The cells as text, and each row's line."""
    names, odd = numbered_names(layout.width), dict[int, str]()
    has_rows = content != b"\n\n\n"
    breaks = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
    check_cells(source, (breaks - 3 + has_rows) * layout.width)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip" if len(odd) < _MOST_ODD_ROWS else "error"

    try:
        rows = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            # On threads, Arrow could not name a line.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter(layout.separator),
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if len(odd) >= _MOST_ODD_ROWS:
            raise RaggedRows(f"the rows of {source} differ in their number of values") from None
        raise StillgraphError(
            f"{source}: a quote is never closed, or a row is longer than {_LONGEST_ROW:,} bytes"
        ) from None

    regular = np.ones(len(rows) + len(odd), bool)
    regular[list(odd)] = False
    lines = layout.skipped + np.arange(len(regular))
    if len(regular) != breaks:  # some rows take several lines
        inner = np.zeros(len(regular), np.int64)
        inner[regular] = sum(pc.count_substring(c, "\n").to_numpy() for c in rows.columns)
        inner[list(odd)] = [text.count("\n") for text in odd.values()]
        lines += np.cumsum(inner) - inner
        if inner[-1] or not regular[-1]:
            raise StillgraphError(f"{source}, line {lines[-1]}: a quote is never closed")
    if odd:
        uneven = [row for row, text in odd.items() if not text.lstrip().startswith(COMMENT_MARKS)]
        if len(uneven) < len(odd):
            log.warning("%s: skipped %d comment line(s)", source, len(odd) - len(uneven))
        cells = [_fitted(odd[row], lines[row], source, layout) for row in uneven]
        added = pa.Table.from_pylist([dict(zip(names, c, strict=True)) for c in cells], rows.schema)
        places = np.r_[np.flatnonzero(regular), uneven].astype(np.int64)
        rows, lines = pa.concat_tables([rows, added]).take(places.argsort()), lines[np.sort(places)]
    end = -1 if has_rows else -2
    return rows[1:end], lines[1:end]


def _fitted(text: str, line: int, source: str, layout: Layout) -> list[str]:
    """A row of another length may be blank, or differ only by cells that are not used."""
    cells, width = split_row(text, layout.separator), layout.width
    if "".join(cells).strip() and "".join(cells[width:] + layout.first[len(cells) :]).strip():
        raise _ragged(source, line, len(cells), layout)
    return (cells + [""] * width)[:width]


def _with_header(table: Table, layout: Layout) -> Table:
    names, width = layout.first, layout.width
    unnamed = [row for c in table.columns[len(names) :] for row in np.flatnonzero(~_blank(c))[:1]]
    if unnamed and len(names) == width - 1 and (layout.quoted or is_run(table, 0)):
        names = ["", *names]  # R writes no header above its row names
    elif unnamed:
        raise _ragged(table.source, table.line(min(unnamed)), width, layout)
    header_line = None if layout.known_header else layout.line
    return replace(table, names=(names + [""] * width)[:width], bare=False, header_line=header_line)


def _without_blanks(table: Table) -> Table:
    """A spreadsheet saves unused rows and columns too. In a lone column, a blank is a value."""
    used = [i for i, name in enumerate(table.names) if name or not _blank(table.columns[i]).all()]
    names, columns = [table.names[i] for i in used], [table.columns[i] for i in used]
    table = replace(table, names=names, columns=columns)
    if len(used) == 1 and not table.bare and table.find(None, NODE_IDS) is None:
        return table
    blank = np.flatnonzero(_blank(columns[0]))
    for column in columns[1:]:
        blank = blank[_blank(column.take(blank))] if len(blank) else blank
    return table.with_rows(np.delete(np.arange(len(table)), blank)) if len(blank) else table


def _check_marked_rows(table: Table, text: str) -> None:
    """Among rows that start otherwise, #abc may be an id, or a row that was commented out."""
    marked = np.flatnonzero(pc.starts_with(table.columns[0], "#")) if "#" in text else np.arange(0)
    if 0 < 2 * len(marked) < len(table):
        lines = text.split("\n")
        for row in marked.tolist():
            if lines[table.line(row) - 1].startswith("#"):
                cause = f"{table.texts(0)[row]!r} may start a row or a comment; put it in quotes"
                raise table.error(row, f"{cause} if it is a value, or a space after the # if not")


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def _ragged(source: str, line: int, values: int, layout: Layout) -> RaggedRows:
    return RaggedRows(
        f"{source}, line {line}: it has {values} value(s), but line {layout.line} has "
        f"{len(layout.first)}; give every row the same number, and quote values that hold "
        "the separator"
    )
