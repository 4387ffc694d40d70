"""A metric with its direction, and the table of all metrics."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stillgraph.checks import check_flag
from stillgraph.errors import StillgraphError
from stillgraph.plugins import collected
from stillgraph.user_code import Function
from stillgraph.user_functions import METRIC, NameOrFunction, checked_array, is_function

Direction = Literal["maximize", "minimize"]
Marked = TypeVar("Marked", bound=Callable[..., Any])

TRAITS = "metric_traits"  # the attribute of a marked function, and the key of a stored config
_OF_FUNCTIONS = ("classification", "multilabel", "regression", "forecast")  # the problems
_ROUNDING = 1e-12  # a score below this is zero, whereas an error may have tiny units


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
    def traits(self) -> dict[str, bool]:
        """What it takes to read the scores of a user's function without its code."""
        return {"greater_is_better": self.greater_is_better, "ranking": self.ranking}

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

    def shown(self, value: float, typical: float | None = None) -> str:
        """The number as people read it, without its unit.

        Numbers that stand together get the same decimals from one `typical` size.
        """
        size = abs(value if typical is None else typical)
        if self.percent or 10 <= size < 100:
            decimals = 1
        elif size >= 100:
            decimals = 0
        elif size >= 0.01 or size <= _ROUNDING * self.greater_is_better:
            decimals = 3
        elif size >= 1e-4:
            decimals = 2 - math.floor(math.log10(size))
        else:
            return f"{value:.2e}"
        return f"{self.scale * value:z.{decimals}f}"


@cache
def all_metrics() -> dict[str, Metric]:
    """Those that the modules of `tasks/metrics/` list."""
    found = collected("stillgraph.tasks.metrics", "METRICS", Metric)
    return {metric.name: metric for metric in found}


def metrics_for(problem: str, chosen: NameOrFunction | None = None) -> dict[str, Metric]:
    """The built-in ones that suit the problem, and the `chosen` one if that is the user's."""
    found = [*all_metrics().values(), *([any_metric(chosen)] if chosen else [])]
    return {metric.name: metric for metric in found if problem in metric.functions}


def find_metric(given: NameOrFunction, problem: str) -> Metric:
    suitable = metrics_for(problem)
    if not (isinstance(given, str) and given in all_metrics()):
        METRIC.check(given, suitable)
    if problem not in (found := any_metric(given)).functions:
        raise StillgraphError(
            f"the metric {found.name} does not suit a {problem} problem; "
            f"choose one of {', '.join(suitable)}, or make the problem "
            f"{' or '.join(found.functions)}"
        )
    return found


def any_metric(given: NameOrFunction) -> Metric:
    """A built-in one or the user's function, for whichever problem."""
    METRIC.check(given, all_metrics())
    if not is_function(given):
        return all_metrics()[str(given)]
    function = METRIC.function(given)
    functions = dict.fromkeys(_OF_FUNCTIONS, partial(_value, function))
    return _own(function.path, functions, getattr(function.code, TRAITS, {}))


def stored_metric(name: str, config: Mapping[str, Any]) -> Metric | None:
    """That of a stored config, if it is known. A user's is not imported, and so cannot score."""
    traits = config.get(TRAITS)
    return _own(name, {}, traits) if isinstance(traits, dict) else all_metrics().get(name)


def metric(*, greater_is_better: bool = True, ranking: bool = False) -> Callable[[Marked], Marked]:
    """Mark your own metric as an error, or as one that takes scores. Others need no mark.

    A metric must be finite on a constant prediction, and must prefer right predictions to random
    ones. Links, and `fit` of a forecast, take only the built-in metrics.

    Parameters
    ----------
    greater_is_better : bool
        False for an error.
    ranking : bool
        True if it takes one class's scores, which are not probabilities, in place of predictions.

    Examples
    --------
    >>> import stillgraph
    >>> @stillgraph.metric(greater_is_better=False)
    ... def worst(y_true, y_pred):
    ...     return abs(y_true - y_pred).max()
    >>> model = stillgraph.NodeRegressor(metric=worst)
    """
    traits = {"greater_is_better": greater_is_better, "ranking": ranking}
    for name, value in traits.items():
        check_flag(name, value)

    def mark(function: Marked) -> Marked:
        setattr(function, TRAITS, traits)
        return function

    return mark


def _own(path: str, functions: Mapping[str, Any], traits: Mapping[str, object]) -> Metric:
    return Metric(
        path,
        path.rpartition(".")[2],
        functions,
        greater_is_better=bool(traits.get("greater_is_better", True)),
        percent=False,
        ranking=bool(traits.get("ranking")),
    )


def _value(function: Function, truth: np.ndarray, predicted: np.ndarray) -> float:
    result = function(truth.copy(), predicted.copy())
    value = float(checked_array(function, result, (), "one number"))
    if math.isfinite(value):
        return value
    if truth.min() == truth.max():  # as in a small fold; there ours need not be defined either
        return math.nan
    constant = predicted.min() == predicted.max()
    raise function.refusal(
        f"{value} on {len(truth):,} rows" + " that all have the same prediction" * bool(constant),
        "return a finite number there too, such as its worst value",
    )
