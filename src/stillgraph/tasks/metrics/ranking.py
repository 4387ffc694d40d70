"""Metrics of how well scores rank the rows of a class above the others."""

from functools import partial

import numpy as np

from stillgraph.tasks.metric import Metric, from_sklearn

_BOTH = ("classification", "multilabel")

average_precision_score = partial(from_sklearn, "average_precision_score")


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The share of pairs of a positive and a negative row that are in order, with ties as halves.

    `auto` calls this thousands of times, where `roc_auc_score`'s input checks would dominate.
    """
    positive, negative = scores[truth == 1], np.sort(scores[truth != 1])
    below = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(below.sum() / (2 * len(positive) * len(negative)))


METRICS = [
    Metric(
        "roc_auc", "ROC AUC", dict.fromkeys([*_BOTH, "links"], roc_auc), ranking=True, undefined=0.5
    ),
    Metric(
        "average_precision",
        "average precision",
        dict.fromkeys([*_BOTH, "links"], average_precision_score),
        ranking=True,
    ),
]
