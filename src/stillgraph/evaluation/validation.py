"""Choose a readout's penalty on held-out rows, and fit it. The estimators and `fit` use this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.evaluation.trial import run_trial, visible_labels
from stillgraph.graph.structure import Inputs
from stillgraph.models.untrained import Encoded, Untrained
from stillgraph.readout.ridge import RidgePath
from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import Metric


@dataclass(frozen=True)
class Validated:
    penalty: float
    score: float
    accuracy: float | None  # for classes
    first: RidgePath  # the first fold's readout, with that penalty alone


@dataclass(frozen=True)
class Labelled:
    """One input with its labels."""

    inputs: Inputs
    labels: np.ndarray
    task: Task

    def encode(self, model: Untrained, split: Split) -> Encoded:
        targets = self.task.targets(visible_labels(self.labels, [split], self.task))
        return model.encode(self.inputs, targets, split, self.task)

    def folds(self, rows: np.ndarray, seed: int = 0) -> list[Split]:
        return [Split(*fold) for fold in self.task.folds(self.labels, rows, seed)]

    def validate(self, model: Encoded, folds: Sequence[Split], metric: Metric) -> Validated:
        """Choose by the metric on all folds' validation rows together."""
        trial = run_trial(model, self.inputs, self.labels, folds, self.task)
        values, accuracy = trial.pooled(metric), None
        best, path = int(metric.best(values)), trial.fit.splits[0].path
        if isinstance(self.task, Classification):
            accuracy = float(trial.pooled(self.task.metric("accuracy"))[best])
        assert path is not None
        return Validated(path.penalties[best], float(values[best]), accuracy, path.only(best))

    def fit_readout(self, model: Encoded, train: np.ndarray, penalty: float) -> RidgePath:
        model, splits = model.with_penalty(penalty), [Split(train)]
        path = run_trial(model, self.inputs, self.labels, splits, self.task).fit.splits[0].path
        assert path is not None
        return path
