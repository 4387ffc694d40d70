"""Where a model's test predictions go wrong, as plain data for `evaluation.json`."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support

from stillgraph.evaluation.bootstrap import totals
from stillgraph.files import Json
from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import metrics_for

_ERROR_BINS, _CURVE_BINS = 15, 10  # of probabilities
_MOST_CLASSES, _MOST_CURVES, _MOST_TARGETS = 20, 6, 4
_MOST_POINTS = 400  # of a curve or a scatter plot


def by_class(task: Task, truth: np.ndarray, predicted: np.ndarray) -> Json:
    columns = precision_recall_fscore_support(
        truth, predicted, labels=range(task.outputs), zero_division=0
    )
    precision, recall, f1, rows = (column.tolist() for column in columns)
    return {"precision": precision, "recall": recall, "f1": f1, "rows": list(map(int, rows))}


def by_output(task: Task, truth: np.ndarray, scores: np.ndarray, decided: np.ndarray) -> Json:
    """Each metric of each output alone, or None where it is not defined; and the known rows."""
    single, found = replace(task, outputs=1), {}
    for name, metric in metrics_for(task.problem).items():
        columns = np.hsplit(scores if metric.ranking else decided, task.outputs)
        found[name] = [
            single.score(metric, own, column) if single.can_score(metric, own) else None
            for own, column in zip(np.hsplit(truth, task.outputs), columns, strict=True)
        ]
    return found | {"rows": (~np.isnan(truth)).sum(axis=0).tolist()}


def confusion(truth: np.ndarray, predicted: np.ndarray, names: list[str]) -> Json:
    """`counts` has a row for each true class. Of many classes, the rarer share a last row."""
    kept = _commonest(np.bincount(truth, minlength=len(names)), _MOST_CLASSES)
    place = np.full(len(names), len(kept))
    place[kept] = np.arange(len(kept))
    counts = np.zeros((place.max() + 1, place.max() + 1), int)
    np.add.at(counts, (place[truth], place[predicted]), 1)
    return {"classes": [names[code] for code in kept], "counts": counts.tolist()}


def precision_recall(task: Task, truth: np.ndarray, scores: np.ndarray, names: list[str]) -> Json:
    """A curve for each of the commonest classes or labels. Of two classes, for the positive."""
    targets, curves = task.targets(truth), {}
    outputs = _commonest((targets == 1).sum(axis=0), _MOST_CURVES)
    if isinstance(task, Classification) and task.outputs == 2:
        outputs, scores = np.array([task.positive]), scores - scores[:, ::-1]
    for output in outputs:
        known = ~np.isnan(targets[:, output])
        if (own := targets[known, output]).any():
            precision, recall, _ = precision_recall_curve(own, scores[known, output])
            kept = _spread_over(len(recall) - 1)  # the last point has no threshold
            curves[names[output]] = {
                "precision": precision[kept].round(4).tolist(),
                "recall": recall[kept].round(4).tolist(),
                "share": float(own.mean()),
            }
    return curves


def residuals(truth: np.ndarray, predicted: np.ndarray, names: list[str]) -> Json:
    """For the first few targets, evenly spaced rows' predictions and errors (true - predicted)."""
    found = {}
    for name, actual, guess in zip(names[:_MOST_TARGETS], truth.T, predicted.T, strict=False):
        rows = np.flatnonzero(~np.isnan(actual))
        rows = rows[_spread_over(len(rows))]
        errors = actual[rows] - guess[rows]
        found[name] = {"predicted": guess[rows].tolist(), "residual": errors.tolist()}
    return found


def calibration_error(
    task: Task, truth: np.ndarray, probabilities: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The expected calibration error, for each column of [rows, resamples] counts."""
    rows, said, seen = _forecasts(task, truth, probabilities, probabilities.argmax(axis=1))
    gaps = totals(_bins(said, _ERROR_BINS), _ERROR_BINS, counts[rows], said - seen)
    return np.abs(gaps).sum(axis=0) / counts[rows].sum(axis=0)


def calibration_curve(task: Task, truth: np.ndarray, probabilities: np.ndarray) -> Json:
    """For each bin that is not empty. Of two classes it follows the positive one."""
    classes = probabilities.argmax(axis=1)
    if isinstance(task, Classification) and task.outputs == 2:
        classes = np.full(len(truth), task.positive)
    _, said, seen = _forecasts(task, truth, probabilities, classes)
    sums = [np.bincount(_bins(said, _CURVE_BINS), values) for values in (None, said, seen)]
    count, said, seen = (values[sums[0] > 0] for values in sums)
    return {
        "probability": (said / count).tolist(),
        "observed": (seen / count).tolist(),
        "count": count.tolist(),
    }


def _forecasts(
    task: Task, truth: np.ndarray, probabilities: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, probabilities and outcomes: of each row's given class, or else of every known label."""
    targets, rows, columns = task.targets(truth), np.arange(len(truth)), classes
    if not isinstance(task, Classification):
        rows, columns = np.nonzero(~np.isnan(targets))
    return rows, probabilities[rows, columns], targets[rows, columns]


def _bins(probabilities: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(probabilities * count, count - 1).astype(np.int64)


def bands(values: np.ndarray, most: int = 5) -> list[np.ndarray]:
    """The rows in up to `most` bands of like size and rising values. Equal values stay together."""
    ends = np.unique(np.quantile(values, np.arange(1, most + 1) / most, method="inverted_cdf"))
    return [np.flatnonzero(ends.searchsorted(values) == band) for band in range(len(ends))]


def _commonest(counts: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _spread_over(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(np.int64)
