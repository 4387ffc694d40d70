"""The spectral radius of a reservoir's matrix, whatever its structure."""

from contextlib import suppress

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import sgemv
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

_TOO_SMALL_FOR_ARPACK = 8
_EXACT_UP_TO = 1024  # units of a sparse matrix, whose eigenvalues ARPACK may misjudge
_MOST_RESTARTS = 500


def is_sparse(weights: np.ndarray) -> bool:
    return bool(np.count_nonzero(weights) < 0.75 * weights.size)


def matrix_radius(weights: np.ndarray) -> float:
    """The largest absolute eigenvalue of a square float32 array."""
    if len(weights) <= _TOO_SMALL_FOR_ARPACK:
        return _exact(weights)
    if (scale := _scale_if_orthogonal(weights)) is not None:
        return scale
    if not is_sparse(weights):
        return _iterated(weights)
    # Entries between strongly connected components change no eigenvalue, but mislead the solvers.
    count, component = connected_components(sp.csr_array(weights), connection="strong")
    members = (np.flatnonzero(component == i) for i in range(count))
    parts = (weights[np.ix_(own, own)] for own in members)
    return max(_exact(part) if len(part) <= _EXACT_UP_TO else _iterated(part) for part in parts)


def _scale_if_orthogonal(weights: np.ndarray) -> float | None:
    """All eigenvalues of such a matrix tie, so that no iteration would find the largest."""
    probe = np.random.default_rng(0).uniform(1, 2, len(weights)).astype(np.float32)
    back = (sgemv(1, weights.T, sgemv(1, weights.T, probe, trans=1)) / probe).astype(np.float64)
    square = back.mean()
    return float(np.sqrt(square)) if np.ptp(back) < 1e-4 * square else None


def _exact(weights: np.ndarray) -> float:
    return float(np.abs(np.linalg.eigvals(weights)).max())


def _iterated(weights: np.ndarray) -> float:
    # SciPy's own BLAS, as in ARPACK: alternating with NumPy's sets two thread pools fighting.
    product = LinearOperator(
        weights.shape, lambda v: sgemv(1, weights.T, v, trans=1), dtype=np.float32
    )
    options = {"ncv": min(len(weights), 64), "tol": 1e-4, "maxiter": _MOST_RESTARTS, "rng": 0}
    with suppress(ArpackError):
        # The outermost eigenvalues nearly tie, so a search for just one often finds a runner-up.
        return float(np.abs(eigs(product, 6, return_eigenvectors=False, **options)).max())
    return _exact(weights)
