"""Answers about the graphs that a request brings whole."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import Reading, read
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import DataLike
from stillgraph.persistence.label_models import LabelModel, Prediction
from stillgraph.persistence.signature import request_encoding
from stillgraph.serving.reasons import with_reasons
from stillgraph.serving.request import Request, by_name
from stillgraph.serving.table import Lines, prediction_table


class GraphAnswers:
    keys: tuple[str, ...] = ("nodes", "edges", "graphs", "coverage", "explain")

    def __init__(self, model: LabelModel) -> None:
        self.model = model
        # A model of the first release does not say how many features it takes, but its encoder may.
        form = model.request or {"width": getattr(model.predictor.encoder, "n_features_in_", 0)}
        described = (model.level, form.get("width", 0), form.get("weighted", False))
        self.encoding = by_name(request_encoding(model.encoding, *described))

    def to_data(self, data: DataLike, params: Mapping[str, Any]) -> pd.DataFrame:
        lines = Lines.of(self.model.predict(data))
        return prediction_table(self.model.outputs, lines, params.get("coverage"))

    def to_request(self, request: Request) -> pd.DataFrame:
        reading = self._read(request)
        prediction = self.model.predict(reading.inputs())
        return self._table(request, prediction, Lines.of(prediction, reading))

    def _table(self, request: Request, prediction: Prediction, lines: Lines) -> pd.DataFrame:
        table = prediction_table(self.model.outputs, lines, request.get("coverage"))
        return with_reasons(table, prediction) if request.flag("explain") else table

    def _read(self, request: Request) -> Reading:
        encoding, graphs = self.encoding, request.table("graphs")
        if smiles := encoding.options.smiles:
            if graphs is None or request.has("nodes", "edges"):
                raise StillgraphError(
                    f"this model takes molecules; send only `graphs`, with a column {smiles!r}"
                )
            like = _with_any_graph_ids(encoding, graphs.names)
            return read(None, None, graphs, Options(), like, partly=True)
        nodes = request.table("nodes", encoding.columns)
        if nodes is None or not request.has("edges"):
            raise StillgraphError("a whole graph needs `nodes` with a row for each, and `edges`")
        return read(request.edges("edges", encoding), nodes, graphs, Options(), encoding)


def _with_any_graph_ids(encoding: Encoding, names: list[str]) -> Encoding:
    """Molecules may come under `id`, or with no ids, whatever column had the fitted ones."""
    if encoding.options.graph_id in names:
        return encoding
    return replace(encoding, options=replace(encoding.options, graph_id=None))
