"""Rank many features quickly, so that only the useful ones are computed for all rows."""

import numpy as np

from stillgraph.models.boosted import Boosted
from stillgraph.tasks import Task

_MOST_TREES = 120


def correlations(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of each feature, in absolute value, with the output that it tells most about."""
    centred = np.ma.masked_invalid(targets).anom(axis=0).filled(0)
    centred = (centred / np.maximum(centred.std(axis=0), 1e-300)).astype(np.float32)
    return np.abs(centred.T @ x).max(axis=0) / (len(x) * np.maximum(x.std(axis=0), 1e-3))


def ranked_features(x: np.ndarray, targets: np.ndarray, task: Task) -> np.ndarray:
    """In turn the best by correlation, and the best by how often a few trees split on it."""
    from stillgraph.readout.boosting.booster import Booster  # Numba is slow to import

    splits, alone = np.zeros(x.shape[1]), correlations(x, targets)
    if rounds := _MOST_TREES // (1 if task.outputs == 2 else task.outputs):
        loss = "squared_error" if task.problem == "regression" else "log_loss"
        booster = Booster(loss, 0.2, rounds, 12, 5, 30, 10.0, max_features=0.2, max_bins=32)
        boosted = Boosted.fit(x, targets, np.zeros(len(x), bool), task, lambda _: booster)
        splits = boosted.gains(len(splits))
    places = [np.argsort(np.lexsort((-alone, -merit))) for merit in (splits, alone)]
    return np.argsort(np.minimum(places[0], 2 * places[1]), kind="stable")
