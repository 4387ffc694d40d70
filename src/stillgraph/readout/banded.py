"""Reduce a symmetric matrix to band form, G = Q B Q^T, with matrix-matrix products alone.

Half of a reduction to tridiagonal form is matrix-vector products, which wait for memory.
"""

from collections.abc import Callable

import numpy as np

from stillgraph.readout.lapack import blas, lapack, product

WIDTH = 128

Solve = Callable[[np.ndarray], np.ndarray]


class Band:
    """B and Q for the lower triangle of `gram`, which is in Fortran order and is overwritten."""

    def __init__(self, gram: np.ndarray) -> None:
        self.size = len(gram)
        self._band = np.zeros((WIDTH + 1, self.size), order="F")  # LAPACK's lower band storage
        # V and V T of each factor I - V T V^T of Q, which acts on the last rows.
        self._reflections: list[tuple[np.ndarray, np.ndarray]] = []
        for start in range(0, self.size, WIDTH):
            self._band[:, start : start + WIDTH] = self._reduce(gram[start:, start:])

    def rotate(self, columns: np.ndarray, *, back: bool = False) -> np.ndarray:
        """Q^T columns, or Q columns."""
        columns = np.array(columns, np.float64, order="F")
        for pair in reversed(self._reflections) if back else self._reflections:
            (left, right), last = pair[::-1] if back else pair, columns[-len(pair[0]) :]
            inner = np.empty((left.shape[1], last.shape[1]), order="F")
            blas("dgemm", "T", "N", *inner.shape, len(last), 1.0, right, last, 0.0, inner)
            blas("dgemm", "N", "N", *last.shape, len(inner), -1.0, left, inner, 1.0, last)
        return columns

    def times(self, vector: np.ndarray) -> np.ndarray:
        vector, out = np.ascontiguousarray(vector.ravel()), np.empty(self.size)
        blas("dsbmv", "L", self.size, WIDTH, 1.0, self._band, vector, 1, 0.0, out, 1)
        return out

    def inverse(self, shift: float) -> Solve:
        """The product with (B + shift I)^-1, which must be positive definite."""
        factor = self._band.copy("F")
        factor[0] += shift
        lapack("dpbtrf", "L", self.size, WIDTH, factor)

        def solve(columns: np.ndarray) -> np.ndarray:
            columns = np.array(columns, order="F")
            lapack("dpbtrs", "L", self.size, WIDTH, columns.shape[1], factor, columns)
            return columns

        return solve

    def dense(self) -> np.ndarray:
        """B's lower triangle, in Fortran order."""
        matrix = np.zeros((self.size, self.size), order="F")
        for column in range(self.size):
            matrix[column : column + WIDTH + 1, column] = self._band[: self.size - column, column]
        return matrix

    def _reduce(self, rest: np.ndarray) -> np.ndarray:
        """Clear the first columns below the band, and return them in band storage."""
        panel = np.zeros((2 * WIDTH, min(WIDTH, len(rest))))
        panel[: panel.shape[1]] = rest[:WIDTH, :WIDTH]
        if count := min(WIDTH, len(below := rest[WIDTH:, :WIDTH])):
            t = np.zeros((count, count), order="F")
            lapack("dgeqrt", *below.shape, count, below, t, np.empty(count * WIDTH))
            panel[WIDTH : WIDTH + count] = below[:count]  # the band takes only its R
            v = below[:, :count]
            v[:count] = np.tril(v[:count], -1) + np.eye(count)
            self._reflections.append((v, vt := product(v, np.triu(t))))
            _reflect(rest[WIDTH:, WIDTH:], v, vt)
        columns = np.arange(panel.shape[1])
        return panel[columns + np.arange(WIDTH + 1)[:, None], columns]


def _reflect(matrix: np.ndarray, v: np.ndarray, vt: np.ndarray) -> None:
    """Q^T A Q = A - V W^T - W V^T, in place."""
    w = np.empty(v.shape, order="F")
    blas("dsymm", "L", "L", *v.shape, 1.0, matrix, vt, 0.0, w)
    blas("dgemm", "N", "N", *v.shape, v.shape[1], -0.5, v, product(vt, w, transposed=True), 1.0, w)
    blas("dsyr2k", "L", "N", *v.shape, -1.0, v, w, 1.0, matrix)
