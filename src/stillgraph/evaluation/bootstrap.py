"""Metrics on resampled test rows, for their intervals.

A resample is a column of counts: how often it drew each row. The built-in metrics are computed for
many columns at once, since a call of scikit-learn for each would take longer than the fit.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp

from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import Metric

_LEAST, _MOST, _CHUNK = 200, 1000, 100  # resamples
_WORK = 20_000_000  # rows times outputs times resamples, unless that leaves fewer than the least

# From the truth, the predictions and [rows, resamples] counts, a value or NaN for each resample.
Weighted = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def resamples(units: np.ndarray, outputs: int, seed: int) -> Iterator[np.ndarray]:
    """Chunks of [rows, resamples] counts. Rows with the same unit are drawn together."""
    rng, units = np.random.default_rng(seed), np.unique(units, return_inverse=True)[1]
    count, wanted = units.max() + 1, np.clip(_WORK // (len(units) * outputs), _LEAST, _MOST)
    for _ in range(wanted // _CHUNK):
        drawn = rng.integers(count, size=(count, _CHUNK)) * _CHUNK + np.arange(_CHUNK)
        counts = np.bincount(drawn.ravel(), minlength=count * _CHUNK)
        yield counts.reshape(count, _CHUNK)[units].astype(np.float64)


def resampled(
    task: Task, metric: Metric, labels: np.ndarray, scores: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`task.score` of each resample, or NaN where the metric is not defined on it."""
    weighted = _WEIGHTED.get((metric.name, task.problem)) or _WEIGHTED.get((metric.name, ""))
    if weighted is None:
        drawn = (np.repeat(np.arange(len(labels)), column.astype(int)) for column in counts.T)
        return np.array([task.score(metric, labels[rows], scores[rows]) for rows in drawn])
    pairs = list(task.comparisons(metric, labels, scores))
    known = [slice(None)] * len(pairs) if isinstance(task, Classification) else ~np.isnan(labels.T)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = [weighted(*pair, counts[rows]) for pair, rows in zip(pairs, known, strict=True)]
        return _mean_of_defined(np.array(values))


def interval(values: np.ndarray) -> list[float] | None:
    """The central 95 % of the resampled values, or None if most are not defined."""
    defined = values[np.isfinite(values)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if 2 * len(defined) > len(values) else None


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def totals(bins: np.ndarray, size: int, counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[size, resamples]: the sum of the drawn rows' values in each bin."""
    one_a_row = values.astype(np.float64), bins.astype(np.int64), np.arange(len(bins) + 1)
    return sp.csc_array(one_a_row, (size, len(bins))) @ counts


def _mean(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return values @ counts / counts.sum(axis=0)


def _by_class(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Each class's hits, true rows and predicted rows."""
    size, ones = 1 + int(np.r_[truth, predicted, 1].max()), np.ones(len(truth))
    sums = ((truth, truth == predicted), (truth, ones), (predicted, ones))
    return [totals(bins, size, counts, values) for bins, values in sums]


def _balanced_accuracy(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    hits, true, _ = _by_class(truth, predicted, counts)
    return _mean_of_defined(hits / true)


def _macro_f1(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    hits, true, claimed = _by_class(truth, predicted, counts)
    return _mean_of_defined(2 * hits / (true + claimed))


def _f1(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    hits, true, claimed = (sums[1] for sums in _by_class(truth, predicted, counts))
    return np.where(counts.any(axis=0), 2 * hits / np.maximum(true + claimed, 1), np.nan)


def _by_level(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """For each score of a positive row, from the highest: the positive rows that have it, the
    negative rows that have it or more, and those that tie. Then all negative rows, or NaN."""
    positive, levels = truth == 1, np.unique(-scores[truth == 1])
    bins, size = np.searchsorted(levels, -scores), len(levels) + 1
    kinds = np.where(positive, 2, np.r_[levels, np.nan][bins] == -scores)
    sums = totals(kinds * size + bins, 3 * size, counts, np.ones(len(bins)))
    untied, tied, positives = sums.reshape(3, size, -1)
    above = (untied + tied).cumsum(axis=0)
    return [positives[:-1], above[:-1], tied[:-1], np.where(above[-1], above[-1], np.nan)]


def _roc_auc(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    positives, above, tied, negatives = _by_level(truth, scores, counts)
    return 1 - (positives * (above - tied / 2)).sum(axis=0) / (positives.sum(axis=0) * negatives)


def _average_precision(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    positives, above, _, negatives = _by_level(truth, scores, counts)
    hits = positives.cumsum(axis=0)
    area = (positives * hits / np.maximum(hits + above, 1)).sum(axis=0) / positives.sum(axis=0)
    return np.where(np.isnan(negatives), np.nan, area)


def _r2(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    centred = truth - truth[:1]  # a target may have a large offset
    squares = _mean(centred**2, counts)
    variance = squares - _mean(centred, counts) ** 2
    varies = variance > 1e-12 * squares
    return np.where(varies, 1 - _mean((truth - predicted) ** 2, counts) / variance, np.nan)


_WEIGHTED: dict[tuple[str, str], Weighted] = {  # by metric, and by problem where that matters
    ("accuracy", ""): lambda truth, predicted, counts: _mean(truth == predicted, counts),
    ("balanced_accuracy", ""): _balanced_accuracy,
    ("macro_f1", "classification"): _macro_f1,
    ("macro_f1", "multilabel"): _f1,
    ("roc_auc", ""): _roc_auc,
    ("average_precision", ""): _average_precision,
    ("rmse", ""): lambda truth, predicted, counts: _mean((truth - predicted) ** 2, counts) ** 0.5,
    ("mae", ""): lambda truth, predicted, counts: _mean(np.abs(truth - predicted), counts),
    ("r2", ""): _r2,
}
