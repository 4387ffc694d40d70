"""Ridge regression on one-hot targets, over standardised features, with a free intercept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg.blas import dgemm, dsyrk

from stillgraph.checks import check_number
from stillgraph.errors import StillgraphError
from stillgraph.readout.scatter import CHUNK_ROWS, Scatter, scatters
from stillgraph.readout.solvers import EPS, solve_shifted
from stillgraph.resources import require_memory


@dataclass(frozen=True)
class RidgePath:
    """One readout for each penalty, with the standardisation folded into its weights."""

    penalties: tuple[float, ...]
    classes: np.ndarray  # [classes], those among the training rows
    weights: np.ndarray  # [features, penalties, classes]
    intercept: np.ndarray  # [penalties, classes]
    eigenvalues: np.ndarray | None = None  # of the standardised training Gram matrix, ascending

    def only(self, index: int) -> "RidgePath":
        keep = [index]
        return replace(
            self,
            penalties=(self.penalties[index],),
            weights=self.weights[:, keep],
            intercept=self.intercept[keep],
        )

    def shifted(self, amount: float, labels: np.ndarray) -> "RidgePath":
        """With each class's score lowered by `amount` times its share of the training labels."""
        shares = np.unique(labels, return_counts=True)[1] / len(labels)
        return replace(self, intercept=self.intercept - amount * shares)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """[rows, penalties, classes]"""
        weights = np.asfortranarray(self.weights.reshape(len(self.weights), -1))
        chunks = [_times(features[rows], weights) for rows in _chunks(features)]
        return np.vstack(chunks).reshape(len(features), *self.intercept.shape) + self.intercept

    def predict(self, features: np.ndarray) -> np.ndarray:
        """[rows, penalties]"""
        return predict_all([self], features)[0]


def check_penalties(penalties: Any) -> tuple[float, ...]:
    """Distinct penalties, strongest first, so that `argmax` settles a tie for the stronger."""
    values = list(penalties) if np.ndim(penalties) else [penalties]
    if not values:
        raise StillgraphError("the list of penalties is empty; give at least one")
    for value in values:
        check_number("a penalty", value)
    return tuple(sorted({float(value) for value in values}, reverse=True))


def require_readout_memory(rows: int, width: int, splits: int, held: int = 0) -> None:
    """Refuse a readout that cannot fit beside `held` bytes that are yet to be allocated."""
    if rows > width:
        needed = 8 * width * (width * (4 + splits.bit_length()) + 2 * CHUNK_ROWS)
    else:
        needed = rows * (32 * rows + 12 * width)
    work = f"a readout on {rows:,} training rows of {width:,} features"
    require_memory(needed + held, work, "lower units")


def fit_paths(
    features: np.ndarray,
    labels: np.ndarray,
    trains: Sequence[np.ndarray],
    penalties: Any,
    *,
    per_sample: bool,
    spectrum: bool = False,
    standardise: bool = True,
) -> list[RidgePath]:
    """Fit one path for each set of training rows. No other row's features or label is read.

    `features` is [rows, width], `labels` is [rows], and each of `trains` holds distinct rows.
    A penalty is scikit-learn's `alpha`, or with `per_sample`, `alpha` over the number of rows.
    """
    penalties = check_penalties(penalties)
    width = features.shape[1]
    require_readout_memory(max(map(len, trains)), width, len(trains))
    shared = scatters(features, [rows for rows in trains if len(rows) > width])
    paths = []
    for rows in trains:
        classes, codes = np.unique(labels[rows], return_inverse=True)
        targets = (codes[:, None] == np.arange(len(classes))).astype(np.float64)
        prior = targets.mean(axis=0)
        targets -= prior
        shifts = [penalty * len(rows) if per_sample else penalty for penalty in penalties]
        if len(rows) > width:
            solved = _primal(features, rows, next(shared), targets, shifts, spectrum, standardise)
        else:
            solved = _dual(features[rows], targets, shifts, spectrum, standardise)
        mean, weights, eigenvalues = solved
        intercept = prior - np.einsum("f,fpc->pc", mean, weights)
        paths.append(RidgePath(penalties, classes, weights, intercept, eigenvalues))
    return paths


def averaged(
    fit: Callable[[np.ndarray], list[RidgePath]], features: np.ndarray, members: int
) -> list[RidgePath]:
    """Fit each equal part of the columns alone. The paths give the mean of the parts' scores."""
    if members == 1:
        return fit(features)
    return [
        replace(
            parts[0],
            weights=np.concatenate([part.weights for part in parts]) / members,
            intercept=np.mean([part.intercept for part in parts], axis=0),
        )
        for parts in zip(*map(fit, np.hsplit(features, members)), strict=True)
    ]


def predict_all(paths: Sequence[RidgePath], features: np.ndarray) -> list[np.ndarray]:
    """Each path's labels, [rows, penalties], from one pass over the features."""
    width = features.shape[1]
    weights = np.asfortranarray(np.hstack([path.weights.reshape(width, -1) for path in paths]))
    ends = np.cumsum([path.intercept.size for path in paths])
    labels = [np.empty((len(features), len(p.penalties)), p.classes.dtype) for p in paths]
    for rows in _chunks(features):
        products = np.hsplit(_times(features[rows], weights), ends[:-1])
        for path, product, out in zip(paths, products, labels, strict=True):
            scores = product.reshape(-1, *path.intercept.shape) + path.intercept
            out[rows] = path.classes[scores.argmax(axis=2)]
    return labels


_Solved = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # mean, weights, eigenvalues


def _primal(
    features: np.ndarray,
    rows: np.ndarray,
    scatter: Scatter,
    targets: np.ndarray,
    shifts: list[float],
    spectrum: bool,
    standardise: bool,
) -> _Solved:
    mean, gram = scatter.mean, scatter.matrix
    scale = inverse_deviation(gram.diagonal(), mean, len(rows), standardise)
    gram *= scale
    gram *= scale[:, None]
    rhs = np.zeros((len(mean), targets.shape[1]))
    for start in range(0, len(rows), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        rhs += dgemm(1, (features[rows[chunk]] - mean).T, targets[chunk])
    weights, eigenvalues = solve_shifted(gram, rhs * scale[:, None], shifts, spectrum=spectrum)
    return mean, weights * scale[:, None, None], eigenvalues


def _dual(
    train: np.ndarray, targets: np.ndarray, shifts: list[float], spectrum: bool, standardise: bool
) -> _Solved:
    standard = train.astype(np.float64)
    mean = standard.mean(axis=0)
    standard -= mean
    scale = inverse_deviation(
        np.einsum("rf,rf->f", standard, standard), mean, len(train), standardise
    )
    standard *= scale
    gram = dsyrk(1, standard.T, trans=1, lower=1)
    duals, eigenvalues = solve_shifted(gram, targets, shifts, spectrum=spectrum)
    weights = dgemm(1, standard.T, duals.reshape(len(train), -1)) * scale[:, None]
    return mean, weights.reshape(len(mean), len(shifts), -1), eigenvalues


def inverse_deviation(
    squares: np.ndarray, mean: np.ndarray, count: int, standardise: bool
) -> np.ndarray:
    """1 / standard deviation, and 0 for a column that varies no more than its mean's rounding."""
    if not standardise:
        return np.ones_like(mean)
    deviation = np.sqrt(squares / count)
    varies = deviation > count * EPS * np.abs(mean)
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)


def _chunks(features: np.ndarray) -> list[slice]:
    step = max(64, 2**21 // features.shape[1])
    return [slice(start, start + step) for start in range(0, len(features), step)]


def _times(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return dgemm(1, features.astype(np.float64).T, weights, trans_a=1)
