"""Answers about a database's rows: those of the fitted tables, and those that a request adds."""

from functools import cached_property

import numpy as np
import pandas as pd

from stillgraph.data.own.database.extending import extended
from stillgraph.encoders.history.encoder import as_database
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database
from stillgraph.persistence.row_forms import layout_of, row_ids
from stillgraph.persistence.table_model import TableModel
from stillgraph.serving.additions import Index
from stillgraph.serving.dated_graph import graph_additions
from stillgraph.serving.graphs import GraphAnswers
from stillgraph.serving.nodes import NodeAnswers
from stillgraph.serving.request import Request
from stillgraph.serving.table import Lines, check_coverage_of


class RowAnswers(GraphAnswers):
    model: TableModel

    def __init__(self, model: TableModel) -> None:
        super().__init__(model)
        self._of_edge_files = layout_of(model.encoding).of_edge_files
        of_database = ("new_rows", "ids", "coverage", "explain")
        self.keys = NodeAnswers.keys if self._of_edge_files else of_database

    def to_request(self, request: Request) -> pd.DataFrame:
        asked, coverage = request.ids("ids"), request.get("coverage")
        check_coverage_of(self.model.outputs, coverage)
        if request.is_whole():
            database, first, known = as_database(self._read(request).inputs()), 0, None
        else:
            database, first, known = self._extended(request), self._fitted.nodes, self._index
        rows = np.arange(first, database.nodes)
        if asked is not None:
            rows = Index(row_ids(database, rows), rows.tolist(), known).require(asked, "row")
        elif not len(rows):
            rows = self._without_new_rows(database)
        prediction = self.model.predict(database, rows)
        return self._table(request, prediction, Lines.of(prediction))

    def _extended(self, request: Request) -> Database:
        if self._of_edge_files:
            new = graph_additions(request, self._fitted, self.encoding, self._index)
        else:
            new = request.tables("new_rows")
        return extended(self._fitted, new, self.encoding)

    def _without_new_rows(self, database: Database) -> np.ndarray:
        """The ends of any new edges."""
        if self._of_edge_files:
            edges = database.tables["edges"]
            new = np.arange(self._fitted.tables["edges"].count, edges.count)
            ends = np.column_stack([reference.rows[new] for reference in edges.references])
            if len(ends):
                return pd.unique(ends.ravel())
        key = "`new_nodes`" if self._of_edge_files else f"`new_rows` for {database.target!r}"
        raise StillgraphError(f"the request asks for nothing; send {key}, or `ids`")

    @property
    def _fitted(self) -> Database:
        if self.model.database is None:
            whole = "send the whole graph as `nodes` and `edges`, or " * self._of_edge_files
            raise StillgraphError(
                f"this model does not hold its fitted tables, since they are too large; {whole}use "
                "`stillgraph predict`"
            )
        return self.model.database

    @cached_property
    def _index(self) -> Index:
        count = self._fitted.nodes
        return Index(row_ids(self._fitted, np.arange(count)), range(count))
