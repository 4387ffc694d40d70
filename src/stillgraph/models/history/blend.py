"""Boosted trees and a ridge readout, averaged. It is `auto` for rows that follow each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from stillgraph.data.splits import Split, folds_of
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.base import TrainedEncoder
from stillgraph.encoders.views import rescaling
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.base import Direct, Fit, Fitted, Model, Stopwatch
from stillgraph.models.boosted import Boosted
from stillgraph.models.history.screening import correlations
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.tasks import Task

if TYPE_CHECKING:
    from stillgraph.readout.boosting.booster import Booster

_PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6)
_SHARES = (0.0, 0.25, 0.75, 1.0)  # of the trees, which otherwise have one half
_CELLS_A_SECOND = 5e7  # rows times columns that all trees of a fit may read, by the budget
_LEAST_ROUNDS, _MOST_ROUNDS = 60, 800
_LEAST_TREE_ROWS = 2000
_LEAST_FACTOR = 0.1  # of a feature in the readout, where the typical one has about 1
_LARGE = 30_000  # training rows, from which the trees have more leaves


@dataclass(eq=False, repr=False)
class Blended(TrainedEncoder):
    """The fitted parts. `share` is that of the trees."""

    reads_edges = False
    task = "node"

    penalty: float
    rounds: int
    share: float

    def hold(self, scales: Arrays, path: RidgePath, boosted: Boosted) -> Self:
        self._scales, self._path, self._boosted = scales, path, boosted
        self.n_features_in_ = len(path.weights)
        return self

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's rough share of the scores."""
        linear = np.abs(self._path.weights).reshape(self.n_features_in_, -1).sum(axis=1)
        trees = self._boosted.gains(self.n_features_in_)
        parts = ((1 - self.share, linear), (self.share, trees))
        return np.sum([share * own / (own.sum() or 1) for share, own in parts], axis=0)

    def state(self) -> Arrays:
        ridge = {"weights": self._path.weights, "intercept": self._path.intercept}
        trees = self._boosted.arrays("all") | {"parts": np.array([len(self._boosted.parts)])}
        return prefixed("scales", self._scales) | ridge | trees

    def load_state(self, arrays: Arrays) -> None:
        path = RidgePath((self.penalty,), arrays["weights"], arrays["intercept"])
        self.hold(under("scales", arrays), path, Boosted.restore(arrays, "all", arrays["parts"][0]))

    def _transform(self, inputs: Inputs) -> np.ndarray:
        x = cast(Graph, inputs).x
        linear = self._path.scores(_tamed(x, self._scales))[:, 0]
        return linear + self.share * (self._boosted.predict(x) - linear) if self.share else linear


