"""A table, and its Markdown, CSV and LaTeX. Whatever a cell holds stays text in each."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np
from tabulate import tabulate

from stillgraph.report.typesetting.floats import floats
from stillgraph.report.typesetting.layout import Cell, Grid

_DIGITS = r"[+-]?\d[\d.]*(e[+-]?\d+)?"
_NUMBER = re.compile(rf"([<≥] )?{_DIGITS}( (±|to) {_DIGITS})?( [†‡*])?")

Place = tuple[int, int]  # of a cell, as its row and its column


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    data: "Table | None" = None  # what its CSV file holds, if programs need other cells than people
    bold: Collection[Place] = ()  # the best scores, as `best_places` finds them
    links: Mapping[Place, str] = field(default_factory=dict)  # addresses, for the HTML page
    keys: int = 1  # so many columns name a row; LaTeX repeats them if it splits the table
    transposable: bool = False  # whether LaTeX may swap rows and columns to make it fit

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds only numbers and blanks."""
        columns = range(len(self.header))
        return [all(_NUMBER.fullmatch(row[i] or "0") for row in self.rows) for i in columns]


def best_places(merits: Mapping[Place, float]) -> set[Place]:
    """Among rivals, the cells with the greatest merit. A score with no rival is not the best."""
    best = max(merits.values()) if len(merits) > 1 else None
    return {place for place, merit in merits.items() if merit == best}


def without_blanks(table: Table) -> Table:
    """Without its empty columns. Its CSV file keeps them."""
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    header, *rows = ([row[i] for i in kept] for row in [table.header, *table.rows])
    return replace(
        table,
        header=header,
        rows=rows,
        data=table.data or table,
        bold={(row, kept.index(column)) for row, column in table.bold},
        links={(row, kept.index(column)): link for (row, column), link in table.links.items()},
        keys=sum(column < table.keys for column in kept),
    )


def spread(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {values.std():.1f}"


def low_median(values: np.ndarray) -> str:
    """It is always one of the values."""
    known = values[~np.isnan(values)].tolist()
    return f"{median_low(known):.5g}" if known else ""


def exact(value: float | None) -> str:
    """A number for programs to read, or a blank."""
    return "" if value is None or np.isnan(value) else f"{value:.10g}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def span(values: np.ndarray) -> str:
    low, high = (f"{value:.5g}" for value in (values.min(), values.max()))
    return "" if np.isnan(values).any() else low if low == high else f"{low} to {high}"


def markdown(table: Table) -> str:
    cells = [[_markdown(cell) for cell in row] for row in table.rows]
    for row, column in table.bold:
        cells[row][column] = f"**{cells[row][column]}**"
    align = ["right" if numeric else "left" for numeric in table.numeric] if cells else None
    header = [_markdown(name) for name in table.header]
    body = tabulate(cells, header, "pipe", disable_numparse=True, colalign=align)
    return f"{body}\n\n{_markdown(table.note)}\n" if table.note else f"{body}\n"


def terminal(table: Table) -> str:
    header, *cells = ([printable(cell) for cell in row] for row in [table.header, *table.rows])
    align = ["left"] + ["right" if numeric else "left" for numeric in table.numeric[1:]]
    return tabulate(cells, header, disable_numparse=True, colalign=align)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def table_files(table: Table) -> dict[str, bytes]:
    writers = {"md": markdown, "csv": csv_text, "tex": latex}
    return {f"{table.name}.{suffix}": write(table).encode() for suffix, write in writers.items()}


def csv_text(table: Table) -> str:
    text, table = io.StringIO(), table.data or table
    rows = ([_spreadsheet_safe(cell) for cell in row] for row in [table.header, *table.rows])
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def latex(table: Table) -> str:
    """One float, or several if no page could hold it."""
    rows = [
        [
            Cell((text,), bool(_NUMBER.fullmatch(text)), (row, column) in table.bold)
            for column, text in enumerate(texts)
        ]
        for row, texts in enumerate(table.rows)
    ]
    grid = Grid([Cell((name,)) for name in table.header], rows, table.keys)
    return floats(grid, table.transposable, table.name, table.title, table.note)


def _markdown(text: str) -> str:
    return re.sub(r"[\\|`*\[]|<(?! )|&(?=#|\w+;)|\b_|_\b", r"\\\g<0>", text).replace("\n", " ")


def _spreadsheet_safe(cell: str) -> str:
    """A spreadsheet would run such a cell as a formula."""
    risky = cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
