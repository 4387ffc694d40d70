"""The default forecaster: a ridge readout, and boosted trees on what it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.encoders.series.base import Description
from stillgraph.graph.structure import Inputs
from stillgraph.models.forecasts.examples import Examples
from stillgraph.models.forecasts.linear import LinearForecasting
from stillgraph.models.forecasts.predictors import Changes, tree_table
from stillgraph.readout.trees import Trees
from stillgraph.tasks import Task
from stillgraph.threads import side_by_side

if TYPE_CHECKING:  # Numba is slow to import
    from stillgraph.readout.boosting.booster import Rows

_MOST_CELLS = 160_000  # of rows times outputs, that the trees learn from
_MOST_VAL_CELLS = 50_000
_MOST_ROUNDS, _PATIENCE = 150, 15
_LEAST_ROWS = 100  # with fewer there are no trees


@dataclass(frozen=True)
class AutoForecasting(LinearForecasting):
    """The validation rows choose its penalty, and each channel's number of trees."""

    tunes_itself = True
    rounds: Sequence[int] = ()
    # The training rows that it was tuned with, and their predictor.
    tuned: tuple[np.ndarray, Changes] | None = field(default=None, repr=False)

    @property
    def variants(self) -> int:
        return 1

    def prepared(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> Self:
        model = super().prepared(inputs, targets, split, task)
        described = cast(Description, model.described)
        linear = LinearForecasting.predictors(model, targets, split.train)
        val = Examples.of(described, targets, split.val, _MOST_VAL_CELLS // targets.shape[1] + 1)
        best = int(np.argmin([_error(predictor, val) for predictor in linear]))
        train = _sampled_cells(linear[best], described, targets, split.train, _MOST_CELLS)
        held = _sampled_cells(linear[best], described, targets, split.val, _MOST_VAL_CELLS)
        trees = []
        if min(len(own[1]) for own in train) >= _LEAST_ROWS and all(len(own[1]) for own in held):
            pairs = list(zip(train, held, strict=True))
            trees = side_by_side(lambda pair: self._trees(_MOST_ROUNDS, *pair), pairs)
        rounds = [len(own.roots) for own in trees]
        tuned = (split.train, replace(linear[best], trees=trees))
        return replace(model, penalties=(self.penalties[best],), rounds=rounds, tuned=tuned)

    def predictors(self, targets: np.ndarray, train: np.ndarray) -> list[Changes]:
        if self.tuned and train is self.tuned[0]:
            return [self.tuned[1]]
        (linear,) = super().predictors(targets, train)
        if not self.rounds:
            return [linear]
        described = cast(Description, self.described)
        cells = _sampled_cells(linear, described, targets, train, _MOST_CELLS)
        pairs = list(zip(self.rounds, cells, strict=True))
        return [replace(linear, trees=side_by_side(lambda pair: self._trees(*pair), pairs))]

    def _trees(self, rounds: int, train: "Rows", held: "Rows | None" = None) -> Trees:
        from stillgraph.readout.boosting.booster import Booster

        booster = Booster(
            "squared_error",
            learning_rate=0.1,
            max_iter=rounds,
            max_leaf_nodes=63,
            max_depth=8,
            min_samples_leaf=40,
            l2_regularization=20.0,
            max_features=0.2,
            n_iter_no_change=_PATIENCE,
            random_state=cast(int, self.encoder.random_state),
        )
        trees = booster.fit(train, held)
        if (grown := len(trees.roots)) < rounds:  # the last ones did not help
            return replace(trees, roots=trees.roots[: max(1, grown - _PATIENCE)])
        return trees


def _residuals(linear: Changes, examples: Examples, ahead: int) -> tuple[np.ndarray, np.ndarray]:
    """The trees' table, and [rows, channels] of what the linear readout leaves."""
    described, rows = examples.described, examples.rows
    features = np.hstack([described.at_origin(rows), described.at_target(rows, ahead)])
    found = linear.linear(features, ahead)
    return tree_table(features, found, ahead), examples.changes[:, ahead - 1] - found


def _error(linear: Changes, examples: Examples) -> float:
    steps = range(1, len(linear.weights) + 1)
    squares = (_residuals(linear, examples, ahead)[1] ** 2 for ahead in steps)
    return sum(float(np.nansum(own * examples.weights)) for own in squares)


def _sampled_cells(
    linear: Changes, described: Description, targets: np.ndarray, rows: np.ndarray, most: int
) -> list["Rows"]:
    """For each channel, the trees' examples. Each step ahead draws rows of its own."""
    examples, rng = Examples.of(described, targets, rows, most), np.random.default_rng(0)
    count = min(len(examples.rows), most // targets.shape[1] + 1)
    draw = partial(rng.choice, len(examples.rows), count, replace=False)
    parts = []
    for ahead in range(1, len(linear.weights) + 1):
        own = examples.only(np.sort(draw()))
        parts.append((*_residuals(linear, own, ahead), own.weights))
    table, residuals, weights = map(np.vstack, zip(*parts, strict=True))
    return [
        (table[known], residuals[known, channel], weights[known, channel])
        for channel, known in enumerate(~np.isnan(residuals.T))
    ]
