"""A fitted model for the rows of one table of a database."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from stillgraph.drift.own_numbers import OwnNumbers
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.history.encoder import History, as_database
from stillgraph.errors import StillgraphError
from stillgraph.explain.rows import class_column, row_reasons
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.graph.validation import DataLike
from stillgraph.persistence.label_models import LabelModel, Prediction, label_fields
from stillgraph.persistence.row_forms import is_read_like, row_columns, row_ids, row_request
from stillgraph.persistence.stored_database import restored_database, stored_database

_OFF_SCALE = "its numbers are far off the fitted scale; check their units"


@dataclass(frozen=True, eq=False, kw_only=True)
class TableModel(LabelModel):
    """Its predictor takes the rows as its history describes them."""

    level = "row"
    history: History
    # The fitted one. A saved model has it only if it is small enough.
    database: Database | None = field(default=None, repr=False)

    def predict(self, data: DataLike, rows: np.ndarray | None = None) -> Prediction:
        """For these rows of the predicted table, or else for all."""
        database = as_database(data)
        if self.encoding is not None and not is_read_like(database, self.encoding):
            raise StillgraphError(
                "these tables were read unlike the fitted ones; read them with "
                "read_graph(..., like=model)"
            )
        rows = np.arange(database.nodes) if rows is None else rows
        fitted = (self.predictor, self.history, self.outputs, self.encoding)
        ids = row_ids(database, rows)
        return Prediction(
            ids,
            self.scores_of(database, rows),
            partial(row_reasons, *fitted, database, rows, np.array(ids, object)),
            self._causes(database, rows),
            row_columns(database, rows, self.encoding),
        )

    def scores_of(self, data: DataLike, rows: np.ndarray) -> np.ndarray:
        """[rows, outputs], each as of its own time."""
        scores = map(self.predictor.scores, self.history.blocks(as_database(data), rows))
        return np.vstack([np.empty((0, self.task.outputs)), *scores])

    def named_features(self, database: Database, rows: np.ndarray) -> pd.DataFrame:
        """In their own units, with NaN where there is nothing to tell."""
        names = self.history.names(database, class_column(self.encoding))
        return pd.DataFrame(self.history.raw(database, rows), columns=names)

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        arrays |= prefixed("history", self.history.state())
        if self.database is None:
            return content | {"database": None}, arrays
        layout, kept = stored_database(self.database)
        request = row_request(self.database, self.encoding, kept=layout is not None)
        return content | {"database": layout, "request": request}, arrays | prefixed("kept", kept)

    @classmethod
    def restored(cls, content: Json, arrays: Arrays, encoder: TransformerMixin) -> Self:
        history, layout = History(), content["database"]
        history.load_state(under("history", arrays))
        database = restored_database(layout, under("kept", arrays)) if layout else None
        return cls(**label_fields(content, arrays, encoder), history=history, database=database)

    def _causes(self, database: Database, rows: np.ndarray) -> dict[int, str]:
        own = database.own_rows(database.target)
        if self._own_numbers is None or database is self.database or not len(own):
            return {}
        places = np.flatnonzero(np.isin(rows, own[self._own_numbers.off_scale(database)]))
        if len(places):
            warnings.warn(
                f"{len(places):,} row(s), such as {row_ids(database, rows[places[:1]])[0]!r}, have "
                "numbers far off the scale that the model learnt from; do not rely on their "
                f"predictions, and check the units of {', '.join(self._own_numbers.fills)}",
                stacklevel=5,
            )
        return dict.fromkeys(places.tolist(), _OFF_SCALE)

    @cached_property
    def _own_numbers(self) -> OwnNumbers | None:
        return None if self.database is None else OwnNumbers.of(self.database)
