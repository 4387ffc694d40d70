"""What the two classifiers share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import type_of_target

from stillgraph.encoders import Encoder
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import as_array
from stillgraph.readout.ridge import fit_paths


class Classifier(ClassifierMixin, BaseEstimator):
    encoder: Encoder | None

    def _fresh_encoder(self, default: Encoder) -> Any:
        encoder = default if self.encoder is None else self.encoder
        if getattr(encoder, "_task", default._task) != default._task:
            raise StillgraphError(
                f"{type(self).__name__} needs an encoder of {default._task}s, such as "
                f"{type(default).__name__}, not {type(encoder).__name__}"
            )
        return clone(encoder)

    def _fit_readout(
        self,
        features: np.ndarray,
        labels: np.ndarray,
        train: np.ndarray,
        penalties: tuple[float, ...],
        *,
        folds: list[tuple[np.ndarray, np.ndarray]],
        per_sample: bool,
    ) -> None:
        """Fit on `train`, with the penalty that does best on the (train, validation) `folds`."""
        best, paths = 0, []
        if folds:
            paths = fit_paths(
                features, labels, [f[0] for f in folds], penalties, per_sample=per_sample
            )
            hits = [
                path.predict(features[val]) == labels[val, None]
                for path, (_, val) in zip(paths, folds, strict=True)
            ]
            accuracy = np.vstack(hits).mean(axis=0)
            best = int(accuracy.argmax())
        self.val_accuracy_ = float(accuracy[best]) if folds else None
        self.penalty_ = penalties[best]
        if folds and folds[0][0] is train:
            self._readout = paths[0].only(best)
        else:
            (self._readout,) = fit_paths(
                features, labels, [train], self.penalty_, per_sample=per_sample
            )
        self.classes_ = self._readout.classes

    def _decision(self, scores: np.ndarray) -> np.ndarray:
        """scikit-learn's scorers expect a single column for two classes."""
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


def inner_folds(
    labels: np.ndarray, rows: np.ndarray, penalties: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to five stratified folds of `rows`, or none if there is no penalty to choose."""
    if penalties == 1:
        return []
    # Dealing rows out by class works for classes of any size, unlike `StratifiedKFold`.
    shuffled = np.random.default_rng(0).permutation(rows)
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    count = min(5, len(rows))
    return [(np.setdiff1d(rows, dealt[i::count]), dealt[i::count]) for i in range(count)]


def check_labels(y: Any, count: int, what: str) -> np.ndarray:
    if y is None:
        raise StillgraphError(
            f"there are no labels; pass y, or set .y, with one label for each {what}"
        )
    labels = as_array(y)
    if labels.shape not in ((count,), (count, 1)):
        raise StillgraphError(
            f"the labels have shape {list(labels.shape)}; give one for each of the {count} {what}s"
        )
    return labels.reshape(count)


def check_classes(labels: np.ndarray, name: str, least: int = 2) -> None:
    if any(label is None or label != label for label in labels.tolist()):
        raise StillgraphError(f"the {name} labels hold NaN or None; leave unlabelled rows out")
    if type_of_target(labels) not in ("binary", "multiclass"):
        raise StillgraphError(f"the {name} labels are not classes; use integers or strings")
    if len(np.unique(labels)) < least:
        raise StillgraphError(f"the {name} labels hold only one class; give at least two")
