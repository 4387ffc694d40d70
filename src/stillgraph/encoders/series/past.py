"""The level and the scale that each node's columns have reached at each step."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

_MEMORY = 512  # steps, of the scale and of the usual level


@dataclass(frozen=True)
class Past:
    """Each array is [steps, nodes, columns], and is NaN until its column has had a value."""

    values: np.ndarray
    last: np.ndarray  # the latest value
    changes: np.ndarray  # from the value before; NaN in a gap
    scale: np.ndarray  # the usual size of a change, or 0 if there has been none

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        last = latest_values(values)
        changes = np.full_like(values, np.nan)
        changes[1:] = values[1:] - last[:-1]
        return cls(values, last, changes, np.nan_to_num(leaky_mean(changes**2, _MEMORY) ** 0.5))

    def scaled(self, differences: np.ndarray) -> np.ndarray:
        """In float32, and NaN where the scale is 0."""
        return (differences / np.where(self.scale > 0, self.scale, np.nan)).astype(np.float32)

    def above_mean(self, memory: float) -> np.ndarray:
        """How far the latest value is above the mean of about so many."""
        return self.scaled(self.last - leaky_mean(self.values, memory))

    @cached_property
    def signals(self) -> np.ndarray:
        """[steps, nodes, 2 * columns]: each column's distance from its usual level, and then its
        change. They compare between nodes of any scale."""
        return np.concatenate([self.above_mean(_MEMORY), self.scaled(self.changes)], axis=2)

    @cached_property
    def age(self) -> np.ndarray:
        """[steps, nodes]: the steps since the node's first value, or -1."""
        return (~np.isnan(self.last).all(axis=2)).cumsum(axis=0) - 1

    @cached_property
    def floor(self) -> np.ndarray:
        """[steps, columns]: 0 until any node has had a negative value, and then -inf."""
        return np.where(np.logical_or.accumulate((self.values < 0).any(axis=1)), -np.inf, 0)


def latest_values(values: np.ndarray) -> np.ndarray:
    """With each gap filled by the value before it."""
    steps = np.arange(len(values))[:, None, None] * ~np.isnan(values)
    return np.take_along_axis(values, np.maximum.accumulate(steps), axis=0)


def leaky_mean(values: np.ndarray, memory: float) -> np.ndarray:
    """Along the first axis, over about the last `memory` steps. It holds through a gap."""
    from scipy.signal import lfilter  # slow to import

    parts = (np.nan_to_num(values), 1.0 * ~np.isnan(values))
    sums, weights = (lfilter([1], [1, 1 / memory - 1], own, axis=0) for own in parts)
    return np.ascontiguousarray(sums / np.where(weights > 0, weights, np.nan))
