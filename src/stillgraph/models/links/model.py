"""The model of links, as the catalogue lists it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np
from sklearn.utils import check_random_state

from stillgraph.checks import check_flag, check_integer
from stillgraph.data.splits import Split
from stillgraph.graph.links import PairGraph
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.testing import Assessment
from stillgraph.tasks import Task
from stillgraph.tasks.details import Details


@dataclass
class LinkBoosting(Model):
    """It learns from the links that a split may see, and draws its own non-links.

    `directed` and `bipartite` are for whoever reads a graph's links for it.
    """

    directed: bool | None = None
    bipartite: bool | None = None
    rounds: int = 150
    random_state: int | np.random.RandomState | None = 0

    def __post_init__(self) -> None:
        check_integer("rounds", self.rounds)
        for name in ("directed", "bipartite"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))

    @property
    def level(self) -> str:
        return "link"

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch = Stopwatch()
        fitted = [self._fitted(cast(PairGraph, inputs), split) for split in splits]
        watch.lap("train")
        return Fit(fitted, watch.seconds)

    def details(self, fitted: Fitted, inputs: Inputs, split: Split) -> Details:
        ranker = cast(Ranker, fitted.predictor(0))
        return Assessment.of(ranker, cast(PairGraph, inputs), split).details()

    def _fitted(self, graph: PairGraph, split: Split) -> Fitted:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        ranker = Ranker.fit(graph.only(split.edges).links, self.rounds, rng)

        @cache  # the graph's description is too slow to repeat, and too large to keep
        def scores() -> np.ndarray:
            found = np.full((graph.pairs.shape[1], 1, 1), np.nan)
            rows = np.concatenate(list(split.parts.values()))
            found[rows, 0] = ranker.scores(graph.only(split.edges), rows)
            return found

        return Fitted(lambda rows: scores()[rows], lambda _: ranker)
