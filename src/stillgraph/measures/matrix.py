"""The input that all measures take."""

from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from torch import Tensor

from stillgraph.encoders.scaling import dense
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import as_array
from stillgraph.resources import require_memory

MatrixLike: TypeAlias = ArrayLike | Tensor | sp.sparray


def finite_matrix(features: MatrixLike) -> np.ndarray:
    """A finite [rows, columns] array from an array, a sparse matrix or a tensor on any device."""
    try:
        matrix = as_array(dense(features))
    except ValueError:
        raise StillgraphError("the rows of the features differ in length") from None
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "biuf":
        raise StillgraphError(
            "the features must be numbers in at least one row and one column, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    if not np.isfinite([matrix.min(), matrix.max()]).all():
        raise StillgraphError("the features hold NaN or infinity; remove or fill those values")
    return matrix


def standardised(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The varying columns in float64, centred and of unit length; their numbers; their lengths."""
    work = f"measuring {len(matrix):,} rows of {matrix.shape[1]:,} features"
    require_memory(12 * matrix.size, work, "pass fewer rows")
    varying = np.flatnonzero(matrix.max(axis=0) > matrix.min(axis=0))
    columns = matrix.take(varying, axis=1).astype(np.float64, copy=False)
    columns -= columns.mean(axis=0)
    peaks = np.maximum(columns.max(axis=0), -columns.min(axis=0))
    columns /= peaks  # so that no square overflows or vanishes
    lengths = np.sqrt(np.einsum("rc,rc->c", columns, columns))
    columns /= lengths
    return columns, varying, lengths * peaks
