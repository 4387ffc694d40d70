"""All that `auto` reads for a forecast: a node's past, its neighbours' and the whole graph's."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.series.base import Description, SeriesEncoder
from stillgraph.encoders.series.dyngesn import DynGESN
from stillgraph.encoders.series.lags import Lagged, seasonal_lags
from stillgraph.encoders.series.past import Past, leaky_mean
from stillgraph.encoders.series.seasons import find_seasons
from stillgraph.graph.adjacency import adjacency, is_symmetric
from stillgraph.graph.series import Series
from stillgraph.resources import require_memory

_UNITS = 32
_LEAKS = np.geomspace(0.02, 1, _UNITS)
_MEMORIES = (4, 16, 64)  # steps, of the leaky means
_SHARED_LAGS = 4  # of covariates, of neighbours and of the whole graph
_CYCLES = 6  # the memory of a season's profile
_FINEST_PHASE = 64  # a longer season's profile is also smoothed to about twice this share of it
_BYTES = 200  # for each step, node and column


@dataclass(frozen=True)
class Surrounded(Lagged):
    shared: np.ndarray  # [steps, nodes, columns], which are read at several lags
    profiles: list[tuple[int, int, np.ndarray]]  # a season, a delay, and means like `past.last`

    def at_origin(self, rows: np.ndarray) -> np.ndarray:
        nodes, flat = self.series.nodes, self.shared.reshape(-1, self.shared.shape[2])
        places = rows[:, None] - np.arange(_SHARED_LAGS) * nodes
        shared = (flat[places.clip(0)] * (places >= 0)[:, :, None]).reshape(len(rows), -1)
        return np.hstack([super().at_origin(rows), shared, self.series.x[rows % nodes]])

    def at_target(self, rows: np.ndarray, ahead: int) -> np.ndarray:
        series, columns = self.series, [super().at_target(rows, ahead)]
        for season, delay, means in self.profiles:
            lags = (seasonal_lags(season, ahead) - delay).clip(0)
            found = self.earlier(means, rows, series.rows_before(rows, lags))
            columns += [found, np.subtract(*np.hsplit(found, 2))]
        targets = series.wall_ticks[rows // series.nodes] + ahead
        ticks, places = np.unique(targets, return_inverse=True)
        angles = 2 * np.pi * (ticks[:, None] % self.seasons) / self.seasons
        calendar = np.hstack([np.sin(angles), np.cos(angles), series.clock.calendar(ticks)])
        return np.column_stack([*columns, calendar[places], self.is_complete(rows)]).astype("f4")


@dataclass(eq=False, repr=False)
class Surroundings(SeriesEncoder):
    """Lags, leaky means, seasonal profiles, the calendar and a small reservoir."""

    random_state: int | np.random.RandomState | None = None

    def fit(self, data: Any, y: object = None) -> Self:
        self.seasons_ = np.array(find_seasons(data), np.int64)
        self.n_features_in_ = data.features
        self.directions_ = 0
        if data.edges.size:
            self.directions_ = 1 if is_symmetric(adjacency(data, "in")) else 2
        self.reservoir_ = DynGESN(_UNITS, input_scale=0.3, random_state=self._seed()).fit(data)
        return self

    def describe(self, series: Series) -> Description:
        work = f"a series of {series.steps:,} steps and {series.nodes:,} nodes"
        require_memory(_BYTES * series.values.size, work, "use fewer steps, nodes or columns")
        past, seasons = Past.of(series.values), self.seasons_.tolist()
        channels, columns = series.channels, series.values.shape[2]
        own = [
            past.signals[:, :, :channels],
            *(past.above_mean(memory) for memory in _MEMORIES),
            *(past.scaled(leaky_mean(past.changes**2, m) ** 0.5) for m in _MEMORIES[:2]),
            np.isnan(series.values),
            self.reservoir_.states(series, past, _LEAKS),
        ]
        is_channel = np.arange(2 * columns) % columns < channels
        signals = past.signals[:, :, is_channel]
        shared = [past.signals[:, :, ~is_channel]]
        profiles = [one for season in seasons for one in _profiles(series, season)]
        if profiles:
            shared.append(_above_profile(series, past, seasons[0], profiles[0][2]))
            signals = np.dstack([signals, shared[-1]])
        shared.append(_mean_of_all(signals))
        for direction in ("in", "out")[: self.directions_]:
            for lasting in (False,) if series.edge_steps is None else (False, True):
                shared.append(_mean_of_neighbours(series, signals, direction, lasting))
        states, lagged = (np.nan_to_num(np.dstack(p), copy=False) for p in (own, shared))
        return Surrounded(series, past, states, seasons, lagged, profiles)

    def state(self) -> Arrays:
        own = {name: getattr(self, name) for name in ("seasons_", "n_features_in_", "directions_")}
        arrays = prefixed("own", {name: np.asarray(value) for name, value in own.items()})
        return arrays | prefixed("reservoir", self.reservoir_.state())

    def load_state(self, arrays: Arrays) -> None:
        super().load_state(under("own", arrays))
        self.reservoir_ = DynGESN(_UNITS)
        self.reservoir_.load_state(under("reservoir", arrays))


def _above_profile(series: Series, past: Past, season: int, means: np.ndarray) -> np.ndarray:
    """How far each value is above those at its phase in earlier cycles, in the node's scale."""
    steps, channels = series.steps_at(series.wall_ticks - season), slice(series.channels)
    scale = np.where(past.scale > 0, past.scale, np.nan)[:, :, channels]
    found = (series.values[:, :, channels] - means[steps]) / scale
    found[steps < 0] = np.nan
    return found.astype(np.float32)


