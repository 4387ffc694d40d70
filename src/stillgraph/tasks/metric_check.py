"""A try of the user's metric, before any model is fitted."""

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.tasks.base import Task
from stillgraph.tasks.metric import Metric, all_metrics

_MOST_ROWS, _LEAST_ROWS = 2000, 20  # of fewer, a shuffle may by chance predict well


def check_metric(task: Task, metric: Metric, labels: np.ndarray, train: np.ndarray) -> None:
    """Refuse a function that fails on predictions for the training rows, or that prefers the
    worse ones, as an error does that is not marked as one."""
    if metric.name in all_metrics():
        return
    rng = np.random.default_rng(0)
    labels = labels[rng.permutation(train)[:_MOST_ROWS]]
    constant, targets = task.constant_scores(labels, len(labels)), task.targets(labels)
    perfect = np.where(np.isnan(targets), constant, targets)
    shuffled = rng.permutation(perfect)
    mostly_right = np.where(np.arange(len(labels))[:, None] % 4 == 0, shuffled, perfect)
    good, bad, _ = (task.score(metric, labels, s) for s in (mostly_right, shuffled, constant))
    if len(labels) >= _LEAST_ROWS and metric.best([good, bad]) == 1:
        remedy = "mark it with @stillgraph.metric(greater_is_better=False), as an error"
        raise StillgraphError(
            f"the metric {metric.name} prefers random predictions ({bad:.3g}) to mostly right ones "
            f"({good:.3g}); "
            + (remedy if metric.greater_is_better else "remove its greater_is_better=False")
        )
