"""The encoders that configs and saved models name, and the model that goes with each."""

from typing import Any

from sklearn.base import TransformerMixin

from stillgraph.encoders import NETWORKS, HopMeans
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.series.base import SeriesEncoder
from stillgraph.encoders.series.dyngesn import DynGESN
from stillgraph.encoders.series.lags import OwnLags
from stillgraph.encoders.series.surroundings import Surroundings
from stillgraph.models.auto.kernel import Kernel
from stillgraph.models.auto.model import Auto
from stillgraph.models.auto.stacking.predictor import TwoStages
from stillgraph.models.base import Direct, Model, Predictor
from stillgraph.models.boosting import Boosting, TreesOnFeatures
from stillgraph.models.forecasts.auto import AutoForecasting
from stillgraph.models.forecasts.linear import LinearForecasting
from stillgraph.models.history.blend import Blended
from stillgraph.models.linear import Linear
from stillgraph.models.links.model import LinkBoosting
from stillgraph.models.propagation import LabelPropagation, Propagated, SpreadLabels
from stillgraph.models.trained.network import TrainedNetwork
from stillgraph.models.trained.settings import LAYERS, OwnModule, Stacked
from stillgraph.models.untrained import Untrained

ENCODERS: dict[str, type[BuiltinEncoder]] = {**NETWORKS, "auto": Mixture, "hop_means": HopMeans}
AUTO_FORECAST = "auto_forecast"  # what `auto` means on a series
ENCODERS |= {"dyngesn": DynGESN, AUTO_FORECAST: Surroundings}
# The models that have no encoder and no readout, each with the class that lists its config keys.
BASELINES: dict[str, type] = {
    **dict.fromkeys(LAYERS, Stacked),
    "torch": OwnModule,
    "label_propagation": LabelPropagation,
    "boosting": Boosting,
    "links": LinkBoosting,
}


# Everything that a saved model may name.
SAVED_ENCODERS: dict[str, type[BuiltinEncoder]] = ENCODERS | {
    "trained": TrainedNetwork,
    "trees": TreesOnFeatures,
    "spread_labels": SpreadLabels,
    "own_lags": OwnLags,
    "blended": Blended,
}
PREDICTORS: dict[str, type[Predictor]] = {
    kind.kind: kind for kind in (Linear, Kernel, TwoStages, Direct, Propagated)
}


def model_for(
    encoder: TransformerMixin,
    penalties: tuple[float, ...],
    metric: str | None,
    exact: bool = False,
    **options: Any,
) -> Untrained:
    """`metric` and `exact` are for `Auto`. `options` are the other fields of `Untrained`."""
    if isinstance(encoder, Mixture):
        return Auto(encoder, penalties, metric=metric, exact=exact, **options)
    return Untrained(encoder, penalties, **options)


def forecasting_with(
    encoder: SeriesEncoder, penalties: tuple[float, ...], per_sample: bool
) -> Model:
    """`auto` chooses among penalties of its own."""
    if isinstance(encoder, Surroundings):
        return AutoForecasting(encoder)
    return LinearForecasting(encoder, penalties, per_sample)
