"""What boosting minimises. Targets and sums are [trees in a round, rows]."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit, logit

_EPS = np.finfo(np.float64).eps


class Loss(ABC):
    logits = False  # whether the sums are the logits of classes

    @abstractmethod
    def start(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The best constant sums."""

    @abstractmethod
    def of_rows(self, targets: np.ndarray, sums: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def derivatives(self, targets: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the diagonal of the hessian."""


class SquaredError(Loss):
    def start(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.average(targets, axis=1, weights=weights)

    def of_rows(self, targets: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return np.square(sums - targets)[0] / 2

    def derivatives(self, targets: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return sums - targets, np.ones_like(sums)


class AbsoluteError(Loss):
    """Its gradient only chooses the splits. A leaf's value is the median of its residuals."""

    def start(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        if weights is not None:
            raise ValueError("the absolute error takes no sample weights")
        return np.median(targets, axis=1)

    def of_rows(self, targets: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return np.abs(sums - targets)[0]

    def derivatives(self, targets: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.where(sums > targets, 1.0, -1.0), np.ones_like(sums)


class Binomial(Loss):
    logits = True

    def start(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return logit(np.average(targets, axis=1, weights=weights).clip(10 * _EPS, 1 - 10 * _EPS))

    def of_rows(self, targets: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, sums) - targets * sums)[0]

    def derivatives(self, targets: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(sums)
        return chance - targets, chance * (1 - chance)


class Multinomial(Loss):
    logits = True

    def start(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        logs = np.log(np.average(targets, axis=1, weights=weights).clip(_EPS, 1 - _EPS))
        return logs - logs.mean()

    def of_rows(self, targets: np.ndarray, sums: np.ndarray) -> np.ndarray:
        sums = sums - sums.max(axis=0)
        return np.log(np.exp(sums).sum(axis=0)) - (targets * sums).sum(axis=0)

    def derivatives(self, targets: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = np.exp(sums - sums.max(axis=0))
        chances /= chances.sum(axis=0)
        return chances - targets, chances * (1 - chances)
