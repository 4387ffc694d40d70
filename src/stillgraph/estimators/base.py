"""What all estimators share. Each is a scikit-learn face on one fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from stillgraph import migrations
from stillgraph.calibration.outputs import Outputs
from stillgraph.checks import check_choice
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.sources import Source
from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder, Mixture, Network
from stillgraph.encoders.history.encoder import as_database
from stillgraph.errors import StillgraphError
from stillgraph.estimators.labels import Labels
from stillgraph.estimators.subsets import asked_rows
from stillgraph.evaluation.selecting import Labelled
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.graph.validation import DataLike, as_graph, listed
from stillgraph.models.catalog import model_for
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.label_models import LabelModel, restore_label_model
from stillgraph.readout.base import Penalties, check_penalties
from stillgraph.tuning.final import Origin, fit_model
from stillgraph.tuning.refresh_job import read_refresh_job

AUTO_LANDMARKS = 4096

migrations.offer_moved_classes()  # an estimator's pickle imports this module before it needs them


class Estimator(BaseEstimator):
    level: ClassVar[str]
    model_: Any  # a `FittedModel`

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        """The estimator that holds this model, with the arguments that would fit it again."""
        estimator = cls(**model.settings)
        estimator.model_ = model
        return estimator

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a folder, for `stillgraph.load` or `mlflow.pyfunc`."""
        self._fitted.save(Path(path))

    def refresh(
        self,
        edges: Source = None,
        nodes: Source = None,
        *,
        graphs: Source = None,
        schema: str | Path | Mapping[str, object] | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Fit the chosen settings again on later files, with no search, as `stillgraph refresh`.

        Parameters
        ----------
        edges, nodes, graphs, schema, encoding
            As for `read_graph`. They hold all the rows and labels, the earlier ones too.

        Returns
        -------
        estimator
            A new one, and this one stays as it is. Its `evaluation_` has `test` scores only if
            enough labels are new.

        Examples
        --------
        >>> from stillgraph import fit
        >>> nodes = {"id": range(60), "size": range(60), "kind": ["small"] * 30 + ["large"] * 30}
        >>> edges = {"source": range(59), "target": range(1, 60)}
        >>> model = fit(edges, nodes, label="kind", model="gesn", budget=1)
        >>> nodes["kind"][50:] = ["huge"] * 10
        >>> model.refresh(edges, nodes).classes_.tolist()
        ['huge', 'large', 'small']
        """
        files = {"edges": edges, "nodes": nodes, "graphs": graphs, "schema": schema}
        return self.of(read_refresh_job(self._fitted, files | {"encoding": encoding}).run())

    @property
    def encoding_(self) -> Encoding | None:
        return self._fitted.encoding

    @property
    def evaluation_(self) -> Json | None:
        return self._fitted.evaluation

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.model_


class LabelEstimator(Estimator, ABC):
    """Each public estimator joins a subclass for its level with a subclass for its problem."""

    _default_encoder: ClassVar[type[Network]]
    _blanks: ClassVar[str] = "NaN and None mean no label"
    _fitted: LabelModel
    encoder: TransformerMixin | str | None
    penalties: Penalties
    metric: str

    def explain(self, data: DataLike, rows: ArrayLike | None = None) -> pd.DataFrame:
        """Give the reasons for the prediction of each node of a graph, or each graph of a sequence.

        `rows` is a mask, or holds the numbers of the nodes, graphs or rows to explain, in the order
        that the table should have. A few take far less time than all.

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
        asked = None if rows is None else asked_rows(rows, self._row_count(data))
        return self._fitted.predict(data, asked).reasons()

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. A key such as `encoder__units` also reaches the default encoder."""
        if any(key.startswith("encoder__") for key in params):
            super().set_params(**{key: v for key, v in params.items() if "__" not in key})
            params.pop("encoder", None)
            if self.encoder is None or isinstance(self.encoder, str):
                self.encoder, self.penalties = self._fresh_encoder(), self._penalties
        return super().set_params(**params)

    def __setstate__(self, state: Json) -> None:
        super().__setstate__(migrations.pickled_estimator(type(self), state, restore_label_model))

    @property
    def encoder_(self) -> TransformerMixin:
        return self._fitted.predictor.encoder

    @property
    def penalty_(self) -> float:
        return self._fitted.predictor.penalty

    @property
    def val_score_(self) -> float | None:
        return self._fitted.validation.score

    @property
    def val_accuracy_(self) -> float | None:
        return self._fitted.validation.accuracy

    @property
    def parts_(self) -> Mapping[str, float]:
        return self._fitted.validation.parts

    @property
    def sensitivity_(self) -> float:
        return self._fitted.sensitivity

    @property
    def carries_over_(self) -> bool:
        return self._fitted.carries_over

    def _row_count(self, data: DataLike) -> int:
        if self._fitted.level == "row":
            return as_database(data).nodes
        return as_graph(data).nodes if self.level == "node" else len(listed(data))

    @abstractmethod
    def _label_rows(self, given: Labels) -> tuple[np.ndarray, np.ndarray]:
        """The labels in the form of predictions, and the numbers of the rows that have one."""

    @abstractmethod
    def _learn_labels(self, given: Labels, split: Split) -> tuple[np.ndarray, Outputs]:
        """Check the split's labels, and return them as the task of their outputs takes them."""

    @abstractmethod
    def _score(
        self, given: Labels, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """What `score` returns, from the labels and the scores of all rows."""

    def _to_fit(self, given: Labels, rows: np.ndarray | None) -> Labels:
        """The labels with any marker of a gap resolved, judging by these rows or else by all."""
        return given

    def _to_score(self, given: Labels, rows: np.ndarray | None) -> Labels:
        """The labels with any marker of a gap resolved, as suits the fitted model."""
        return given

    def _scores(self, data: DataLike) -> np.ndarray:
        return self._fitted.predict(data).scores

    def _score_labelled(
        self,
        given: Labels,
        scores: np.ndarray,
        rows: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> float:
        """On those of these rows, or else of all, that have a label."""
        outputs = self._fitted.outputs
        columns = 1 if outputs.task.problem == "classification" else outputs.task.outputs
        if outputs.task.problem != "classification":
            given = given.in_order_of(outputs.names.tolist())
        given = self._to_score(given, rows)
        labels, labelled = self._label_rows(given)
        if not len(rows := labelled if rows is None else np.intersect1d(rows, labelled)):
            raise StillgraphError(
                f"none of these rows has a label ({self._blanks}); give some that have"
            )
        if (found := labels.shape[1] if labels.ndim == 2 else 1) != columns:
            raise StillgraphError(
                f"the labels have {found} column(s), but the model was fitted on {columns}; give "
                "the same ones"
            )
        return self._score(given, rows, scores, weights)

    @property
    def _penalties(self) -> Penalties:
        return 1 if isinstance(self.encoder, str) else self.penalties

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

    def _fit(
        self,
        encoder: TransformerMixin,
        inputs: Inputs,
        labels: np.ndarray,
        split: Split,
        outputs: Outputs,
        origin: Origin,
    ) -> Self:
        penalties, per_sample = check_penalties(self._penalties), self.level == "node"
        model = model_for(encoder, penalties, self.metric, per_sample=per_sample)
        data, settings = Labelled(inputs, labels, outputs.task), self.get_params(deep=False)
        self.model_ = fit_model(model, data, split, outputs, settings, origin)
        return self
