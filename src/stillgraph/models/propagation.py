"""Label propagation: the baseline that reads the edges and no feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from sklearn.base import clone

from stillgraph.checks import check_choice, check_integer, check_number
from stillgraph.data.splits import Split
from stillgraph.encoders.base import TrainedEncoder
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import DIRECTIONS, adjacency, normalised
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.base import Direct, Fit, Fitted, Model, Predictor, Stopwatch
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

    level = "node"
    cheap = True

    alpha: float = 0.9
    iterations: int = 50
    direction: str = "undirected"

    def __post_init__(self) -> None:
        check_number("model.alpha", self.alpha, allow_zero=False)
        if self.alpha >= 1:
            raise StillgraphError(f"model.alpha must be below 1, not {self.alpha}")
        check_integer("model.iterations", self.iterations)
        check_choice("model.direction", self.direction, DIRECTIONS)

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, fitted, graph = Stopwatch(), [], cast(Graph, inputs)
        for split in splits:
            labels = np.full(targets.shape, np.nan)
            labels[split.train] = targets[split.train]
            means = task.constant_scores(task.labels(targets[split.train]), 1)[0]
            spread = SpreadLabels(self.alpha, self.iterations, self.direction)
            predictor = Propagated(spread.holding(labels, means, graph.features))
            fitted.append(Fitted.of(predictor, predictor.scores(graph)))
        watch.lap("train")
        return Fit(fitted, watch.seconds)


@dataclass(eq=False, repr=False)
class SpreadLabels(TrainedEncoder):
    """The training targets on one graph's nodes, and their diffusion."""

    task = "node"
    carries_over = False

    alpha: float
    iterations: int
    direction: str

    def holding(self, labels: np.ndarray, means: np.ndarray, features: int) -> Self:
        """`labels` is [nodes, outputs], with NaN for all that is not known."""
        self.labels_, self.means_, self.n_features_in_ = labels, means, features
        return self

    def _transform(self, inputs: Inputs) -> np.ndarray:
        step = self.alpha * normalised(adjacency(cast(Graph, inputs), self.direction), "symmetric")
        spread = seeds = np.hstack([np.nan_to_num(self.labels_), ~np.isnan(self.labels_)])
        for _ in range(self.iterations):
            spread = step @ spread + (1 - self.alpha) * seeds
        sums, reach = np.hsplit(spread, 2)
        return np.divide(sums, reach, out=np.tile(self.means_, (len(sums), 1)), where=reach > 0)


@dataclass(frozen=True, eq=False)
class Propagated(Direct):
    kind = "propagated"
    refits = True
    reads_features = False
    reads_labels = True
    encoder: SpreadLabels

    def placed(self, places: np.ndarray, nodes: int) -> Predictor:
        own, kept = self.encoder, places >= 0
        labels = np.full((nodes, len(own.means_)), np.nan)
        labels[places[kept]] = own.labels_[kept]
        return Propagated(clone(own).holding(labels, own.means_, own.n_features_in_))

    def refitter(self, graph: Graph, features: np.ndarray, train: np.ndarray) -> Model:
        return LabelPropagation(**self.encoder.get_params())

    def label_inputs(self, nodes: int) -> np.ndarray:
        return np.nan_to_num(self.encoder.labels_ - self.encoder.means_)
