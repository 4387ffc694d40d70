"""What a model learns from held-out scores: probabilities, the size of its errors, a threshold."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from stillgraph.calibration.logits import LogitMap, fit_binary, fit_multiclass
from stillgraph.calibration.thresholds import Threshold, choose_threshold
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.tasks import Classification, Multilabel, Task
from stillgraph.tasks.multilabel import THRESHOLD

log = logging.getLogger(__name__)

_MOST_ROWS = 20_000  # more would only make the fit slower and the saved model larger
# A gain in log-likelihood counts if it is this large in all, and this large for each row.
_CLEAR_GAIN, _CLEAR_ROW_GAIN = 10.0, 0.01


@dataclass(frozen=True)
class Calibration:
    maps: tuple[LogitMap, ...]  # one for classes, one for each label, and none for regression
    # The conformal scores, [held-out rows, columns] with NaN for a gap. For classes the one column
    # is minus the true class's probability, and for regression each is a target's absolute error.
    errors: np.ndarray
    threshold: float | None = None  # the second class is predicted from this probability on

    def probabilities(self, task: Task, scores: np.ndarray) -> np.ndarray:
        """[rows, outputs]"""
        scores = scores.astype(np.float64)
        if isinstance(task, Multilabel):
            pairs = zip(self.maps, scores.T - THRESHOLD, strict=True)
            return np.column_stack([own.binary(column)[:, 1] for own, column in pairs])
        if task.outputs == 2:
            return self.maps[0].binary(scores[:, 1] - scores[:, 0])
        return softmax(self.maps[0].logits(scores), axis=1)

    def arrays(self) -> Arrays:
        arrays = {"errors": self.errors}
        if self.threshold is not None:
            arrays["threshold"] = np.array([self.threshold])
        for number, own in enumerate(self.maps):
            arrays |= prefixed(f"map{number}", vars(own))
        return arrays

    @classmethod
    def restore(cls, arrays: Arrays) -> "Calibration":
        count = sum(name.endswith(".knots") for name in arrays)
        maps = tuple(LogitMap(**under(f"map{number}", arrays)) for number in range(count))
        threshold = float(arrays["threshold"][0]) if "threshold" in arrays else None
        return cls(maps, arrays["errors"], threshold)


def calibrate(
    task: Task,
    labels: np.ndarray,
    scores: np.ndarray,
    threshold: Threshold = None,
    shifted: bool = False,
) -> Calibration:
    """Learn from the [rows, outputs] scores of rows that the scoring model was not fitted on.

    `labels` are as the task takes them. A row without a label is left out. `shifted` says that the
    scores favour small classes on purpose, for the sake of a metric.
    """
    rows = np.flatnonzero(task.known(labels))
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
    labels, scores = labels[rows], scores[rows].astype(np.float64)
    if isinstance(task, Classification):
        return _of_classes(task, labels, scores, threshold, shifted)
    if isinstance(task, Multilabel):
        columns = zip(scores.T - THRESHOLD, labels.T, ~np.isnan(labels.T), strict=True)
        maps = (_of_label(own[known], truth[known] == 1) for own, truth, known in columns)
        return Calibration(tuple(maps), np.empty((0, 0)))
    return Calibration((), np.abs(labels - scores))


def _of_classes(
    task: Classification, labels: np.ndarray, scores: np.ndarray, threshold: Threshold, free: bool
) -> Calibration:
    """Unless the classes are treated unequally, the highest score stays the most probable class."""
    free = free or threshold is not None or task.class_weight is not None
    errors, seen = np.full((len(labels), 1), np.inf), labels < task.outputs
    labels, scores = labels[seen], scores[seen]  # no set can hold a class that training lacked
    if task.outputs == 2:
        fitted = _of_two_classes(scores[:, 1] - scores[:, 0], labels == 1, free)
    else:
        fitted = fit_multiclass(scores, labels, free)
    calibration = Calibration((fitted,), errors)
    probabilities = calibration.probabilities(task, scores)
    errors[seen, 0] = -probabilities[np.arange(len(labels)), labels]
    if threshold is None:
        return calibration
    chosen = choose_threshold(threshold, labels == 1, probabilities[:, 1])
    return replace(calibration, threshold=chosen)


def _of_two_classes(margins: np.ndarray, truth: np.ndarray, free: bool) -> LogitMap:
    unbound = fit_binary(margins, truth, free=True)
    if free:
        return unbound
    agreeing = fit_binary(margins, truth)
    if _clearly_better(unbound, agreeing, margins, truth):
        log.warning(
            "The scores favour one class too much, so probabilities that agree with the predicted "
            "class are poorly calibrated; set the threshold, to 0.5 for accuracy or else to the "
            "metric that you care about"
        )
    return agreeing


def _of_label(margins: np.ndarray, truth: np.ndarray) -> LogitMap:
    """A rare label's scores may never reach one half, although some rows are sure to have it."""
    unbound, agreeing = fit_binary(margins, truth, free=True), fit_binary(margins, truth)
    return unbound if _clearly_better(unbound, agreeing, margins, truth) else agreeing


def _clearly_better(one: LogitMap, other: LogitMap, margins: np.ndarray, truth: np.ndarray) -> bool:
    ratios = one.binary(margins) / other.binary(margins)
    gain = np.log(np.where(truth, ratios[:, 1], ratios[:, 0])).sum()
    return bool(gain > max(_CLEAR_GAIN, _CLEAR_ROW_GAIN * len(truth)))
