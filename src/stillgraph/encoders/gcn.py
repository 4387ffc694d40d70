"""The untrained graph convolutional network."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch
from torch import Tensor

from stillgraph.checks import check_integer, check_number
from stillgraph.encoders.arrays import uniform
from stillgraph.encoders.batched import PooledNetwork
from stillgraph.encoders.products import CsrMatrix, operand, tanh_, tensor
from stillgraph.graph.adjacency import gcn_normalised, joint_adjacency
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.user_functions import NameOrFunction


@dataclass(eq=False, repr=False)
class RandomGCN(PooledNetwork):
    """Embed whole graphs with graph convolutions whose weights stay as drawn.

    From H = X, each layer sets

        H = tanh(S H W),  S = D^(-1/2) (A + I) D^(-1/2),

    and by default is pooled by its maximum and its share of positive values (PPV). The columns are
    the first layer's maxima, its PPVs, the second layer's maxima, and so on.

    Parameters
    ----------
    units : int
        The width of each layer.
    layers : int
        The number of layers.
    gain : float
        W is uniform on ±`gain` sqrt(6 / (fan_in + fan_out)).
    pooling : str or function
        `sum`, `mean`, `max` or `ppv`; a function `pool(states)` from one graph's [nodes, units] to
        a vector, or its import path; or several names and paths joined by `+`.
    batch_nodes : int
        The most nodes in memory at once. A larger graph forms a batch of its own.
    scaling, ensemble
        As for `GraphESN`.
    random_state : int, RandomState or None
        The seed of all weights.
    device : str
        `cpu`, `cuda` or `auto`.

    Attributes
    ----------
    weights_ : list of ndarray
        Each layer's W, [fan_in, units].

    Examples
    --------
    >>> from stillgraph import RandomGCN, load_dataset
    >>> graphs = load_dataset("digits_pixels")[:10]
    >>> RandomGCN(units=16, layers=4, random_state=0).fit_transform(graphs).shape
    (10, 128)
    """

    _overflow_remedy = "scale the features down, or lower gain"

    units: int = 500
    _: KW_ONLY
    layers: int = 4
    gain: float = 3.0
    pooling: NameOrFunction = "max+ppv"
    batch_nodes: int = 4096
    scaling: str = "none"
    ensemble: int = 1
    random_state: int | np.random.RandomState | None = None
    device: str = "cpu"

    def _draw(self, graphs: list[Graph], seed: int) -> None:
        self._require_memory(graphs, drawing=True)
        rng = np.random.default_rng(seed)
        fan_ins = [graphs[0].features] + [self.units] * (self.layers - 1)
        self.weights_ = [
            uniform((fan_in, self.units), self.gain * math.sqrt(6 / (fan_in + self.units)), rng)
            for fan_in in fan_ins
        ]

    def _states(self, batch: list[Graph], device: torch.device) -> Iterator[Tensor]:
        smooth = CsrMatrix(gcn_normalised(joint_adjacency(batch)), device)
        states = operand(stacked_features(batch), device)
        for layer in self.weights_:
            yield (states := tanh_(smooth @ (states @ tensor(layer, device))))

    def check_params(self) -> None:
        super().check_params()
        check_integer("layers", self.layers)
        check_number("gain", self.gain, allow_zero=False)

    def _layers(self) -> int:
        return int(self.layers)

    def _weight_count(self, features: int) -> int:
        return int(self.units) * (features + (self._layers() - 1) * int(self.units))
