"""What a model learns from held-out scores: probabilities, the size of its errors, a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from stillgraph.calibration.logits import LogitMap, fit_binary, fit_multiclass
from stillgraph.calibration.thresholds import Threshold, choose_threshold
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.tasks import Classification, Multilabel, Task
from stillgraph.tasks.multilabel import THRESHOLD

_MOST_ROWS = 20_000  # more would only make the fit slower and the saved model larger
_MOST_SCORES = 400_000  # up to this many, further rows count too, for the sake of a rare class
_CLEAR_GAIN = 3.0  # in log-likelihood, which chance seldom gives one more parameter
_MOST_RARE = 20  # classes with a map of their own
_ENOUGH_LATEST = 20  # errors, to do without the earlier ones


@dataclass(frozen=True)
class Calibration:
    # One for the classes and then one for each `rare` class; one for each label; none for numbers.
    maps: tuple[LogitMap, ...]
    # The conformal scores, [held-out rows, columns] with NaN for a gap. For classes the one column
    # is minus the true class's probability, and for regression each is a target's absolute error.
    errors: np.ndarray
    threshold: float | None = None  # the positive class is predicted from this probability on
    rare: tuple[int, ...] = ()  # the classes or labels whose scores misjudge how probable they are
    decides: bool = False  # whether predictions follow the probabilities, and not the scores
    tolerant: bool = False  # whether sets allow for near-ties, as those of earlier models do not

    def probabilities(self, task: Task, scores: np.ndarray) -> np.ndarray:
        """[rows, outputs]"""
        scores = scores.astype(np.float64)
        if isinstance(task, Multilabel):
            pairs = zip(self.maps, scores.T - THRESHOLD, strict=True)
            return np.column_stack([own.binary(column)[:, 1] for own, column in pairs])
        if task.outputs == 2:
            return self.maps[0].binary(scores[:, 1] - scores[:, 0])
        logits = self.maps[0].logits(scores)
        if self.rare:  # each one's map gives its odds against all the common classes together
            common = logsumexp(np.delete(logits, self.rare, axis=1), axis=1)
            for code, own in zip(self.rare, self.maps[1:], strict=True):
                no, yes = own.binary(scores[:, code]).T
                logits[:, code] = common + np.log(yes / no)
        return softmax(logits, axis=1)

    def errors_of(self, task: Task, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The conformal scores of labelled rows. Of very many, those of evenly spaced ones."""
        if isinstance(task, Multilabel):
            return np.empty((0, 0))
        step = max(1, math.ceil(len(labels) / _MOST_ROWS))
        labels, scores = labels[::step], scores[::step].astype(np.float64)
        if not isinstance(task, Classification):
            return np.abs(labels - scores)
        errors = np.full((len(labels), 1), np.inf)  # no set can hold a class that training lacked
        seen = np.flatnonzero(labels < task.outputs)
        errors[seen, 0] = -self.probabilities(task, scores)[seen, labels[seen]]
        return errors

    def following(self, task: Task, labels: np.ndarray, scores: np.ndarray) -> "Calibration":
        """With the errors of these held-out rows. The earlier ones stay where these are too few."""
        latest = self.errors_of(task, labels, scores)
        enough = (~np.isnan(latest)).sum(axis=0) >= _ENOUGH_LATEST
        if enough.all():
            return replace(self, errors=latest)
        return replace(self, errors=np.vstack([np.where(enough, np.nan, self.errors), latest]))

    def arrays(self) -> Arrays:
        arrays = {"errors": self.errors}
        if self.threshold is not None:
            arrays["threshold"] = np.array([self.threshold])
        if self.tolerant:
            arrays["tolerant"] = np.array([True])
        if self.rare:
            arrays |= {"rare": np.array(self.rare), "decides": np.array([self.decides])}
        for number, own in enumerate(self.maps):
            arrays |= prefixed(f"map{number}", vars(own))
        return arrays

    @classmethod
    def restore(cls, arrays: Arrays) -> "Calibration":
        count = sum(name.endswith(".knots") for name in arrays)
        maps = tuple(LogitMap(**under(f"map{number}", arrays)) for number in range(count))
        threshold = float(arrays["threshold"][0]) if "threshold" in arrays else None
        calibration = cls(maps, arrays["errors"], threshold, tolerant="tolerant" in arrays)
        if "rare" not in arrays:
            return calibration
        rare, decides = tuple(arrays["rare"].tolist()), bool(arrays["decides"][0])
        return replace(calibration, rare=rare, decides=decides)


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
    if len(rows) > (most := max(_MOST_ROWS, _MOST_SCORES // task.outputs)):
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    labels, scores = labels[rows], scores[rows].astype(np.float64)
    if isinstance(task, Classification):
        seen = labels < task.outputs
        found = _of_classes(task, labels[seen], scores[seen], threshold, shifted)
    elif isinstance(task, Multilabel):
        found = _of_labels(labels, scores)
    else:
        found = _of_maps([])
    return replace(found, errors=found.errors_of(task, labels, scores), tolerant=True)


def _of_maps(maps: list[LogitMap], rare: Sequence[int] = ()) -> Calibration:
    return Calibration(tuple(maps), np.empty((0, 0)), rare=tuple(rare), decides=bool(rare))


def _of_classes(
    task: Classification,
    labels: np.ndarray,
    scores: np.ndarray,
    threshold: Threshold,
    shifted: bool,
) -> Calibration:
    """Where classes are treated unequally on purpose, the most probable need not be predicted."""
    unequal = shifted or threshold is not None or task.class_weight is not None
    if task.outputs > 2:
        found = _of_many_classes(task, labels, scores, unequal)
        return replace(found, decides=False) if unequal else found
    margins = scores[:, 1] - scores[:, 0]
    if not unequal:
        fitted, misjudged = _of_two_sides(margins, labels == 1)
        return _of_maps([fitted], [task.positive] if misjudged else [])
    found = _of_maps([fit_binary(margins, labels == 1, free=True)])
    if threshold is None:
        return found
    chances = found.probabilities(task, scores)[:, task.positive]
    return replace(found, threshold=choose_threshold(threshold, labels == task.positive, chances))


def _of_many_classes(
    task: Classification, labels: np.ndarray, scores: np.ndarray, free: bool
) -> Calibration:
    """The classes share one map, but for the rare ones that their own suits clearly better."""
    maps, rare = [fit_multiclass(scores, labels, free)], []
    shared = _of_maps(maps).probabilities(task, scores)
    counts = np.bincount(labels, minlength=task.outputs)
    small = np.flatnonzero((counts > 0) & (2 * counts < counts.mean()))
    for code in small[np.argsort(-counts[small], kind="stable")][:_MOST_RARE].tolist():
        truth = labels == code
        own = fit_binary(scores[:, code], truth, free=True)
        if _gain(own.binary(scores[:, code])[:, 1], shared[:, code], truth) > 2 * _CLEAR_GAIN:
            maps.append(own)
            rare.append(code)
    return _of_maps(maps, rare)


def _of_labels(labels: np.ndarray, scores: np.ndarray) -> Calibration:
    maps, rare = [], []
    for code, (margins, truth) in enumerate(zip(scores.T - THRESHOLD, labels.T, strict=True)):
        known = ~np.isnan(truth)
        fitted, misjudged = _of_two_sides(margins[known], truth[known] == 1)
        maps.append(fitted)
        if misjudged:
            rare.append(code)
    return _of_maps(maps, rare)


def _of_two_sides(margins: np.ndarray, truth: np.ndarray) -> tuple[LogitMap, bool]:
    """The map, and whether it had to move the probability of one half away from a margin of 0.

    A rare side's scores may never reach the other's, although some rows are sure to be on it.
    """
    free, agreeing = fit_binary(margins, truth, free=True), fit_binary(margins, truth)
    if _gain(free.binary(margins)[:, 1], agreeing.binary(margins)[:, 1], truth) > _CLEAR_GAIN:
        return free, True
    return agreeing, False


def _gain(one: np.ndarray, other: np.ndarray, truth: np.ndarray) -> float:
    """How much higher the log-likelihood of the first probabilities is."""
    first, second = (np.where(truth, own, 1 - own).clip(1e-12) for own in (one, other))
    return float(np.log(first / second).sum())
