"""Answers about nodes: of the fitted graph with what a request adds, or of a graph of its own."""

from functools import cached_property

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError
from stillgraph.persistence.label_models import NodeModel
from stillgraph.serving.additions import NO_GRAPH, Index, NewEdges, new_nodes
from stillgraph.serving.enlarged import Enlarged
from stillgraph.serving.graphs import GraphAnswers
from stillgraph.serving.nearby import Nearby
from stillgraph.serving.request import Request
from stillgraph.serving.table import prediction_table

_Answer = tuple[list[str], np.ndarray]  # ids and their scores


class NodeAnswers(GraphAnswers):
    keys = ("new_nodes", "new_edges", "ids", "nodes", "edges", "coverage")
    model: NodeModel

    def __init__(self, model: NodeModel) -> None:
        super().__init__(model)
        fitted = model.graph
        self._ids = fitted.ids or list(map(str, range(len(fitted.scores))))
        self._index = Index(self._ids, range(len(self._ids)))

    def to_request(self, request: Request) -> pd.DataFrame:
        model, coverage = self.model, request.get("coverage")
        if coverage is not None:  # on no rows, to refuse it before the work
            prediction_table(model.outputs, [], np.empty((0, model.task.outputs)), coverage)
        ids, scores = self._of_whole(request) if request.is_whole() else self._of_fitted(request)
        return prediction_table(model.outputs, ids, scores, coverage)

    def _of_whole(self, request: Request) -> _Answer:
        try:
            reading = self._read(request)
        except StillgraphError as error:
            if "name unknown nodes" not in str(error):
                raise
            cause = str(error).partition(" name unknown nodes")[0]
            raise StillgraphError(
                f"{cause} name unknown nodes); add it there, or to build on the fitted graph, send "
                "`new_nodes` and `new_edges`"
            ) from None
        ids, asked = reading.ids, request.ids("ids")
        rows = np.arange(len(ids)) if asked is None else Index(ids, range(len(ids))).require(asked)
        return [ids[row] for row in rows], self.model.predict(reading.inputs()).scores[rows]

    def _of_fitted(self, request: Request) -> _Answer:
        asked, encoding, count = request.ids("ids"), self.encoding, len(self._ids)
        table = request.table("new_nodes", encoding.columns)
        edges = NewEdges(request.edges("new_edges", encoding), encoding)
        if table is None and not edges.ends.size:
            if asked is None:
                raise StillgraphError("the request asks for nothing; send `new_nodes` or `ids`")
            rows = self._index.require(asked)
            return [self._ids[row] for row in rows], self._fitted_scores[rows]
        if (kept := self.model.stored_graph) is None:
            raise StillgraphError(NO_GRAPH)
        named = pd.unique(edges.ends.T.ravel())
        new = new_nodes(table, encoding.columns, encoding.options, self._index, count, named)
        added = edges.rows(new.index, new.index, kept.rows.undirected)
        enlarged, ids = Enlarged(kept, encoding, new.x, added), self._ids + new.ids
        if asked is not None:
            rows = new.index.require(asked)
        else:
            rows = np.arange(count, len(ids)) if new.ids else pd.unique(added.ends.T.ravel())
        scores = self._nearby.scores(enlarged, rows) if self._nearby else None
        if scores is None:
            data = enlarged.data(ids if self.model.graph.ids else None)
            scores = self.model.predict(data).scores[rows]
        return [ids[row] for row in rows], scores

    @cached_property
    def _fitted_scores(self) -> np.ndarray:
        return self.model.predictor.finish_fitted(self.model.graph.scores)

    @cached_property
    def _nearby(self) -> Nearby | None:
        return Nearby.of(self.model)
