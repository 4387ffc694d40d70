"""A long array with a few further rows, without a copy of it."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.structure import Matrix


@dataclass(frozen=True, eq=False)
class _Appended:
    first: Matrix
    more: Matrix  # if it is sparse, it may have further columns

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.more.shape[1:]

    def __len__(self) -> int:
        return self.first.shape[0] + self.more.shape[0]

    def __getitem__(self, rows: np.ndarray | tuple[slice, int]) -> Any:
        if isinstance(rows, tuple):
            return _Appended(self.first[rows], self.more[rows])
        count = self.first.shape[0]
        later = rows >= count
        if not later.any():
            return _widened(self.first[rows], self.shape)
        if later.all():
            return self.more[rows - count]
        both = _stacked(self.first[rows[~later]], self.more[rows[later] - count])
        return both[np.where(later, (~later).sum() + later.cumsum(), (~later).cumsum()) - 1]

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(_stacked(self.first, self.more), dtype)


def appended(first: Matrix, more: Matrix) -> np.ndarray:
    """It stands in for the rows of both, but only has a length and a shape, and gives the rows for
    an array of their numbers, or one column for `[:, column]`. `joined` makes a real array of it.
    """
    if not first.shape[0]:
        return more
    return cast(np.ndarray, _Appended(first, more)) if more.shape[0] else first


def joined(array: Matrix) -> Matrix:
    return _stacked(array.first, array.more) if isinstance(array, _Appended) else array


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The whole numbers from each start to before its end, one range after another."""
    sizes = ends - starts
    return np.arange(sizes.sum()) + (ends - sizes.cumsum()).repeat(sizes)


def _stacked(first: Matrix, more: Matrix) -> Matrix:
    if isinstance(first, np.ndarray):
        return np.concatenate([first, more])
    return sp.vstack([_widened(first, more.shape), more], format="csr")


def _widened(rows: Matrix, shape: tuple[int, ...]) -> Matrix:
    if rows.shape[1:] == shape[1:]:
        return rows
    rows = cast(sp.csr_array, rows)
    return sp.csr_array((rows.data, rows.indices, rows.indptr), (rows.shape[0], shape[1]))
