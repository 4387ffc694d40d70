"""What sets classifiers and regressors apart: the labels that they take, and what they predict."""

import logging
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from stillgraph.calibration.outputs import ClassWeight, Outputs
from stillgraph.calibration.thresholds import Threshold
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import LabelEstimator
from stillgraph.estimators.labels import Labels, check_classes
from stillgraph.evaluation.trial import visible_labels
from stillgraph.graph.validation import DataLike
from stillgraph.tasks import Regression
from stillgraph.tasks.multilabel import THRESHOLD

log = logging.getLogger(__name__)


class Classifier(ClassifierMixin, LabelEstimator):
    """Labels with several columns make the problem multilabel, as in scikit-learn."""

    class_weight: ClassWeight
    threshold: Threshold
    positive: str | float | None
    _blanks = "NaN and None mean no label, and so does -1 beside any class but +1"

    def decision_function(self, data: DataLike) -> np.ndarray:
        """Score each node of a graph, or each graph of a sequence.

        Returns
        -------
        ndarray
            [rows, classes]. For two classes it is [rows], and above 0 where the second of
            `classes_` scores higher. For a multilabel problem it is [rows, labels]. `predict`
            departs from these scores for a `threshold`, and for a class that they misjudge.
        """
        scores = self._scores(data)
        if self._multilabel:
            return scores - THRESHOLD
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, data: DataLike) -> np.ndarray:
        """Label each node of a graph, or each graph of a sequence.

        Returns
        -------
        ndarray
            One of `classes_` for each row, or for a multilabel problem [rows, labels] of 0 and 1.
        """
        return self._decode(self._scores(data))

    def predict_proba(self, data: DataLike) -> np.ndarray:
        """Give each node of a graph, or each graph of a sequence, calibrated probabilities.

        The most probable class is the predicted one, unless `threshold` or `class_weight` is set.

        Returns
        -------
        ndarray of float64
            [rows, classes] in the order of `classes_`, and each row sums to 1. For a multilabel
            problem it is [rows, labels], the probability that each label is present.

        Examples
        --------
        >>> from stillgraph import GraphESN, NodeClassifier, load_dataset
        >>> data = load_dataset("digits_knn")
        >>> model = NodeClassifier(GraphESN(64, random_state=0)).fit(data, train=range(1000))
        >>> model.predict_proba(data).shape
        (1797, 10)
        """
        return self._fitted.outputs.probabilities(self._scores(data))

    def predict_set(self, data: DataLike, coverage: float = 0.9) -> np.ndarray:
        """Give each node of a graph, or each graph of a sequence, a conformal set of classes.

        Parameters
        ----------
        data : as for `predict`
        coverage : float, default=0.9
            The share of new rows whose set should hold their true class.

        Returns
        -------
        ndarray of bool
            [rows, classes] in the order of `classes_`. A row's set is empty if no class is probable
            enough, which happens when `coverage` is near or below the model's accuracy.

        Examples
        --------
        >>> from stillgraph import GraphESN, NodeClassifier, load_dataset
        >>> data = load_dataset("digits_knn")
        >>> model = NodeClassifier(GraphESN(64, random_state=0)).fit(data, train=range(1000))
        >>> model.classes_[model.predict_set(data, coverage=0.99)[0]].tolist()
        [0]
        """
        return self._fitted.outputs.sets(self._scores(data), coverage)

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.outputs.names

    @property
    def threshold_(self) -> float | None:
        return self._fitted.outputs.threshold

    @property
    def positive_(self) -> Hashable:
        code = self._fitted.outputs.positive
        return None if code is None else self.classes_.tolist()[code]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    @property
    def _multilabel(self) -> bool:
        return self._fitted.problem == "multilabel"

    def _decode(self, scores: np.ndarray) -> np.ndarray:
        decided = self._fitted.outputs.decided(scores)
        return decided if self._multilabel else self.classes_[decided]

    def _to_fit(self, given: Labels, rows: np.ndarray | None) -> Labels:
        if given.has_signs(rows):
            return _with_signs(given)
        if not given.carried:
            given.check_minus_one(rows)
        if rows is None and (count := int(given.minus_ones().sum())):
            log.warning("%d label(s) of -1 count as no label; if -1 is a class, rename it", count)
        return given.without(given.minus_ones())

    def _to_score(self, given: Labels, rows: np.ndarray | None) -> Labels:
        signs = given.has_signs(None) if self._multilabel else -1 in self.classes_.tolist()
        if not signs:
            given.check_minus_one(rows)
        return _with_signs(given) if signs else given.without(given.minus_ones())

    def _label_rows(self, given: Labels) -> tuple[np.ndarray, np.ndarray]:
        if given.problem == "regression":
            raise StillgraphError("these labels were read for regression; use a regressor")
        if given.values.shape[1] == 1 and given.problem != "multilabel":
            return given.classes()
        return _numeric_rows(given)

    def _learn_labels(self, given: Labels, split: Split) -> tuple[np.ndarray, Outputs]:
        labels, _ = self._label_rows(given)
        if labels.ndim == 2:
            outputs = Outputs.of("multilabel", _column_names(given), self.class_weight)
            labels = _split_rows(labels, split, outputs.names)
            given.refuse(~np.isnan(labels) & ~np.isin(labels, (0, 1)), "is neither 0 nor 1")
        else:
            classes, labels = _class_numbers(labels, split)
            outputs = Outputs.of("classification", classes, self.class_weight)
        return labels, outputs.seeking(self.positive, self.threshold, labels[split.train])

    def _score(
        self, given: Labels, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        labels, predicted = self._label_rows(given)[0], self._decode(scores)
        if given.problem and (labels.dtype.kind == "U") != (predicted.dtype.kind == "U"):
            # The same file's classes are text or numbers, depending on how it was read.
            labels, predicted = labels.astype(str), predicted.astype(str)
        hits = predicted == labels
        if self._multilabel:
            hits = (hits | np.isnan(labels)).all(axis=1)
        return float(np.average(hits[rows], weights=None if weights is None else weights[rows]))


class Regressor(RegressorMixin, LabelEstimator):
    def predict(self, data: DataLike) -> np.ndarray:
        """Predict the targets of each node of a graph, or of each graph of a sequence.

        Returns
        -------
        ndarray of float64
            [rows] for one target, and [rows, targets] for several.
        """
        scores = self._scores(data)
        return scores[:, 0] if len(self.targets_) == 1 else scores

    def predict_interval(self, data: DataLike, coverage: float = 0.9) -> np.ndarray:
        """Give each node of a graph, or each graph of a sequence, a conformal interval.

        Parameters
        ----------
        data : as for `predict`
        coverage : float, default=0.9
            The share of new rows whose interval should hold their true value, for each target.

        Returns
        -------
        ndarray of float64
            The lower and upper ends: [rows, 2] for one target, and [rows, targets, 2] for several.

        Examples
        --------
        >>> from stillgraph import GraphESN, NodeRegressor, load_dataset
        >>> data = load_dataset("digits_knn")
        >>> ink = data.x.sum(dim=1)
        >>> model = NodeRegressor(GraphESN(64, random_state=0)).fit(data, ink, train=range(1000))
        >>> model.predict_interval(data, coverage=0.9).shape
        (1797, 2)
        """
        intervals = self._fitted.outputs.intervals(self._scores(data), coverage)
        return intervals[:, 0] if len(self.targets_) == 1 else intervals

    @property
    def targets_(self) -> np.ndarray:
        return self._fitted.outputs.names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _label_rows(self, given: Labels) -> tuple[np.ndarray, np.ndarray]:
        if given.problem == "classification":
            raise StillgraphError(
                'these labels were read as classes; give read_graph problem="regression"'
            )
        return _numeric_rows(given)

    def _learn_labels(self, given: Labels, split: Split) -> tuple[np.ndarray, Outputs]:
        outputs = Outputs.of("regression", _column_names(given))
        labels = _split_rows(self._label_rows(given)[0], split, outputs.names)
        given.refuse(np.isinf(labels), "is infinite")
        return labels, outputs

    def _score(
        self, given: Labels, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """Each target is scored on those of the rows where it is known."""
        values = []
        for truth, column in zip(self._label_rows(given)[0].T, scores.T, strict=True):
            if len(known := rows[~np.isnan(truth[rows])]):
                own = None if weights is None else weights[known]
                values.append(r2_score(truth[known], column[known], sample_weight=own))
        return float(np.mean(values))


def _class_numbers(labels: np.ndarray, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The training rows' classes, and each row's number among them as `Classification` has it."""
    check_classes(labels[split.train], "training")
    check_classes(labels[split.val], "validation", least=0)
    codes = np.full(len(labels), -1)
    classes, codes[split.train] = np.unique(labels[split.train], return_inverse=True)
    numbers = {label: code for code, label in enumerate(classes.tolist())}
    codes[split.val] = [numbers.get(label, len(numbers)) for label in labels[split.val].tolist()]
    return classes, codes


def _with_signs(given: Labels) -> Labels:
    """-1 and +1 are two classes, or in several columns mean that a label is absent or present."""
    if given.values.shape[1] == 1:
        return given
    return replace(given, values=np.where(given.minus_ones(), 0, given.values))


def _numeric_rows(given: Labels) -> tuple[np.ndarray, np.ndarray]:
    labels = given.numbers()
    return labels, np.flatnonzero(~np.isnan(labels).all(axis=1))


def _column_names(given: Labels) -> np.ndarray:
    return np.arange(given.values.shape[1]) if given.names is None else np.array(given.names)


def _split_rows(labels: np.ndarray, split: Split, names: np.ndarray) -> np.ndarray:
    """The labels of the training and validation rows, and NaN for all others."""
    if len(empty := np.flatnonzero(np.isnan(labels[split.train]).all(axis=0))):
        raise StillgraphError(
            f"no training row has a label in column {names.tolist()[empty[0]]!r}; "
            "label some, or leave the column out"
        )
    return visible_labels(labels, [split], Regression(labels.shape[1]))
