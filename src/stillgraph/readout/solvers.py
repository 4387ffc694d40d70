"""Solve (G + a I) X = B for many shifts a, where G is positive semi-definite."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal

from stillgraph.readout.banded import Band
from stillgraph.readout.conditioning import EPS, GramCondition, condition_of, noise_floor
from stillgraph.readout.lapack import lapack, product
from stillgraph.readout.null_space import NullSpace

# One reduction to tridiagonal form costs about as much as this many Cholesky factorisations.
_CHOLESKY_UP_TO = 5
_LARGE_FROM = 1500  # rows; a smaller matrix stays in cache, where the plainest method is as fast

Solved = tuple[np.ndarray, GramCondition | None]


def solve_shifted(
    gram: np.ndarray, rhs: np.ndarray, shifts: Sequence[float], *, spectrum: bool = False
) -> Solved:
    """Return the solutions, [size, shifts, columns], and with `spectrum`, G's condition.

    `gram` is [size, size] in Fortran order; only its lower triangle is read, and it is overwritten.
    A shift lost in G's rounding, zero above all, gives the minimum-norm solution.
    """
    size = len(gram)
    definite = min(shifts) > size * EPS * np.trace(gram)  # then G + a I surely is
    condition = None
    if size == 1:  # SciPy refuses empty off-diagonals
        stacked = np.hstack([_spectral(gram[0], np.eye(1), rhs, shift) for shift in shifts])
        condition = condition_of(gram[0])
    elif len(shifts) <= _CHOLESKY_UP_TO and definite and not spectrum:
        stacked = np.hstack([_cholesky(gram, rhs, shift) for shift in shifts])
    else:
        method = _through_band if size >= _LARGE_FROM else _through_tridiagonal
        stacked, condition = method(gram, rhs, shifts, definite, spectrum)
    return stacked.reshape(size, len(shifts), -1), condition if spectrum else None


def _cholesky(gram: np.ndarray, rhs: np.ndarray, shift: float) -> np.ndarray:
    shifted, solution = gram.copy(order="F"), np.array(rhs, np.float64, order="F")
    shifted[np.diag_indices_from(shifted)] += shift
    lapack("dposv", "L", *solution.shape, shifted, solution)
    return solution


def _through_band(
    gram: np.ndarray, rhs: np.ndarray, shifts: Sequence[float], definite: bool, spectrum: bool
) -> Solved:
    band = Band(gram)
    rhs = band.rotate(rhs)
    if definite and not spectrum:
        return band.rotate(np.hstack([band.inverse(a)(rhs) for a in shifts]), back=True), None
    try:
        null = NullSpace(band)
    except np.linalg.LinAlgError:
        stacked, condition = _through_tridiagonal(band.dense(), rhs, shifts, definite, spectrum)
    else:
        stacked = np.hstack(
            [band.inverse(a)(rhs) if a > null.floor else null.minimum_norm(rhs, a) for a in shifts]
        )
        condition = null.condition() if spectrum else None
    return band.rotate(stacked, back=True), condition


def _through_tridiagonal(
    gram: np.ndarray, rhs: np.ndarray, shifts: Sequence[float], definite: bool, spectrum: bool
) -> Solved:
    """G = Q T Q^T is the first half of an eigendecomposition. Each shift then costs O(size), and
    the dear half, forming G's eigenvectors, is never needed."""
    size = len(gram)
    diagonal, off, tau = np.empty(size), np.empty(size - 1), np.empty(size - 1)
    lapack("dsytrd", "L", size, gram, diagonal, off, tau, np.empty(64 * size), 64 * size)
    rhs = _apply_q(gram, tau, rhs, "T")
    if definite:
        solutions = [rhs.copy("F") for _ in shifts]
        for shift, solution in zip(shifts, solutions, strict=True):
            lapack("dptsv", *rhs.shape, diagonal + shift, off.copy(), solution)
        values = eigvalsh_tridiagonal(diagonal, off, lapack_driver="sterf") if spectrum else None
    else:
        values, vectors = eigh_tridiagonal(diagonal, off, lapack_driver="stevd")
        rotated = product(vectors, rhs, transposed=True)
        solutions = [_spectral(values, vectors, rotated, shift) for shift in shifts]
    stacked = _apply_q(gram, tau, np.hstack(solutions), "N")
    return stacked, None if values is None else condition_of(values)


def _spectral(
    values: np.ndarray, vectors: np.ndarray, rotated: np.ndarray, shift: float
) -> np.ndarray:
    floor = noise_floor(len(values), values[-1])
    kept = (values > floor) | (shift > floor)
    inverse = np.divide(1, values.clip(0) + shift, out=np.zeros_like(values), where=kept)
    return product(vectors, inverse[:, None] * rotated)


def _apply_q(packed: np.ndarray, tau: np.ndarray, columns: np.ndarray, trans: str) -> np.ndarray:
    columns, work = np.array(columns, np.float64, order="F"), np.empty(64 * (columns.shape[1] + 65))
    rest = columns[1:]
    lapack("dormqr", "L", trans, *rest.shape, len(tau), packed[1:, :-1], tau, rest, work, len(work))
    return columns
