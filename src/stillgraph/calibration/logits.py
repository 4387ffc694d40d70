"""A strictly increasing, piecewise linear map from scores to logits, fitted by maximum likelihood.

With one slope throughout this is Platt's or temperature scaling, and a prior keeps it near that
when there are few rows. With many it can bend as isotonic regression does, but it adds no ties.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

_MOST_QUANTILES = 8  # of each of the two groups of scores that place the knots
_RISES = (1e-4, 20.0)  # the least and the most that the logit rises from one knot to the next
_STIFFNESS = 2.0  # the weight of the prior that neighbouring pieces have the same slope
_OFFSET_DEVIATION = 3.0  # of the normal prior on a class's offset
_MOST_SCORES = 400_000
_SURE = 15.0  # beyond this a logit grows slowly, so that no probability is rounded to 1


@dataclass(frozen=True)
class LogitMap:
    knots: np.ndarray  # ascending scores
    values: np.ndarray  # the logits at the knots
    offsets: np.ndarray  # added to each class's logit

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Of [rows, classes] scores."""
        inside = np.interp(scores, self.knots, self.values)
        return inside + _beyond(scores, self.knots) + self.offsets

    def binary(self, margins: np.ndarray) -> np.ndarray:
        """The probabilities of no and of yes, [rows, 2]."""
        logits = self.logits(margins[:, None])
        excess = logits - logits.clip(-_SURE, _SURE)
        return expit((logits - excess + np.arcsinh(excess)) * [-1, 1])


def fit_binary(margins: np.ndarray, truth: np.ndarray, free: bool = False) -> LogitMap:
    """Unless the map is `free`, a margin of 0 gets the probability one half."""
    knots = _knots([margins[truth], margins[~truth]], with_zero=not free)
    anchor = len(knots) // 2 if free else int(knots.searchsorted(0))
    return _Likelihood(margins[:, None], truth.astype(np.int64), knots, anchor, free).maximise()


def fit_multiclass(scores: np.ndarray, labels: np.ndarray, free: bool = False) -> LogitMap:
    """All classes share the map, so they keep their order unless `free` gives each an offset."""
    rows = np.random.default_rng(0).permutation(len(labels))[: _MOST_SCORES // scores.shape[1]]
    scores, labels = scores[rows], labels[rows]
    true = labels[:, None] == np.arange(scores.shape[1])
    return _Likelihood(scores, labels, _knots([scores[true], scores[~true]]), 0, free).maximise()


def _knots(groups: list[np.ndarray], with_zero: bool = False) -> np.ndarray:
    """Quantiles of each group, so that the scores of a rare class get their share of the knots."""
    knots = [np.zeros(1)] if with_zero else []
    for group in filter(len, groups):
        count = int(np.clip(np.cbrt(len(group)), 2, _MOST_QUANTILES))
        knots.append(np.quantile(group, np.linspace(0.01, 0.99, count)))
    distinct = np.unique(np.concatenate(knots or [np.zeros(1)]).round(12))  # rounding is no signal
    return distinct if len(distinct) > 1 else distinct[0] + np.array([-1.0, 0.0, 1.0])


def _beyond(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Outside the knots nothing was learnt, so the logit goes on rising only slowly."""
    return np.arcsinh((scores - scores.clip(knots[0], knots[-1])) / np.ptp(knots))


class _Likelihood:
    """The parameters are the logarithm of each piece's rise, and then the offsets.

    A single column of scores stands for two classes, of which the first has the logit 0.
    """

    def __init__(
        self, scores: np.ndarray, labels: np.ndarray, knots: np.ndarray, anchor: int, free: bool
    ) -> None:
        self.knots, self.anchor, self.free = knots, anchor, free
        self.pieces, self.columns = len(knots) - 1, scores.shape[1]
        position = np.interp(scores, knots, np.arange(len(knots)))
        self.piece = np.minimum(position.astype(np.int64), self.pieces - 1)
        self.fraction, self.beyond = position - self.piece, _beyond(scores, knots)
        # As in Laplace's rule of succession, n rows without an error leave a doubt of 1 / (n + 2).
        classes, doubt = max(2, self.columns), 1 / (len(labels) + 2)
        true = labels[:, None] == np.arange(classes)
        self.targets = np.where(true, 1 - doubt, doubt / (classes - 1))

    def maximise(self) -> LogitMap:
        start = np.r_[np.full(self.pieces, np.log(4 / self.pieces)), np.zeros(self.columns)]
        offset = (None, None) if self.free else (0, 0)
        bounds = [tuple(np.log(_RISES))] * self.pieces + [offset] * self.columns
        found = minimize(self._loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
        return self._map(found.x)

    def _map(self, parameters: np.ndarray) -> LogitMap:
        values = np.r_[0, np.exp(parameters[: self.pieces]).cumsum()]
        return LogitMap(self.knots, values - values[self.anchor], parameters[self.pieces :])

    def _loss(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the logarithm of the posterior, and its gradient."""
        own, rises = self._map(parameters), np.exp(parameters[: self.pieces])
        logits = own.values[self.piece] + self.fraction * rises[self.piece]
        loss, residuals = self._cross_entropy(logits + self.beyond + own.offsets)
        whole, partial = (
            np.bincount(self.piece.ravel(), weights.ravel(), self.pieces)
            for weights in (residuals, residuals * self.fraction)
        )
        # A piece's rise lifts the scores in later pieces fully, and the anchor if that is later.
        by_rise = whole.sum() * (np.arange(self.pieces) >= self.anchor) - whole.cumsum() + partial
        penalty, gradient = self._prior(parameters)
        return loss + penalty, gradient + np.r_[by_rise * rises, residuals.sum(axis=0)]

    def _cross_entropy(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient in the logits."""
        if self.columns == 1:
            yes = self.targets[:, 1:]
            return float((np.logaddexp(0, logits) - yes * logits).sum()), expit(logits) - yes
        logs = log_softmax(logits, axis=1)
        return float(-(self.targets * logs).sum()), np.exp(logs) - self.targets

    def _prior(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """It has heavy tails in the changes of slope, so that the data can afford a sharp bend."""
        bends = np.diff(parameters[: self.pieces] - np.log(np.diff(self.knots)))
        offsets = parameters[self.pieces :] / _OFFSET_DEVIATION
        penalty = _STIFFNESS * np.log1p(bends**2).sum() + offsets @ offsets / 2
        by_bend = 2 * _STIFFNESS * bends / (1 + bends**2)
        return float(penalty), np.r_[-np.diff(np.r_[0, by_bend, 0]), offsets / _OFFSET_DEVIATION]
