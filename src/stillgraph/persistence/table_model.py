"""A fitted model for the rows of one table of a database."""

from dataclasses import dataclass, field

import numpy as np

from stillgraph.encoders.arrays import Arrays, prefixed
from stillgraph.encoders.history.encoder import History, as_database
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.graph.validation import DataLike
from stillgraph.persistence.label_models import LabelModel, Prediction

_CHUNK_CELLS = 2**26  # of the features that are held at a time


@dataclass(frozen=True, eq=False, kw_only=True)
class TableModel(LabelModel):
    """Its predictor takes the rows as its history describes them."""

    level = "row"
    history: History
    database: Database | None = field(default=None, repr=False)  # the fitted one

    def predict(self, data: DataLike) -> Prediction:
        raise NotImplementedError

    def scores_of(self, data: DataLike, rows: np.ndarray) -> np.ndarray:
        """[rows, outputs], each as of its own time."""
        database, scores = as_database(data), np.empty((len(rows), self.task.outputs))
        step = _CHUNK_CELLS // max(1, len(self.history.features_))
        for start in range(0, len(rows), step):
            described = self.history.described(database, rows[start : start + step])
            scores[start : start + step] = self.predictor.scores(described)
        return scores

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        return content, arrays | prefixed("history", self.history.state())
