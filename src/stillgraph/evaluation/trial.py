"""The unit of work: fit one model on every split. `run`, `search`, `fit` and the estimators all
do that through `run_trial`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fit, Model
from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import Metric


@dataclass(frozen=True)
class Trial:
    """A fitted model's scores. It holds no label that only test rows have."""

    fit: Fit
    splits: Sequence[Split]
    labels: np.ndarray
    task: Task
    seconds: dict[str, float]  # by step; the time to compute metrics is added to the last step's

    def by_split(self, part: str, metric: Metric) -> np.ndarray:
        """The metric on each split's `train` or `val` rows, [splits, penalties]."""
        assert part in ("train", "val"), "a trial never scores test rows"
        started, values = time.perf_counter(), []
        for fitted, split in zip(self.fit.splits, self.splits, strict=True):
            rows = getattr(split, part)
            values.append(by_penalty(self.task, metric, self.labels[rows], fitted.scores(rows)))
        step = "train" if "train" in self.seconds else "readout"
        self.seconds[step] = self.seconds.get(step, 0) + time.perf_counter() - started
        return np.array(values)

    def pooled(self, metrics: Sequence[Metric]) -> np.ndarray:
        """Each metric on all splits' validation rows together, [metrics, penalties]."""
        pairs = zip(self.fit.splits, self.splits, strict=True)
        scores = np.vstack([fitted.scores(split.val) for fitted, split in pairs])
        labels = self.labels[np.concatenate([split.val for split in self.splits])]
        return np.array([by_penalty(self.task, metric, labels, scores) for metric in metrics])


def run_trial(
    model: Model, inputs: Inputs, labels: np.ndarray, splits: Sequence[Split], task: Task
) -> Trial:
    visible = visible_labels(labels, splits, task)
    fit = model.fit(inputs, task.targets(visible), splits, task)
    return Trial(fit, splits[: len(fit.splits)], visible, task, dict(fit.seconds))


def visible_labels(labels: np.ndarray, splits: Sequence[Split], task: Task) -> np.ndarray:
    """The labels, with those that no split trains or validates on marked as missing."""
    visible = task.blank(labels, len(labels))
    for rows in (rows for split in splits for rows in (split.train, split.val)):
        visible[rows] = labels[rows]
    return visible


def by_penalty(task: Task, metric: Metric, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The metric of [rows, penalties, outputs] scores at each penalty."""
    return np.array([task.score(metric, labels, scores[:, i]) for i in range(scores.shape[1])])


def recorded_metrics(task: Task, metric: Metric) -> list[Metric]:
    """The metric that chooses, and for classes also the accuracy."""
    if isinstance(task, Classification) and metric.name != "accuracy":
        return [metric, task.metric("accuracy")]
    return [metric]
