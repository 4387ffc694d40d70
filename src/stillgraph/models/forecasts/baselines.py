"""The simple forecasts that a model is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.encoders.series.lags import OwnLags
from stillgraph.graph.series import Series
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fit, Fitted, Model
from stillgraph.models.forecasts.linear import LinearForecasting
from stillgraph.models.forecasts.predictors import Repeat
from stillgraph.tasks import Task


@dataclass(frozen=True)
class Repeating(Model):
    season: int

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        predictor, series = Repeat(self.season), cast(Series, inputs)
        fitted = Fitted(lambda rows: predictor.forecast(series, rows)[:, None], lambda _: predictor)
        return Fit([fitted] * len(splits), {})


def baselines(season: int | None) -> dict[str, Model]:
    """With no season, the seasonal value is the last one."""
    return {
        "last_value": Repeating(1),
        "seasonal": Repeating(season or 1),
        "autoregression": LinearForecasting(OwnLags()),
    }
