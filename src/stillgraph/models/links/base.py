"""What every model of links provides, so that testing, saving and serving need not know which."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self, cast

import numpy as np

from stillgraph.graph.links import Links, PairGraph
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Predictor

MODEL = "model"  # the first of the systems


class Scorer(ABC):
    """A ranker on one graph, prepared so that any question about it is cheap.

    `times` has an entry for each pair or source, which then sees only the interactions from
    strictly before it. With None, and for a ranker that reads no times, it sees them all.
    """

    links: Links
    least_length: ClassVar[int] = 100  # of a shortlist, by default

    @abstractmethod
    def scores(self, pairs: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """[pairs, systems]. Only the order of a column's scores counts."""

    @abstractmethod
    def shortlists(
        self, sources: np.ndarray, length: int, times: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Blocks of [2, pairs]: a place in `sources`, and a target that may be recommended to it.

        A source is in one block, with about `length` distinct targets, among which are the best
        ones of every system. With no more possible targets than that, it gets all. No source
        affects the list of another.
        """


class PairRanker(Predictor):
    """Fitted trees, beside the simple scores that suit its kind of graph."""

    systems: ClassVar[tuple[str, ...]]  # `MODEL`, and then those baselines
    reads_times: ClassVar[bool] = False
    repeats: bool = False  # whether a pair that has met may be recommended again

    @classmethod
    @abstractmethod
    def fit(cls, links: Links, rounds: int, rng: np.random.Generator) -> Self:
        """It sees only these links and their interactions, and holds out what it learns from."""

    @abstractmethod
    def on(self, links: Links, places: np.ndarray | None = None) -> Scorer:
        """For the fitted graph or a later one. `places` gives each of its nodes' number in the
        fitted graph, or -1 for a new one; with None, the fitted nodes come first, in order."""

    def on_longer(self, scorer: Scorer, links: Links) -> Scorer | None:
        """For a graph that adds to the `earlier` one of its own `scorer`, which stays as it is. It
        answers as `on` would for the whole graph. None if that has to be described anew."""
        return None

    def scores(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """[rows, systems]."""
        graph = cast(PairGraph, inputs)
        scores = self.on(graph.links).scores(graph.pairs, graph.times)
        return scores if rows is None else scores[rows]
