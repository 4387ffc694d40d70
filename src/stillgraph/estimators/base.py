"""What all estimators share: choosing the penalty, fitting the readout, and saving."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from stillgraph.calibration.fitting import Calibration, calibrate
from stillgraph.checks import check_choice
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder, Network
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.outside import features_of
from stillgraph.encoders.views.grams import Grams
from stillgraph.errors import StillgraphError
from stillgraph.estimators.held_out import held_out_scores
from stillgraph.estimators.labels import Labels
from stillgraph.evaluation.trial import recorded_metrics
from stillgraph.evaluation.validation import Labelled
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.graph.validation import DataLike, GraphLike
from stillgraph.models.auto.criterion import Criterion
from stillgraph.models.auto.model import Mixed
from stillgraph.models.auto.stacking.stack import Stack
from stillgraph.models.catalog import model_for
from stillgraph.models.untrained import Encoded, Untrained
from stillgraph.persistence import saving
from stillgraph.persistence.saving import build_encoder, describe_encoder, load_state, state_of
from stillgraph.readout.base import Penalties, check_penalties
from stillgraph.readout.ridge import RidgePath
from stillgraph.tasks import Task

AUTO_LANDMARKS = 4096
_SCALARS = ("penalty_", "val_accuracy_", "val_score_", "sensitivity_", "evaluation_")


class Estimator(BaseEstimator, ABC):
    """Each public estimator joins a subclass for its level with a subclass for its problem."""

    level: ClassVar[str]
    _default_encoder: ClassVar[type[Network]]
    _blanks: ClassVar[str] = "NaN and None mean no label"
    encoder: TransformerMixin | str | None
    penalties: Penalties
    metric: str
    encoding_: Encoding | None
    evaluation_: Json | None
    sensitivity_: float
    _calibration: Calibration | None = None  # models from before there was one get this default
    _stack: Stack | None = None  # the second stage of `auto`, if it has one
    _request: Json | None = None  # `request_form`, unless the first release fitted the model
    parts_: Mapping[str, float] = MappingProxyType({})

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a folder, for `stillgraph.load` or `mlflow.pyfunc`."""
        check_is_fitted(self)
        saving.write_model(Path(path), *self._stored())

    @property
    @abstractmethod
    def carries_over_(self) -> bool: ...

    @property
    @abstractmethod
    def _task(self) -> Task:
        """Known once `_learn_labels` has run."""

    @property
    @abstractmethod
    def _names(self) -> np.ndarray:
        """Of the outputs."""

    @abstractmethod
    def _label_rows(self, given: Labels) -> tuple[np.ndarray, np.ndarray]:
        """The labels in the form of predictions, and the numbers of the rows that have one."""

    @abstractmethod
    def _learn_labels(self, given: Labels, split: Split) -> np.ndarray:
        """Check the split's labels, note the outputs, and return labels as `_task` takes them."""

    @abstractmethod
    def _set_outputs(self, problem: str, names: np.ndarray) -> None: ...

    @abstractmethod
    def _score(
        self, given: Labels, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """What `score` returns, from the labels and the scores of all rows."""

    @abstractmethod
    def _scores(self, data: DataLike) -> np.ndarray:
        """[rows, outputs]"""

    @abstractmethod
    def _remember(
        self,
        encoded: Encoded,
        inputs: Inputs,
        labels: np.ndarray,
        train: np.ndarray,
        ids: list[str] | None,
    ) -> None:
        """Once the readout is fitted, measure and keep what later inputs are checked against."""

    def _to_fit(self, given: Labels, rows: np.ndarray | None) -> Labels:
        """The labels with any marker of a gap resolved, judging by these rows or else by all."""
        return given

    def _to_score(self, given: Labels) -> Labels:
        """The labels with any marker of a gap resolved, as suits the fitted model."""
        return given

    def _score_labelled(
        self,
        given: Labels,
        scores: np.ndarray,
        rows: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> float:
        """On those of these rows, or else of all, that have a label."""
        if self._task.problem != "classification":
            given = given.in_order_of(self._names.tolist())
        given = self._to_score(given)
        labelled = self._label_rows(given)[1]
        if not len(rows := labelled if rows is None else np.intersect1d(rows, labelled)):
            raise StillgraphError(
                f"none of these rows has a label ({self._blanks}); give some that have"
            )
        return self._score(given, rows, scores, weights)

    def _fresh_encoder(self) -> TransformerMixin:
        check_penalties(self.penalties)
        if isinstance(self.encoder, str):
            check_choice("encoder", self.encoder, ["auto"])
            return Mixture(task=self.level, landmarks=AUTO_LANDMARKS, random_state=0)
        if self.encoder is None:
            return self._default_encoder().set_params(random_state=0)
        if isinstance(self.encoder, Encoder) and self.encoder.level != self.level:
            own = not type(self.encoder).__module__.startswith("stillgraph.")
            raise StillgraphError(
                f"{type(self).__name__} needs an encoder of {self.level}s, such as "
                f"{self._default_encoder.__name__}, not {type(self.encoder).__name__}"
                + own
                * f'; if it is one, set level = "{self.level}" in its class'
            )
        return clone(self.encoder)

    def _model(self, encoder: TransformerMixin, penalties: Penalties) -> Untrained:
        penalties, per_sample = check_penalties(penalties), self.level == "node"
        return model_for(encoder, penalties, self.metric, per_sample=per_sample)

    def _fit(
        self, encoder: TransformerMixin, inputs: Inputs, labels: np.ndarray, split: Split
    ) -> Encoded:
        """Choose the penalty on the validation rows, or else on folds of the training rows."""
        model = self._model(encoder, 1 if isinstance(self.encoder, str) else self.penalties)
        return self._fit_model(model, Labelled(inputs, labels, self._task), split)

    def _fit_model(self, model: Untrained, data: Labelled, split: Split) -> Encoded:
        metric = self._task.metric(self.metric)
        encoded, folds = data.encode(model, split), [split]
        if not len(split.val):
            folds = data.folds(split.train) if len(model.penalties) > 1 else []
        best = data.validate(encoded, folds, metric) if folds else None
        self.penalty_ = best.penalty if best else model.penalties[0]
        self.val_score_ = best.score if best else None
        self.val_accuracy_ = best.accuracy if best else None
        self.evaluation_ = None
        if best and len(split.val):
            self._path = best.first
        else:
            self._path = data.fit_readout(encoded, split.train, self.penalty_)
        self.encoder_ = encoded.encoder
        encoded = encoded.with_penalty(self.penalty_)
        stacked = encoded.stacked if isinstance(encoded, Mixed) else None
        self._stack = stacked.stack if stacked and stacked.stack.blend else None
        self.parts_ = stacked.alone if stacked else {}
        if stacked is None:
            labels, scores = held_out_scores(encoded, self._path, data, split)
        else:
            labels, scores = data.labels[stacked.rows], stacked.held_out
        self._calibrate(labels, scores)
        if self._stack and len(split.val):  # they are the last of the held-out rows
            self._note_validation(labels[-len(split.val) :], scores[-len(split.val) :])
        elif self._stack or (best is None and isinstance(encoded, Mixed)):
            self._note_validation(labels, scores)
        return encoded

    def _note_validation(self, labels: np.ndarray, scores: np.ndarray) -> None:
        task = self._task
        values = [
            task.score(m, labels, scores) for m in recorded_metrics(task, task.metric(self.metric))
        ]
        self.val_score_ = values[0]
        self.val_accuracy_ = values[-1] if task.problem == "classification" else None

    def _unguarded_scores(self, inputs: Inputs) -> np.ndarray:
        """With no check and no refit. A graph must have the fitted nodes in their order."""
        scores = self._path.scores(features_of(self.encoder_, inputs))[:, 0]
        if self._stack is None:
            return scores
        grams = Grams(self.encoder_.context(inputs, fitted=True))
        return self._stack.scores(grams, scores, np.arange(len(scores)))

    def _calibrate(self, labels: np.ndarray, scores: np.ndarray) -> None:
        """From out-of-fold scores, [rows, outputs], and their labels as `_task` takes them."""
        task, threshold = self._task, getattr(self, "threshold", None)
        by_metric = Criterion(task, task.metric(self.metric)).shifts_by_metric
        shifted = by_metric and isinstance(self.encoder_, Mixture)
        self._calibration = calibrate(task, labels, scores, threshold, shifted)

    def _calibrated(self, wanted: str) -> Calibration:
        check_is_fitted(self)
        if self._calibration is None:
            raise StillgraphError(
                f"this model was fitted by an earlier version of stillgraph, which kept no "
                f"held-out scores, so it cannot give {wanted}; fit it again"
            )
        return self._calibration

    def _as_fitted(self, data: GraphLike, graph: Graph) -> Graph:
        """The graph, once it is clear that its tables were read as the fitted ones were."""
        theirs, own = getattr(data, "encoding", None), self.encoding_
        if not theirs or not own or own.gives_the_features_of(theirs):
            return graph
        if own.gives_the_features_of(theirs.without_text_or_edge_columns):
            return own.of_node_columns(graph)
        raise StillgraphError(
            "these tables were scaled or encoded unlike the fitted ones; "
            "read them with read_graph(..., like=model)"
        )

    def _check_outputs(self, labels: np.ndarray) -> None:
        """Of labels to score against."""
        if (found := labels.shape[1] if labels.ndim == 2 else 1) != self._label_columns:
            raise StillgraphError(
                f"the labels have {found} column(s), but the model was fitted on "
                f"{self._label_columns}; give the same ones"
            )

    @property
    def _label_columns(self) -> int:
        return 1 if self._task.problem == "classification" else self._task.outputs

    def _stored(self) -> tuple[Json, Arrays]:
        described, arrays = describe_encoder(self.encoder_), state_of(self.encoder_)
        arrays = prefixed("encoder", arrays)
        arrays |= {"readout.weights": self._path.weights, "readout.intercept": self._path.intercept}
        arrays |= prefixed("calibration", self._calibration.arrays()) if self._calibration else {}
        params = self.get_params(deep=False)
        params["encoder"] = self.encoder if isinstance(self.encoder, str) else None
        if isinstance(params.get("class_weight"), Mapping):  # JSON's keys are only strings
            params["class_weight"] = list(params["class_weight"].items())
        content = {
            "task": self.level,
            "problem": self._task.problem,
            "params": params,
            "encoder": described,
            "classes": self._names,
            "encoding": self.encoding_ and asdict(self.encoding_),
            **{name: getattr(self, name) for name in _SCALARS},
            "parts": dict(self.parts_),
            "request": self._request,
        }
        if self._stack:
            content["stack"], stacked = self._stack.stored()
            arrays |= prefixed("stack", stacked)
        return content, arrays

    def _restore(self, content: Json, arrays: Arrays) -> None:
        params = dict(content["params"])
        params["encoder"] = params["encoder"] or build_encoder(content["encoder"])
        if isinstance(params.get("class_weight"), list):
            params["class_weight"] = dict(params["class_weight"])
        self.set_params(**params)
        self.encoder_ = build_encoder(content["encoder"])
        load_state(self.encoder_, under("encoder", arrays))
        self._set_outputs(content["problem"], np.array(content["classes"]))
        self.encoding_ = content["encoding"] and Encoding.from_json(content["encoding"])
        for name in _SCALARS:
            setattr(self, name, content[name])
        self._path = RidgePath(
            (self.penalty_,), arrays["readout.weights"], arrays["readout.intercept"]
        )
        self.parts_, self._request = content.get("parts", {}), content.get("request")
        if "stack" in content:
            self._stack = Stack.restore(content["stack"], under("stack", arrays))
        stored = under("calibration", arrays)
        self._calibration = Calibration.restore(stored) if stored else None
