"""Adjacency matrices in text files, as tables of edges."""

import io
import logging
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
        entries = sp.csr_array(self.matrix)
        entries.eliminate_zeros()
        entries = entries.tocoo()
        columns = {"source": ids[entries.row], "target": ids[entries.col]}
        if not (entries.data == 1).all():
            columns["weight"] = entries.data.astype(np.float64)
        return Table(self.source, list(columns), list(columns.values()))


def parse_matrix_market(text: str, source: str) -> Adjacency | None:
    """None if the text lacks the format's banner."""
    if not text[:100].lstrip().lower().startswith(("%%matrixmarket", "%matrixmarket")):
        return None
    content = f"%%MatrixMarket{text.lstrip().lstrip('%')[12:]}\n".encode(errors="replace")
    try:
        rows, columns, entries, _, field, _ = scipy.io.mminfo(io.BytesIO(content))
        if rows != columns or field == "complex":
            raise StillgraphError(
                f"{source} is a {field} matrix of {rows:,} by {columns:,}; an adjacency matrix is "
                "square and real"
            )
        check_cells(source, max(entries, 10 * rows), MOST_DECLARED)
        if entries > 2 * len(content):
            raise ValueError("it declares more entries than it holds")
        return Adjacency(source, sp.coo_array(scipy.io.mmread(io.BytesIO(content))), first=1)
    except StillgraphError:
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        cause = str(error).rstrip(".")[:200]
        raise StillgraphError(
            f"{source} cannot be read as Matrix Market: {cause}; export it again"
        ) from None


def as_adjacency(table: Table) -> Adjacency | None:
    """The table as a square matrix, which may have names above it, beside it, or both."""
    if table.lines is not None and not table.bare and table.header_line is None:
        return None  # its header names a source and a target
    table = table.with_header_as_row()
    rows, width = len(table) + (not table.bare), len(table.names)
    if abs(rows - width) > 1 or width < 3:
        return None
    top = table.names if not table.bare else [table.texts(i)[0] for i in range(width)]
    below = table.with_rows(np.arange(1, len(table))) if table.bare else table
    side, unnamed = below.texts(0), top[0] == ""
    if rows == width and _distinct(side) and _distinct(top[1:]):
        if set(top[1:]) == set(side) and (width > _LEAST_SIZE + 1 or not _is_number(top[0])):
            return _square(below, [top.index(name, 1) for name in side], side)
        if unnamed and width > _LEAST_SIZE:  # as R writes it, with columns V1, V2 and so on
            return _square(below, list(range(1, width)), side)
    if min(rows, width) < _LEAST_SIZE:
        return None
    if rows == width + 1 and _distinct(top):
        numbered = top == [str(i) for i in range(width)] or top[0] in ("V1", "X1")
        return _square(below, list(range(width)), None if numbered else np.array(top, object))
    if table.bare and rows == width - 1 and _distinct(table.texts(0)):
        return _square(table, list(range(1, width)), table.texts(0))
    return _square(table, list(range(width)), None) if table.bare and rows == width else None


def _square(table: Table, columns: list[int], names: np.ndarray | None) -> Adjacency | None:
    if not all(is_numeric(table, column) for column in columns):
        return None
    table = replace(table, names=numbered_names(len(table.names)))
    values = np.column_stack([numbers(table, column, dtype=np.float64) for column in columns])
    log.warning("%s: took it for the adjacency matrix of %d nodes", table.source, len(values))
    return Adjacency(table.source, sp.coo_array(np.nan_to_num(values)), names)


def _distinct(values: "np.ndarray | list[str]") -> bool:
    return len(set(values)) == len(values)


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdigit()
