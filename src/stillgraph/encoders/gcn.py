"""The untrained graph convolutional network."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from stillgraph.checks import check_integer, check_number
from stillgraph.encoders.base import Encoder, check_finite, uniform
from stillgraph.encoders.pooling import Pooling
from stillgraph.encoders.products import CsrMatrix, operand, tanh_, tensor
from stillgraph.graph.adjacency import gcn_operator
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import as_graphs
from stillgraph.resources import pick_device, require_memory


class RandomGCN(Encoder):
    """Embed whole graphs with graph convolutions whose weights stay as drawn.

    From H = X, each layer sets

        H = tanh(S H W),  S = D^(-1/2) (A + I) D^(-1/2),

    and is pooled by its maximum and by its share of positive values (PPV). The output columns are
    the first layer's maxima, its PPVs, the second layer's maxima, and so on.

    Parameters
    ----------
    units : The width of each layer.
    layers : The number of layers.
    gain : W is uniform on ±`gain` sqrt(6 / (fan_in + fan_out)).
    batch_nodes : The most nodes in memory at once. A larger graph forms a batch of its own.
    random_state : The seed of all weights.
    device : `cpu`, `cuda` or `auto`.

    Attributes
    ----------
    weights_ : Each layer's W, [fan_in, units].
    """

    _task = "graph"

    def __init__(
        self,
        units: int = 500,
        *,
        layers: int = 4,
        gain: float = 3.0,
        batch_nodes: int = 4096,
        random_state: int | np.random.RandomState | None = None,
        device: str = "cpu",
    ) -> None:
        self.units = units
        self.layers = layers
        self.gain = gain
        self.batch_nodes = batch_nodes
        self.random_state = random_state
        self.device = device

    def fit(self, graphs: Any, y: Any = None) -> Self:
        """Draw the weights for a sequence of PyG `Data`. Labels are not read."""
        self._check_params()
        graphs = as_graphs(graphs)
        self._require_memory(graphs, drawing=True)
        rng = np.random.default_rng(self._seed())
        fan_ins = [graphs[0].features] + [self.units] * (self.layers - 1)
        self.weights_ = [
            uniform((fan_in, self.units), self.gain * math.sqrt(6 / (fan_in + self.units)), rng)
            for fan_in in fan_ins
        ]
        self.n_features_in_ = graphs[0].features
        return self

    def transform(self, graphs: Any) -> np.ndarray:
        """The features of a sequence of PyG `Data`: [graphs, 2 * layers * units], float32."""
        graphs = as_graphs(graphs)
        self._check_fitted_on(graphs[0].features)
        self._require_memory(graphs, drawing=False)
        weights = [tensor(layer, pick_device(self.device)) for layer in self.weights_]
        features = np.empty((len(graphs), 2 * len(weights) * weights[0].shape[1]), np.float32)
        for batch in _batches(graphs, self.batch_nodes):
            torch.from_numpy(features)[batch] = _embed(graphs[batch], weights)
        check_finite(features, "scale the features down, or lower gain")
        return features

    def fit_transform(self, graphs: Any, y: Any = None) -> np.ndarray:
        graphs = as_graphs(graphs)
        return self.fit(graphs).transform(graphs)

    def _check_params(self) -> None:
        check_integer("units", self.units)
        check_integer("layers", self.layers)
        check_number("gain", self.gain, allow_zero=False)
        check_integer("batch_nodes", self.batch_nodes)
        pick_device(self.device)

    def _width(self) -> int:
        return 2 * int(self.layers) * int(self.units)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {f"layer.{i}": layer for i, layer in enumerate(self.weights_)}

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.weights_ = [arrays[f"layer.{i}"] for i in range(len(arrays))]
        self.n_features_in_ = len(self.weights_[0])

    def _require_memory(self, graphs: list[Graph], *, drawing: bool) -> None:
        units, sizes = int(self.units), [graph.nodes for graph in graphs]
        weights = units * (graphs[0].features + (self.layers - 1) * units)
        working = 3 * units * max(*sizes, min(self.batch_nodes, sum(sizes)))
        host = len(graphs) * self._width() + drawing * weights
        work = f"embedding {len(graphs):,} graphs in {self.layers} layers of {units:,} units"
        remedy = "lower units, layers or batch_nodes"
        device = pick_device(self.device)
        if device.type == "cpu":
            host += working
        else:
            require_memory(4 * (weights + working), f"{work} on the GPU", remedy, device)
        require_memory(4 * host, work, remedy)


def _batches(graphs: list[Graph], most_nodes: int) -> Iterator[slice]:
    start = nodes = 0
    for i, graph in enumerate(graphs):
        if nodes and nodes + graph.nodes > most_nodes:
            yield slice(start, i)
            start, nodes = i, 0
        nodes += graph.nodes
    yield slice(start, len(graphs))


def _embed(graphs: list[Graph], weights: list[Tensor]) -> Tensor:
    device = weights[0].device
    smooth = CsrMatrix(gcn_operator(graphs), device)
    pooling = Pooling([graph.nodes for graph in graphs], device)
    parts = [graph.x for graph in graphs]
    if any(sp.issparse(part) for part in parts):
        states = operand(sp.vstack([sp.csr_array(part) for part in parts], format="csr"), device)
    else:
        states = operand(np.vstack(parts), device)
    pooled = []
    for layer in weights:
        states = tanh_(smooth @ (states @ layer))
        pooled += [pooling.max(states), pooling.ppv(states)]
    return torch.hstack(pooled)
