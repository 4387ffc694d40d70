"""Fitted models that give each node, or each graph, a class, labels or numbers."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from stillgraph.calibration.fitting import Calibration
from stillgraph.calibration.outputs import Outputs
from stillgraph.drift.changes import Changes, FittedGraph
from stillgraph.drift.guard import Guard
from stillgraph.drift.held_graph import HeldGraph, Scored
from stillgraph.drift.newcomers import Newcomers, has_few_newcomers
from stillgraph.drift.sensitivity import carries_over
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.selecting import Validation
from stillgraph.explain.subject import Subject, of_graphs, of_nodes
from stillgraph.explain.table import reasons_table
from stillgraph.explain.training import FittedGraphs
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.graph.validation import DataLike, GraphLike, as_graph, as_graphs, listed, node_ids
from stillgraph.models.catalog import PREDICTORS
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.saved_encoders import describe_encoder, state_of
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.tasks import Classification, Task
from stillgraph.user_functions import StoredPath, path_of

HELD_FROM = 500  # nodes; a smaller graph is quick to compute again, which is exact


@dataclass(frozen=True)
class Prediction:
    ids: Sequence[object]
    scores: np.ndarray  # [rows, outputs]
    reasons: Callable[[], pd.DataFrame]  # from the predictor that was used
    causes: Mapping[int, str] = field(default_factory=dict)  # of the rows not to be trusted
    columns: pd.DataFrame | None = None  # that tell the rows apart, if the ids are mere numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelModel(FittedModel):
    outputs: Outputs
    validation: Validation
    sensitivity: float

    @property
    def task(self) -> Task:
        return self.outputs.task

    @property
    def problem(self) -> str:
        return self.task.problem

    @property
    def metric(self) -> str:
        return path_of(self.settings["metric"])

    @property
    def carries_over(self) -> bool:
        return carries_over(self.predictor, self.sensitivity, self.level)

    @property
    def params(self) -> Json:
        return self.predictor.encoder.get_params()

    @property
    def metrics(self) -> dict[str, float | None]:
        return {
            "val_accuracy": self.validation.accuracy,
            "val_score": self.validation.score,
            f"val_{self.metric}": self.validation.score,
            "sensitivity": self.sensitivity,
            "penalty": self.predictor.penalty,
        }

    @abstractmethod
    def predict(self, data: DataLike, rows: np.ndarray | None = None) -> Prediction:
        """For these distinct rows in their order, or else for all."""

    def scores(self, inputs: Inputs) -> np.ndarray:
        return self.predict(inputs).scores

    def stored(self) -> tuple[Json, Arrays]:
        (content, arrays), encoder = super().stored(), self.predictor.encoder
        settings, calibration = dict(self.settings), self.outputs.calibration
        settings["metric"] = self.metric
        if not isinstance(settings["encoder"], str):
            settings["encoder"] = None  # it has the settings of the fitted one
        if isinstance(settings.get("class_weight"), Mapping):  # JSON's keys are only strings
            settings["class_weight"] = list(settings["class_weight"].items())
        content |= {
            "params": settings,
            "encoder": describe_encoder(encoder),
            "classes": self.outputs.names,
            "positive_": self.outputs.positive,
            "val_score_": self.validation.score,
            "val_accuracy_": self.validation.accuracy,
            "parts": dict(self.validation.parts),
            "sensitivity_": self.sensitivity,
        }
        arrays |= prefixed("calibration", calibration.arrays()) if calibration else {}
        return content, arrays | prefixed("encoder", state_of(encoder))

    def _reasons(
        self,
        subject: Callable[[np.ndarray], Subject],
        ids: Sequence[object],
        scores: np.ndarray,
        rows: np.ndarray | None = None,
    ) -> pd.DataFrame:
        about = (self.outputs, self.encoding, self.carries_over)
        return reasons_table(subject(np.array(ids, object)), scores, *about, rows)

    def _as_fitted(self, data: GraphLike, graph: Graph) -> Graph:
        """The graph, once it is clear that its tables were read as the fitted ones were."""
        theirs, own = getattr(data, "encoding", None), self.encoding
        if not theirs or not own or own.gives_the_features_of(theirs):
            return graph
        if own.gives_the_features_of(theirs.without_text_or_edge_columns):
            return own.of_node_columns(graph)
        raise StillgraphError(
            "these tables were scaled or encoded unlike the fitted ones; "
            "read them with read_graph(..., like=model)"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeModel(LabelModel):
    level = "node"
    graph: FittedGraph
    stored_graph: StoredGraph | None  # for requests that send only what is new

    def predict(self, data: DataLike, rows: np.ndarray | None = None) -> Prediction:
        graph = self._as_fitted(data, as_graph(data))
        ids = node_ids(data, graph.nodes)
        changes, names = Changes(self.graph, graph, ids), ids or range(graph.nodes)
        guarded = cache(partial(self.guard.predict, changes))
        found = self._with_newcomers(changes) or guarded()

        def subject(ids: np.ndarray) -> Subject:
            return of_nodes(guarded().predictor, changes, self.task, ids)

        reasons = partial(self._reasons, subject, names, found.scores, rows)
        if rows is None:
            return Prediction(names, found.scores, reasons, found.causes)
        causes = {i: found.causes[row] for i, row in enumerate(rows) if row in found.causes}
        return Prediction([names[row] for row in rows], found.scores[rows], reasons, causes)

    @cached_property
    def fitted_scores(self) -> np.ndarray:
        return self.predictor.finish_fitted(self.graph.scores)

    @cached_property
    def held_graph(self) -> HeldGraph | None:
        """None unless the model scores newcomers from their surroundings."""
        kept, small = self.stored_graph, len(self.graph.scores) < HELD_FROM
        if kept is None or small or not self.predictor.follows_flow:
            return None
        return HeldGraph(self.guard, kept.rows.merged(kept.features()))

    @property
    def guard(self) -> Guard:
        return Guard(self.graph, self.predictor, self.task, self.outputs.names, self.carries_over)

    def _with_newcomers(self, changes: Changes) -> Scored | None:
        """For all nodes, if they are the fitted ones and a few newcomers."""
        if not has_few_newcomers(changes) or (held := self.held_graph) is None:
            return None
        summaries = len(self.encoding.summaries) if self.encoding else 0
        newcomers = Newcomers.among(changes, held.graph, summaries)
        if newcomers is None or (scored := held.scored(newcomers)) is None:
            return None
        rows = np.r_[changes.new_rows, changes.rows[newcomers.neighbours]]
        scores = np.empty((changes.graph.nodes, self.task.outputs), scored.scores.dtype)
        scores[changes.rows] = self.fitted_scores
        scores[rows] = scored.scores
        return Scored(scores, {int(rows[place]): cause for place, cause in scored.causes.items()})

    def __getstate__(self) -> Json:
        """Without what is cached, which may be far larger."""
        return vars(replace(self))

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        content["graph"], remembered = self.graph.stored()
        arrays |= prefixed("kept", self.stored_graph.arrays()) if self.stored_graph else {}
        return content, arrays | remembered


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphModel(LabelModel):
    level = "graph"
    trained_on: FittedGraphs | None  # the earliest models have none
    labelled_ids: list[str] | None = None  # of all the graphs that it learnt from

    def predict(self, data: DataLike, rows: np.ndarray | None = None) -> Prediction:
        every = listed(data)
        numbers = range(len(every)) if rows is None else rows.tolist()
        given = [every[row] for row in numbers]
        graphs = list(map(self._as_fitted, given, as_graphs(given)))
        ids = [getattr(graph, "graph_id", row) for row, graph in zip(numbers, given, strict=True)]
        subject = partial(of_graphs, self.predictor, graphs, self.trained_on)
        scores = self.predictor.scores(graphs)
        return Prediction(ids, scores, partial(self._reasons, subject, ids, scores))

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        content["labelled_ids"] = self.labelled_ids
        if kept := self.trained_on:
            content["trained_on"] = kept.ids
            arrays |= prefixed("trained_on", {"centres": kept.centres, "labels": kept.labels})
        return content, arrays


def label_fields(content: Json, arrays: Arrays, encoder: TransformerMixin) -> Json:
    """The inverse of `LabelModel.stored`, given the fitted encoder."""
    fields = FittedModel.common_fields(content)
    settings = fields["settings"]
    settings["metric"] = StoredPath(settings.get("metric", "accuracy"))
    if isinstance(settings.get("class_weight"), list):
        settings["class_weight"] = dict(settings["class_weight"])
    names, calibration = np.array(content["classes"]), under("calibration", arrays)
    task = Outputs.of(content["problem"], names, settings.get("class_weight")).task
    if isinstance(task, Classification) and task.outputs == 2:
        task = replace(task, positive=content["positive_"])
    return fields | {
        "predictor": PREDICTORS[content["predictor"]].restored(encoder, content, arrays),
        "outputs": Outputs(task, names, Calibration.restore(calibration) if calibration else None),
        "validation": Validation(content["val_score_"], content["val_accuracy_"], content["parts"]),
        "sensitivity": content["sensitivity_"],
    }


def restore_label_model(content: Json, arrays: Arrays, encoder: TransformerMixin) -> LabelModel:
    """A model of nodes or of graphs."""
    fields = label_fields(content, arrays, encoder)
    if content["task"] == NodeModel.level:
        graph = FittedGraph.restore(content["graph"], arrays)
        return NodeModel(
            **fields, graph=graph, stored_graph=StoredGraph.restore(under("kept", arrays))
        )
    kept, fields["labelled_ids"] = under("trained_on", arrays), content.get("labelled_ids")
    return GraphModel(
        **fields, trained_on=FittedGraphs(**kept, ids=content["trained_on"]) if kept else None
    )
