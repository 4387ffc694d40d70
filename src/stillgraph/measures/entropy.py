"""Rényi's quadratic entropy of a set of embeddings."""

import math

import numpy as np
from scipy.linalg import svd
from scipy.linalg.blas import dgemm

from stillgraph.checks import check_choice
from stillgraph.measures.matrix import MatrixLike, finite_matrix, standardised
from stillgraph.readout.conditioning import noise_floor

BLOCK_ROWS = 1024


def renyi_entropy(
    states: MatrixLike, *, covariance: str = "diagonal", normalized: bool = False
) -> float:
    """How well the rows of `states`, [n, D], can be told apart, in nats.

        H = -log(mean over i, j of G(h_i - h_j)),  G(d) = exp(-d' S^-1 d / 2)

    S is Silverman's f² C, with f = (4 / ((D + 2) n))^(1 / (D + 4)). Constant columns are dropped,
    and do not count towards D. H is 0 if all rows are equal and log n if all are far apart.

    Parameters
    ----------
    covariance : str
        With `diagonal`, C holds the columns' sample variances, and H ignores each column's shift
        and scale. With `full`, C is the sample covariance, D is its rank, and H ignores any
        invertible affine map.
    normalized : bool
        Scale G to a density, which adds log det(2 pi S) / 2. H then depends on scale.
    """
    check_choice("covariance", covariance, ("diagonal", "full"))
    points, _, lengths = standardised(finite_matrix(states))
    rows = len(points)
    if not points.size:
        return 0.0
    if covariance == "full":
        points, lengths = _whitened(points, lengths)
    width = points.shape[1]
    factor = (4 / ((width + 2) * rows)) ** (1 / (width + 4)) / math.sqrt(rows - 1)
    points /= factor
    entropy = max(0.0, 2 * math.log(rows) - math.log(_kernel_sum(points)))
    if normalized:
        entropy += float(np.log(math.sqrt(2 * math.pi) * factor * lengths).sum())
    return entropy


def _whitened(points: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal columns of the same span, and the non-zero singular values before scaling."""
    left, values, right = svd(points, full_matrices=False, overwrite_a=True, check_finite=False)
    kept = values**2 > noise_floor(len(values), values[0] ** 2)
    unscaled = svd(values[kept, None] * right[kept] * lengths, compute_uv=False)
    return np.ascontiguousarray(left[:, kept]), unscaled


def _kernel_sum(points: np.ndarray) -> float:
    """It lies between n and n², since each row meets itself, so it cannot underflow."""
    halves, total = np.einsum("rc,rc->r", points, points) / 2, 0.0
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(points), BLOCK_ROWS)]
    for i, rows in enumerate(blocks):
        for others in blocks[i:]:
            logs = dgemm(1, points[rows].T, points[others].T, trans_a=1)
            logs -= halves[rows, None]
            logs -= halves[others]
            if others == rows:
                np.fill_diagonal(logs, 0)
            np.clip(logs, -100, 0, out=logs)  # exp is slow on its way to zero
            total += np.exp(logs, out=logs).sum() * (1 if others == rows else 2)
    return total
