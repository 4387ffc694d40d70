"""A table that knows where each of its rows came from."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

MOST_CELLS = 200_000_000


def key(name: str) -> str:
    """Headers match whatever their letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    names: list[str]
    columns: list[np.ndarray]  # of numbers, or of objects
    lines: np.ndarray | None = None  # each row's line, in a text file
    decimal_comma: bool = False  # known from the file as a whole

    def __len__(self) -> int:
        return len(self.columns[0])

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int | np.integer, cause: str) -> StillgraphError:
        return StillgraphError(f"{self.source}, {self.place(int(row))}: {cause}")

    def find(self, given: str | None, usual: Iterable[str] = ()) -> int | None:
        """The column that the user named, which must exist, or else the first of a usual name."""
        if given is not None:
            return self.require(given)
        return next((self._numbers[name][0] for name in usual if name in self._numbers), None)

    def require(self, name: str) -> int:
        alike = self._numbers.get(key(name), [])
        exact = [number for number in alike if self.names[number] == name] or alike
        if len(exact) != 1:
            count = "more than one" if exact else "no"
            raise StillgraphError(
                f"{self.source} has {count} column {name!r}; its columns are {listing(self.names)}"
            )
        return exact[0]

    def distinct(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Values as trimmed text, with "" for a missing one, and each row's place among them."""
        try:
            codes, values = pd.factorize(self.columns[column], use_na_sentinel=False)
        except TypeError:
            raise StillgraphError(
                f"{self.source}: the column {self.names[column]!r} holds lists or other nested "
                "values; give each value a column of its own"
            ) from None
        return np.array([_text(value) for value in values], object), codes

    def texts(self, column: int) -> np.ndarray:
        values, codes = self.distinct(column)
        return values[codes]

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, name in enumerate(self.names):
            numbers.setdefault(key(name), []).append(number)
        return numbers


@dataclass(frozen=True)
class Tables:
    edges: Table
    nodes: Table
    graphs: Table | None = None


def note_lookalikes(table: Table, column: int, values: list[str]) -> None:
    """Values that differ only in case or form stay apart, but the user should know."""
    seen: dict[str, str] = {}
    for value in values:
        first = seen.setdefault(normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value:
            place = table.place(int((table.texts(column) == value).argmax()))
            log.warning("%s, %s: %r and %r count as different", table.source, place, value, first)
            return


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    frame = frame.reset_index() if any(frame.index.names) else frame
    check_cells(source, frame.size)
    if not len(frame.columns):
        raise StillgraphError(f"{source} has no columns")
    columns = [
        column.to_numpy(
            None if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf" else object
        )
        for _, column in frame.items()
    ]
    return Table(source, [str(name).strip() for name in frame.columns], columns)


def check_cells(source: str, cells: int) -> None:
    if cells > MOST_CELLS:
        raise StillgraphError(
            f"{source} holds {cells:,} values, and the limit is {MOST_CELLS:,}; use fewer columns, "
            "or pass a sparse matrix to the Python classifiers"
        )


def listing(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def natural(text: str) -> tuple[list[int | str], str]:
    """A sort key that puts -1 before 2, and 2 before 10."""
    parts = re.split(r"((?:^-)?[0-9]{1,18})", text)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], text


def _text(value: object) -> str:
    if isinstance(value, str | bytes):
        return (value if isinstance(value, str) else value.decode(errors="replace")).strip()
    if pd.isna(value) is True or pd.isna(value) is np.True_:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # a blank turns a column of integers into floats
    return str(value)
