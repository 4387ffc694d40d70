"""Means and centred Gram matrices of overlapping sets of rows, streamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg.blas import dsyrk

CHUNK_ROWS = 2048


@dataclass
class Scatter:
    count: int
    mean: np.ndarray  # [features]
    matrix: np.ndarray  # [features, features], Fortran order, lower triangle

    def copy(self) -> "Scatter":
        return Scatter(self.count, self.mean.copy(), self.matrix.copy(order="F"))

    def add(self, features: np.ndarray, rows: np.ndarray) -> None:
        """Merge rows in by Chan's update, which never subtracts one large sum from another."""
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = features[rows[start : start + CHUNK_ROWS]]
            mean, total = chunk.mean(axis=0, dtype=np.float64), self.count + len(chunk)
            centred = np.empty((len(chunk) + 1, len(mean)))
            np.subtract(chunk, mean, out=centred[:-1])
            centred[-1] = (mean - self.mean) * np.sqrt(self.count * len(chunk) / total)
            dsyrk(1, centred.T, beta=1, c=self.matrix, lower=1, overwrite_c=1)
            self.mean += (mean - self.mean) * (len(chunk) / total)
            self.count = total


def scatters(features: np.ndarray, row_sets: Sequence[np.ndarray]) -> Iterator[Scatter]:
    """Yield the scatter of each set of distinct rows. The caller may overwrite it.

    The sets are halved again and again, and rows common to a whole half are multiplied only once.
    Nothing is allocated until the first scatter is asked for.
    """
    width = features.shape[1]
    empty = Scatter(0, np.zeros(width), np.zeros((width, width), order="F"))
    yield from _descend(features, row_sets, empty)


def _descend(
    features: np.ndarray, pending: Sequence[np.ndarray], so_far: Scatter
) -> Iterator[Scatter]:
    common = reduce(np.intersect1d, pending)
    so_far.add(features, common)
    if len(pending) == 1:
        yield so_far
        return
    pending = [np.setdiff1d(rows, common) for rows in pending]
    half = len(pending) // 2
    yield from _descend(features, pending[:half], so_far.copy())
    yield from _descend(features, pending[half:], so_far)
