"""What `auto` minimises on held-out rows, and how much better a choice must be to be believed."""

from dataclasses import dataclass

import numpy as np

from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import Metric

_FOLLOW_THE_LOSS = ("accuracy", "rmse", "r2")  # the smooth loss chooses better than these do
_ROUGH_SHIFTS, _FINE_SHIFTS = (0.0, 0.5, 1.0), tuple(np.arange(11) / 10)
_CHUNKS = 10


@dataclass(frozen=True)
class Criterion:
    """The task's smooth loss. For most metrics, it is averaged with the metric's own shortfall."""

    task: Task
    metric: Metric
    only_val: bool = False  # whether the training rows may not judge

    def __call__(self, scores: np.ndarray, targets: np.ndarray) -> float:
        # NumPy sums over a row's few outputs many times faster if each output is contiguous.
        scores, targets = np.asfortranarray(scores), np.asfortranarray(targets)
        loss = self.task.loss(scores, targets)
        if self.metric.name in _FOLLOW_THE_LOSS:
            return loss
        shifts = _ROUGH_SHIFTS if self.shifts_by_metric else (0.0,)
        return (loss + min(self._shortfalls(scores, targets, shifts))) / 2

    @property
    def shifts_by_metric(self) -> bool:
        """Whether the metric counts predicted classes otherwise than accuracy does."""
        other = not self.metric.ranking and self.metric.name not in _FOLLOW_THE_LOSS
        return other and isinstance(self.task, Classification)

    def best_shift(self, scores: np.ndarray, targets: np.ndarray) -> float:
        """How much of each class's share to take off its score, for the best metric."""
        return float(_FINE_SHIFTS[np.argmin(self._shortfalls(scores, targets, _FINE_SHIFTS))])

    def value(self, scores: np.ndarray, targets: np.ndarray) -> float:
        return self.task.score(self.metric, self.task.labels(targets), scores)

    def standard_error(self, one: np.ndarray, other: np.ndarray, targets: np.ndarray) -> float:
        """Of the difference between two tables of scores, from ten shares of their rows."""
        shares = [slice(first, None, _CHUNKS) for first in range(min(_CHUNKS, len(targets)))]
        gaps = [self(one[s], targets[s]) - self(other[s], targets[s]) for s in shares]
        return float(np.std(gaps, ddof=1) / np.sqrt(len(gaps)))

    def _shortfalls(
        self, scores: np.ndarray, targets: np.ndarray, shifts: tuple[float, ...]
    ) -> list[float]:
        """0 for a perfect prediction, and of order 1 at chance."""
        means = self.task.constant_scores(self.task.labels(targets), len(targets))
        values = [self.value(scores - shift * means, targets) for shift in shifts]
        if self.metric.greater_is_better:
            return [1 - value for value in values]
        return [value / (self.value(means, targets) or 1) for value in values]


def least_gain(rows: int) -> float:
    """What one more choice must take off the criterion, so that few rows cannot be overfitted."""
    return max(1e-4, 1.5 / rows)
