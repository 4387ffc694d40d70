"""Intervals around forecasts, from the errors of the latest ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stillgraph.calibration import conformal
from stillgraph.encoders.series.past import Past
from stillgraph.graph.series import Series

_MOST_ROWS, _LEAST_ORIGINS = 10_000, 200  # the rows that are kept; the origins that they come from
_PRIOR_ROWS = 10  # a node's own errors count as much as all nodes' once it has so many


@dataclass(frozen=True)
class Bands:
    """An error is measured in its node's scale at the origin, times the node's factor."""

    errors: np.ndarray  # [rows, horizon * channels], with NaN for a gap
    factors: np.ndarray  # [nodes, channels]: how hard each is to forecast, for its scale
    ids: tuple[str, ...]

    @classmethod
    def of(cls, series: Series, rows: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> Self:
        """From held-out forecasts of these sorted rows."""
        latest = slice(-max(_MOST_ROWS, _LEAST_ORIGINS * series.nodes), None)
        rows, errors = rows[latest], np.abs(scores - labels)[latest]
        errors = errors.reshape(len(rows), series.horizon, -1) / _scales(series, rows)[0][:, None]
        by_row = np.ma.masked_invalid(errors).mean(axis=1)
        relative = pd.DataFrame((by_row / by_row.mean(axis=0)).filled(np.nan))
        by_node = relative.groupby(rows % series.nodes)
        factors = (by_node.sum() + _PRIOR_ROWS) / (by_node.count() + _PRIOR_ROWS)
        factors = factors.reindex(range(series.nodes), fill_value=1.0).to_numpy()
        errors = (errors / factors[rows % series.nodes, None]).reshape(len(rows), -1)
        kept = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
        return cls(errors[kept].astype(np.float32), factors, series.ids)

    def around(
        self, series: Series, rows: np.ndarray, scores: np.ndarray, coverage: float
    ) -> np.ndarray:
        """[rows, horizon * channels, 2]. A node that is new has the factor 1."""
        steps = np.arange(scores.shape[1]) // series.channels + 1
        names = np.array([f"step {step}" for step in steps])
        radii = conformal.intervals(np.zeros(len(names)), self.errors, coverage, names)
        places = pd.Index(self.ids, object).get_indexer(pd.Index(series.ids, object))
        factors = np.where(places[:, None] < 0, 1, self.factors[places])[rows % series.nodes]
        scales, floors = (np.tile(own, series.horizon) for own in _scales(series, rows))
        widths = scales * np.tile(factors, series.horizon)
        return np.maximum(scores[:, :, None] + widths[:, :, None] * radii, floors[:, :, None])


def _scales(series: Series, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scales and the floors, each [rows, channels]. A node whose value has never changed takes
    the smallest scale that any node has."""
    past = Past.of(series.values[:, :, : series.channels])
    smallest = np.ma.masked_equal(past.scale, 0).min(axis=1, keepdims=True).filled(1)
    origins, nodes = np.divmod(rows, series.nodes)
    return np.where(past.scale > 0, past.scale, smallest)[origins, nodes], past.floor[origins]
