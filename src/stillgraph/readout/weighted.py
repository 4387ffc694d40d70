"""The ridge readout with a weight for each training row."""

from typing import Any

import numpy as np
from scipy.linalg.blas import dgemm, dsyrk

from stillgraph.readout.ridge import (
    RidgePath,
    check_penalties,
    inverse_deviation,
    require_readout_memory,
)
from stillgraph.readout.solvers import solve_shifted


def fit_weighted_path(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    penalties: Any,
    *,
    per_sample: bool,
    standardise: bool = True,
) -> RidgePath:
    """As scikit-learn's scaler and then its weighted ridge, on all rows of `features`."""
    penalties, (rows, width) = check_penalties(penalties), features.shape
    require_readout_memory(rows, width, 1, held=8 * features.size)
    classes, codes = np.unique(labels, return_inverse=True)
    share, root = weights / weights.sum(), np.sqrt(weights)[:, None]
    prior = np.bincount(codes, share)
    targets = ((codes[:, None] == np.arange(len(classes))) - prior) * root

    design = features.astype(np.float64, order="C")
    mean = design.mean(axis=0)
    design -= mean
    scale = inverse_deviation(np.einsum("rf,rf->f", design, design), mean, rows, standardise)
    offset = np.einsum("r,rf->f", share, design)
    design -= offset
    design *= scale
    design *= root

    shifts = [penalty * rows if per_sample else penalty for penalty in penalties]
    if rows > width:
        solved, _ = solve_shifted(dsyrk(1, design.T, lower=1), dgemm(1, design.T, targets), shifts)
    else:
        duals, _ = solve_shifted(dsyrk(1, design.T, trans=1, lower=1), targets, shifts)
        solved = dgemm(1, design.T, duals.reshape(rows, -1)).reshape(width, len(shifts), -1)
    solved = solved * scale[:, None, None]
    return RidgePath(
        penalties, classes, solved, prior - np.einsum("f,fpc->pc", mean + offset, solved)
    )
