"""A node's own earlier values, in its latest steps and in earlier seasons."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stillgraph.encoders.series.base import Description, SeriesEncoder
from stillgraph.encoders.series.past import Past
from stillgraph.encoders.series.seasons import find_seasons
from stillgraph.graph.series import Series

_LAGS = 12


@dataclass(frozen=True)
class Lagged(Description):
    """Each earlier value is given as its distance from the latest one, in the node's scale."""

    seasons: list[int]

    def at_origin(self, rows: np.ndarray) -> np.ndarray:
        places = rows[:, None] - np.arange(1, _LAGS + 1) * self.series.nodes
        lags = self.earlier(self.past.last, rows, places)
        return np.hstack([lags, super().at_origin(rows)])

    def at_target(self, rows: np.ndarray, ahead: int) -> np.ndarray:
        columns = [super().at_target(rows, ahead)]
        for season in self.seasons:
            places = self.series.rows_before(rows, seasonal_lags(season, ahead))
            columns.append(self.earlier(self.past.last, rows, places))
        return np.hstack(columns)

    def is_complete(self, rows: np.ndarray) -> np.ndarray:
        return self.past.age.ravel()[rows] >= max([_LAGS, *self.seasons[:1]])

    def earlier(self, values: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The values at each row's earlier `places`, side by side, and 0 where there is none."""
        flat = values.reshape(-1, values.shape[2])[:, : self.series.channels]
        last, scale = (self.of_channels(own, rows) for own in (self.past.last, self.past.scale))
        found = (flat[places.clip(0)] - last[:, None]) / np.where(scale, scale, np.inf)[:, None]
        found[np.isnan(found) | (places < 0)[:, :, None]] = 0
        return found.reshape(len(rows), -1).astype(np.float32)


def seasonal_lags(season: int, ahead: np.ndarray | int) -> np.ndarray:
    """How far before the origin the target's phase last came, and how far the origin's did then."""
    target = -np.asarray(ahead) % season
    return np.stack([target, target + ahead], axis=-1)


@dataclass(eq=False, repr=False)
class OwnLags(SeriesEncoder):
    """What a linear autoregression reads: the node's lags, its usual level and its seasons."""

    def fit(self, data: Any, y: object = None) -> Self:
        self.seasons_ = np.array(find_seasons(data), np.int64)
        self.n_features_in_ = data.features
        return self

    def describe(self, series: Series) -> Description:
        past = Past.of(series.values[:, :, : series.channels])
        level = np.nan_to_num(past.signals[:, :, : series.channels])
        return Lagged(series, past, level, self.seasons_.tolist())
