"""What `mlflow.pyfunc.load_model` loads."""

import os
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import BAD_REQUEST

from stillgraph import user_code
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import DataLike
from stillgraph.persistence.loading import load_model
from stillgraph.serving.forecasts import ForecastAnswers
from stillgraph.serving.graphs import GraphAnswers
from stillgraph.serving.links import LinkAnswers
from stillgraph.serving.nodes import NodeAnswers
from stillgraph.serving.notes import collected_notes
from stillgraph.serving.request import Request, is_json
from stillgraph.serving.rows import RowAnswers

_ANSWERS: dict[str, Any] = {
    "node": NodeAnswers,
    "graph": GraphAnswers,
    "link": LinkAnswers,
    "row": RowAnswers,
    "series": ForecastAnswers,
}
# The server answers on several threads, but warnings are collected for the whole process.
_ONE_AT_A_TIME = threading.Lock()
_LONGEST_END = 1000  # characters, of the start and the end of a message that quotes a long value


class BadRequest(MlflowException, StillgraphError):
    """MLflow's server answers with the message only if the error is one of its own."""

    def __init__(self, message: str) -> None:
        if len(message) > 2 * _LONGEST_END:
            message = f"{message[:_LONGEST_END]} … {message[-_LONGEST_END:]}"
        self._message = message
        super().__init__(message, BAD_REQUEST)

    @property
    def message(self) -> str:
        return self._message

    @message.setter
    def message(self, _: str) -> None:
        """The server would put the whole request before it."""


class ServedModel:
    def __init__(self, path: str) -> None:
        for name in os.environ.get("STILLGRAPH_IMPORT", "").split():
            user_code.find(name, "STILLGRAPH_IMPORT")
        self.model = load_model(Path(path))
        self._answers = _ANSWERS[self.model.level](self.model)

    def predict(
        self,
        model_input: "DataLike | Mapping[str, object]",
        params: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """From a request (see docs/own-data/serving.md), or from what the estimator takes."""
        try:
            with _ONE_AT_A_TIME:
                return self._answer(model_input, params or {})
        except StillgraphError as error:
            raise BadRequest(str(error)) from None

    def _answer(self, given: object, params: Mapping[str, object]) -> pd.DataFrame:
        answers, encoding = self._answers, self.model.encoding
        if (
            encoding
            and not isinstance(answers, LinkAnswers | ForecastAnswers)
            and _is_two_frames(given)
        ):
            assert isinstance(given, Mapping)
            given = read(given["edges"], given["nodes"], None, Options(), encoding).inputs()
        if not is_json(given):
            return answers.to_data(given, params)
        with collected_notes() as notes:
            request = Request.of(given, params, answers.keys)
            table = answers.to_request(
                request.with_any_node((self.model.request or {}).get("node"))
            )
        if "cause" in table:  # JSON has no NaN
            table = table.astype(object).where(table.notna(), None)
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=2)
        return table.assign(notes="\n".join(notes.texts)) if notes.texts else table


def _is_two_frames(given: object) -> bool:
    if not isinstance(given, Mapping) or set(given) - {"graphs"} != {"edges", "nodes"}:
        return False
    return all(isinstance(given[name], pd.DataFrame) for name in ("edges", "nodes"))


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(path)
