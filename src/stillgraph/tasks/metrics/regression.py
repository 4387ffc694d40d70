"""Metrics of predicted numbers."""

from functools import partial

from stillgraph.tasks.metric import Metric, from_sklearn

mean_absolute_error = partial(from_sklearn, "mean_absolute_error")
mean_squared_error = partial(from_sklearn, "mean_squared_error")
r2_score = partial(from_sklearn, "r2_score")
root_mean_squared_error = partial(from_sklearn, "root_mean_squared_error")
_BOTH = ("regression", "forecast")

METRICS = [
    Metric(
        "rmse",
        "RMSE",
        dict.fromkeys(_BOTH, root_mean_squared_error),
        greater_is_better=False,
        percent=False,
    ),
    Metric(
        "mae",
        "MAE",
        dict.fromkeys(_BOTH, mean_absolute_error),
        greater_is_better=False,
        percent=False,
    ),
    Metric("mse", "MSE", {"forecast": mean_squared_error}, greater_is_better=False, percent=False),
    Metric("r2", "R²", {"regression": r2_score}, percent=False),
]
