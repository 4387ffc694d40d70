"""One or several numbers for each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stillgraph.tasks.base import Task
from stillgraph.tasks.metric import Metric

_MOST_STRATA, _LEAST_STRATUM_ROWS = 10, 20
_NOTICEABLE = 0.25  # a change of a score, in standard deviations of its output


@dataclass(frozen=True)
class Regression(Task):
    """Labels are [rows, outputs] floats, with NaN for a gap. They are their own targets."""

    problem = "regression"
    output = "target"
    default_metric = "rmse"
    baseline = "mean"
    skill_metric = "r2"
    missing = np.nan

    @property
    def chance(self) -> float:
        return 0.0

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def loss(self, scores: np.ndarray, targets: np.ndarray) -> float:
        """Each output's squared error over its variance, averaged over the outputs that vary."""
        errors = []
        for output in range(self.outputs):
            known = ~np.isnan(targets[:, output])
            truth = targets[known, output]
            if len(truth) and np.ptp(truth):
                errors.append(np.square(scores[known, output] - truth).mean() / truth.var())
        return float(np.mean(errors)) if errors else 0.0

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """The quantiles of the first output. Rows that lack it come last."""
        count = np.clip(len(labels) // _LEAST_STRATUM_ROWS, 1, _MOST_STRATA)
        return np.sort(labels[:, 0]).searchsorted(labels[:, 0]) * count // len(labels)

    def known(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels).all(axis=1)

    def covers(self, labels: np.ndarray, whole: np.ndarray) -> bool:
        return bool((_varying(labels) >= _varying(whole)).all())

    def disagree(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return (np.abs(after - before) > _NOTICEABLE * self.units(before)).any(axis=1)

    def units(self, scores: np.ndarray) -> np.ndarray:
        if not len(scores):
            return np.ones(self.outputs)
        deviations = scores.std(axis=0)
        return np.where(deviations > 1e-12 * np.abs(scores).max(axis=0), deviations, 1)

    def comparisons(
        self, metric: Metric, labels: np.ndarray, scores: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        predicted = scores if metric.ranking else self.decode(scores)
        for truth, column in zip(labels.T, predicted.T, strict=True):
            known = ~np.isnan(truth)
            yield truth[known], column[known]


def _varying(labels: np.ndarray) -> np.ndarray:
    """Whether each output has two different known values."""
    return np.fmax.reduce(labels, initial=-np.inf) > np.fmin.reduce(labels, initial=np.inf)
