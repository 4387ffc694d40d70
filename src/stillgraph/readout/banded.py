"""Reduce a symmetric matrix to band form, G = Q B Q^T, with matrix-matrix products alone.

Half of a reduction to tridiagonal form is matrix-vector products, which wait for memory.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solveh_banded
from scipy.linalg.blas import dgemm, dsymm, dsyr2k
from scipy.linalg.lapack import dgeqrt

WIDTH = 128

# V and V T of an orthogonal matrix I - V T V^T, which acts on the last rows.
_Reflection = tuple[np.ndarray, np.ndarray]


def solve_banded(gram: np.ndarray, rhs: np.ndarray, shifts: Sequence[float]) -> np.ndarray:
    """As `solve_shifted`, for shifts that leave G surely positive definite."""
    band, reflections = _reduced(gram)
    rhs, diagonal, solutions = np.array(rhs, np.float64), band[0].copy(), []
    for v, vt in reflections:
        rhs[-len(v) :] -= dgemm(1, v, dgemm(1, vt, rhs[-len(v) :], trans_a=1))
    for shift in shifts:
        band[0] = diagonal + shift
        solutions.append(solveh_banded(band, rhs, lower=True, check_finite=False))
    stacked = np.hstack(solutions)
    for v, vt in reversed(reflections):
        stacked[-len(v) :] -= dgemm(1, vt, dgemm(1, v, stacked[-len(v) :], trans_a=1))
    return stacked.reshape(len(gram), len(shifts), -1)


def _reduced(gram: np.ndarray) -> tuple[np.ndarray, list[_Reflection]]:
    """B in LAPACK's lower band storage, and the factors of Q."""
    band, rest, reflections = np.zeros((WIDTH + 1, len(gram)), order="F"), gram, []
    for start in range(0, len(gram), WIDTH):
        panel = np.zeros((2 * WIDTH, min(WIDTH, len(rest))))
        panel[: panel.shape[1]] = rest[:WIDTH, :WIDTH]
        if count := min(WIDTH, max(0, len(rest) - WIDTH)):
            packed, t, _ = dgeqrt(count, rest[WIDTH:, :WIDTH])
            panel[WIDTH : WIDTH + count] = packed[:count]  # the band takes only its R
            v = packed[:, :count]
            v[:count] = np.tril(v[:count], -1) + np.eye(count)
            reflections.append((v, dgemm(1, v, np.triu(t))))
            rest = _reflected(_trailing(rest), *reflections[-1])
        columns = np.arange(panel.shape[1])
        band[:, start : start + WIDTH] = panel[columns + np.arange(WIDTH + 1)[:, None], columns]
    return band, reflections


def _trailing(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle without the first rows and columns. It is moved to the front of the same
    memory, since SciPy's BLAS would copy a view."""
    size = len(matrix) - WIDTH
    moved = matrix.ravel("F")[: size * size].reshape(size, size, order="F")
    for start in range(0, size, WIDTH // 2):
        columns = slice(start, start + WIDTH // 2)
        moved[start:, columns] = matrix[WIDTH:, WIDTH:][start:, columns]
    return moved


def _reflected(matrix: np.ndarray, v: np.ndarray, vt: np.ndarray) -> np.ndarray:
    """Q^T A Q = A - V W^T - W V^T, in place."""
    w = dsymm(1, matrix, vt, lower=1)
    w = dgemm(-0.5, v, dgemm(1, vt, w, trans_a=1), beta=1, c=w, overwrite_c=1)
    return dsyr2k(-1, v, w, beta=1, c=matrix, lower=1, overwrite_c=1)