@dataclass(frozen=True)
class Blend(Model):
    """The validation rows choose its settings, unless they are given. No other row sets a scale."""

    budget: float = 60.0
    metric: str | None = None
    seed: int = 0
    settings: Blended | None = None
    # The training rows that `settings` were fitted on, if they are fitted.
    train: np.ndarray | None = field(default=None, repr=False)

    def prepared(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> "Blend":
        if self.settings is not None:
            return self
        if not len(split.val):
            split = folds_of(task, task.labels(targets), split.train, groups=split.groups)[0]
        tuned = self._tuned(cast(Graph, inputs).x, targets, split, task)
        return replace(self, settings=tuned, train=split.train)

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, found = Stopwatch(), []
        for split in splits:
            model = self.prepared(inputs, targets, split, task)
            blended = model._fitted(cast(Graph, inputs).x, targets, split.train, task)
            found.append(_lazily(Direct(blended), cast(Graph, inputs)))
        watch.lap("train")
        return Fit(found, watch.seconds)

    def _tuned(self, x: np.ndarray, targets: np.ndarray, split: Split, task: Task) -> Blended:
        scales, path = _ridge(x[split.train], targets[split.train], _PENALTIES, task)
        truth, held = targets[split.val], x[split.val]
        linear = path.scores(_tamed(held, scales))
        best = int(np.argmin([task.loss(own, truth) for own in linear.swapaxes(0, 1)]))
        boosted = self._boosted(x, targets, split, task, None)
        rounds = int(np.median([len(trees.roots) for _, trees in boosted.parts] or [0]))
        share = _share(linear[:, best], boosted.predict(held), truth, task) if rounds else 0.0
        return Blended(_PENALTIES[best], rounds, share).hold(scales, path.only(best), boosted)

    def _fitted(self, x: np.ndarray, targets: np.ndarray, train: np.ndarray, task: Task) -> Blended:
        settings = cast(Blended, self.settings)
        if self.train is not None and np.array_equal(train, self.train):
            return settings
        scales, path = _ridge(x[train], targets[train], (settings.penalty,), task)
        rounds = settings.rounds * bool(settings.share)
        boosted = self._boosted(x, targets, Split(train), task, rounds)
        return Blended(**settings.get_params()).hold(scales, path, boosted)

    def _boosted(
        self, x: np.ndarray, targets: np.ndarray, split: Split, task: Task, rounds: int | None
    ) -> Boosted:
        """As many rounds as the budget allows, with longer steps if those are few. If even the
        fewest take too long, only the last training rows are used, or there are no trees."""
        outputs = 1 if (task.problem, task.outputs) == ("classification", 2) else task.outputs
        columns = min(x.shape[1], max(12, round(2 * x.shape[1] ** 0.5)))
        work = _CELLS_A_SECOND * max(self.budget, 10) / (outputs * (columns + 20))
        train = split.train[-max(_LEAST_TREE_ROWS, int(work / _LEAST_ROUNDS)) :]
        most = min(_MOST_ROUNDS, int(work / max(len(train), _LEAST_TREE_ROWS)))
        if rounds == 0 or most < _LEAST_ROUNDS / 3:
            return Boosted([], np.zeros(task.outputs))
        rows, stops = np.r_[train, split.val], np.arange(len(train) + len(split.val)) >= len(train)

        def booster_for(labels: np.ndarray) -> "Booster":
            from stillgraph.readout.boosting.booster import Booster  # Numba is slow to import

            numbers = task.problem == "regression"
            errors = "absolute_error" if self.metric == "mae" else "squared_error"
            step = float(np.clip(20 / most, 0.04, 0.3))
            return Booster(
                errors if numbers else "log_loss",
                learning_rate=step,
                max_iter=rounds or most,
                max_leaf_nodes=31 if len(train) >= _LARGE else 12,
                min_samples_leaf=int(np.clip(len(train) // 40, 3, 30)),
                l2_regularization=float(np.clip(len(train) / 200, 1, 10)),
                max_features=columns / x.shape[1],
                max_bins=63,
                n_iter_no_change=max(8, round(1.2 / step)),
                tol=1e-6 * (labels.var() if numbers else 1),
                random_state=self.seed % 2**32,
            )

        return Boosted.fit(x[rows], targets[rows], stops, task, booster_for)


def _lazily(predictor: Direct, graph: Graph) -> Fitted:
    def scores(rows: np.ndarray) -> np.ndarray:
        return predictor.scores(Graph(graph.x[rows], graph.edges))[:, None]

    return Fitted(scores, lambda _: predictor)


def _ridge(
    x: np.ndarray, targets: np.ndarray, penalties: tuple[float, ...], task: Task
) -> tuple[Arrays, RidgePath]:
    """A feature that tells little on its own is penalised more, since most features are such."""
    scales = rescaling.measure_scales(Graph(x, np.empty((2, 0), np.int64)))
    scales |= {"low": x.min(axis=0), "high": x.max(axis=0)}
    tamed = _tamed(x, scales)
    merits = correlations(tamed, targets)
    factors = _LEAST_FACTOR + merits / (np.sqrt(np.mean(merits**2)) or 1)
    tamed *= factors
    readout = Ridge(penalties, per_sample=True, standardise=False)
    (path,) = readout.fit(tamed, targets, [np.arange(len(x))], [task.sample_weight(targets)])
    return scales, replace(path, weights=path.weights * factors[:, None, None])


def _tamed(x: np.ndarray, scales: Arrays) -> np.ndarray:
    """Within the training rows' range, which counts and ages outgrow, and without heavy tails."""
    clipped = Graph(x.clip(scales["low"], scales["high"]), np.empty((2, 0), np.int64))
    return cast(Graph, rescaling.rescaled(clipped, scales)).x


def _share(linear: np.ndarray, trees: np.ndarray, truth: np.ndarray, task: Task) -> float:
    """One half, unless another share lowers the squared error by two standard errors."""
    units = task.units(np.nan_to_num(truth))

    def errors(share: float) -> np.ndarray:
        return np.nansum(np.square((linear + share * (trees - linear) - truth) / units), axis=1)

    gains = np.array([errors(0.5) - errors(share) for share in _SHARES])
    clear = gains.mean(axis=1) > 2 * gains.std(axis=1) / np.sqrt(len(truth))
    return _SHARES[int(np.argmax(gains.mean(axis=1) * clear))] if clear.any() else 0.5
