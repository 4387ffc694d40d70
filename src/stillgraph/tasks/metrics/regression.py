"""Metrics of predicted numbers."""

from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from stillgraph.tasks.metric import Metric

METRICS = [
    Metric(
        "rmse",
        "RMSE",
        {"regression": root_mean_squared_error},
        greater_is_better=False,
        percent=False,
    ),
    Metric(
        "mae", "MAE", {"regression": mean_absolute_error}, greater_is_better=False, percent=False
    ),
    Metric("r2", "R²", {"regression": r2_score}, percent=False),
]
