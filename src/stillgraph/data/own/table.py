"""A table that knows where each of its rows came from."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeAlias, TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stillgraph.errors import StillgraphError
from stillgraph.graph.ids import IntegerIds

log = logging.getLogger(__name__)

MOST_CELLS = 2_000_000_000
MOST_DECLARED = 200_000_000  # where a few bytes can stand for any number of values
_PROBED = 100  # rows
_NEO4J = re.compile(
    r"([^:,;|\t]*):(ID|START_ID|END_ID|LABEL|int|long|float|double|boolean|string|token|token_seq)(\[]|\(\S*\))?",
    re.IGNORECASE,
)
_NEO4J_ROLES = {"ID": "id", "START_ID": "source", "END_ID": "target", "LABEL": "label"}
_NEO4J_ROLES |= {"_start": "source", "_end": "target", "_labels": "label"}  # of its CSV export

# Text from a file stays in Arrow's memory. Other columns are arrays of numbers or of objects.
Cells: TypeAlias = "np.ndarray | pa.ChunkedArray"
Result = TypeVar("Result")


@lru_cache(maxsize=2**14)
def key(name: str) -> str:
    """Headers match whatever their letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@lru_cache(maxsize=2**14)
def keys(name: str) -> frozenset[str]:
    """All that a header answers to. Neo4j's give a type or a role after a colon."""
    found = {key(name), _NEO4J_ROLES.get(name, key(name))}
    if match := _NEO4J.fullmatch(name):
        found |= {key(match[1]), _NEO4J_ROLES.get(match[2].upper(), "")} - {""}
    return frozenset(found)


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    names: list[str]
    columns: list[Cells]
    lines: np.ndarray | None = None  # each row's line in a text file, or the id of a joined row
    decimal_comma: bool = False  # known from the file as a whole
    bare: bool = False  # it has no header, so its columns are named by their numbers
    header_line: int | None = None  # of a header with no known name, which may be a row instead
    categorical: frozenset[str] = frozenset()  # the columns that the source declares so
    undirected: bool = False  # whether the source declares its edges so
    two_sided: bool = False  # whether its sources and its targets have ids of their own

    def __len__(self) -> int:
        return len(self.columns[0])

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def place(self, row: int) -> str:
        if self.lines is not None and self.lines.dtype.kind == "O":
            return f"id {self.lines[row]!r}"
        return f"{'row' if self.lines is None else 'line'} {self.line(row)}"

    def with_header_as_row(self) -> "Table":
        if self.header_line is None or self.lines is None:
            return self
        pairs = zip(self.names, self.columns, strict=True)
        return replace(
            self,
            names=numbered_names(len(self.names)),
            columns=[
                pa.chunked_array([[name], *pa.chunked_array(cells).chunks]) for name, cells in pairs
            ],
            lines=np.r_[self.header_line, self.lines],
            bare=True,
            header_line=None,
        )

    def with_rows(self, rows: np.ndarray) -> "Table":
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, columns=[picked(cells, rows) for cells in self.columns], lines=lines)

    def error(self, row: int | np.integer, cause: str) -> StillgraphError:
        return StillgraphError(f"{self.source}, {self.place(int(row))}: {cause}")

    def find(self, given: str | None, usual: Iterable[str] = ()) -> int | None:
        """The column that the user named, which must exist, or else the first of a usual name."""
        if given is not None:
            return self.require(given)
        return next((self._numbers[name][0] for name in usual if name in self._numbers), None)

    def is_none(self, name: str) -> bool:
        """Whether a user means no column by this name."""
        return key(name) == "none" and "none" not in self._numbers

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
        if column not in self._distinct:
            self._distinct[column] = self._factorized(column)
        return self._distinct[column]

    @cached_property
    def _distinct(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        return {}

    def _factorized(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        cells = self.columns[column]
        if not isinstance(cells, np.ndarray):
            encoded = pc.dictionary_encode(cells.cast(pa.large_string()).combine_chunks())
            values = pc.utf8_trim_whitespace(encoded.dictionary).to_numpy(zero_copy_only=False)
            return values, encoded.indices.to_numpy()
        try:
            codes, values = pd.factorize(cells, use_na_sentinel=False)
        except TypeError:
            raise StillgraphError(
                f"{self.source}: the column {self.names[column]!r} holds nested values that are "
                "not vectors of numbers; give each value a column, or name it under `ignore`"
            ) from None
        texts = map(str, values.tolist()) if is_integers(cells) else map(_text, values)
        return np.fromiter(texts, object, len(values)), codes.astype(np.int32)

    def is_plain(self, column: int) -> bool:
        """Whether the column has `floats`."""
        return is_numbers(self.columns[column]) or self.floats(column) is not None

    def floats(self, column: int) -> np.ndarray | None:
        """The column in float64 if it holds only plain numbers and blanks, which become NaN."""
        if is_numbers(cells := self.columns[column]):
            return cells.astype(np.float64)  # quick, and too large to keep
        if column not in self._floats:
            values = None
            if not isinstance(cells, np.ndarray):
                values = _arrow_floats(cells)
            else:
                with suppress(StillgraphError):
                    texts, codes = self.distinct(column)
                    values = _arrow_floats(pa.array(texts, pa.string()))
                    values = None if values is None else values[codes]
            self._floats[column] = values
        return self._floats[column]

    @cached_property
    def _floats(self) -> dict[int, np.ndarray | None]:
        return {}

    def texts(self, column: int) -> np.ndarray:
        values, codes = self.distinct(column)
        return values[codes]

    def ids(self, column: int) -> Sequence[str]:
        """`texts`, with no object made for each integer. It keeps no other column in memory."""
        cells = self.columns[column]
        return IntegerIds(cells.copy()) if is_integers(cells) else self.texts(column).tolist()

    def places_among(self, ids: np.ndarray, columns: tuple[int, ...]) -> np.ndarray | None:
        """[columns, rows]: where each integer is in `ids`. None if they lack it or have repeats."""
        earlier, places = self._places.get(columns, (None, None))
        if earlier is not ids:
            places = _places_among(ids, [self.columns[column] for column in columns])
            self._places[columns] = ids, places
        return places

    @cached_property
    def _places(self) -> dict[tuple[int, ...], tuple[np.ndarray, np.ndarray | None]]:
        return {}

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, name in enumerate(self.names):
            for alias in keys(name):
                numbers.setdefault(alias, []).append(number)
        return numbers


@dataclass(frozen=True)
class Tables:
    edges: Table
    nodes: Table
    graphs: Table | None = None
    id: str | None = None  # the nodes' column that the edges turned out to use
    declared: np.ndarray | None = None  # all nodes of an adjacency matrix, the isolated ones too


def note_lookalikes(table: Table, column: int, values: list[str]) -> None:
    """Values that differ only in case or form stay apart, but the user should know."""
    seen: dict[str, str] = {}
    for value in values:
        first = seen.setdefault(normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value:
            place = table.place(int((table.texts(column) == value).argmax()))
            log.warning("%s, %s: %r and %r count as different", table.source, place, value, first)
            return


def on_threads(function: Callable[[int], Result], columns: Iterable[int]) -> list[Result]:
    """For work on whole columns, during which Arrow and NumPy let other threads run."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, columns))


def numbered_names(count: int) -> list[str]:
    return [f"column {number}" for number in range(1, count + 1)]


def is_run(table: Table, column: int) -> bool:
    """Whether the column counts the rows, from 0 or from 1."""
    values = table.floats(column)
    return values is not None and any(
        np.array_equal(values, np.arange(len(table)) + start) for start in (0, 1)
    )


def picked(cells: Cells, rows: np.ndarray) -> Cells:
    """These rows of a column, with a blank for -1."""
    if not isinstance(cells, np.ndarray):
        return cells.take(pa.array(rows, mask=rows < 0)).fill_null("")
    return pd.api.extensions.take(cells, rows, allow_fill=True)


def is_numbers(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind != "O"


def is_integers(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "iu"


def check_cells(source: str, cells: int, most: int | None = None) -> None:
    if cells > (most := most or MOST_CELLS):
        raise StillgraphError(
            f"{source} holds {cells:,} values, and the limit is {most:,}; use fewer columns, "
            "or pass a sparse matrix to the Python estimators"
        )


def listing(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def natural(text: str) -> tuple[list[int | str], str]:
    """A sort key that puts -1 before 2, and 2 before 10."""
    parts = re.split(r"((?:^-)?[0-9]{1,18})", text)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], text


def _places_among(ids: np.ndarray, columns: list[np.ndarray]) -> np.ndarray | None:
    if not (index := pd.Index(ids)).is_unique:
        return None
    places = np.empty((len(columns), len(columns[0])), np.int64)

    def look_up(number: int) -> None:
        places[number] = index.get_indexer(pd.Index(columns[number], copy=False))

    on_threads(look_up, range(len(columns)))
    return places if places.min(initial=0) >= 0 else None


def _arrow_floats(texts: "pa.ChunkedArray | pa.Array") -> np.ndarray | None:
    if len(texts) > _PROBED and _arrow_floats(texts[:_PROBED]) is None:
        return None  # Arrow would try every value before it gives up
    with suppress(pa.ArrowInvalid):
        return np.asarray(texts.cast(pa.float64()))
    with suppress(pa.ArrowInvalid):
        trimmed = pc.utf8_trim_whitespace(texts)
        return np.asarray(pc.if_else(pc.equal(trimmed, ""), "nan", trimmed).cast(pa.float64()))
    return None


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):  # text, or else a binary id such as a UUID
        text = value.decode(errors="replace")
        return text.strip() if text.isprintable() and "\ufffd" not in text else value.hex()
    if pd.isna(value) is True or pd.isna(value) is np.True_:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # a blank turns a column of integers into floats
    return str(value)
