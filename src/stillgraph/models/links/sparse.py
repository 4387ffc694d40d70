"""Operations on sparse rows whose cost stays bounded on graphs with hubs."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.links import places

_BLOCK_ENTRIES = 2**21


def blocks(costs: np.ndarray, most: int = _BLOCK_ENTRIES) -> Iterator[slice]:
    """Consecutive slices, in each of which the costs add up to about `most`."""
    ends = np.flatnonzero(np.diff(np.cumsum(costs) // most)) + 1
    return (slice(*block) for block in pairwise([0, *ends, len(costs)]))


def row_numbers(matrix: sp.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def strongest(matrix: sp.csr_array, most: int, priority: np.ndarray) -> sp.csr_array:
    """Each row's largest entries, which must be positive float32.

    Among equal entries, the columns with the lowest `priority` stay. That is a permutation.
    """
    matrix, lengths = matrix.copy(), np.diff(matrix.indptr)
    keys = _strengths(matrix, priority)
    for row in np.flatnonzero(lengths > most):
        own = slice(*matrix.indptr[row : row + 2])
        matrix.data[own][np.argpartition(keys[own], -most)[:-most]] = 0
    matrix.eliminate_zeros()
    return matrix


def ranked(matrix: sp.csr_array, most: int, priority: np.ndarray) -> np.ndarray:
    """[rows, most]: the columns that `strongest` keeps, from the largest entry down, then -1."""
    matrix = strongest(matrix, most, priority)
    filled = np.arange(most) < np.diff(matrix.indptr)[:, None]
    columns, keys = np.full(filled.shape, -1), np.full(filled.shape, np.iinfo(np.int64).max)
    columns[filled], keys[filled] = matrix.indices, -_strengths(matrix, priority)
    return np.take_along_axis(columns, keys.argsort(), axis=1)


def _strengths(matrix: sp.csr_array, priority: np.ndarray) -> np.ndarray:
    """A whole number for each stored entry, with no ties within a row."""
    # The bits of positive floats sort as the floats do. The last few are only rounding errors.
    bits = (matrix.data.view(np.int32).astype(np.int64) + 128) >> 8
    return (bits << 32) - priority[matrix.indices]


def product_blocks(left: sp.csr_array, right: sp.csr_array) -> Iterator[tuple[slice, sp.csr_array]]:
    """Consecutive rows of `left @ right`, so that the whole product is never held."""
    costs = left.astype(bool) @ np.diff(right.indptr)
    return ((rows, left[rows] @ right) for rows in blocks(costs))


def strongest_product(
    left: sp.csr_array, right: sp.csr_array, most: int, priority: np.ndarray
) -> sp.csr_array:
    """`strongest(left @ right)`, without ever holding the whole product."""
    parts = [strongest(part, most, priority) for _, part in product_blocks(left, right)]
    return sp.vstack(parts, format="csr").sorted_indices()


def row_dots(left: sp.csr_array, right: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    """left[u] · right[v] for each pair (u, v)."""
    costs = np.diff(left.indptr)[pairs[0]] + np.diff(right.indptr)[pairs[1]]
    ones = np.ones(left.shape[1], np.float32)
    return np.concatenate(
        [left[pairs[0, own]].multiply(right[pairs[1, own]]) @ ones for own in blocks(costs)]
    )


class Neighbours:
    """Each node's set of neighbours: the columns of its row."""

    def __init__(self, matrix: sp.csr_array) -> None:
        self.matrix = sp.csr_array(matrix).sorted_indices()
        self.counts = np.diff(self.matrix.indptr)

    def shared(self, other: "Neighbours", pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each pair (u, v), the sum of `values[z]` over the z in self[u] and in other[v].

        It walks through the smaller of the two sets, so a hub costs no more than its partner.
        """
        sums = np.empty((pairs.shape[1], values.shape[1]))
        smaller = self.counts[pairs[0]] <= other.counts[pairs[1]]
        sums[smaller] = self._walked(other, pairs[:, smaller], values)
        sums[~smaller] = other._walked(self, pairs[::-1, ~smaller], values)
        return sums

    def _walked(self, other: "Neighbours", pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
        sums = np.empty((pairs.shape[1], values.shape[1]))
        for own in blocks(self.counts[pairs[0]]):
            rows = self.matrix[pairs[0, own]]
            wanted = pairs[1, own][row_numbers(rows)] * rows.shape[1] + rows.indices
            rows.data = (places(other._codes, wanted) >= 0).astype(np.float64)
            rows.eliminate_zeros()
            sums[own] = rows @ values
        return sums

    @cached_property
    def _codes(self) -> np.ndarray:
        return row_numbers(self.matrix) * self.matrix.shape[1] + self.matrix.indices
