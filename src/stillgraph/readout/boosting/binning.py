"""The thresholds that cut a table's columns into bins, as scikit-learn's boosting places them."""

import numpy as np


def bin_thresholds(columns: np.ndarray, bins: int, weights: np.ndarray | None) -> list[np.ndarray]:
    """For each column, the midpoints between its values, or its quantiles if it has too many."""
    if weights is not None:
        columns, weights = columns[:, weights > 0], weights[weights > 0]
    percents = np.linspace(0, 100, bins + 1)[1:-1]
    # A quantile is one sorted value, or the mean of two that follow each other.
    ranks = np.percentile(np.arange(columns.shape[1]), percents, method="averaged_inverted_cdf")
    low, high, found = np.floor(ranks).astype(int), np.ceil(ranks).astype(int), []
    for column in columns:
        values = np.sort(column).astype(np.float64)
        if len(steps := np.flatnonzero(values[1:] != values[:-1])) < bins:
            found.append((values[steps] + values[steps + 1]) / 2)
            continue
        if weights is not None:
            low, high = _weighted_ranks(weights[column.argsort()], percents)
        found.append(np.unique((values[low] + values[high]) / 2))
    return found


def _weighted_ranks(weights: np.ndarray, percents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the two sorted values whose mean is each weighted quantile."""
    totals, last = weights.cumsum(dtype=np.float64), len(weights) - 1
    wanted = percents / 100 * totals[-1]
    low = totals.searchsorted(wanted).clip(max=last)
    return low, (low + (totals[low] - wanted <= np.finfo(np.float64).eps)).clip(max=last)
