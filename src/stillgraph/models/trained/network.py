"""A trained network as an encoder, so that it is saved and loaded like the others."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.base import TrainedEncoder
from stillgraph.encoders.products import tensor
from stillgraph.encoders.scaling import Scaler
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs, feature_count
from stillgraph.models.trained.batches import Batch
from stillgraph.models.trained.settings import OwnModule, Stacked, split_params
from stillgraph.resources import pick_device

_SCORED_AT_ONCE = 256  # graphs


class TrainedNetwork(TrainedEncoder):
    """Its features are its final scores: probabilities, or for regression the predictions.

    `kind` is one of `LAYERS`, or `torch`. `params` holds the config's other keys.
    """

    def __init__(
        self, kind: str, params: Json, task: str, problem: str, device: str = "cpu"
    ) -> None:
        self.kind = kind
        self.params = params
        self.task = task
        self.problem = problem
        self.device = device

    def start(self, inputs: Inputs, scaler: Scaler, shift: np.ndarray, scale: np.ndarray) -> Self:
        """Draw the initial weights. A regression's predictions are `shift + scale * output`."""
        return self._start(feature_count(inputs), scaler, shift, scale)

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
        self._start(int(arrays["features"][0]), scaler, arrays["shift"], arrays["scale"])
        weights = under("module", arrays).items()
        self.module_.load_state_dict({k: tensor(v, torch.device("cpu")) for k, v in weights})

    def _start(self, features: int, scaler: Scaler, shift: np.ndarray, scale: np.ndarray) -> Self:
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
        return self

    def _transform(self, inputs: Inputs) -> np.ndarray:
        whole = self.batch(inputs)
        return self.scores([whole] if whole.sizes is None else in_parts(whole, range(whole.rows)))

    def check_params(self) -> None:
        split_params(self.kind, self.params)


def in_parts(whole: Batch, graphs: np.ndarray | range) -> Iterator[Batch]:
    for start in range(0, len(graphs), _SCORED_AT_ONCE):
        yield whole.graphs(np.asarray(graphs[start : start + _SCORED_AT_ONCE]))
