"""The predictors of forecasts."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from stillgraph.encoders.arrays import Arrays, joined, under
from stillgraph.encoders.series.base import Description, SeriesEncoder
from stillgraph.encoders.series.lags import seasonal_lags
from stillgraph.encoders.series.past import latest_values
from stillgraph.files import Json
from stillgraph.graph.series import Series
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Predictor
from stillgraph.readout.trees import Trees

_CHUNK_ROWS = 2**14


class SeriesPredictor(Predictor):
    def scores(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """[rows, horizon * channels]. A channel that has had no value yet scores 0."""
        series = cast(Series, inputs)
        return self.forecast(
            series, np.arange(series.steps * series.nodes) if rows is None else rows
        )

    @abstractmethod
    def forecast(self, series: Series, rows: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Repeat(SeriesPredictor):
    """The value of one season earlier, or where there is none, the last value."""

    kind = "repeat"
    encoder = None
    season: int

    def forecast(self, series: Series, rows: np.ndarray) -> np.ndarray:
        last = latest_values(series.values[:, :, : series.channels]).reshape(-1, series.channels)
        lags = seasonal_lags(self.season, np.arange(1, series.horizon + 1))[:, 0]
        places = series.rows_before(rows, lags)
        found = last[places.clip(0)]
        found = np.where(np.isnan(found) | (places < 0)[:, :, None], last[rows, None], found)
        return np.nan_to_num(found).reshape(len(rows), -1)

    def state(self) -> tuple[Json, Arrays]:
        return {"season": self.season}, {}

    @classmethod
    def restored(cls, encoder: Any, content: Json, arrays: Arrays) -> Self:
        return cls(content["season"])


@dataclass(frozen=True, eq=False)
class Changes(SeriesPredictor):
    """Predicts the change from a node's last value, in the node's scale.

    Each step ahead has a linear readout. Trees, which all steps share, may then correct it.
    """

    kind = "changes"
    encoder: SeriesEncoder
    weights: np.ndarray  # [horizon, features + 1, channels], with the intercept last
    trees: Sequence[Trees] = ()  # for each channel

    def forecast(self, series: Series, rows: np.ndarray) -> np.ndarray:
        return self.from_description(self.encoder.describe(series), rows)

    def from_description(self, described: Description, rows: np.ndarray) -> np.ndarray:
        chunks = np.array_split(rows, len(rows) // _CHUNK_ROWS + 1)
        return np.vstack([self._values(described, chunk) for chunk in chunks])

    def _values(self, described: Description, rows: np.ndarray) -> np.ndarray:
        at_origin, past = described.at_origin(rows), described.past
        changes = np.empty((len(rows), len(self.weights), self.weights.shape[2]))
        for step in range(len(self.weights)):
            features = np.hstack([at_origin, described.at_target(rows, step + 1)])
            changes[:, step] = linear = self.linear(features, step + 1)
            for channel, trees in enumerate(self.trees):
                table = tree_table(features, linear, step + 1)
                changes[:, step, channel] += trees.predict(table)[:, 0]
        last, scale = (described.of_channels(own, rows)[:, None] for own in (past.last, past.scale))
        floor = past.floor[rows // described.series.nodes, None, : changes.shape[2]]
        return np.nan_to_num(np.maximum(last + scale * changes, floor)).reshape(len(rows), -1)

    def linear(self, features: np.ndarray, ahead: int) -> np.ndarray:
        return features @ self.weights[ahead - 1, :-1] + self.weights[ahead - 1, -1]

    def state(self) -> tuple[Json, Arrays]:
        trees = joined("trees", [vars(own) for own in self.trees])
        return {"trees": len(self.trees)}, {"readout.weights": self.weights} | trees

    @classmethod
    def restored(cls, encoder: Any, content: Json, arrays: Arrays) -> Self:
        trees = [Trees(**under(f"trees.{number}", arrays)) for number in range(content["trees"])]
        return cls(encoder, arrays["readout.weights"], trees)


def tree_table(features: np.ndarray, linear: np.ndarray, ahead: int) -> np.ndarray:
    """What the trees read."""
    return np.hstack([features, linear, np.full((len(linear), 1), ahead)], dtype=np.float32)
