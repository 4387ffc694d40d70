"""Label propagation: the baseline that reads the edges and no feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from stillgraph.checks import check_choice, check_integer, check_number
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import DIRECTIONS, adjacency, normalised
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.tasks import Task


@dataclass
class LabelPropagation(Model):
    """F <- alpha S F + (1 - alpha) Y, with S = D^(-1/2) A D^(-1/2) and Y the training targets.

    F is divided by the same diffusion of "this target is known". A score is then a weighted mean
    of training targets, which serves regression too. A node that none reaches gets their mean.

    References
    ----------
    Zhou, Bousquet, Lal, Weston and Schölkopf, "Learning with Local and Global Consistency", 2003.
    """

    alpha: float = 0.9
    iterations: int = 50
    direction: str = "undirected"

    def __post_init__(self) -> None:
        check_number("model.alpha", self.alpha, allow_zero=False)
        if self.alpha >= 1:
            raise StillgraphError(f"model.alpha must be below 1, not {self.alpha}")
        check_integer("model.iterations", self.iterations)
        check_choice("model.direction", self.direction, DIRECTIONS)

    @property
    def level(self) -> str:
        return "node"

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, fitted = Stopwatch(), []
        step = self.alpha * normalised(adjacency(cast(Graph, inputs), self.direction), "symmetric")
        for split in splits:
            own, seeds = targets[split.train], np.zeros((len(targets), 2 * task.outputs))
            seeds[split.train] = np.hstack([np.nan_to_num(own), ~np.isnan(own)])
            spread = seeds
            for _ in range(self.iterations):
                spread = step @ spread + (1 - self.alpha) * seeds
            sums, reach = np.hsplit(spread, 2)
            scores = task.constant_scores(task.labels(own), len(targets))
            np.divide(sums, reach, out=scores, where=reach > 0)
            fitted.append(Fitted(scores[:, None].__getitem__))
        watch.lap("train")
        return Fit(fitted, watch.seconds)
