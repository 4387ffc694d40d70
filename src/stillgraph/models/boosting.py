"""Gradient-boosted trees: the baseline that reads the features and no edge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.checks import check_integer, check_number
from stillgraph.data.splits import Split
from stillgraph.encoders.scaling import dense
from stillgraph.graph.structure import Graph, Inputs, Matrix
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.resources import require_memory
from stillgraph.tasks import Task


@dataclass
class Boosting(Model):
    """scikit-learn's histogram boosting, which stops when the validation loss no longer falls.

    A graph is described by its node count, and the sum and mean of its nodes' features.
    """

    learning_rate: float = 0.1
    rounds: int = 300
    leaves: int = 31
    leaf_rows: int = 20  # the fewest training rows in a leaf
    l2: float = 0.0
    random_state: int = 0

    def __post_init__(self) -> None:
        check_number("model.learning_rate", self.learning_rate, allow_zero=False)
        check_number("model.l2", self.l2)
        for name, least in {"rounds": 1, "leaves": 2, "leaf_rows": 1}.items():
            check_integer(f"model.{name}", getattr(self, name), least)

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, table, fitted = Stopwatch(), _table(inputs), []
        for split in splits:
            # No tree can use a column with fewer non-zero values than a leaf has rows.
            useful = (table[split.train] != 0).sum(axis=0) >= self.leaf_rows
            work = f"boosting on {len(targets):,} rows of {useful.sum():,} columns"
            require_memory(20 * len(targets) * int(useful.sum()), work, "raise model.leaf_rows")
            x = dense(table[:, np.flatnonzero(useful)])
            scores = task.constant_scores(task.labels(targets[split.train]), len(targets))
            if useful.any():
                self._fill(scores, x, targets, split, task)
            fitted.append(Fitted(scores[:, None].__getitem__))
        watch.lap("train")
        return Fit(fitted, watch.seconds)

    def _fill(
        self, scores: np.ndarray, x: np.ndarray, targets: np.ndarray, split: Split, task: Task
    ) -> None:
        """Replace the constant scores, in each output whose training targets vary."""
        if task.problem == "classification":
            labels = np.where(np.isnan(targets[:, 0]), np.nan, task.labels(targets))
            if found := self._predict(x, labels, split, classes=True):
                scores[:, found[0]] = found[1]
            return
        for output, column in enumerate(targets.T):
            if found := self._predict(x, column, split, classes=task.problem == "multilabel"):
                scores[:, output] = found[1][:, -1]

    def _predict(
        self, x: np.ndarray, y: np.ndarray, split: Split, *, classes: bool
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The classes that the training rows have, and a column of scores for each."""
        from sklearn import ensemble  # slow to import

        train, val = (rows[~np.isnan(y[rows])] for rows in (split.train, split.val))
        if len(seen := np.unique(y[train])) < 2:
            return None
        trees = ensemble.HistGradientBoostingRegressor()
        if classes:
            trees, val = ensemble.HistGradientBoostingClassifier(), val[np.isin(y[val], seen)]
        else:  # the stopping rule has an absolute tolerance
            trees.set_params(tol=1e-7 * y[train].var())
        trees.set_params(
            learning_rate=self.learning_rate,
            max_iter=self.rounds,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=self.leaf_rows,
            l2_regularization=self.l2,
            early_stopping=bool(len(val)),
            random_state=self.random_state % 2**32,
        )
        trees.fit(x[train], y[train], **({"X_val": x[val], "y_val": y[val]} if len(val) else {}))
        if classes:
            return seen.astype(np.int64), trees.predict_proba(x)
        return np.zeros(1, np.int64), trees.predict(x)[:, None]


def _table(inputs: Inputs) -> Matrix:
    if isinstance(inputs, Graph):
        return inputs.compact_x
    sums = np.array([graph.x.sum(axis=0) for graph in inputs])
    sizes = np.array([[graph.nodes] for graph in inputs])
    return np.hstack([sizes, sums, sums / sizes])
