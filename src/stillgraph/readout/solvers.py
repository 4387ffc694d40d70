"""Solve (G + a I) X = B for many shifts a, where G is positive semi-definite."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dormqr, dpotrf, dpotrs, dptsv, dsytrd

from stillgraph.readout.banded import solve_banded

EPS = float(np.finfo(np.float64).eps)

# One reduction to tridiagonal form costs about as much as this many Cholesky factorisations.
_CHOLESKY_UP_TO = 5
_LARGE_FROM = 1500  # rows; a smaller matrix stays in cache, where the plainest method is as fast
_FEW_NULL = 0.1  # up to this share of eigenvectors are found faster than all of them


def solve_shifted(
    gram: np.ndarray, rhs: np.ndarray, shifts: Sequence[float], *, spectrum: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the solutions, [size, shifts, columns], and G's ascending eigenvalues if asked for.

    `gram` is [size, size] in Fortran order; only its lower triangle is read, and it is overwritten.
    A shift lost in G's rounding, zero above all, gives the minimum-norm solution.
    """
    size = len(gram)
    if size == 1:  # LAPACK's wrappers refuse empty off-diagonals
        solutions = [_spectral(gram[0], np.eye(1), rhs, shift) for shift in shifts]
        return np.stack(solutions, axis=1), gram[0].copy() if spectrum else None
    safe = size * EPS * np.trace(gram)  # above this shift, G + a I is surely positive definite
    if len(shifts) <= _CHOLESKY_UP_TO and min(shifts) > safe and not spectrum:
        return np.stack([_cholesky(gram, rhs, shift) for shift in shifts], axis=1), None
    if size >= _LARGE_FROM and min(shifts) > safe and not spectrum:
        return solve_banded(gram, rhs, shifts), None

    # G = Q T Q^T is the first half of an eigendecomposition. Each shift then costs O(size), and
    # the dear half, forming G's eigenvectors, is never needed.
    packed, diagonal, off, tau, _ = dsytrd(gram, lower=1, lwork=64 * size, overwrite_a=1)
    # packed[1:, :-1] as LAPACK wants it, without a copy: the extra last row is never read.
    reflectors = packed.ravel("F")[1 : 1 - size].reshape(size, size - 1, order="F")
    rhs = _apply_q(reflectors, tau, rhs, "T")
    if min(shifts) > safe:
        solutions = [_checked(*dptsv(diagonal + shift, off, rhs)[2:]) for shift in shifts]
        values = eigvalsh_tridiagonal(diagonal, off, lapack_driver="sterf") if spectrum else None
    else:
        solutions, values = _nearly_singular(diagonal, off, rhs, shifts)
    stacked = _apply_q(reflectors, tau, np.hstack(solutions), "N")
    return stacked.reshape(size, len(shifts), -1), values if spectrum else None


def noise_floor(eigenvalues: np.ndarray) -> float:
    """Eigenvalues up to this are rounding noise, and count as zero."""
    return len(eigenvalues) * EPS * float(eigenvalues[-1])


def _cholesky(gram: np.ndarray, rhs: np.ndarray, shift: float) -> np.ndarray:
    shifted = gram.copy(order="F")
    shifted[np.diag_indices_from(shifted)] += shift
    factor = _checked(*dpotrf(shifted, lower=1, clean=0, overwrite_a=1))
    return _checked(*dpotrs(factor, rhs, lower=1))


def _nearly_singular(
    diagonal: np.ndarray, off: np.ndarray, rhs: np.ndarray, shifts: Sequence[float]
) -> tuple[list[np.ndarray], np.ndarray]:
    """The solutions for a tridiagonal matrix, and its eigenvalues."""
    if len(diagonal) >= _LARGE_FROM:
        values = eigvalsh_tridiagonal(diagonal, off, lapack_driver="sterf")
        if np.mean(values <= (floor := noise_floor(values))) <= _FEW_NULL:
            return [
                _checked(*dptsv(diagonal + shift, off, rhs)[2:])
                if shift > floor
                else _deflated(diagonal, off, values, rhs, shift)
                for shift in shifts
            ], values
    values, vectors = eigh_tridiagonal(diagonal, off, lapack_driver="stevd")
    rotated = dgemm(1, vectors, rhs, trans_a=1)
    return [_spectral(values, vectors, rotated, shift) for shift in shifts], values


def _deflated(
    diagonal: np.ndarray, off: np.ndarray, values: np.ndarray, rhs: np.ndarray, shift: float
) -> np.ndarray:
    """The minimum-norm solution, from the eigenvectors of the null space alone.

    A lift far below the noise floor makes the matrix definite. Each round then shrinks the lift's
    bias by its ratio to the smallest eigenvalue that counts.
    """
    floor, null = noise_floor(values), np.zeros((len(values), 1))
    if count := np.count_nonzero(values <= floor):
        null = eigh_tridiagonal(diagonal, off, select="i", select_range=(0, count - 1))[1]

    def outside(columns: np.ndarray) -> np.ndarray:
        return columns - dgemm(1, null, dgemm(1, null, columns, trans_a=1))

    lift, solution, rhs = floor / 64 - min(values[0], 0), np.zeros(rhs.shape), outside(rhs)
    for _ in range(6):
        lifted = dptsv(diagonal + shift + lift, off, rhs + lift * solution)
        solution = outside(_checked(*lifted[2:]))
    return solution


def _spectral(
    values: np.ndarray, vectors: np.ndarray, rotated: np.ndarray, shift: float
) -> np.ndarray:
    floor = noise_floor(values)
    kept = (values > floor) | (shift > floor)
    inverse = np.divide(1, values.clip(0) + shift, out=np.zeros_like(values), where=kept)
    return dgemm(1, vectors, inverse[:, None] * rotated)


def _apply_q(
    reflectors: np.ndarray, tau: np.ndarray, columns: np.ndarray, trans: str
) -> np.ndarray:
    work = 64 * (columns.shape[1] + 65)
    rest, _, info = dormqr("L", trans, reflectors, tau, columns[1:], work)
    return np.vstack([columns[:1], _checked(rest, info)])


def _checked(result: np.ndarray, info: int) -> np.ndarray:
    if info:
        raise np.linalg.LinAlgError(f"LAPACK failed on the Gram matrix (info {info})")
    return result
