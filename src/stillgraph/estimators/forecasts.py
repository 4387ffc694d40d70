"""The estimator that forecasts."""

from collections.abc import Sequence

import pandas as pd

from stillgraph.data.own.sources import Source
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Estimator
from stillgraph.persistence.forecast_model import ForecastModel


class Forecaster(Estimator):
    """Forecast each node's next values. `fit(..., problem="forecast")` and `load` give one.

    Attributes
    ----------
    evaluation_ : dict or None
        The scores of the backtest.

    Examples
    --------
    >>> from stillgraph import fit
    >>> series = {"time": range(60), "north": [1, 2, 6] * 20, "south": [50, 20, 30] * 20}
    >>> model = fit(nodes=series, problem="forecast", horizon=2)
    >>> model.predict(nodes=series, ids=["south"]).round().to_dict("list")
    {'id': ['south', 'south'], 'time': [60, 61], 'prediction': [50.0, 20.0]}
    """

    level = ForecastModel.level
    _fitted: ForecastModel

    def fit(self, *data: object) -> None:
        raise StillgraphError('a Forecaster is fitted by stillgraph.fit(..., problem="forecast")')

    def predict(
        self,
        edges: Source = None,
        nodes: Source = None,
        *,
        ids: Sequence[object] | None = None,
        coverage: float | None = None,
    ) -> pd.DataFrame:
        """Forecast the steps that follow the last one in `nodes`.

        Parameters
        ----------
        edges, nodes
            Files or data frames like the fitted ones. One table alone is the series.
        ids : list, optional
            The nodes to forecast. By default all are.
        coverage : float, optional
            Add intervals that hold this share of the values, such as 0.9.

        Returns
        -------
        DataFrame
            `id`, `time`, `prediction` and any `lower` and `upper`, as `stillgraph predict` writes.
        """
        if nodes is None:
            edges, nodes = None, edges
        return self._fitted.forecast(self._fitted.read(edges, nodes), ids, coverage)
