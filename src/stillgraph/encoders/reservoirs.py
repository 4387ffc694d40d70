"""Reservoir designs. Each is drawn with spectral radius 1; the encoder rescales it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from scipy.linalg.blas import sgemv
from scipy.sparse.linalg import LinearOperator, eigs

from stillgraph.encoders.arrays import uniform as draw_uniform

BLOCK_UNITS = 64

Rng = np.random.Generator


def uniform(units: int, rng: Rng) -> np.ndarray:
    """Independent uniform entries: the eigenvalues fill the unit disc."""
    return _unit_radius(draw_uniform((units, units), 1, rng))


def normal(units: int, rng: Rng) -> np.ndarray:
    """Independent Gaussian entries: the eigenvalues fill the unit disc."""
    return _unit_radius(rng.standard_normal((units, units), np.float32))


def orthogonal(units: int, rng: Rng) -> np.ndarray:
    """A Haar-distributed orthogonal matrix: the eigenvalues lie on the unit circle."""
    q, r = torch.linalg.qr(torch.from_numpy(rng.standard_normal((units, units), np.float32)))
    return (q * r.diagonal().sign()).contiguous().numpy()  # QR alone favours some signs


def symmetric(units: int, rng: Rng) -> np.ndarray:
    """W + W^T for a uniform W: the eigenvalues are real."""
    weights = draw_uniform((units, units), 1, rng)
    return _unit_radius(weights + weights.T)


def antisymmetric(units: int, rng: Rng) -> np.ndarray:
    """W - W^T for a uniform W: the eigenvalues are imaginary."""
    weights = draw_uniform((units, units), 1, rng)
    return _unit_radius(weights - weights.T)


DENSE: dict[str, Callable[[int, Rng], np.ndarray]] = {
    design.__name__: design for design in (uniform, normal, orthogonal, symmetric, antisymmetric)
}
# `ring` is a shift and `none` has no recurrence, so neither needs a matrix.
DESIGNS = (*DENSE, "ring", "block", "none")


def diagonal_blocks(design: str, units: int, seed: int) -> tuple[np.ndarray, ...]:
    """The blocks on the reservoir's diagonal: one for a dense design, none for `ring` and `none`.

    The arrays are shared between callers, who must not change them.
    """
    # A search asks for the same few matrices again and again. Larger ones would crowd the memory.
    cached = units <= 4096 or design == "block"
    return (_draw if cached else _draw.__wrapped__)(design, units, seed)


@lru_cache(maxsize=10)
def _draw(design: str, units: int, seed: int) -> tuple[np.ndarray, ...]:
    rng = np.random.default_rng([seed, 0])
    if design == "block":
        starts = range(0, units, BLOCK_UNITS)
        return tuple(orthogonal(min(BLOCK_UNITS, units - start), rng) for start in starts)
    return (DENSE[design](units, rng),) if design in DENSE else ()


def _unit_radius(weights: np.ndarray) -> np.ndarray:
    units = len(weights)
    if units <= 8:  # too small for ARPACK
        values = np.linalg.eigvals(weights)
    else:
        # SciPy's own BLAS, as in ARPACK: alternating with NumPy's sets two thread pools fighting.
        product = LinearOperator(
            weights.shape, lambda v: sgemv(1, weights.T, v, trans=1), dtype=np.float32
        )
        # The outermost eigenvalues nearly tie, so a search for just one often finds a runner-up.
        values = eigs(product, 6, ncv=min(units, 64), tol=1e-4, return_eigenvectors=False, rng=0)
    weights /= np.float32(np.abs(values).max() or 1)
    return weights
