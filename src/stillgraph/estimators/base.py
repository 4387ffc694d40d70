"""What the two classifiers share."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import type_of_target

from stillgraph.checks import check_choice
from stillgraph.encoders import Encoder, Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.errors import StillgraphError
from stillgraph.estimators.metrics import METRICS
from stillgraph.estimators.validation import Fold, Readout, dealt_folds, weights_by_class
from stillgraph.graph.validation import as_array, is_networkx
from stillgraph.readout.mixing import choose_mixture
from stillgraph.readout.ridge import check_penalties

AUTO_LANDMARKS = 4096


class Classifier(ClassifierMixin, BaseEstimator):
    _per_sample: ClassVar[bool]
    encoder: Encoder | str | None
    penalties: Any
    metric: str
    class_weight: Any
    encoding_: Any

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a folder, for `stillgraph.load` or `mlflow.pyfunc`."""
        from stillgraph.estimators.saving import save  # which imports both classifiers

        save(self, Path(path))

    def decision_function(self, data: Any) -> np.ndarray:
        """Scores, [rows, classes]; for two classes [rows], positive for the second."""
        scores = self._scores(data)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, data: Any) -> np.ndarray:
        """One label for each node, or for each graph."""
        scores = self._scores(data)
        return self.classes_[scores.argmax(axis=1)]

    def _scores(self, data: Any) -> np.ndarray:
        raise NotImplementedError

    def _fresh_encoder(self, default: Encoder) -> Any:
        check_penalties(self.penalties)
        check_choice("metric", self.metric, METRICS)
        if isinstance(self.encoder, str):
            check_choice("encoder", self.encoder, ["auto"])
            return Mixture(task=default._task, landmarks=AUTO_LANDMARKS, random_state=0)
        encoder = default if self.encoder is None else self.encoder
        if getattr(encoder, "_task", default._task) != default._task:
            raise StillgraphError(
                f"{type(self).__name__} needs an encoder of {default._task}s, such as "
                f"{type(default).__name__}, not {type(encoder).__name__}"
            )
        return clone(encoder)

    def _fit(
        self, encoder: Any, inputs: Any, labels: np.ndarray, train: np.ndarray, val: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the encoder, and choose the penalty on `val`, or else on folds of `train`.

        Returns the features, and each training row's class number, with -1 for the other rows.
        """
        penalties = check_penalties(1 if isinstance(self.encoder, str) else self.penalties)
        codes = np.full(len(labels), -1)
        self.classes_, codes[train] = np.unique(labels[train], return_inverse=True)
        numbers = {label: code for code, label in enumerate(self.classes_.tolist())}
        seen = codes.copy()
        seen[val] = [numbers.get(label, len(numbers)) for label in labels[val].tolist()]
        features = encode(encoder, inputs, seen, train, val)
        readout = self._readout(encoder)
        folds: list[Fold] = [(train, val)]
        if not len(val):
            folds = dealt_folds(codes, train) if len(penalties) > 1 else []
        best = readout.validate(features, seen, folds, penalties, self.metric) if folds else None
        self.penalty_ = penalties[best.index if best else 0]
        self.val_score_ = best.score if best else None
        self.val_accuracy_ = best.accuracy if best else None
        self.evaluation_: dict[str, Any] | None = None
        if best and len(val):
            self._path = best.first
        else:
            (self._path,) = readout.paths(features, codes, [train], self.penalty_)
        self.encoder_ = encoder
        return features, codes

    def _readout(self, encoder: Any) -> Readout:
        weights = weights_by_class(self.class_weight, self.classes_)
        return Readout(len(self.classes_), self._per_sample, weights).suiting(encoder)

    def _check_encoding(self, data: Any) -> None:
        theirs = getattr(data, "encoding", None)
        if theirs and self.encoding_ and not self.encoding_.gives_the_features_of(theirs):
            raise StillgraphError(
                "these tables were scaled or encoded unlike the fitted ones; "
                "read them with read_graph(..., like=model)"
            )


def encode(
    encoder: Any, inputs: Any, codes: np.ndarray, train: np.ndarray, val: np.ndarray
) -> np.ndarray:
    """Fit the encoder, and give the features. Only a mixture with no weights reads any label."""
    if not isinstance(encoder, Mixture):
        return encoder.fit_transform(inputs)
    views = encoder.views(inputs)
    if not encoder.weights:
        encoder.set_params(**choose_mixture(encoder, Grams(views, reuse=False), codes, train, val))
    return encoder.anchor(views, train).features(views)


def own_labels(data: Any, whole: bool = False) -> tuple[Any, np.ndarray | None]:
    """The labels that a graph carries, and which are known if some may be blank.

    `whole` asks for the graph's label and not its nodes'.
    """
    if is_networkx(data):
        labels = [data.graph.get("y")] if whole else [label for _, label in data.nodes(data="y")]
        known = np.array([label is not None for label in labels])
        filler = next((label for label in labels if label is not None), None)
        return None if filler is None else [filler if y is None else y for y in labels], known
    given = getattr(data, "y", None)
    if given is None or getattr(data, "encoding", None) is None:
        return given, None
    codes = as_array(given)
    return np.array([*data.classes, ""])[codes], codes >= 0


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
