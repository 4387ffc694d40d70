"""Metrics of how well scores rank the rows of a class above the others."""

import numpy as np

from stillgraph.tasks.metric import Metric

_BOTH = ("classification", "multilabel")


def average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over the positive rows, of the precision among the rows that score as high.

    On millions of rows, scikit-learn's takes ten times as long.
    """
    positive = np.sort(scores[truth == 1])
    hits = len(positive) - positive.searchsorted(positive)
    flagged = len(scores) - np.sort(scores).searchsorted(positive)
    return float(np.mean(hits / flagged))


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The share of pairs of a positive and a negative row that are in order, with ties as halves.

    `auto` calls this thousands of times, where `roc_auc_score`'s input checks would dominate.
    """
    positive, negative = np.sort(scores[truth == 1]), np.sort(scores[truth != 1])
    below = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(below.sum() / (2 * len(positive) * len(negative)))


METRICS = [
    Metric(
        "roc_auc", "ROC AUC", dict.fromkeys([*_BOTH, "links"], roc_auc), ranking=True, undefined=0.5
    ),
    Metric(
        "average_precision",
        "average precision",
        dict.fromkeys([*_BOTH, "links"], average_precision),
        ranking=True,
    ),
]
