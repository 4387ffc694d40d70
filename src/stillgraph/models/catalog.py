"""The encoders that configs and saved models name, and the model that goes with each."""

from sklearn.base import TransformerMixin

from stillgraph.encoders import NETWORKS
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.mixture import Mixture
from stillgraph.models.auto.model import Auto
from stillgraph.models.boosting import Boosting
from stillgraph.models.propagation import LabelPropagation
from stillgraph.models.trained.settings import LAYERS, OwnModule, Stacked
from stillgraph.models.untrained import Untrained

ENCODERS: dict[str, type[BuiltinEncoder]] = {**NETWORKS, "auto": Mixture}
# The models that have no encoder and no readout, each with the class that lists its config keys.
BASELINES: dict[str, type] = {
    **dict.fromkeys(LAYERS, Stacked),
    "torch": OwnModule,
    "label_propagation": LabelPropagation,
    "boosting": Boosting,
}


def model_for(
    encoder: TransformerMixin, penalties: tuple[float, ...], metric: str | None, **options: bool
) -> Untrained:
    """`auto` optimises the metric. `options` are the flags of `Untrained`."""
    model = Untrained(encoder, penalties, **options)
    return Auto(**vars(model), metric=metric) if isinstance(encoder, Mixture) else model
