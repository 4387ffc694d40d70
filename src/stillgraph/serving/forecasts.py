"""Answers about the series that a request brings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stillgraph.data.own.table import Table
from stillgraph.errors import StillgraphError
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.serving.request import Request, by_name, with_fitted_ends


class ForecastAnswers:
    keys: tuple[str, ...] = ("nodes", "edges", "ids", "coverage")

    def __init__(self, model: ForecastModel) -> None:
        self.model = replace(model, encoding=by_name(model.encoding))

    def to_data(self, data: object, params: Mapping[str, Any]) -> pd.DataFrame:
        raise StillgraphError("this model forecasts; send its tables under `nodes` and `edges`")

    def to_request(self, request: Request) -> pd.DataFrame:
        encoding = self.model.encoding
        if (nodes := request.table("nodes", encoding.columns)) is None:
            raise StillgraphError("a forecast needs `nodes`, with the values so far")
        edges = request.table("edges")
        if edges is not None:
            edges = with_fitted_ends(edges, encoding)
        elif request.has("edges") and encoding.ends:
            edges = Table("`edges`", ["source"], [np.empty(0)])
        ids = request.ids("ids")
        wanted = (None if ids is None else ids.tolist(), request.get("coverage"))
        table = self.model.forecast(self.model.read(edges, nodes), *wanted)
        blank = table.isna().to_numpy().any()
        return table.astype(object).where(table.notna(), None) if blank else table  # as JSON has it
