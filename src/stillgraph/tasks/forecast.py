"""The next values of a series."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.tasks.metric import Metric
from stillgraph.tasks.regression import Regression

FORECAST = "forecast"


@dataclass(frozen=True)
class Forecast(Regression):
    """A row is a node at an origin. It has an output for each step ahead and each channel, and a
    metric pools all of them that are known."""

    problem = FORECAST

    def comparisons(
        self, metric: Metric, labels: np.ndarray, scores: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        known = ~np.isnan(labels)
        yield labels[known], scores[known]


def check_forecasting(model: str, forecasts: bool, problem: str) -> None:
    """Refuse a model that `forecasts` for another problem, and any other model for a forecast."""
    if forecasts and problem != FORECAST:
        raise StillgraphError(
            f"the model {model} forecasts a series, but the problem is {problem}; choose the model "
            "auto, or give a series and the problem forecast"
        )
    if problem == FORECAST and not forecasts:
        raise StillgraphError(f"the model {model} cannot forecast a series; choose auto or dyngesn")
