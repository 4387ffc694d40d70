"""An encoder of series with a ridge readout for each step ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, cast

import numpy as np
from sklearn.base import clone

from stillgraph.data.splits import Split
from stillgraph.encoders.series.base import Description, SeriesEncoder
from stillgraph.graph.series import SERIES, Series
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.models.forecasts.examples import Examples
from stillgraph.models.forecasts.predictors import Changes
from stillgraph.readout.base import check_penalties
from stillgraph.readout.ridge import Ridge
from stillgraph.tasks import Task

PENALTIES = check_penalties(10.0 ** np.arange(-6, 2))
_MOST_CELLS, _LEAST_ROWS = 400_000, 20_000  # of rows times outputs; and of rows, in any case
_INCOMPLETE_WEIGHT = 0.02  # of a row whose node is too young to have all features


@dataclass(frozen=True)
class LinearForecasting(Model):
    encoder: SeriesEncoder
    penalties: tuple[float, ...] = PENALTIES
    per_sample: bool = True
    described: Description | None = field(default=None, repr=False)  # once it is `prepared`

    @property
    def level(self) -> str:
        return SERIES

    @property
    def variants(self) -> int:
        return len(self.penalties)

    @property
    def readout(self) -> Ridge:
        return Ridge(self.penalties, per_sample=self.per_sample)

    def only(self, variant: int) -> Self:
        return replace(self, penalties=(self.penalties[variant],))

    def prepared(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> Self:
        series = cast(Series, inputs)
        encoder = clone(self.encoder).fit(training_part(series, split))
        return replace(self, encoder=encoder, described=encoder.describe(series))

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, fitted = Stopwatch(), []
        for split in splits:
            model = self if self.described else self.prepared(inputs, targets, split, task)
            watch.lap("embed")
            predictors = model.predictors(targets, split.train)
            scores = partial(_scores, predictors, cast(Description, model.described))
            fitted.append(Fitted(scores, predictors.__getitem__))
            watch.lap("readout")
        return Fit(fitted, watch.seconds)

    def predictors(self, targets: np.ndarray, train: np.ndarray) -> list[Changes]:
        """One for each penalty."""
        described = cast(Description, self.described)
        most = max(_LEAST_ROWS, _MOST_CELLS // targets.shape[1])
        examples = Examples.of(described, targets, train, most)
        rows, (_, horizon, channels) = examples.rows, examples.changes.shape
        at_origin, found = described.at_origin(rows), []
        trust = np.where(described.is_complete(rows), 1, _INCOMPLETE_WEIGHT)
        for step in range(horizon):
            features = np.hstack([at_origin, described.at_target(rows, step + 1)])
            for channel in range(channels):
                changes, weights = (
                    examples.changes[:, step, [channel]],
                    examples.weights[:, channel],
                )
                (path,) = self.readout.fit(
                    features, changes, [np.arange(len(rows))], [weights * trust]
                )
                found.append(np.vstack([path.weights[:, :, 0], path.intercept.T]))
        by_penalty = np.reshape(found, (horizon, channels, *found[0].shape)).transpose(3, 0, 2, 1)
        return [Changes(self.encoder, np.ascontiguousarray(own)) for own in by_penalty]


def training_part(series: Series, split: Split) -> Series:
    """Up to the last target of the training rows."""
    return series.before(split.train.max() // series.nodes + series.horizon + 1)


def _scores(predictors: list[Changes], described: Description, rows: np.ndarray) -> np.ndarray:
    return np.stack([own.from_description(described, rows) for own in predictors], axis=1)
