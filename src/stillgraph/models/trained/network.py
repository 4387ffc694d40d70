"""A trained network as an encoder, so that it is saved and loaded like the others."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.base import TrainedEncoder
from stillgraph.encoders.products import tensor
from stillgraph.encoders.scaling import Scaler
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.models.trained.batches import Batch
from stillgraph.models.trained.settings import OwnModule, Stacked, split_params
from stillgraph.resources import pick_device


@dataclass(eq=False, repr=False)
class TrainedNetwork(TrainedEncoder):
    """Its features are its final scores: probabilities, or for regression the predictions.

    `kind` is one of `LAYERS`, or `torch`. `params` holds the config's other keys.
    """

    kind: str
    params: Json
    task: str
    problem: str
    device: str = "cpu"

    def start(self, features: int, scaler: Scaler, shift: np.ndarray, scale: np.ndarray) -> None:
        """Draw the initial weights. A regression's predictions are `shift + scale * output`."""
        from stillgraph.models.trained.modules import Stack, Wrapped  # PyG is slow to import

        settings, arguments = split_params(self.kind, self.params)
        module: torch.nn.Module
        if isinstance(settings, OwnModule):
            module = Wrapped(settings, arguments, features, len(shift))
        else:
            assert isinstance(settings, Stacked)
            module = Stack(self.kind, settings, features, len(shift), self.task)
        self.module_, self.n_features_in_ = module.to(pick_device(self.device)), features
        self._scaler, self._shift, self._scale = scaler, shift, scale

    def batch(self, inputs: Inputs) -> Batch:
        direction = split_params(self.kind, self.params)[0].direction
        return Batch.of(self._scaler(inputs), self.kind, direction, pick_device(self.device))

    @torch.no_grad()
    def scores(self, batches: Iterable[Batch]) -> np.ndarray:
        self.module_.eval()
        out: Tensor = torch.cat([self.module_(batch) for batch in batches]).cpu().double()
        if self.problem == "regression":
            return self._shift + self._scale * out.numpy()
        return (out.softmax(dim=1) if self.problem == "classification" else out.sigmoid()).numpy()

    def state(self) -> Arrays:
        weights = {name: value.cpu().numpy() for name, value in self.module_.state_dict().items()}
        own = {"shift": self._shift, "scale": self._scale}
        own["features"] = np.array([self.n_features_in_])
        return own | prefixed("module", weights) | prefixed("scaling", self._scaler.arrays)

    def load_state(self, arrays: Arrays) -> None:
        scaler = Scaler(split_params(self.kind, self.params)[0].scaling, under("scaling", arrays))
        self.start(int(arrays["features"][0]), scaler, arrays["shift"], arrays["scale"])
        weights = under("module", arrays).items()
        self.module_.load_state_dict({k: tensor(v, torch.device("cpu")) for k, v in weights})

    def _transform(self, inputs: Inputs) -> np.ndarray:
        return self.scores(self.batch(inputs).in_parts())
