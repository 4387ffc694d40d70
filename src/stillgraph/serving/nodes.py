"""Answers about nodes: of the fitted graph with what a request adds, or of a graph of its own."""

from functools import cached_property

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError
from stillgraph.estimators.nodes import NodeClassifier, NodeRegressor
from stillgraph.serving.additions import NO_GRAPH, Index, NewEdges, new_nodes
from stillgraph.serving.enlarged import Enlarged
from stillgraph.serving.graphs import GraphAnswers
from stillgraph.serving.nearby import Nearby
from stillgraph.serving.request import Request
from stillgraph.serving.table import prediction_table

_Answer = tuple[list[str], np.ndarray]  # ids and their scores


class NodeAnswers(GraphAnswers):
    keys = ("new_nodes", "new_edges", "ids", "nodes", "edges", "coverage")
    model: NodeClassifier | NodeRegressor

    def __init__(self, model: NodeClassifier | NodeRegressor) -> None:
        super().__init__(model)
        fitted = model._fitted
        self._ids = fitted.ids or list(map(str, range(len(fitted.scores))))
        self._index = Index(self._ids, range(len(self._ids)))

    def to_request(self, request: Request) -> pd.DataFrame:
        model, coverage = self.model, request.get("coverage")
        if coverage is not None:  # on no rows, to refuse it before the work
            prediction_table(model, [], np.empty((0, model._task.outputs)), coverage)
        ids, scores = self._of_whole(request) if request.is_whole() else self._of_fitted(request)
        return prediction_table(model, ids, scores, coverage)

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
        return [ids[row] for row in rows], self.model._scores(reading.inputs())[rows]

    def _of_fitted(self, request: Request) -> _Answer:
        asked, encoding, count = request.ids("ids"), self.encoding, len(self._ids)
        table = request.table("new_nodes", encoding.columns)
        edges = NewEdges(request.edges("new_edges", encoding), encoding)
        if table is None and not edges.ends.size:
            if asked is None:
                raise StillgraphError("the request asks for nothing; send `new_nodes` or `ids`")
            rows = self._index.require(asked)
            return [self._ids[row] for row in rows], self._fitted_scores[rows]
        if (kept := self.model._kept) is None:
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
            data = enlarged.data(ids if self.model._fitted.ids else None)
            scores = self.model._scores(data)[rows]
        return [ids[row] for row in rows], scores

    @cached_property
    def _fitted_scores(self) -> np.ndarray:
        first, stack = self.model._fitted.scores, self.model._stack
        return stack.fitted(first) if stack else first

    @cached_property
    def _nearby(self) -> Nearby | None:
        return Nearby.of(self.model)
