"""Metrics of predicted labels."""

from functools import partial

import numpy as np

from stillgraph.tasks.metric import Metric, from_sklearn

_BOTH = ("classification", "multilabel")

balanced_accuracy_score = partial(from_sklearn, "balanced_accuracy_score")
f1_score = partial(from_sklearn, "f1_score")


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """scikit-learn's `accuracy_score` without its input checks. A trial calls this some 200 times,
    and those checks would add a tenth to its time."""
    return float(np.mean(truth == predicted))


METRICS = [
    Metric("accuracy", "accuracy", dict.fromkeys(_BOTH, accuracy)),
    Metric("balanced_accuracy", "balanced accuracy", dict.fromkeys(_BOTH, balanced_accuracy_score)),
    Metric(
        "macro_f1",
        "macro F1",
        {"classification": partial(f1_score, average="macro"), "multilabel": f1_score},
    ),
]
