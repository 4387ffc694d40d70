"""The trees of the second stage, which stop when held-out rows gain no more."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stillgraph.files import Json
from stillgraph.models.boosted import Boosted
from stillgraph.tasks import Task

if TYPE_CHECKING:
    from stillgraph.readout.boosting.booster import Booster

_SETTINGS: Json = {
    "learning_rate": 0.1,
    "max_iter": 300,
    "max_leaf_nodes": 8,
    "max_depth": 6,
    "l2_regularization": 5.0,
    "max_bins": 63,
    "n_iter_no_change": 8,
    "tol": 1e-5,
}
_UNSTOPPED: Json = {
    "max_iter": 80,
    "max_features": 1.0,
    "max_bins": 127,
    "l2_regularization": 1.0,
}
_SHORT: Json = {
    "max_iter": 32,
    "learning_rate": 0.25,
}  # where each step grows a tree for every output
_LEAST_COLUMNS = 12  # that each split may choose from; a fifth of all, if that is more
_LARGE = 5000  # training rows, from which the trees have more leaves and take longer steps


def boost(
    x: np.ndarray, targets: np.ndarray, stops: np.ndarray, task: Task, metric: str, seed: int
) -> Boosted:
    """The rows that the mask `stops` marks are not fitted, and say when to stop.

    If it marks none, the trees are few and read every column, which suits a narrow table.
    """

    def booster_for(labels: np.ndarray) -> "Booster":
        booster = replace(_booster(task, metric, len(labels), x.shape[1]), random_state=seed)
        if stops.any():
            return booster
        return replace(booster, **_UNSTOPPED | (_SHORT if task.outputs > 2 else {}))

    return Boosted.fit(x, targets, stops, task, booster_for)


def _booster(task: Task, metric: str, rows: int, columns: int) -> "Booster":
    from stillgraph.readout.boosting.booster import Booster  # Numba is slow to import

    loss = "log_loss"
    if task.problem == "regression":
        loss = "absolute_error" if metric == "mae" else "squared_error"
    larger: Json = (
        {"max_leaf_nodes": 24, "learning_rate": 0.25, "n_iter_no_change": 5}
        if rows >= _LARGE
        else {}
    )
    share = min(1.0, max(0.2, _LEAST_COLUMNS / columns))
    return Booster(loss, **_SETTINGS | larger, max_features=share)