def _mean_of_all(signals: np.ndarray) -> np.ndarray:
    counts = (~np.isnan(signals)).sum(axis=1, keepdims=True).clip(1)
    means = np.nansum(signals, axis=1, keepdims=True, dtype=np.float64) / counts
    return np.broadcast_to(means.astype(np.float32), signals.shape)


def _mean_of_neighbours(
    series: Series, signals: np.ndarray, direction: str, lasting: bool
) -> np.ndarray:
    """Weighted, over the other nodes that have a value."""
    means, start = np.empty_like(signals), 0
    for _, run in groupby(series.snapshots(direction, lasting), id):
        matrix, *repeats = run
        steps = slice(start, start + 1 + len(repeats))
        own = signals[steps].swapaxes(0, 1).reshape(series.nodes, -1)
        matrix = matrix.tocoo(copy=True)
        matrix.data[matrix.row == matrix.col] = 0
        found = matrix @ np.nan_to_num(own) / (matrix @ ~np.isnan(own)).clip(1e-300)
        means[steps] = found.reshape(series.nodes, -1, signals.shape[2]).swapaxes(0, 1)
        start = steps.stop
    return means


def _profiles(series: Series, season: int) -> list[tuple[int, int, np.ndarray]]:
    """Each step's leaky mean over the same phase of earlier cycles. A smoothed one lags behind."""
    wall = series.wall_ticks
    values = series.values[
        series.steps_at(np.arange(wall[0], wall.max() + 1)), :, : series.channels
    ]
    padded = np.pad(values, [(0, -len(values) % season), (0, 0), (0, 0)], constant_values=np.nan)
    means = leaky_mean(padded.reshape(-1, season * values[0].size), _CYCLES)
    means = means.reshape(len(padded), -1)[: len(values)]
    found = {0: means}
    if delay := season // _FINEST_PHASE:
        found[delay] = pd.DataFrame(means).rolling(2 * delay + 1, min_periods=1).mean().to_numpy()
    places = (wall - wall[0]).clip(0)
    return [(season, lag, own.reshape(values.shape)[places]) for lag, own in found.items()]
