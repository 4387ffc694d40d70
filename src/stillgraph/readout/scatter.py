"""Means and centred Gram matrices of overlapping sets of rows, streamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy.linalg.blas import dgemm, dsyrk

CHUNK_ROWS = 2048


@dataclass
class Scatter:
    count: float  # of the rows, or their total weight
    mean: np.ndarray  # [features + outputs]
    matrix: np.ndarray  # [features, features], Fortran order, lower triangle
    cross: np.ndarray  # [features, outputs]; NaN for an output that a row lacks

    @classmethod
    def empty(cls, width: int, outputs: int) -> "Scatter":
        matrices = (np.zeros((width, columns), order="F") for columns in (width, outputs))
        return cls(0, np.zeros(width + outputs), *matrices)

    def copy(self) -> "Scatter":
        return Scatter(self.count, self.mean.copy(), self.matrix.copy("F"), self.cross.copy("F"))

    def add(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> None:
        """Merge rows in by Chan's update, which never subtracts one large sum from another."""
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[start : start + CHUNK_ROWS]
            own = None if weights is None else weights[start : start + CHUNK_ROWS]
            if not (count := len(chunk) if own is None else own.sum()):
                continue
            total, before = self.count + count, np.split(self.mean, [len(self.matrix)])
            root, centred = np.sqrt(self.count * count / total), []
            for values, earlier in zip((features[chunk], targets[chunk]), before, strict=True):
                centred.append(np.empty((len(chunk) + 1, len(earlier))))
                body = centred[-1][:-1]
                body[:] = values
                body -= (mean := np.average(body, axis=0, weights=own))
                if own is not None:
                    body *= np.sqrt(own)[:, None]
                centred[-1][-1] = (mean - earlier) * root
                earlier += (mean - earlier) * (count / total)
            x, y = (values.T for values in centred)
            dsyrk(1, x, beta=1, c=self.matrix, lower=1, overwrite_c=1)
            dgemm(1, x, y, beta=1, c=self.cross, trans_b=1, overwrite_c=1)
            self.count = total


def scatters(
    features: np.ndarray, targets: np.ndarray, row_sets: Sequence[np.ndarray]
) -> Iterator[Scatter]:
    """Yield the scatter of each set of distinct rows. The caller may overwrite it.

    The sets are halved again and again, and rows common to a whole half are multiplied only once.
    Nothing is allocated until the first scatter is asked for.
    """
    empty = Scatter.empty(features.shape[1], targets.shape[1])
    yield from _descend(features, targets, [np.sort(rows) for rows in row_sets], empty)


def _descend(
    features: np.ndarray, targets: np.ndarray, pending: Sequence[np.ndarray], so_far: Scatter
) -> Iterator[Scatter]:
    common = reduce(partial(np.intersect1d, assume_unique=True), pending)
    so_far.add(features, targets, common)
    if len(pending) == 1:
        yield so_far
        return
    pending = [np.setdiff1d(rows, common, assume_unique=True) for rows in pending]
    half = len(pending) // 2
    yield from _descend(features, targets, pending[:half], so_far.copy())
    yield from _descend(features, targets, pending[half:], so_far)
