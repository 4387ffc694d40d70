"""Fit boosted trees, round by round."""

import math
from dataclasses import dataclass

import numpy as np

from stillgraph.readout import tree_loops
from stillgraph.readout.boosting.binning import bin_thresholds
from stillgraph.readout.boosting.losses import (
    AbsoluteError,
    Binomial,
    Loss,
    Multinomial,
    SquaredError,
)
from stillgraph.readout.trees import Trees

Rows = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # a table, its labels and their weights

_DRAWS = 256  # sets of columns that are drawn at a time


@dataclass(frozen=True)
class Booster:
    """scikit-learn's `HistGradientBoosting` estimators, with their names for the settings.

    They build a histogram of every column at every node, and only then draw the columns that the
    node may split on. Here the columns are drawn first, from the same random numbers, so the trees
    are the same up to rounding. A fit uses one thread, and several can run side by side.
    """

    loss: str  # log_loss, squared_error or absolute_error
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int = 31
    max_depth: int = 6
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    max_bins: int = 255
    n_iter_no_change: int = 10
    tol: float = 1e-7
    random_state: int = 0

    def fit(self, train: Rows, held: Rows | None = None) -> Trees:
        """The `held` rows say when to stop, and have no class that `train` lacks. No value of
        either table may be NaN."""
        (x, y, weights), count = train, len(train[0])
        held_x, held_y, held_weights = held or (x[:0], y[:0], None)
        loss, targets = self._loss_and_targets(np.r_[y, held_y])
        grower, start = _Grower(self, x, held_x, weights), loss.start(targets[:, :count], weights)
        sums, errors = start[:, None].repeat(targets.shape[1], axis=1), []
        own, others = ((targets[:, r], sums[:, r]) for r in (slice(count), slice(count, None)))
        for _ in range(self.max_iter):
            if held:
                errors.append(np.average(loss.of_rows(*others), weights=held_weights))
                if self._has_stalled(errors):
                    break
            derivatives = np.stack(loss.derivatives(*own), axis=1)
            derivatives *= 1 if weights is None else weights
            for output, pair in enumerate(derivatives.astype(np.float32)):
                leaves, values = grower.grow(pair)
                if isinstance(loss, AbsoluteError):
                    residuals = y - sums[0, :count]
                    for leaf in np.unique(leaves[:count]):
                        values[leaf] = np.median(residuals[leaves[:count] == leaf])
                values *= self.learning_rate
                sums[output] += values.take(leaves)
        return grower.trees(start, loss.logits)

    def _loss_and_targets(self, y: np.ndarray) -> tuple[Loss, np.ndarray]:
        if self.loss != "log_loss":
            kind = {"squared_error": SquaredError(), "absolute_error": AbsoluteError()}[self.loss]
            return kind, y[None].astype(np.float64)
        one_hot = (np.unique(y)[:, None] == y).astype(np.float64)
        return (Multinomial(), one_hot) if len(one_hot) > 2 else (Binomial(), one_hot[1:])

    def _has_stalled(self, errors: list[float]) -> bool:
        recent = errors[-self.n_iter_no_change - 1 :]
        return len(recent) > self.n_iter_no_change and min(recent[1:]) >= recent[0] - self.tol


class _Grower:
    """A binned table, and the trees that have been grown on it."""

    def __init__(
        self, booster: Booster, x: np.ndarray, held: np.ndarray, weights: np.ndarray | None
    ) -> None:
        columns = np.vstack([x, held], dtype=np.result_type(x, np.float32)).T.copy()
        found = bin_thresholds(columns[:, : len(x)], booster.max_bins, weights)
        self._bin_counts = np.array([len(own) + 1 for own in found])
        self._thresholds = np.full((len(columns), tree_loops.MOST_BINS), np.inf)
        for row, own in zip(self._thresholds, found, strict=True):
            row[: len(own)] = own
        self._bins: np.ndarray = np.empty(columns.shape, np.uint8)
        tree_loops.find_bins(columns, self._thresholds, self._bins)

        seeds = np.random.RandomState(booster.random_state)
        _, seed = (seeds.randint(np.iinfo(np.uint32).max, dtype="u8") for _ in range(2))
        self._rng, self._room = np.random.default_rng(seed), 2 * booster.max_leaf_nodes - 1
        self._drawn = math.ceil(booster.max_features * len(columns))
        self._draws: np.ndarray = np.empty((0, self._drawn), np.intp)
        self._limits = booster.max_depth, booster.min_samples_leaf, float(booster.l2_regularization)
        self._grown: list[tuple[np.ndarray, np.ndarray]] = []

    def grow(self, derivatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add a tree. Returns each row's leaf, and the nodes' values for the caller to change."""
        while len(self._draws) < self._room:
            masks = np.tile(np.arange(len(self._bins)) < self._drawn, (_DRAWS, 1))
            drawn = self._rng.permuted(masks, axis=1).nonzero()[1].reshape(_DRAWS, -1)
            self._draws = np.vstack([self._draws, drawn])
        places = np.zeros((self._room, tree_loops.PLACES), np.intp)
        sums = np.zeros((self._room, tree_loops.SUMS))
        leaves = np.empty(self._bins.shape[1], np.intp)
        given = self._bins, self._bin_counts, derivatives, self._draws, self._limits
        count, used = tree_loops.grow_tree(*given, places, sums, leaves)
        self._draws = self._draws[used:]
        self._grown.append((places[:count], sums[:count, tree_loops.VALUE]))
        return leaves, self._grown[-1][1]

    def trees(self, start: np.ndarray, logits: bool) -> Trees:
        sizes = [len(values) for _, values in self._grown]
        places, values = (np.concatenate(own) for own in zip(*self._grown, strict=True))
        roots, first = np.cumsum([0, *sizes[:-1]]), places[:, tree_loops.FIRST_CHILD, None]
        children = roots.repeat(sizes)[:, None] + first + [0, 1]
        return Trees(
            roots=roots.reshape(-1, len(start)),
            column=places[:, tree_loops.COLUMN].astype(np.int32),
            threshold=self._thresholds[places[:, tree_loops.COLUMN], places[:, tree_loops.BIN]],
            children=np.where(first, children, np.arange(len(first))[:, None]).astype(np.int32),
            value=values,
            start=start,
            depth=places[:, tree_loops.DEPTH].max(keepdims=True),
            logits=np.array([logits]),
        )
