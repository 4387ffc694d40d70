"""The last step of every path to a model: fit it, and keep all that its use will need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from sklearn.base import clone

from stillgraph.calibration.outputs import Outputs
from stillgraph.data.dataset import Dataset
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.holdout import Holdout
from stillgraph.data.own.labels import typed
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.drift.changes import FittedGraph
from stillgraph.drift.refitting import held_out_score
from stillgraph.drift.sensitivity import sensitivity_of
from stillgraph.encoders.history.encoder import History
from stillgraph.evaluation.selecting import Labelled, Validation, Winner, select
from stillgraph.evaluation.trial import visible_labels
from stillgraph.explain.training import FittedGraphs
from stillgraph.files import Json
from stillgraph.graph.database import Described
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.graph.validation import DataLike
from stillgraph.models.base import Model, Predictor
from stillgraph.models.catalog import model_for
from stillgraph.models.history.blend import Blend, Blended
from stillgraph.persistence.label_models import GraphModel, LabelModel, NodeModel
from stillgraph.persistence.signature import request_form
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.persistence.table_model import TableModel

_MOST_STORED = 2_000_000  # nodes
_TOLERATED_SHORTFALL = 0.03  # of the coverage; the rows that set it were a sample too


@dataclass(frozen=True)
class Origin:
    """Where the rows came from."""

    data: DataLike  # as the user gave it
    ids: Sequence[str] | None = None
    encoding: Encoding | None = None
    history: History | None = None  # which described the rows, if they are a database's

    @classmethod
    def of(cls, reading: Reading) -> "Origin":
        return cls(reading.inputs(), reading.ids, reading.encoding)


def fit_model(
    model: Model,
    data: Labelled,
    split: Split,
    outputs: Outputs,
    settings: Json,
    origin: Origin,
    validation: Validation | None = None,
) -> LabelModel:
    """Choose the model's penalty, and fit it on the training rows.

    `settings` are an estimator's arguments. A search may have `validation` and calibrated
    `outputs` already, which then stand.
    """
    task, train = data.task, split.train
    winner = select([model], data, split, task.metric(settings["metric"]))
    predictor = winner.predictor
    fields: Json = {
        "predictor": predictor,
        "settings": settings,
        "encoding": origin.encoding,
        "outputs": outputs if outputs.calibration else calibrated(outputs, winner, settings),
        "validation": validation or winner.validation,
    }
    if origin.history is not None:
        database = cast(Described, data.inputs).database
        fields["sensitivity"] = sensitivity_of(predictor, data.inputs, np.empty(0), train, task)
        return TableModel(**fields, history=origin.history, database=database)
    skill = task.chance
    trained = visible_labels(data.labels, [Split(train)], task)
    if isinstance(data.inputs, Graph) and predictor.first_stage.refits:
        skill = held_out_score(winner.model, Labelled(data.inputs, trained, task))
    scores = winner.first_scores(predictor)
    del winner  # on a large graph its features take gigabytes
    fields["sensitivity"] = sensitivity_of(predictor, data.inputs, scores, train, task)
    if not isinstance(data.inputs, Graph):
        trained_on = FittedGraphs.of(predictor, data.inputs, data.labels, train, origin.ids)
        fields["labelled_ids"] = origin.ids and [origin.ids[row] for row in train]
        return GraphModel(**fields, trained_on=trained_on, request=request_form(data.inputs))
    graph, ids = data.inputs, origin.ids
    stored = StoredGraph.of(graph, origin.data) if graph.nodes <= _MOST_STORED else None
    return NodeModel(
        **fields,
        graph=FittedGraph.of(graph, ids, scores, trained, skill),
        stored_graph=stored,
        request=request_form([graph], (ids[0] if ids else "0") if stored else None),
    )


def model_like(
    predictor: Predictor, inputs: Inputs, budget: float, metric: str, seed: int
) -> Model:
    """The model that fits a predictor's settings again, and chooses nothing."""
    encoder = clone(predictor.encoder)
    if isinstance(encoder, Blended):
        return Blend(budget, metric, seed, settings=encoder)
    return model_for(encoder, (predictor.penalty,), metric, per_sample=isinstance(inputs, Graph))


def has_cheap_folds(predictor: Predictor) -> bool:
    """Each fold costs trees, and a streamed readout, as much as their fit."""
    return not predictor.streams and not isinstance(predictor.encoder, Blended)


def calibrated(outputs: Outputs, winner: Winner, settings: Json) -> Outputs:
    held_out, shifted = winner.held_out, winner.model.shifts_scores
    labels = winner.data.labels[held_out.rows]
    return outputs.calibrated(labels, held_out.scores, settings.get("threshold"), shifted)


def following_drift(model: LabelModel, holdout: Holdout, test_scores: np.ndarray) -> LabelModel:
    """With sets and intervals from the tested model's errors, if those tell most about new rows.

    They do if the test rows are the latest, or if the earlier errors clearly failed to cover them.
    """
    found = model.evaluation
    if found is None or "coverage" not in found:
        return model
    ends = found["intervals"]["model"].get("coverage")
    short = bool(ends) and ends[1] < found["coverage"]["wanted"] - _TOLERATED_SHORTFALL
    if not short and found["split"]["by"] != "time" and "time" not in found["split"]:
        return model
    labels = holdout.whole.dataset.labels[holdout.split.test]
    found = found | {"coverage": found["coverage"] | {"recalibrated": True}}
    return replace(model, outputs=model.outputs.following(labels, test_scores), evaluation=found)


def output_names(dataset: Dataset, encoding: Encoding | None) -> np.ndarray:
    """A benchmark's classes stay numbers, as `load_dataset` gives them."""
    if dataset.problem != "classification":
        return np.array(dataset.names or range(dataset.task.outputs))
    if encoding is None:
        return np.arange(dataset.task.outputs)
    names = list(dataset.names)
    return np.array(typed(names) if encoding.options.typed_labels else names)
