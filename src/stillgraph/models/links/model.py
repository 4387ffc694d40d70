"""The model of links, as the catalogue lists it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from sklearn.utils import check_random_state

from stillgraph.checks import check_flag, check_integer
from stillgraph.data.link_dataset import LinkSplit
from stillgraph.data.splits import Split
from stillgraph.graph.links import PairGraph
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.models.links.choosing import Recipe
from stillgraph.models.links.trial import LinkTrial
from stillgraph.tasks import Task
from stillgraph.tasks.details import Details


@dataclass(frozen=True, kw_only=True)
class _FittedLinks(Fitted):
    trial: LinkTrial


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
        fitted = [self._fitted(cast(PairGraph, inputs), cast(LinkSplit, split)) for split in splits]
        watch.lap("train")
        return Fit(fitted, watch.seconds)

    def details(self, fitted: Fitted, inputs: Inputs, split: Split) -> Details:
        return cast(_FittedLinks, fitted).trial.details()

    def recipe(self, kind: str) -> Recipe:
        return Recipe(kind, self.rounds, check_random_state(self.random_state).randint(2**31))

    def _fitted(self, graph: PairGraph, split: LinkSplit) -> Fitted:
        trial = LinkTrial(graph, split, self.recipe(split.division.kind))
        return _FittedLinks(
            lambda rows: trial.scores(rows)[:, None, None], lambda _: trial.ranker, trial=trial
        )
