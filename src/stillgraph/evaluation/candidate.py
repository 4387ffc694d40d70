"""A model as plain settings, which can be stored and sent between processes."""

from dataclasses import dataclass

from stillgraph.checks import check_choice
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.models.catalog import ENCODERS, model_for
from stillgraph.models.untrained import Untrained
from stillgraph.readout.base import check_penalties


@dataclass(frozen=True)
class Candidate:
    """An encoder's settings, and the penalties to try on its features."""

    encoder: str
    params: Json
    penalties: tuple[float, ...]
    per_sample: bool

    @classmethod
    def from_config(cls, config: Json) -> "Candidate":
        params, readout = dict(config["model"]), config["readout"]
        del params["name"]
        penalties = readout["penalties"] if readout["penalty"] is None else readout["penalty"]
        return cls(params.pop("encoder"), params, check_penalties(penalties), readout["per_sample"])

    def build(self, seed: int, device: str, *, spectrum: bool = False) -> Untrained:
        check_choice("model.encoder", self.encoder, ENCODERS)
        encoder = ENCODERS[self.encoder]()
        known = sorted(encoder.get_params().keys() - {"random_state", "device"})
        for key in self.params:
            check_choice("model key", key, known)
        encoder.set_params(**self.params, random_state=seed, device=device)
        encoder._check_params()
        options = {"per_sample": self.per_sample, "spectrum": spectrum, "reuse": True}
        model = model_for(encoder, check_penalties(self.penalties), **options)
        if self.per_sample and not model.readout.per_sample:
            raise StillgraphError("the penalties of auto are not per sample; use readout=auto")
        return model
