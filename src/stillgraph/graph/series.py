"""A graph whose nodes have values at regular times."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.clock import Clock
from stillgraph.graph.structure import Graph, digest

SERIES = "series"  # the level of its rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Series(Graph):
    """A row is a node at an origin, which is the last step that its forecast may read.

    Rows are numbered `origin * nodes + node`. `x` holds what never changes about a node.
    """

    values: np.ndarray  # [steps, nodes, columns] with NaN for a gap: channels, then covariates
    channels: int = 1  # the columns that are forecast
    horizon: int = 1
    edge_steps: np.ndarray | None = None  # the step from which each edge is known
    # Further steps that listed edges, though only those of nodes that the series lacks.
    listing_steps: frozenset[int] = frozenset()
    clock: Clock = field(default_factory=Clock)
    start: int = 0  # the clock's tick at step 0
    # If the ticks keep to UTC: by how many steps the wall clock is ahead at each step.
    shifts: np.ndarray | None = None
    ids: tuple[str, ...] = ()

    @property
    def steps(self) -> int:
        return len(self.values)

    @cached_property
    def wall_ticks(self) -> np.ndarray:
        """Each step's tick on the wall clock, which daylight saving moves, and seasons with it."""
        ticks = self.start + np.arange(self.steps)
        return ticks if self.shifts is None else ticks + self.shifts[: self.steps]

    def steps_at(self, wall_ticks: np.ndarray) -> np.ndarray:
        """The first step that reaches each, or -1 if it is before the start."""
        steps = np.maximum.accumulate(self.wall_ticks).searchsorted(wall_ticks)
        return np.where(wall_ticks < self.wall_ticks[0], -1, steps)

    def rows_before(self, rows: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """[rows, lags]: the same nodes so much earlier by the wall clock, or a negative number."""
        origins, nodes = np.divmod(rows[:, None], self.nodes)
        if self.shifts is None:
            return rows[:, None] - lags * self.nodes
        steps = np.where(lags > 0, self.steps_at(self.wall_ticks[origins] - lags), origins)
        return steps * self.nodes + nodes

    def times(self, steps: np.ndarray) -> np.ndarray:
        return self.clock.shown(self.start + steps)

    def before(self, step: int) -> Self:
        """With only what was known before that step."""
        earlier = replace(self, values=self.values[:step])
        if self.edge_steps is None:
            return earlier
        known = self.edge_steps < step
        weights = None if self.weights is None else self.weights[known]
        edges, steps = self.edges[:, known], self.edge_steps[known]
        return replace(earlier, edges=edges, weights=weights, edge_steps=steps)

    def labels(self) -> np.ndarray:
        """[rows, horizon * channels]: what follows each origin. A channel has none until it has
        had a value."""
        own = self.values[:, :, : self.channels]
        begun = np.logical_or.accumulate(~np.isnan(own))
        labels = np.full((self.steps, self.nodes, self.horizon, self.channels), np.nan)
        for ahead in range(1, min(self.horizon + 1, self.steps)):
            labels[:-ahead, :, ahead - 1] = np.where(begun[:-ahead], own[ahead:], np.nan)
        return labels.reshape(self.steps * self.nodes, -1)

    def snapshots(self, direction: str, lasting: bool) -> Iterator[sp.csr_array]:
        """Each step's adjacency, `in` or `out`. It is the same object while nothing changes.

        Edges with times that are `lasting` stay until their pair gets another weight. Otherwise
        the edges of one step replace all earlier ones.
        """
        if self.edge_steps is None:
            yield from repeat(adjacency(self, direction), self.steps)
            return
        ends = self.edges[::-1] if direction == "in" else self.edges
        order = np.argsort(self.edge_steps, kind="stable")
        starts = np.searchsorted(self.edge_steps[order], np.arange(self.steps + 1))
        weights = np.ones(len(order)) if self.weights is None else self.weights
        matrix = sp.csr_array((self.nodes, self.nodes))
        for step in range(self.steps):
            new = order[starts[step] : starts[step + 1]]
            if len(new) or step in self.listing_steps:
                places = tuple(ends[:, new])
                added = sp.csr_array((weights[new], places), matrix.shape)
                if self.weights is None:
                    added.data[:] = 1
                if lasting:
                    named = sp.csr_array((np.ones(len(new), bool), places), matrix.shape)
                    added = added + (matrix - matrix * named)
                matrix = added
            yield matrix

    @cached_property
    def fingerprint(self) -> str:
        graph = Graph(self.x, self.edges, self.weights).fingerprint
        about = f"{graph} {self.clock!r} {self.start} {self.channels} {self.horizon}"
        about += str(sorted(self.listing_steps))
        timed = [] if self.edge_steps is None else [self.edge_steps]
        return digest(np.array(about.encode()), self.values, self.wall_ticks, *timed)
