"""Measures of a feature matrix's singular values."""

import numpy as np
from scipy.linalg import eigvalsh
from scipy.linalg.blas import dsyrk

from stillgraph.checks import check_number
from stillgraph.errors import StillgraphError
from stillgraph.measures.matrix import MatrixLike, finite_matrix
from stillgraph.readout.conditioning import GramCondition, condition_of, non_zero
from stillgraph.readout.scatter import CHUNK_ROWS
from stillgraph.resources import require_memory


def uncoupled_features(states: MatrixLike, q: float = 0.9) -> int:
    """The fewest singular values of `states` whose sum is at least the share `q` of the total.

    The values are not squared, and the matrix is not centred.
    """
    check_number("q", q)
    if q > 1:
        raise StillgraphError(f"q is a share, so it must be between 0 and 1, not {q!r}")
    sums = np.cumsum([0, *np.sqrt(non_zero(_gram_eigenvalues(states)))[::-1]])
    return int(np.searchsorted(sums, q * sums[-1] * (1 - 1e-12)))  # an exact tie reaches q


def gram_condition(features: MatrixLike) -> GramCondition:
    """The condition number (`.value`) and `.rank` of H H', for the features H as they are given.

    Eigenvalues up to min(rows, columns) × 2.2e-16 × the largest are rounding noise, and count as
    zero. So a singular matrix has a finite value, and shows in the rank.
    """
    return condition_of(_gram_eigenvalues(features))


def _gram_eigenvalues(features: MatrixLike) -> np.ndarray:
    """Those of the smaller Gram matrix, ascending, up to a common factor."""
    matrix = finite_matrix(features)
    tall = matrix if len(matrix) >= matrix.shape[1] else matrix.T
    size, peak = tall.shape[1], max(float(tall.max()), -float(tall.min())) or 1.0
    work = f"a Gram matrix of size {size:,}"
    require_memory(8 * size * (size + CHUNK_ROWS), work, "pass fewer rows or columns")
    gram = np.zeros((size, size), order="F")
    for start in range(0, len(tall), CHUNK_ROWS):
        chunk = np.divide(tall[start : start + CHUNK_ROWS], peak, dtype=np.float64, order="C")
        dsyrk(1, chunk.T, beta=1, c=gram, lower=1, overwrite_c=1)
    return eigvalsh(gram, overwrite_a=True, check_finite=False, driver="ev")
