"""Adjacency matrices, and matrices of users by items, as tables of edges."""

import io
import logging
import re
from dataclasses import dataclass, replace

import numpy as np
import scipy.io
import scipy.sparse as sp

from stillgraph.data.own.numbers import is_numeric, numbers
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import MOST_DECLARED, Table, check_cells, numbered_names
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_LEAST_SIZE = 4  # a smaller square with no names is taken for a list of edges
SIDES = ["user", "item"]


@dataclass(frozen=True)
class Adjacency:
    source: str
    matrix: sp.coo_array
    names: np.ndarray | None = None  # of the rows, if the file gives them
    first: int = 0  # the number of the first row, in the file's format

    def ids(self, listed: np.ndarray | None) -> np.ndarray:
        """Each row's id. Rows with no name take theirs from those `listed` in a node table."""
        size = self.matrix.shape[0]
        if self.names is not None:
            return self.names
        known = set() if listed is None else set(map(meaning, listed))
        for first in (self.first, 1 - self.first):
            if known <= set(ids := (np.arange(size) + first).astype(str).astype(object)):
                return ids
        if listed is None or len(listed) != size:
            raise StillgraphError(
                f"{self.source} has {size:,} rows with no names, but the table of nodes has "
                f"{len(known):,}; give it a row for each, in the matrix's order"
            )
        log.warning("%s: took its rows to be the nodes in the order of their table", self.source)
        return listed

    def edges(self, ids: np.ndarray) -> Table:
        return _entries(self.source, self.matrix, {"source": ids, "target": ids})


def from_matrix(source: str, matrix: sp.coo_array, first: int = 0) -> Adjacency | Table:
    """One that is not square has users for rows and items for columns, numbered from `first`."""
    if matrix.shape[0] == matrix.shape[1]:
        return Adjacency(source, matrix, first=first)
    if min(matrix.shape) < _LEAST_SIZE:
        raise StillgraphError(
            f"{source} has shape {matrix.shape}; an adjacency matrix must be square, and a list "
            "of edges goes in a table, or under edge_index in an NPZ file"
        )
    return _two_sided(source, matrix, *(np.arange(size) + first for size in matrix.shape))


def _two_sided(source: str, matrix: sp.coo_array, users: np.ndarray, items: np.ndarray) -> Table:
    log.warning("%s: took it for a matrix of %d users by %d items", source, *matrix.shape)
    ids = dict(zip(SIDES, (users, items), strict=True))
    return replace(_entries(source, matrix, ids), two_sided=True)


def _entries(source: str, matrix: sp.coo_array, ids: dict[str, np.ndarray]) -> Table:
    """`ids` has those of the rows and of the columns, under the names of the edges' ends."""
    entries = sp.csr_array(matrix)
    entries.eliminate_zeros()
    entries = entries.tocoo()
    columns = {name: ids[name][end] for name, end in zip(ids, entries.coords, strict=True)}
    if not (entries.data == 1).all():
        columns["weight"] = entries.data.astype(np.float64)
    return Table(source, list(columns), list(columns.values()))


def parse_matrix_market(text: str, source: str) -> Adjacency | Table | None:
    """None if the text lacks the format's banner."""
    if not text[:100].lstrip().lower().startswith(("%%matrixmarket", "%matrixmarket")):
        return None
    content = f"%%MatrixMarket{text.lstrip().lstrip('%')[12:]}\n".encode(errors="replace")
    try:
        rows, columns, entries, _, field, _ = scipy.io.mminfo(io.BytesIO(content))
        if field == "complex":
            raise ValueError("its numbers are complex")
        check_cells(source, max(entries, 10 * rows, 10 * columns), MOST_DECLARED)
        if entries > 2 * len(content):
            raise ValueError("it declares more entries than it holds")
        return from_matrix(source, sp.coo_array(scipy.io.mmread(io.BytesIO(content))), first=1)
    except StillgraphError:
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        cause = str(error).rstrip(".")[:200]
        raise StillgraphError(
            f"{source} cannot be read as Matrix Market: {cause}; export it again"
        ) from None


def as_matrix(table: Table) -> Adjacency | Table | None:
    """The table as a matrix, which may have names above it, beside it, or both."""
    if table.lines is not None and not table.bare and table.header_line is None:
        return None  # its header names a source and a target
    table = table.with_header_as_row()
    rows, width = len(table) + (not table.bare), len(table.names)
    square = abs(rows - width) <= 1
    if width < 3 or not (square or width > _LEAST_SIZE):
        return None
    first_row = table.with_rows(np.arange(1)) if table.bare else None
    top = [first_row.texts(i)[0] for i in range(width)] if first_row else table.names
    below = table.with_rows(np.arange(1, len(table))) if table.bare else table
    side, inner = below.texts(0), list(range(1, width))
    named = _distinct(top[1:]) and _distinct(side)
    if rows == width and named:
        if set(top[1:]) == set(side) and (width > _LEAST_SIZE + 1 or not _is_number(top[0])):
            return _square(below, [top.index(name, 1) for name in side], side)
        if top[0] == "" and re.fullmatch(r"[VX]\d+|0", top[1]) and width > _LEAST_SIZE:  # as R
            return _square(below, inner, side)
    if min(rows, width) < _LEAST_SIZE:
        return None
    if named and not _is_number(top[0]) and (values := _values(below, inner)) is not None:
        corner, *stems = (re.sub(r"\d+", "0", name) for name in top)
        numbered = len(set(stems)) == 1 and corner not in stems  # as i1, i2 and so on
        if width > _LEAST_SIZE and (numbered or _is_sparse(values)):
            return _two_sided(table.source, sp.coo_array(values), side, np.array(top[1:], object))
    if rows == width + 1 and _distinct(top):
        numbered = top == [str(i) for i in range(width)] or top[0] in ("V1", "X1")
        return _square(below, list(range(width)), None if numbered else np.array(top, object))
    if table.bare and rows == width - 1 and _distinct(table.texts(0)):
        return _square(table, inner, table.texts(0))
    if first_row is None or not is_numeric(first_row, 0):
        return None
    if rows == width:
        return _square(table, list(range(width)), None)
    values = _values(table, list(range(width))) if width > _LEAST_SIZE else None
    if values is not None and _is_sparse(values) and _is_sparse(values[:, :2]):
        return from_matrix(table.source, sp.coo_array(values))
    return None


def _is_sparse(values: np.ndarray) -> bool:
    """Whether most are zeros, and the first column has too many of them to hold the targets."""
    return (values == 0).mean() >= 0.5 and (values[:, 0] == 0).mean() >= 0.1


def _square(table: Table, columns: list[int], names: np.ndarray | None) -> Adjacency | None:
    if (values := _values(table, columns)) is None:
        return None
    log.warning("%s: took it for the adjacency matrix of %d nodes", table.source, len(values))
    return Adjacency(table.source, sp.coo_array(values), names)


def _values(table: Table, columns: list[int]) -> np.ndarray | None:
    """With zero for a blank. None unless these columns hold numbers."""
    if not all(is_numeric(table, column) for column in columns):
        return None
    table = replace(table, names=numbered_names(len(table.names)))
    return np.nan_to_num(np.column_stack([numbers(table, i, dtype=np.float64) for i in columns]))


def _distinct(values: "np.ndarray | list[str]") -> bool:
    return len(set(values)) == len(values)


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdigit()
