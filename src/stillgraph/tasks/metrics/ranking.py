"""Metrics of how well scores rank the rows of a class above the others."""

from sklearn.metrics import average_precision_score, roc_auc_score

from stillgraph.tasks.metric import Metric

_BOTH = ("classification", "multilabel")

METRICS = [
    Metric("roc_auc", "ROC AUC", dict.fromkeys(_BOTH, roc_auc_score), ranking=True, undefined=0.5),
    Metric(
        "average_precision",
        "average precision",
        dict.fromkeys(_BOTH, average_precision_score),
        ranking=True,
    ),
]
