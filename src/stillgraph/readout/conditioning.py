"""Which of a Gram matrix's eigenvalues count as zero, and how far apart the others lie."""

import math
from dataclasses import dataclass

import numpy as np

EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class GramCondition:
    value: float  # the largest eigenvalue over the smallest non-zero one; infinite at rank 0
    rank: int


def noise_floor(size: int, largest: float) -> float:
    """Eigenvalues up to this are rounding noise, and count as zero."""
    return size * EPS * float(largest)


def non_zero(eigenvalues: np.ndarray) -> np.ndarray:
    """Of all eigenvalues, ascending."""
    return eigenvalues[eigenvalues > noise_floor(len(eigenvalues), eigenvalues[-1])]


def condition_of(eigenvalues: np.ndarray) -> GramCondition:
    kept = non_zero(eigenvalues)
    return GramCondition(float(kept[-1] / kept[0]) if len(kept) else math.inf, len(kept))
