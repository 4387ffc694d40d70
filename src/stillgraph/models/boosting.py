"""Gradient-boosted trees: the baseline that reads the features and no edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from stillgraph.checks import check_integer, check_number
from stillgraph.data.splits import Split
from stillgraph.encoders.arrays import Arrays
from stillgraph.encoders.base import TrainedEncoder
from stillgraph.encoders.scaling import dense
from stillgraph.graph.structure import Graph, Inputs, Matrix, feature_count, level_of
from stillgraph.models.base import Direct, Fit, Fitted, Model, Stopwatch
from stillgraph.models.boosted import Boosted
from stillgraph.resources import require_memory
from stillgraph.tasks import Task
from stillgraph.threads import side_by_side

if TYPE_CHECKING:
    from stillgraph.readout.boosting.booster import Booster


@dataclass
class Boosting(Model):
    """Histogram boosting, which stops when the validation loss no longer falls.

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
        watch, table = Stopwatch(), _table(inputs)

        def fitted(split: Split) -> Fitted:
            # No tree can use a column with fewer non-zero values than a leaf has rows.
            useful = np.flatnonzero((table[split.train] != 0).sum(axis=0) >= self.leaf_rows)
            work = f"boosting on {len(targets):,} rows of {len(useful):,} columns"
            require_memory(20 * len(targets) * len(useful), work, "raise model.leaf_rows")
            x, rows = dense(table[:, useful]), np.r_[split.train, split.val]
            stops = np.arange(len(rows)) >= len(split.train)
            boosted = Boosted.fit(x[rows], targets[rows], stops, task, partial(self._booster, task))
            trees = TreesOnFeatures(level_of(inputs))
            trees.hold(boosted, useful, feature_count(inputs))
            return Fitted.of(Direct(trees), boosted.predict(x))

        found = side_by_side(fitted, splits)
        watch.lap("train")
        return Fit(found, watch.seconds)

    def _booster(self, task: Task, labels: np.ndarray) -> "Booster":
        from stillgraph.readout.boosting.booster import Booster  # Numba is slow to import

        regression = task.problem == "regression"
        return Booster(
            "squared_error" if regression else "log_loss",
            learning_rate=self.learning_rate,
            max_iter=self.rounds,
            max_leaf_nodes=self.leaves,
            max_depth=self.leaves,
            min_samples_leaf=self.leaf_rows,
            l2_regularization=self.l2,
            tol=1e-7 * (labels.var() if regression else 1),  # the stopping rule's is absolute
            random_state=self.random_state % 2**32,
        )


@dataclass(eq=False, repr=False)
class TreesOnFeatures(TrainedEncoder):
    """The fitted trees."""

    reads_edges = False

    task: str

    def hold(self, boosted: Boosted, columns: np.ndarray, features: int) -> None:
        self._boosted, self._columns, self.n_features_in_ = boosted, columns, features

    def state(self) -> Arrays:
        sizes = np.array([self.n_features_in_, len(self._boosted.parts)])
        return self._boosted.arrays("all") | {"columns": self._columns, "sizes": sizes}

    def load_state(self, arrays: Arrays) -> None:
        features, parts = arrays["sizes"].tolist()
        self.hold(Boosted.restore(arrays, "all", parts), arrays["columns"], features)

    def _transform(self, inputs: Inputs) -> np.ndarray:
        return self._boosted.predict(dense(_table(inputs)[:, self._columns]))


def _table(inputs: Inputs) -> Matrix:
    if isinstance(inputs, Graph):
        return inputs.compact_x
    sums = np.array([graph.x.sum(axis=0) for graph in inputs])
    sizes = np.array([[graph.nodes] for graph in inputs])
    return np.hstack([sizes, sums, sums / sizes])
