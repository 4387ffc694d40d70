"""What `mlflow.pyfunc.load_model` loads. Saved models name this module, so it must not move."""

from collections.abc import Mapping

import pandas as pd

from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read
from stillgraph.errors import StillgraphError
from stillgraph.estimators.loading import load
from stillgraph.estimators.matching import node_ids
from stillgraph.estimators.table import prediction_table
from stillgraph.graph.validation import DataLike


class Predictor:
    def __init__(self, path: str) -> None:
        self.model = load(path)

    def predict(
        self, model_input: "DataLike | Mapping[str, object]", params: object = None
    ) -> pd.DataFrame:
        """From what the estimator takes, or from {"edges": table, "nodes": table}."""
        data = model_input
        if isinstance(model_input, Mapping):
            tables = [model_input.get(name) for name in ("edges", "nodes")]
            # No paths: a served model must not open files that a request names.
            if not all(isinstance(table, pd.DataFrame | Mapping) for table in tables):
                raise StillgraphError("give `edges` and `nodes`, as DataFrames or dicts of columns")
            if self.model.encoding_ is None:
                raise StillgraphError("this model was not fitted on tables; pass it graphs")
            data = read(tables[0], tables[1], None, Options(), self.model.encoding_).inputs()
        scores = self.model._scores(data)
        ids: list[object] | list[str] | None
        if isinstance(data, list):
            ids = [getattr(graph, "graph_id", row) for row, graph in enumerate(data)]
        else:
            ids = node_ids(data, len(scores))
        return prediction_table(self.model, ids or range(len(scores)), scores)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(path)
