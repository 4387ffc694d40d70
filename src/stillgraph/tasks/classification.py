"""One class for each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from stillgraph.tasks.base import Task
from stillgraph.tasks.metric import Metric

# The loss multiplies the scores by whichever of these factors suits them best.
INVERSE_TEMPERATURES = (2, 3, 4.5, 6.5, 9, 13, 20)


@dataclass(frozen=True)
class Classification(Task):
    """A label is a class number, or -1 for none. Targets are one-hot.

    A validation row of a class that no training row has gets the number `outputs`.
    """

    problem = "classification"
    output = "class"
    default_metric = "accuracy"
    baseline = "majority"
    skill_metric = "balanced_accuracy"
    missing = -1
    prior_shifts = (0.0, 0.15, 0.3, 0.5)

    class_weight: str | tuple[float, ...] | None = None  # "balanced", or one for each class
    positive: int = 1  # of two classes, the one that is sought

    @property
    def chance(self) -> float:
        return 1 / self.outputs

    def targets(self, labels: np.ndarray) -> np.ndarray:
        targets = (labels[:, None] == np.arange(self.outputs)).astype(np.float64)
        targets[labels < 0] = np.nan
        return targets

    def labels(self, targets: np.ndarray) -> np.ndarray:
        return self.decode(targets)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=-1)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """Of two classes, by how much the positive one's score is higher."""
        return scores[:, self.positive] - scores[:, 1 - self.positive]

    def loss(self, scores: np.ndarray, targets: np.ndarray) -> float:
        """The Brier score of the scores' softmax, over the classes that these rows have.

        Accuracy on a few hundred rows is too coarse to choose by, and the plain squared error
        rewards scores that are sharp over ones that are right.
        """
        targets, present = targets.astype(scores.dtype), targets.any(axis=0)
        if not present.all():
            scores, targets = scores[:, present], targets[:, present]
        if (unseen := ~targets.any(axis=1)).any():
            scores, targets = np.pad(scores, ((0, 0), (0, 1))), np.column_stack([targets, unseen])
        errors = (softmax(factor * scores, axis=1) - targets for factor in INVERSE_TEMPERATURES)
        return float(min(np.square(error).sum(dtype=np.float64) for error in errors) / len(targets))

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def known(self, labels: np.ndarray) -> np.ndarray:
        return labels >= 0

    def covers(self, labels: np.ndarray, whole: np.ndarray) -> bool:
        return len(np.unique(labels)) >= self.outputs

    def disagree(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self.decode(before) != self.decode(after)

    def sample_weight(
        self, targets: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray | None:
        if self.class_weight is None:
            return None
        codes = self.decode(targets[rows])
        if isinstance(self.class_weight, str):
            counts = np.bincount(codes)
            return len(codes) / (np.count_nonzero(counts) * counts[codes])
        return np.array(self.class_weight)[codes]

    def comparisons(
        self, metric: Metric, labels: np.ndarray, scores: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if not metric.ranking:
            yield labels, self.decode(scores)
        elif self.outputs == 2:
            yield labels == self.positive, self.margins(scores)
        else:
            yield from ((labels == code, scores[:, code]) for code in range(self.outputs))
