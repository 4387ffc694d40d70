"""Optuna's median rule, applied by a worker to the learning curves of the earlier trials."""

from dataclasses import dataclass

import numpy as np
import optuna

from stillgraph.models.base import Curve
from stillgraph.models.trained.model import Pruning
from stillgraph.tasks.metric import Metric, any_metric

_LEAST_TRIALS, _LEAST_EPOCHS, _LEAST_SPLITS = 3, 30, 3  # before anything is pruned
_EVERY_EPOCHS = 10


@dataclass(frozen=True)
class MedianPruning(Pruning):
    """A split is judged by its own validation rows alone, which the `strict` protocol needs.
    Under `shared`, a whole trial also ends when its mean over the first splits lags."""

    earlier: list[list[Curve]]  # for each trial, those of the splits that it reached
    metric: str
    protocol: str

    def stops_split(self, split: int, val: list[float]) -> bool:
        if len(val) < _LEAST_EPOCHS or len(val) % _EVERY_EPOCHS:
            return False
        others = [curves[split] for curves in self.earlier if len(curves) > split]
        so_far = [self._best(curve["val"][: len(val)]) for curve in others if not curve["pruned"]]
        return self._lags(self._best(val), so_far)

    def stops_trial(self, curves: list[Curve]) -> bool:
        if self.protocol != "shared" or len(curves) < _LEAST_SPLITS:
            return False
        others = [other[: len(curves)] for other in self.earlier if len(other) > len(curves)]
        if not all(curve["val"] for curve in curves):  # a split diverged
            return False
        others = [other for other in others if all(curve["val"] for curve in other)]
        own, *means = (np.mean([self._best(c["val"]) for c in one]) for one in [curves, *others])
        return self._lags(float(own), list(map(float, means)))

    @property
    def _metric(self) -> Metric:
        return any_metric(self.metric)

    def _best(self, values: list[float]) -> float:
        return float(self._metric.best_value(values))

    def _lags(self, value: float, others: list[float]) -> bool:
        """The pruner is asked in a study in memory, which holds only what this trial may see."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        pruner = optuna.pruners.MedianPruner(n_startup_trials=_LEAST_TRIALS)
        study = optuna.create_study(direction=self._metric.direction, pruner=pruner)
        study.add_trials(optuna.create_trial(value=v, intermediate_values={0: v}) for v in others)
        trial = study.ask()
        trial.report(value, 0)
        return trial.should_prune()
