"""The encoders that configs and saved models name, and the model that goes with each."""

from sklearn.base import TransformerMixin

from stillgraph.encoders import NETWORKS
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.models.auto.mixture import Mixture
from stillgraph.models.auto.model import Auto
from stillgraph.models.untrained import Untrained

ENCODERS: dict[str, type[BuiltinEncoder]] = {**NETWORKS, "auto": Mixture}


def model_for(
    encoder: TransformerMixin, penalties: tuple[float, ...], **options: bool
) -> Untrained:
    """`options` are the flags of `Untrained`."""
    return (Auto if isinstance(encoder, Mixture) else Untrained)(encoder, penalties, **options)
