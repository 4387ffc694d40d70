"""A metric with its direction, and the table of all metrics."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from stillgraph.checks import check_choice
from stillgraph.errors import StillgraphError
from stillgraph.plugins import collected

Direction = Literal["maximize", "minimize"]


def from_sklearn(name: str, truth: np.ndarray, predicted: np.ndarray, **options: str) -> float:
    """Call a function of `sklearn.metrics`, which is too slow to import for every command."""
    from sklearn import metrics

    return getattr(metrics, name)(truth, predicted, **options)


@dataclass(frozen=True)
class Metric:
    """A function of scikit-learn's form, `function(y_true, y_pred)`, for each problem it suits.

    For regression and multilabel problems the function gets one output at a time, without the rows
    whose label is missing, and the results are averaged.
    """

    name: str
    title: str
    functions: Mapping[str, Callable[[np.ndarray, np.ndarray], float]]
    greater_is_better: bool = True
    percent: bool = True  # whether people read it in percent
    ranking: bool = False  # whether it takes one class's scores, and not predictions
    undefined: float = 0.0  # its value on rows that it cannot score, such as rows of one class

    def __call__(self, problem: str, truth: np.ndarray, predicted: np.ndarray) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # small folds often lack a class
            return float(self.functions[problem](truth, predicted))

    @property
    def direction(self) -> Direction:
        """As Optuna spells it."""
        return "maximize" if self.greater_is_better else "minimize"

    def merit(self, values: ArrayLike) -> np.ndarray:
        """The values, negated if need be so that greater is better."""
        return np.multiply(values, 1 if self.greater_is_better else -1)

    def best(self, values: ArrayLike) -> np.ndarray:
        """The index of the best value along the last axis. The first wins a tie."""
        merit = self.merit(values)
        top = merit.max(axis=-1, keepdims=True)
        return (merit >= top - 1e-12 * np.abs(top)).argmax(axis=-1)  # rounding breaks no tie

    def best_value(self, values: ArrayLike) -> np.ndarray:
        """The best value along the last axis."""
        return self.merit(self.merit(values).max(axis=-1))

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    @property
    def unit(self) -> str:
        return " %" if self.percent else ""

    def shown(self, value: float) -> str:
        """The number as people read it, without its unit."""
        if self.percent:
            return f"{100 * value:.1f}"
        if abs(value) >= 100:
            return f"{value:.0f}"
        return f"{value:.3f}" if 0.01 <= abs(value) < 10 else f"{value:.3g}"


@cache
def all_metrics() -> dict[str, Metric]:
    """Those that the modules of `tasks/metrics/` list."""
    found = collected("stillgraph.tasks.metrics", "METRICS", Metric)
    return {metric.name: metric for metric in found}


def metrics_for(problem: str) -> dict[str, Metric]:
    return {name: metric for name, metric in all_metrics().items() if problem in metric.functions}


def find_metric(name: str, problem: str) -> Metric:
    suitable = metrics_for(problem)
    if isinstance(name, str) and name in all_metrics() and name not in suitable:
        raise StillgraphError(
            f"the metric {name} does not suit a {problem} problem; "
            f"choose one of {', '.join(suitable)}, or make the problem "
            f"{' or '.join(all_metrics()[name].functions)}"
        )
    check_choice("metric", name, suitable)
    return suitable[name]
