"""What the encoders of series share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.series.past import Past
from stillgraph.graph.series import SERIES, Series


@dataclass(frozen=True)
class Description:
    """The features of a series' rows, which are gathered only for the rows that are asked for."""

    series: Series
    past: Past
    states: np.ndarray  # [steps, nodes, columns]

    def at_origin(self, rows: np.ndarray) -> np.ndarray:
        """[rows, columns] in float32."""
        return self.states[np.divmod(rows, self.series.nodes)]

    def at_target(self, rows: np.ndarray, ahead: int) -> np.ndarray:
        """Further columns: what is known at the origin about the step so far ahead."""
        return np.empty((len(rows), 0), np.float32)

    def is_complete(self, rows: np.ndarray) -> np.ndarray:
        """Whether each row's node is old enough to have its lags, and its strongest season."""
        return np.ones(len(rows), bool)

    def of_channels(self, array: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[rows, channels], from an array of the `past`."""
        return array[np.divmod(rows, self.series.nodes)][:, : self.series.channels]


class SeriesEncoder(BuiltinEncoder):
    level = SERIES

    @abstractmethod
    def describe(self, series: Series) -> Description: ...

    def _inputs(self, data: Any) -> Series:
        return data

    def _transform(self, inputs: Any) -> np.ndarray:
        return self.describe(inputs).at_origin(np.arange(inputs.steps * inputs.nodes))
