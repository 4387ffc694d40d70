"""Fit a forecaster. `stillgraph fit` backtests it first, and then refits it on every step."""

from collections.abc import Iterator
from itertools import product
from time import monotonic
from typing import cast

import numpy as np
from sklearn.base import clone

from stillgraph.calibration.bands import Bands
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.series.holdout import SeriesHoldout
from stillgraph.data.own.series.layout import SeriesLayout
from stillgraph.data.series_dataset import before_test
from stillgraph.data.splits import Split
from stillgraph.encoders.series.dyngesn import DynGESN
from stillgraph.encoders.series.seasons import find_seasons
from stillgraph.encoders.series.surroundings import Surroundings
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.backtest import Backtest
from stillgraph.evaluation.selecting import Labelled, Winner, select
from stillgraph.files import Json
from stillgraph.graph.series import Series
from stillgraph.models.base import Model
from stillgraph.models.catalog import forecasting_with
from stillgraph.models.forecasts.auto import AutoForecasting
from stillgraph.models.forecasts.baselines import Repeating, baselines
from stillgraph.models.forecasts.linear import PENALTIES, LinearForecasting, training_part
from stillgraph.models.forecasts.predictors import Repeat
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.tasks.forecast import FORECAST
from stillgraph.tuning.searching import SearchOptions

_CLEARLY = 0.98  # a baseline replaces the model if its validation error is below this share
_SEARCH_SHARE = 0.5  # of the budget; the test and the refit take the rest
# Of DynGESN, with the likeliest first: units, radius, input scale and leak.
_GRID = list(product((64, 256), (0.5, 0.9, 0.1), (0.1, 0.5), (0.6, 0.9, 0.3)))


def fit_and_backtest(
    holdout: SeriesHoldout, options: SearchOptions, earlier: ForecastModel | None = None
) -> ForecastModel:
    """The test period chooses nothing, and no model is refitted during it.

    An `earlier` model's settings are the only candidate.
    """
    started, dataset, split = monotonic(), holdout.dataset, holdout.split
    series, data = holdout.reading.series, Labelled(dataset.inputs, dataset.labels, dataset.task)
    seen, metric = Split(split.train, split.val), dataset.task.metric(options.metric)
    seasons = find_seasons(training_part(series, seen))
    candidates = [_like(earlier, holdout)] if earlier else _candidates(series, options, started)
    winners = {"model": select(candidates, data, seen, metric)}
    for name, model in baselines(seasons[0] if seasons else None).items():
        winners[name] = select([model], data, seen, metric)
    errors = {name: cast(float, own.on_folds.score) for name, own in winners.items()}
    best = min(errors, key=lambda name: errors[name] * (_CLEARLY if name == "model" else 1))
    chosen = options.model if best == "model" else best
    if earlier is None:
        winners["model"] = winners[best]
    else:
        chosen = (earlier.evaluation or {}).get("chosen", options.model)

    def backtest(train: np.ndarray, rows: np.ndarray) -> Backtest:
        forecasts = {name: own.fit_on(train).scores(rows)[:, 0] for name, own in winners.items()}
        return Backtest(series, rows, dataset.labels[rows], forecasts)

    val, test = backtest(seen.train, seen.val), backtest(before_test(dataset, split), split.test)
    evaluation: Json = {
        "problem": FORECAST,
        "metric": metric.name,
        "names": list(holdout.reading.encoding.names),
        "horizon": series.horizon,
        "step": str(series.clock),
        "seasons": seasons,
        "chosen": chosen,
        "split": holdout.description,
        "rows": {part: len(rows) for part, rows in split.parts.items()},
        "origins": len(np.unique(split.test // series.nodes)),
        "val": val.scores(),
        "test": test.scores(),
        **test.intervals(metric.name, options.seed),
        "by_step": test.by_step(),
        "by_channel": test.by_channel(),
        "coverage": test.coverage(_bands(val)),
        "examples": test.examples(),
    }
    predictor = winners["model"].fit_on(dataset.labelled).predictor(0)
    return ForecastModel(
        predictor=predictor,
        settings={},
        encoding=holdout.reading.encoding,
        layout=holdout.reading.layout,
        bands=_bands(test),
        evaluation=evaluation | {"seconds": monotonic() - started},
    )


def forecast_model(winner: Winner, encoding: Encoding, layout: SeriesLayout) -> ForecastModel:
    """Fitted on its split's training rows, with intervals from the validation rows."""
    series, val = cast(Series, winner.data.inputs), winner.split.val
    scores = winner.fit_on(winner.split.train).scores(val)[:, 0]
    bands = Bands.of(series, val, winner.data.labels[val], scores)
    return ForecastModel(
        predictor=winner.predictor, settings={}, encoding=encoding, layout=layout, bands=bands
    )


def _bands(found: Backtest) -> Bands:
    return Bands.of(found.series, found.rows, found.labels, found.forecasts["model"])


def _like(earlier: ForecastModel, holdout: SeriesHoldout) -> Model:
    """Its readout's penalty and its number of trees follow the new validation period."""
    start, step = holdout.description["first_test"], str(holdout.reading.layout.clock)
    if step != str(earlier.layout.clock):
        raise StillgraphError(
            f"the model's step is {earlier.layout.clock}, but that of this series is {step}; give "
            "a series like the fitted one, or fit a new model"
        )
    if earlier.evaluation and start < (before := earlier.evaluation["split"]["first_test"]):
        raise StillgraphError(
            f"these steps would be tested from {start}, but those up to {before} chose the model; "
            "give a series that ends later, or fit a new model"
        )
    if isinstance(predictor := earlier.predictor, Repeat):
        return Repeating(predictor.season)
    return forecasting_with(clone(predictor.encoder), PENALTIES, per_sample=True)


def _candidates(series: Series, options: SearchOptions, started: float) -> Iterator[Model]:
    if options.model == "auto":
        yield AutoForecasting(Surroundings(options.seed))
        return
    kinds = (False,) if series.edge_steps is None else (False, True)
    for (units, radius, input_scale, leak), lasting in product(_GRID, kinds):
        yield LinearForecasting(DynGESN(units, radius, leak, input_scale, lasting, options.seed))
        if monotonic() - started > _SEARCH_SHARE * options.budget:
            return
