"""From a saved folder back to a fitted model."""

from pathlib import Path

from safetensors import SafetensorError
from sklearn.base import clone

from stillgraph.addresses import MissingPassword
from stillgraph.encoders.arrays import under
from stillgraph.errors import StillgraphError
from stillgraph.persistence import saved_encoders, saving
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.persistence.label_models import restore_label_model
from stillgraph.persistence.link_model import LinkModel
from stillgraph.persistence.table_model import TableModel
from stillgraph.user_functions import NotImported

_EXPLAINED = (NotImported, saved_encoders.EditedSource, MissingPassword)


def load_model(folder: Path, *, allow_edited_source: bool = False) -> FittedModel:
    broken = StillgraphError(f"{folder} is not a whole model; {saving.REMEDY}")
    try:
        content, arrays = saving.read_model(folder)
    except SafetensorError:
        raise broken from None
    try:
        if content["task"] == LinkModel.level:
            return LinkModel.restored(content, arrays)
        if content["task"] == ForecastModel.level:
            return ForecastModel.restored(content, arrays)
        if not allow_edited_source:
            saved_encoders.check_source(content["encoder"])
        encoder = saved_encoders.build_encoder(content["encoder"])
        content["params"]["encoder"] = content["params"]["encoder"] or clone(encoder)
        saved_encoders.load_state(encoder, under("encoder", arrays))
        if content["task"] == TableModel.level:
            return TableModel.restored(content, arrays, encoder)
        return restore_label_model(content, arrays, encoder)
    except _EXPLAINED:
        raise
    except (KeyError, TypeError, ValueError):
        raise broken from None
