"""What some users had done before some times, and the ways of weighing it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stillgraph.graph.appended import ranges
from stillgraph.models.links.recommending.log import Log

GAP = -1e9  # stands for a missing value, which the trees do not take
_FORGOTTEN = 5  # memories, after which an entry has no weight


@dataclass(frozen=True, eq=False)
class Histories:
    """A query is a user at a time. Its entries are consecutive, and in the order of time."""

    starts: np.ndarray  # [queries + 1]
    queries: np.ndarray  # of each entry
    items: np.ndarray
    times: np.ndarray
    steps: np.ndarray
    ratings: np.ndarray
    denied: np.ndarray

    @classmethod
    def of(cls, log: Log, users: np.ndarray, cutoffs: np.ndarray) -> Self:
        starts, ends = log.starts[users], log.starts[users + 1]
        queries, rows = np.arange(len(users)).repeat(ends - starts), ranges(starts, ends)
        earlier = log.times[rows] < cutoffs[queries]
        queries, rows = queries[earlier], rows[earlier]
        starts = queries.searchsorted(np.arange(len(users) + 1))
        columns = log.items, log.times, log.steps[0], log.ratings, log.denied
        return cls(starts, queries, *(column[rows] for column in columns))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each query's sum of a value for each entry."""
        return np.bincount(self.queries, values, len(self)).astype(np.float64)

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Scaled so that each query's magnitudes add up to one, unless they are all zero."""
        totals = self.total(np.abs(weights))[self.queries]
        return (weights / np.where(totals > 0, totals, 1)).astype(np.float32)

    def recent(self, memory: float) -> np.ndarray:
        """Shares of what was taken, which fall by a factor of e every `memory` entries back."""
        ages = (self.steps[self._lasts] - self.steps) / memory
        return self.shares((~self.denied & (ages < _FORGOTTEN)) * np.exp(-ages))

    def opinions(self) -> np.ndarray:
        """How far each rating is above its user's mean, in that user's deviations."""
        above = np.nan_to_num(self.ratings - self.mean_ratings[self.queries])
        spreads = np.sqrt(self.total(above**2) / np.maximum(self._rated, 1))[self.queries]
        return above / np.where(spreads > 0, spreads, 1)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many items each query's user has taken."""
        return self.total(~self.denied)

    @cached_property
    def mean_ratings(self) -> np.ndarray:
        sums = self.total(np.nan_to_num(self.ratings))
        return np.where(self._rated > 0, sums / np.maximum(self._rated, 1), GAP)

    def summary(self) -> np.ndarray:
        """The items taken and denied, the mean rating, and the recent entries' age."""
        ages = self.total((self.times[self._lasts] - self.times) * self.recent(20))
        return np.column_stack([self.counts, self.total(self.denied), self.mean_ratings, ages])

    @cached_property
    def _rated(self) -> np.ndarray:
        return self.total(~np.isnan(self.ratings))

    @cached_property
    def _lasts(self) -> np.ndarray:
        return self.starts[self.queries + 1] - 1
