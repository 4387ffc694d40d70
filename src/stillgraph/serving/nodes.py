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
from stillgraph.serving.table import Lines, check_coverage_of, prediction_table


class NodeAnswers(GraphAnswers):
    keys = ("new_nodes", "new_edges", "ids", "nodes", "edges", "coverage")
    model: NodeModel

    def __init__(self, model: NodeModel) -> None:
        super().__init__(model)
        fitted = model.graph
        self._ids = list(fitted.ids or map(str, range(len(fitted.scores))))
        self._index = Index(self._ids, range(len(self._ids)))

    def to_request(self, request: Request) -> pd.DataFrame:
        model, coverage = self.model, request.get("coverage")
        check_coverage_of(model.outputs, coverage)
        lines = self._of_whole(request) if request.is_whole() else self._of_fitted(request)
        return prediction_table(model.outputs, lines, coverage)

    def _of_whole(self, request: Request) -> Lines:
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
        return Lines.of(self.model.predict(reading.inputs())).only(rows)

    def _of_fitted(self, request: Request) -> Lines:
        asked, encoding, count = request.ids("ids"), self.encoding, len(self._ids)
        table = request.table("new_nodes", encoding.columns)
        edges = NewEdges(request.edges("new_edges", encoding), encoding)
        if table is None and not edges.ends.size:
            if asked is None:
                raise StillgraphError("the request asks for nothing; send `new_nodes` or `ids`")
            rows = self._index.require(asked)
            return Lines.trusted([self._ids[row] for row in rows], self._fitted_scores[rows])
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
        if scores is not None:
            return Lines.trusted([ids[row] for row in rows], scores)
        return Lines.of(self.model.predict(enlarged.data(ids))).only(rows)

    @cached_property
    def _fitted_scores(self) -> np.ndarray:
        return self.model.predictor.finish_fitted(self.model.graph.scores)

    @cached_property
    def _nearby(self) -> Nearby | None:
        return Nearby.of(self.model)
