"""Sets and intervals that hold the truth for a wanted share of new rows.

If a new row is exchangeable with n held-out rows, its error is at most the ⌈(n + 1) · coverage⌉-th
smallest of theirs with a probability of at least `coverage`.
"""

import math
from numbers import Real

import numpy as np
from scipy.special import expit, logit, ndtri

from stillgraph.errors import StillgraphError

_ROUNDING = 1e-9  # 0.9 is a little more than nine tenths
# In log-odds: the difference that counts as a tie, and the least standard deviation that the
# held-out probabilities are taken to have.
_TIE, _LEAST_SPREAD = 0.01, 0.4
_SUREST = 1 - 1e-9


def check_coverage(coverage: float) -> None:
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise StillgraphError(
            f"coverage must be a number above 0 and below 1, such as 0.9, not {coverage!r}"
        )


def sets(
    probabilities: np.ndarray, errors: np.ndarray, coverage: float, tolerant: bool = True
) -> np.ndarray:
    """Every class that is probable enough, which may be none. `errors` are minus probabilities."""
    if np.isinf(bound := _bound(errors[:, 0], coverage, "held-out rows")):
        raise StillgraphError(
            f"no sets reach a coverage of {coverage:g}, since {np.isinf(errors).sum():,} of the "
            f"{len(errors):,} held-out rows have a class that no training row has; ask for less, "
            "or train on every class"
        )
    return probabilities >= (_lowered(-bound, -errors, coverage) if tolerant else -bound)


def _lowered(least: float, held_out: np.ndarray, coverage: float) -> float:
    """A bound that does not cut through a crowd of nearly equal probabilities.

    A refit or a drift moves all probabilities a little, and would take the whole crowd across it.
    A lower bound can only add to the coverage.
    """
    bound, typical = logit(np.clip([least, np.median(held_out)], 0, _SUREST))
    return float(expit(min(bound - _TIE, typical - _LEAST_SPREAD * ndtri(coverage))))


def intervals(
    predicted: np.ndarray, errors: np.ndarray, coverage: float, names: np.ndarray
) -> np.ndarray:
    """[rows, targets, 2], from each target's absolute errors."""
    rows = [f"held-out rows with the target {name!r}" for name in names.tolist()]
    pairs = zip(errors.T, rows if len(rows) > 1 else ["held-out rows"], strict=True)
    radii = np.array([_bound(column, coverage, called) for column, called in pairs])
    return np.stack([predicted - radii, predicted + radii], axis=-1)


def _bound(errors: np.ndarray, coverage: float, rows: str) -> float:
    check_coverage(coverage)
    errors = errors[~np.isnan(errors)]
    rank = max(1, math.ceil((len(errors) + 1) * coverage - _ROUNDING))
    if rank > len(errors):
        needed = max(1, math.ceil(coverage / (1 - coverage) - _ROUNDING))
        most = math.floor(1e4 * len(errors) / (len(errors) + 1)) / 1e4
        lower = f"ask for at most {most:g}, or " if most else ""
        raise StillgraphError(
            f"a coverage of {coverage:g} needs {needed:,} {rows}, but the model had "
            f"{len(errors):,}; {lower}fit it on more labels"
        )
    return float(np.partition(errors, rank - 1)[rank - 1])
