"""The probability from which the positive one of two classes is predicted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix_at_thresholds

from stillgraph.errors import StillgraphError

Threshold = str | float | None


@dataclass(frozen=True)
class _Counts:
    """The confusion matrix at each threshold, from the highest to the lowest."""

    tn: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tp: np.ndarray

    def f1(self, hits: np.ndarray) -> np.ndarray:
        return 2 * hits / (2 * hits + self.fp + self.fn)


_MAXIMISED: dict[str, Callable[[_Counts], np.ndarray]] = {
    "f1": lambda c: c.f1(c.tp),
    "macro_f1": lambda c: (c.f1(c.tp) + c.f1(c.tn)) / 2,
    "balanced_accuracy": lambda c: (c.tp / (c.tp + c.fn) + c.tn / (c.tn + c.fp)) / 2,
    "accuracy": lambda c: (c.tp + c.tn) / (c.tp + c.tn + c.fp + c.fn),
}


def parse_threshold(threshold: str | float) -> tuple[str, float]:
    """A metric to maximise and NaN, or else "precision", "recall" or "" and the wanted value."""
    if isinstance(threshold, str) and threshold in _MAXIMISED:
        return threshold, np.nan
    name, _, text = str(threshold).rpartition("=")
    try:
        value = float(text)
    except ValueError:
        value = np.nan
    if (name in ("precision", "recall") and 0 < value <= 1) or (not name and 0 < value < 1):
        return name, value
    raise StillgraphError(
        f"threshold cannot be {threshold!r}; give a metric ({', '.join(_MAXIMISED)}), a wanted "
        "share such as precision=0.9 or recall=0.8, or a probability above 0 and below 1"
    )


def choose_threshold(threshold: str | float, truth: np.ndarray, probabilities: np.ndarray) -> float:
    """From held-out rows. It lies midway between the probabilities that it separates."""
    name, wanted = parse_threshold(threshold)
    if not name:
        return wanted
    if truth.all() or not truth.any():
        raise StillgraphError(
            f"the threshold for {name} needs held-out rows of both classes; give validation rows "
            "of both, or give a probability as the threshold"
        )
    *columns, cuts = confusion_matrix_at_thresholds(truth, probabilities)
    counts = _Counts(*columns)
    if name == "precision":
        index = _most_recall(counts, wanted)
    elif name == "recall":
        index = int(np.argmax(counts.tp / truth.sum() >= wanted))
    else:
        index = int(_MAXIMISED[name](counts).argmax())
    below = np.r_[cuts, 0][index + 1]
    return float(max((cuts[index] + below) / 2, np.nextafter(below, 1)))


def _most_recall(counts: _Counts, wanted: float) -> int:
    """The highest of the thresholds that find the most rows at the wanted precision."""
    precision = counts.tp / (counts.tp + counts.fp)
    if precision.max() < wanted:
        raise StillgraphError(
            f"no threshold reaches a precision of {wanted:g} on the held-out rows; ask for at most "
            f"{np.floor(1000 * precision.max()) / 1000:g}, or for a metric such as f1"
        )
    return int(np.argmax(counts.tp * (precision >= wanted)))
