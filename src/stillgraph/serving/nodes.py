"""Answers about nodes: of the fitted graph with what a request adds, or of a graph of its own."""

from functools import cached_property

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike
from stillgraph.persistence.label_models import NodeModel
from stillgraph.serving.additions import NO_GRAPH, Index, NewEdges, new_nodes
from stillgraph.serving.enlarged import Enlarged, FittedTables
from stillgraph.serving.graphs import GraphAnswers
from stillgraph.serving.request import Request
from stillgraph.serving.table import Lines, check_coverage_of, prediction_table


class NodeAnswers(GraphAnswers):
    keys = ("new_nodes", "new_edges", "ids", "nodes", "edges", "coverage", "explain")
    model: NodeModel

    def __init__(self, model: NodeModel) -> None:
        super().__init__(model)
        fitted = model.graph
        self._ids = list(fitted.ids or map(str, range(len(fitted.scores))))
        self._index = Index(self._ids, range(len(self._ids)))

    def to_request(self, request: Request) -> pd.DataFrame:
        check_coverage_of(self.model.outputs, request.get("coverage"))
        return self._of_whole(request) if request.is_whole() else self._of_fitted(request)

    def _of_whole(self, request: Request) -> pd.DataFrame:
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
        return self._of_data(request, reading.inputs(), rows)

    def _of_fitted(self, request: Request) -> pd.DataFrame:
        asked, encoding, count = request.ids("ids"), self.encoding, len(self._ids)
        table, explain = request.table("new_nodes", encoding.columns), request.flag("explain")
        edges = NewEdges(request.edges("new_edges", encoding), encoding)
        if table is None and not edges.ends.size:
            if asked is None:
                raise StillgraphError("the request asks for nothing; send `new_nodes` or `ids`")
            if not explain:
                stored = self._stored_lines(self._index.require(asked))
                return prediction_table(self.model.outputs, stored, request.get("coverage"))
        fitted, named = self._tables, pd.unique(edges.ends.T.ravel())
        new = new_nodes(table, encoding.columns, encoding.options, self._index, count, named)
        added = edges.rows(new.index, new.index, fitted.kept.rows.undirected)
        enlarged = Enlarged(fitted, new.x, added)
        if asked is not None:
            rows = new.index.require(asked)
        else:
            rows = count + np.arange(len(new.ids)) if new.ids else pd.unique(added.ends.T.ravel())
        if explain or (lines := self._lines_of_newcomers(enlarged, new.ids, rows)) is None:
            return self._of_data(request, enlarged.data(self._ids + new.ids), rows)
        return prediction_table(self.model.outputs, lines, request.get("coverage"))

    def _of_data(self, request: Request, data: GraphLike, rows: np.ndarray) -> pd.DataFrame:
        places, distinct = pd.factorize(rows)
        prediction = self.model.predict(data, distinct)
        return self._table(request, prediction, Lines.of(prediction).only(places))

    def _stored_lines(self, rows: np.ndarray) -> Lines:
        return Lines.trusted([self._ids[row] for row in rows], self.model.fitted_scores[rows])

    def _lines_of_newcomers(
        self, enlarged: Enlarged, new_ids: list[str], rows: np.ndarray
    ) -> Lines | None:
        """What `predict` gives these rows, without the search for the newcomers that it needs."""
        held, newcomers, count = self.model.held_graph, enlarged.newcomers(), len(self._ids)
        if held is None or newcomers is None or (scored := held.scored(newcomers)) is None:
            return None
        places = pd.Index(enlarged.touched).get_indexer(rows)
        scores = scored.scores[places]
        scores[places < 0] = self.model.fitted_scores[rows[places < 0]]
        ids = [self._ids[row] if row < count else new_ids[row - count] for row in rows]
        causes = np.array([scored.causes.get(place, "") for place in places], object)
        return Lines(np.array(ids, object), scores, causes if scored.causes else None)

    @cached_property
    def _tables(self) -> FittedTables:
        if self.model.stored_graph is None:
            raise StillgraphError(NO_GRAPH)
        return FittedTables(self.model.stored_graph, self.encoding)
