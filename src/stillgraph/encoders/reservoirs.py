"""Reservoir designs. Each is a function of the units and a generator, as a user's is, and gives a
square matrix, which is rescaled to spectral radius 1."""

from contextlib import nullcontext
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.linalg import block_diag

from stillgraph.encoders.arrays import uniform as draw_uniform
from stillgraph.encoders.matrix_radius import is_sparse, matrix_radius
from stillgraph.seeding import seeded
from stillgraph.user_code import Function
from stillgraph.user_functions import (
    RESERVOIR,
    NameOrFunction,
    checked_array,
    finite_float32,
    is_function,
)

BLOCK_UNITS = 64

Rng = np.random.Generator
Blocks = tuple[np.ndarray, ...]


def uniform(units: int, rng: Rng) -> np.ndarray:
    """Independent uniform entries: the eigenvalues fill a disc."""
    return draw_uniform((units, units), 1, rng)


def normal(units: int, rng: Rng) -> np.ndarray:
    """Independent Gaussian entries: the eigenvalues fill a disc."""
    return rng.standard_normal((units, units), np.float32)


def orthogonal(units: int, rng: Rng) -> np.ndarray:
    """A Haar-distributed orthogonal matrix: the eigenvalues lie on the unit circle."""
    q, r = torch.linalg.qr(torch.from_numpy(normal(units, rng)))
    return (q * r.diagonal().sign()).contiguous().numpy()  # QR alone favours some signs


def symmetric(units: int, rng: Rng) -> np.ndarray:
    """W + W^T for a uniform W: the eigenvalues are real."""
    weights = uniform(units, rng)
    return weights + weights.T


def antisymmetric(units: int, rng: Rng) -> np.ndarray:
    """W - W^T for a uniform W: the eigenvalues are imaginary."""
    weights = uniform(units, rng)
    return weights - weights.T


def block(units: int, rng: Rng) -> sp.sparray:
    """Orthogonal blocks on the diagonal."""
    sizes = [min(BLOCK_UNITS, units - start) for start in range(0, units, BLOCK_UNITS)]
    return sp.block_diag([sp.coo_array(orthogonal(size, rng)) for size in sizes])


_DRAWN = {
    design.__name__: design
    for design in (uniform, normal, orthogonal, symmetric, antisymmetric, block)
}
# `ring` is a shift and `none` has no recurrence, so neither needs a matrix.
DESIGNS = (*_DRAWN, "ring", "none")


def may_be_dense(design: NameOrFunction) -> bool:
    return design not in ("block", "ring", "none")


def diagonal_blocks(design: NameOrFunction, units: int, seed: int) -> Blocks:
    """The blocks on the reservoir's diagonal: one for a dense design, none for `ring` and `none`.

    The arrays are shared between callers, who must not change them.
    """
    if design in ("ring", "none"):
        return ()
    # A search asks for the same few matrices again and again. Larger ones would crowd the memory.
    cached = isinstance(design, str) and (units <= 4096 or design == "block")
    return (_seeded_blocks if cached else _seeded_blocks.__wrapped__)(_found(design), units, seed)


def dense_matrix(design: NameOrFunction, units: int, rng: Rng) -> np.ndarray:
    if design in ("ring", "none"):
        return np.roll(np.eye(units, dtype=np.float32), 1, axis=0) * (design == "ring")
    return block_diag(*_blocks(_found(design), units, rng))


def check_repeatable(design: NameOrFunction, units: int) -> None:
    """Otherwise a study's refits would not be the models that its trials scored."""
    first, second = (dense_matrix(design, units, np.random.default_rng(0)) for _ in range(2))
    if not np.allclose(first, second, atol=1e-4 * np.abs(first).max()):
        raise _found(design).refusal(
            "two different matrices for one seed", "draw from its argument rng"
        )


def _found(design: NameOrFunction) -> Function:
    if is_function(design):
        return RESERVOIR.function(design)
    return Function(RESERVOIR.setting, str(design), _DRAWN[str(design)])


def forget_reservoirs() -> None:
    """Those that `diagonal_blocks` has kept."""
    _seeded_blocks.cache_clear()


@lru_cache(maxsize=10)
def _seeded_blocks(design: Function, units: int, seed: int) -> Blocks:
    return _blocks(design, units, np.random.default_rng([seed, 0]))


def _blocks(design: Function, units: int, rng: Rng) -> Blocks:
    # A user's design may draw from the global generators. Ours leave them to other threads.
    with nullcontext() if design.path in _DRAWN else seeded(int(rng.spawn(1)[0].integers(2**32))):
        result = design(units, rng)
    wanted = f"a real matrix of shape [{units}, {units}]"
    matrix = checked_array(design, result, (units, units), wanted)
    blocks = tuple(finite_float32(design, part, f"at {units} units") for part in _cut(matrix))
    radius = max(map(matrix_radius, blocks))
    if radius <= 1e-6 * max(max(part.max(), -part.min()) for part in blocks):
        if units == 1:  # as the one antisymmetric matrix of this size is
            return blocks
        raise design.refusal(
            f"a matrix of spectral radius 0 at {units} units, which cannot be rescaled",
            "add a cycle, since a matrix without one, such as a strictly triangular one, has none",
        )
    if abs(radius - 1) > 1e-5:  # an orthogonal matrix keeps its bits
        for part in blocks:
            part /= np.float32(radius)
    return blocks


def _cut(matrix: Any) -> list[np.ndarray]:
    """At each multiple of `BLOCK_UNITS` that no entry crosses. Such blocks run alone, and so a
    design of small blocks has a cost linear in the units."""
    if not sp.issparse(matrix) and not is_sparse(matrix):
        return [matrix]
    entries, units = sp.csr_array(matrix.astype(np.float64)), matrix.shape[0]
    rows, columns = entries.nonzero()
    reach = np.arange(units)
    np.maximum.at(reach, np.minimum(rows, columns), np.maximum(rows, columns))
    reach = np.maximum.accumulate(reach)
    cuts = [end for end in range(BLOCK_UNITS, units, BLOCK_UNITS) if reach[end - 1] < end]
    return [entries[start:end, start:end].toarray() for start, end in pairwise([0, *cuts, units])]
