"""What sets classifiers and regressors apart: the labels that they take, and what they predict."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from stillgraph.calibration import conformal
from stillgraph.calibration.thresholds import Threshold, parse_threshold
from stillgraph.checks import check_choice, check_number
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Estimator
from stillgraph.estimators.labels import Labels, check_classes
from stillgraph.evaluation.trial import visible_labels
from stillgraph.explain.table import reasons_table
from stillgraph.graph.validation import DataLike
from stillgraph.tasks import Classification, Multilabel, Regression, Task
from stillgraph.tasks.multilabel import THRESHOLD

log = logging.getLogger(__name__)

ClassWeight = str | Mapping[Hashable, float] | None


class _Explainable(Estimator):
    def explain(self, data: DataLike) -> pd.DataFrame:
        """Give the reasons for the prediction of each node of a graph, or each graph of a sequence.

        Returns
        -------
        DataFrame
            A line for each reason, as `stillgraph predict --explain` writes it. The `effect` is how
            far the column, word, neighbour or similar training row that `kind` and `name` give
            raises the score of `output` for the row `id`. `value` is its value or label.

        Examples
        --------
        >>> from stillgraph import GraphESN, NodeRegressor, load_dataset
        >>> data = load_dataset("digits_knn")
        >>> model = NodeRegressor(GraphESN(128, random_state=0)).fit(data, data.x[:, 20])
        >>> model.explain(data).query("kind == 'column'").name.mode().tolist()
        ['x20']
        """
        return self._reasons(data, self._scores(data))

    def _reasons(self, data: DataLike, scores: np.ndarray) -> pd.DataFrame:
        return reasons_table(self, data, scores, self._decided(scores))

    @abstractmethod
    def _decided(self, scores: np.ndarray) -> np.ndarray: ...


class Classifier(ClassifierMixin, _Explainable):
    """Labels with several columns make the problem multilabel, as in scikit-learn."""

    class_weight: ClassWeight
    # Pickles from before there were thresholds and multilabel problems get these defaults.
    threshold: Threshold = None
    _multilabel = False
    _blanks = "NaN and None mean no label, and so does -1 beside any class but +1"

    def decision_function(self, data: DataLike) -> np.ndarray:
        """Score each node of a graph, or each graph of a sequence.

        Returns
        -------
        ndarray
            [rows, classes]. For two classes it is [rows], and positive for the second. For a
            multilabel problem it is [rows, labels], and positive where a label is predicted.
            A `threshold` changes `predict`, but not these scores.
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
        return self._probabilities(self._scores(data))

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
        return self._sets(self._scores(data), coverage)

    @property
    def threshold_(self) -> float | None:
        check_is_fitted(self)
        return self._calibration.threshold if self._calibration else None

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._calibrated("probabilities").probabilities(self._task, scores)

    def _sets(self, scores: np.ndarray, coverage: float) -> np.ndarray:
        if self._multilabel:
            raise StillgraphError(
                "a coverage needs one class for each row, but this model is multilabel; "
                "use each label's probability instead"
            )
        errors = self._calibrated("sets").errors
        return conformal.sets(self._probabilities(scores), errors, coverage)

    def _decided(self, scores: np.ndarray) -> np.ndarray:
        """Predictions as `_task` has them, after any threshold."""
        if (threshold := self.threshold_) is None:
            return self._task.decode(scores)
        return (self._probabilities(scores)[:, 1] >= threshold).astype(np.int64)

    def _decode(self, scores: np.ndarray) -> np.ndarray:
        decided = self._decided(scores)
        return decided if self._multilabel else self.classes_[decided]

    @property
    def _task(self) -> Task:
        if self._multilabel:
            return Multilabel(len(self.classes_))
        return Classification(len(self.classes_), self._class_weights())

    @property
    def _names(self) -> np.ndarray:
        return self.classes_

    def _set_outputs(self, problem: str, names: np.ndarray) -> None:
        self.classes_, self._multilabel = names, problem == "multilabel"

    def _to_fit(self, given: Labels, rows: np.ndarray | None) -> Labels:
        if given.signs_only(rows):
            return _with_signs(given)
        if rows is None and (count := int(given.minus_ones().sum())):
            log.warning("%d label(s) of -1 count as no label; if -1 is a class, rename it", count)
        return given.without(given.minus_ones())

    def _to_score(self, given: Labels) -> Labels:
        signs = given.signs_only(None) if self._multilabel else -1 in self.classes_.tolist()
        return _with_signs(given) if signs else given.without(given.minus_ones())

    def _label_rows(self, given: Labels) -> tuple[np.ndarray, np.ndarray]:
        if given.problem == "regression":
            raise StillgraphError("these labels were read for regression; use a regressor")
        if given.values.shape[1] == 1 and given.problem != "multilabel":
            return given.classes()
        return _numeric_rows(given)

    def _learn_labels(self, given: Labels, split: Split) -> np.ndarray:
        labels, _ = self._label_rows(given)
        if labels.ndim == 2:
            if self.class_weight is not None:
                raise StillgraphError("class_weight needs one class for each row; leave it out")
            self._set_outputs("multilabel", _column_names(given))
            self._check_threshold()
            labels = _split_rows(labels, split, self._names)
            given.refuse(~np.isnan(labels) & ~np.isin(labels, (0, 1)), "is neither 0 nor 1")
            return labels
        check_classes(labels[split.train], "training")
        check_classes(labels[split.val], "validation", least=0)
        codes = np.full(len(labels), -1)
        classes, codes[split.train] = np.unique(labels[split.train], return_inverse=True)
        numbers = {label: code for code, label in enumerate(classes.tolist())}
        codes[split.val] = [
            numbers.get(label, len(numbers)) for label in labels[split.val].tolist()
        ]
        self._set_outputs("classification", classes)
        self._check_threshold()
        self._warn_of_common_positives(codes[split.train])
        return codes

    def _check_threshold(self) -> None:
        if self.threshold is None:
            return
        parse_threshold(self.threshold)
        if self._multilabel or len(self.classes_) != 2:
            found = "are multilabel" if self._multilabel else f"have {len(self.classes_)}"
            raise StillgraphError(
                f"threshold needs two classes, but these labels {found}; leave it out"
            )

    def _warn_of_common_positives(self, codes: np.ndarray) -> None:
        """With classes such as "fraud" and "ok", the second is hardly the one that is meant."""
        name = "" if self.threshold is None else parse_threshold(self.threshold)[0]
        if name in ("f1", "precision", "recall") and codes.mean() > 2 / 3:
            rare, common = self.classes_.tolist()
            log.warning(
                "The threshold is chosen for the %s of %r, the second class, which most rows have; "
                "if you mean %r, rename the classes so that it sorts last",
                *(name, common, rare),
            )

    def _score(
        self, given: Labels, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        labels, predicted = self._label_rows(given)[0], self._decode(scores)
        self._check_outputs(labels)
        if self._multilabel:
            return _mean_over_columns(accuracy_score, labels, predicted, rows, weights)
        if given.problem and (labels.dtype.kind == "U") != (predicted.dtype.kind == "U"):
            # The same file's classes are text or numbers, depending on how it was read.
            labels, predicted = labels.astype(str), predicted.astype(str)
        hits = (predicted == labels)[rows]
        return float(np.average(hits, weights=None if weights is None else weights[rows]))

    def _class_weights(self) -> str | tuple[float, ...] | None:
        given, classes = self.class_weight, self.classes_.tolist()
        if not isinstance(given, Mapping):
            if given is not None:
                check_choice("class_weight", given, ["balanced"])
            return given
        for label, weight in given.items():
            if label not in classes:
                raise StillgraphError(
                    f"class_weight names {label!r}, which is not a training class"
                )
            check_number(f"the weight of class {label!r}", weight, allow_zero=False)
        return tuple(float(given.get(label, 1)) for label in classes)


class Regressor(RegressorMixin, _Explainable):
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
        intervals = self._intervals(self._scores(data), coverage)
        return intervals[:, 0] if len(self.targets_) == 1 else intervals

    def _intervals(self, scores: np.ndarray, coverage: float) -> np.ndarray:
        """[rows, targets, 2]"""
        errors = self._calibrated("intervals").errors
        return conformal.intervals(scores, errors, coverage, self.targets_)

    def _decided(self, scores: np.ndarray) -> np.ndarray:
        return scores

    @property
    def _task(self) -> Task:
        return Regression(len(self.targets_))

    @property
    def _names(self) -> np.ndarray:
        return self.targets_

    def _set_outputs(self, problem: str, names: np.ndarray) -> None:
        self.targets_ = names

    def _label_rows(self, given: Labels) -> tuple[np.ndarray, np.ndarray]:
        if given.problem == "classification":
            raise StillgraphError(
                'these labels were read as classes; give read_graph problem="regression"'
            )
        return _numeric_rows(given)

    def _learn_labels(self, given: Labels, split: Split) -> np.ndarray:
        self._set_outputs("regression", _column_names(given))
        labels = _split_rows(self._label_rows(given)[0], split, self._names)
        given.refuse(np.isinf(labels), "is infinite")
        return labels

    def _score(
        self, given: Labels, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        labels, _ = self._label_rows(given)
        self._check_outputs(labels)
        return _mean_over_columns(r2_score, labels, scores, rows, weights)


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


def _mean_over_columns(
    function: Callable[..., float],
    labels: np.ndarray,
    predicted: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray | None,
) -> float:
    """Each column is scored on those of the rows where its label is known."""
    values = []
    for truth, column in zip(labels.T, predicted.T, strict=True):
        if len(known := rows[~np.isnan(truth[rows])]):
            own = None if weights is None else weights[known]
            values.append(function(truth[known], column[known], sample_weight=own))
    return float(np.mean(values))
