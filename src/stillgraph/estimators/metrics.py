"""The metrics that can choose a model. Each takes class numbers and scores, [rows, classes]."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata


def by_class(truth: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall, F1 and the number of rows, for each class. 0 / 0 counts as 0."""
    predicted, size = scores.argmax(axis=1), max(scores.shape[1], truth.max() + 1)
    hits, said, rows = (
        np.bincount(codes, minlength=size)
        for codes in (truth[predicted == truth], predicted, truth)
    )
    return {
        "precision": hits / said.clip(1),
        "recall": hits / rows.clip(1),
        "f1": 2 * hits / (said + rows).clip(1),
        "rows": rows,
    }


def accuracy(truth: np.ndarray, scores: np.ndarray) -> float:
    return float((scores.argmax(axis=1) == truth).mean())


def balanced_accuracy(truth: np.ndarray, scores: np.ndarray) -> float:
    return float(by_class(truth, scores)["recall"][np.unique(truth)].mean())


def macro_f1(truth: np.ndarray, scores: np.ndarray) -> float:
    return float(by_class(truth, scores)["f1"][np.union1d(truth, scores.argmax(axis=1))].mean())


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean over classes of one against the rest, and 0.5 if only one class is present."""
    areas = []
    for code in range(scores.shape[1]):
        if 0 < (inside := int((truth == code).sum())) < len(truth):
            ranks = rankdata(scores[:, code])[truth == code]
            areas.append((ranks.mean() - (inside + 1) / 2) / (len(truth) - inside))
    return float(np.mean(areas)) if areas else 0.5


# scikit-learn's give the same, but take milliseconds a call and warn about absent classes.
METRICS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    metric.__name__: metric for metric in (accuracy, balanced_accuracy, macro_f1, roc_auc)
}
