"""Search, test and refit an estimator on a partly labelled dataset, within a time budget."""

from dataclasses import replace
from time import monotonic

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.estimators.loading import AnyEstimator
from stillgraph.estimators.searching import Found, Goal, refit, search
from stillgraph.evaluation.trial import visible_labels
from stillgraph.files import Json
from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import metrics_for


class Tuner:
    """A fifth of the labelled rows is held out. It chooses nothing, and is scored once."""

    def __init__(self, reading: Reading, goal: Goal) -> None:
        self.reading, self.goal, self.started = reading, goal, monotonic()
        self.rest, self.test = _held_out_fifth(reading.dataset, goal.seed)

    def fit(self) -> AnyEstimator:
        """The best model, refitted on every labelled row, with its `evaluation_`."""
        dataset, split = self.reading.dataset, Split(self.rest)
        hidden = replace(dataset, labels=visible_labels(dataset.labels, [split], dataset.task))
        found = search(replace(self.reading, dataset=hidden), self.goal, split)
        evaluation = self._evaluation(found)
        model = refit(found.best, self.reading, self.goal)
        model.evaluation_ = evaluation | {"seconds": monotonic() - self.started}
        return model

    def _evaluation(self, found: Found) -> Json:
        task, labels = self.reading.dataset.task, self.reading.dataset.labels
        truth, metrics = labels[self.test], metrics_for(task.problem)
        scores = {
            "model": found.scores[self.test],
            "graph_agnostic": found.blind_scores[self.test],
            task.baseline: task.constant_scores(labels[self.rest], len(truth)),
        }
        evaluation = {
            "rows": {"search": len(self.rest), "test": len(self.test)},
            "trials": found.trials,
            "test": {
                system: {name: task.score(metric, truth, table) for name, metric in metrics.items()}
                for system, table in scores.items()
            },
        }
        if isinstance(task, Classification):
            return evaluation | {"by_class": _by_class(task, truth, scores["model"])}
        return evaluation | {"by_output": _by_output(task, truth, scores["model"])}


def _held_out_fifth(dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rest, and a fifth that has a row of every class, unless that is its only one."""
    labels = dataset.labels
    rest, test = dataset.task.folds(labels, dataset.labelled, seed)[0]
    if isinstance(dataset.task, Classification):
        counts = np.bincount(labels[dataset.labelled])
        untested = np.setdiff1d(np.flatnonzero(counts > 1), labels[test])
        added = [rest[labels[rest] == code][0] for code in untested]
        test = np.r_[test[counts[labels[test]] > 1], added].astype(np.int64)
    return np.setdiff1d(dataset.labelled, test), test


def _by_class(task: Task, truth: np.ndarray, scores: np.ndarray) -> Json:
    columns = precision_recall_fscore_support(
        truth, task.decode(scores), labels=range(task.outputs), zero_division=0
    )
    precision, recall, f1, rows = (column.tolist() for column in columns)
    return {"precision": precision, "recall": recall, "f1": f1, "rows": list(map(int, rows))}


def _by_output(task: Task, truth: np.ndarray, scores: np.ndarray) -> Json:
    """Each metric of each output alone, or None where it is not defined; and the known rows."""
    single = replace(task, outputs=1)
    pairs = list(zip(np.hsplit(truth, task.outputs), np.hsplit(scores, task.outputs), strict=True))
    return {
        name: [
            single.score(metric, *pair) if single.can_score(metric, pair[0]) else None
            for pair in pairs
        ]
        for name, metric in metrics_for(task.problem).items()
    } | {"rows": (~np.isnan(truth)).sum(axis=0).tolist()}
