"""Fit a table to a column or a page: wrap its text, transpose it, or split it.

Widths are in points, and are estimates for Computer Modern at 8 points.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from stillgraph.report.typesetting.escaping import lacks_glyph

COLUMN, PAGE = 218, 450  # a little less than a two-column article has on A4 paper
GAP = 7  # between two columns
_LINES = 48  # of a float's rows and note, which leaves room for its caption and headings
_NOTE_LINE = 105  # characters in a line of a note, across the page
_NOTE_IN_A_COLUMN = 700  # characters, at most
_WRAPS = (80, 60, 40, 30, 22, 14)  # characters in a line of text, from the most wanted to the least
_SHORT_HEADING = 9  # characters


@dataclass(frozen=True)
class Cell:
    lines: tuple[str, ...]
    number: bool = False
    bold: bool = False

    @property
    def blank(self) -> bool:
        return not any(self.lines)

    @property
    def width(self) -> float:
        widest = max(sum(map(_width, line)) for line in self.lines)
        return 1.15 * widest if self.bold else widest

    def wrapped(self, characters: int) -> "Cell":
        if self.number or self.blank:
            return self
        return replace(self, lines=tuple(textwrap.wrap(" ".join(self.lines), characters)) or ("",))


Row = list[Cell]


@dataclass(frozen=True)
class Grid:
    header: Row
    rows: list[Row]
    keys: int  # so many columns name a row, and each part of a split table repeats them

    @property
    def columns(self) -> list[Row]:
        """Each starts with its heading."""
        return [list(column) for column in zip(self.header, *self.rows, strict=True)]

    @property
    def widths(self) -> list[float]:
        return [GAP + max(cell.width for cell in column) for column in self.columns]

    @property
    def width(self) -> float:
        return sum(self.widths) - GAP

    def transposed(self) -> "Grid":
        (_, *header), *rows = self.columns
        return Grid([Cell(("",)), *header], rows, 1)

    def wrapped(self, characters: int) -> "Grid":
        """A heading is wrapped to the width of its column, but never inside a word that fits."""
        header = []
        for heading, *cells in self.columns:
            texts = [*" ".join(heading.lines).split(), *(cell.lines[0] for cell in cells)]
            needed = max([_SHORT_HEADING, *map(len, texts)])
            header.append(heading.wrapped(min(needed, characters)))
        rows = [[cell.wrapped(characters) for cell in row] for row in self.rows]
        return Grid(header, rows, self.keys)

    def only(self, columns: list[int]) -> "Grid":
        header, *rows = ([row[i] for i in columns] for row in [self.header, *self.rows])
        return Grid(header, rows, self.keys)


def fitted(grid: Grid, transposable: bool, note: str) -> list[Grid]:
    """The floats of a table: as few as can be, and none wider or higher than a page."""
    turns = [grid, grid.transposed()] if transposable else [grid]
    room = max(_LINES - len(note) // _NOTE_LINE, _LINES // 4)
    for turn, wrap in product(turns, _WRAPS[:3]):
        if fits_a_column(wrapped := turn.wrapped(wrap), note):
            return list(_by_rows(wrapped, _LINES - 2 * len(note) // _NOTE_LINE))
    splits = (
        [part for columns in _by_columns(turn.wrapped(wrap)) for part in _by_rows(columns, room)]
        for turn, wrap in product(turns, _WRAPS)
    )
    return min(splits, key=lambda parts: (max(part.width for part in parts) > PAGE, len(parts)))


def fits_a_column(grid: Grid, note: str) -> bool:
    return grid.width <= COLUMN and len(note) <= _NOTE_IN_A_COLUMN


def _by_columns(grid: Grid) -> Iterator[Grid]:
    keys, widths = list(range(grid.keys)), grid.widths
    room = PAGE + GAP - sum(widths[: grid.keys])
    for run in _even_runs(widths[grid.keys :], room):
        yield grid.only(keys + [grid.keys + i for i in run])


def _by_rows(grid: Grid, lines: int) -> Iterator[Grid]:
    heights = [max(len(cell.lines) for cell in row) for row in grid.rows]
    for run in _even_runs(heights, lines):
        rows = [grid.rows[i] for i in run]
        if rows and rows[0][0].blank:  # it continues a row above, whose name it now needs
            named = (row for row in reversed(grid.rows[: run[0]]) if not row[0].blank)
            above = next(named, rows[0])
            keys = [above[i] if rows[0][i].blank else rows[0][i] for i in range(grid.keys)]
            rows[0] = keys + rows[0][grid.keys :]
        yield replace(grid, rows=rows)


def _even_runs(sizes: list[float] | list[int], room: float) -> list[list[int]]:
    """The fewest runs of neighbours that each fit the room, as even as they can be."""
    fewest = _runs(sizes, room)
    tighter = (_runs(sizes, room * share / 20) for share in range(10, 20))
    return next((runs for runs in tighter if len(runs) == len(fewest)), fewest)


def _runs(sizes: list[float] | list[int], room: float) -> list[list[int]]:
    runs: list[list[int]] = [[]]
    for place, size in enumerate(sizes):
        if runs[-1] and size + sum(sizes[i] for i in runs[-1]) > room:
            runs.append([])
        runs[-1].append(place)
    return runs


def _width(character: str) -> float:
    if lacks_glyph(character):
        return 42
    if character in "MW":
        return 8.8
    if character.isdecimal():
        return 4.25
    if character in ".,:;'!|il":
        return 2.4
    if character in " ()[]jft-":
        return 2.9
    if character == "±":  # the spaces around it are thin
        return 3.7
    if character.isupper() or character in "mw%&@+=<>#":
        return 7.0
    return 4.4 if character.isascii() or character in "†‡↑↓" else 7.0
