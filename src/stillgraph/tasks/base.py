"""What every problem provides, so that no solver or model has to know which one it serves."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stillgraph.tasks.metric import Metric, find_metric
from stillgraph.user_functions import NameOrFunction

Fold = tuple[np.ndarray, np.ndarray]  # training rows and validation rows

_FOLDS = 5


@dataclass(frozen=True)
class Task(ABC):
    """Turns labels into a readout's targets, and its scores into predictions and metrics.

    Labels have a row for each node or graph. Targets and scores are [rows, outputs], and a target
    that is not known is NaN.
    """

    problem: ClassVar[str]
    output: ClassVar[str]  # what one output is called
    default_metric: ClassVar[str]
    baseline: ClassVar[str]  # what predicting the mean training target is called
    # A metric on which no skill gives `chance` and perfection 1, to judge a refitted readout by.
    skill_metric: ClassVar[str]
    missing: ClassVar[float]  # the label of a row that has none
    prior_shifts: ClassVar[tuple[float, ...]] = (0.0,)  # those that `auto` chooses among

    outputs: int

    @property
    @abstractmethod
    def chance(self) -> float:
        """The value of `skill_metric` for a model that has learnt nothing."""

    @abstractmethod
    def targets(self, labels: np.ndarray) -> np.ndarray:
        """[rows, outputs] in float64."""

    def labels(self, targets: np.ndarray) -> np.ndarray:
        """The inverse of `targets`, for rows that have a label."""
        return targets

    @abstractmethod
    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Predictions, in the form of the labels."""

    @abstractmethod
    def loss(self, scores: np.ndarray, targets: np.ndarray) -> float:
        """A smooth error of held-out scores, which is of order 1 at chance."""

    @abstractmethod
    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A group number for each row. Folds and splits keep each group's share."""

    @abstractmethod
    def known(self, labels: np.ndarray) -> np.ndarray:
        """Whether each row has a label."""

    @abstractmethod
    def covers(self, labels: np.ndarray, whole: np.ndarray) -> bool:
        """Whether these labels can teach every output that the `whole` of them could."""

    @abstractmethod
    def disagree(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Whether each row's scores have changed enough to count as another prediction."""

    @abstractmethod
    def comparisons(
        self, metric: Metric, labels: np.ndarray, scores: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The arguments of each call of the metric whose results are averaged."""

    def units(self, scores: np.ndarray) -> np.ndarray | float:
        """What to divide each output by, to make the outputs of such scores comparable."""
        return 1.0

    def sample_weight(
        self, targets: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray | None:
        """A weight for each of these training rows, or None if all weigh the same."""
        return None

    def metric(self, name: NameOrFunction) -> Metric:
        return find_metric(name, self.problem)

    def score(self, metric: Metric, labels: np.ndarray, scores: np.ndarray) -> float:
        values = [metric(self.problem, *pair) for pair in self._defined(metric, labels, scores)]
        values = [value for value in values if not np.isnan(value)]  # as R² is on one row
        return float(np.mean(values)) if values else metric.undefined

    def can_score(self, metric: Metric, labels: np.ndarray) -> bool:
        """False if the metric is undefined on these labels, whatever the scores are."""
        return any(self._defined(metric, labels, np.zeros((len(labels), self.outputs))))

    def constant_scores(self, train_labels: np.ndarray, rows: int) -> np.ndarray:
        """The baseline's scores: each output's mean over the training rows, for every row."""
        means = np.ma.masked_invalid(self.targets(train_labels)).mean(axis=0).filled(0)
        return np.tile(means, (rows, 1))

    def blank(self, labels: np.ndarray, count: int) -> np.ndarray:
        """Labels of this form for `count` rows, all of them missing."""
        return np.full((count, *labels.shape[1:]), self.missing, labels.dtype)

    def shuffled(
        self, labels: np.ndarray, rows: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The rows grouped by stratum and shuffled within each, ready to be dealt out in turn."""
        rows = rng.permutation(rows)
        return rows[np.argsort(self.strata(labels[rows]), kind="stable")]

    def folds(self, labels: np.ndarray, rows: np.ndarray, seed: int = 0) -> list[Fold]:
        """Up to five stratified folds of `rows`. No other row's label is read."""
        # Dealing the rows out works for strata of any size, unlike `StratifiedKFold`.
        dealt = self.shuffled(labels, rows, np.random.default_rng(seed))
        count = min(_FOLDS, len(rows))
        held = [slice(start, None, count) for start in range(count)]
        return [(np.sort(np.delete(dealt, places)), dealt[places]) for places in held]

    def _defined(
        self, metric: Metric, labels: np.ndarray, scores: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for truth, predicted in self.comparisons(metric, labels, scores):
            if len(truth) and (not metric.ranking or truth.min() != truth.max()):
                yield truth, predicted
