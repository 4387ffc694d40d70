"""The rows that a forecaster learns from, with their changes as targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillgraph.encoders.series.base import Description

_MOST_RATIO = 3.0  # between the scales that weigh two rows
_LARGEST_CHANGE = 10.0  # in scales, and two more for each step ahead; larger ones are cut


@dataclass(frozen=True)
class Examples:
    described: Description
    rows: np.ndarray
    changes: np.ndarray  # [rows, horizon, channels] in the node's scale, with NaN for a gap
    weights: np.ndarray  # [rows, channels]

    @classmethod
    def of(cls, described: Description, targets: np.ndarray, rows: np.ndarray, most: int) -> Self:
        """Of a sample of the rows, if there are more than `most`."""
        series, past = described.series, described.past
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        last, scale = (described.of_channels(own, rows) for own in (past.last, past.scale))
        changes = targets[rows].reshape(len(rows), series.horizon, -1) - last[:, None]
        changes /= np.where(scale > 0, scale, np.nan)[:, None]
        limits = _LARGEST_CHANGE + 2 * np.arange(1, series.horizon + 1)[:, None]
        weights = np.column_stack([_weights(own, rows % series.nodes) for own in scale.T])
        return cls(described, rows, changes.clip(-limits, limits), weights)

    def only(self, places: np.ndarray) -> "Examples":
        kept = (self.rows[places], self.changes[places], self.weights[places])
        return Examples(self.described, *kept)


def _weights(scales: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Errors count as in the data's own units, but so that no node drowns out the others."""
    if not scales.any():
        return np.ones(len(scales))
    usual = (np.bincount(nodes, scales) / np.bincount(nodes).clip(1))[nodes]
    in_time = (scales / np.where(usual > 0, usual, 1)).clip(1e-3, _MOST_RATIO)
    among_nodes = (usual / np.median(usual[usual > 0])).clip(1 / _MOST_RATIO, _MOST_RATIO)
    weights = (in_time * among_nodes) ** 2
    return weights / weights.mean()
