"""Metrics of predicted numbers."""

from functools import partial

from stillgraph.tasks.metric import Metric, from_sklearn

mean_absolute_error = partial(from_sklearn, "mean_absolute_error")
r2_score = partial(from_sklearn, "r2_score")
root_mean_squared_error = partial(from_sklearn, "root_mean_squared_error")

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
