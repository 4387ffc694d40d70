"""What the encoders of whole graphs share: node states in batches, then pooling."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from stillgraph.checks import check_integer
from stillgraph.encoders.arrays import Arrays, check_finite
from stillgraph.encoders.network import Network
from stillgraph.encoders.pooling import Pooling
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import DataLike
from stillgraph.resources import pick_device, require_values


class PooledNetwork(Network[list[Graph]]):
    """The output columns are each pooling of the first layer, then of the second, and so on."""

    level = "graph"
    _overflow_remedy: str
    batch_nodes: int
    weights_: list[np.ndarray]  # a matrix for each layer, unless a subclass saves others

    def fit(self, graphs: DataLike, y: object = None) -> Self:
        """Draw the weights for a sequence of PyG `Data`. Labels are not read."""
        return super().fit(graphs)

    @abstractmethod
    def _layers(self) -> int: ...

    @abstractmethod
    def _poolings(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _weight_count(self, features: int) -> int: ...

    @abstractmethod
    def _states(self, batch: list[Graph], device: torch.device) -> Iterator[Tensor]:
        """Each layer's [nodes, units], for graphs laid side by side."""

    def check_params(self) -> None:
        super().check_params()
        check_integer("batch_nodes", self.batch_nodes)

    def _columns(self) -> int:
        return len(self._poolings()) * self._layers() * int(self.units)

    def _weights(self) -> Arrays:
        return {f"layer.{i}": layer for i, layer in enumerate(self.weights_)}

    def _set_weights(self, arrays: Arrays) -> int:
        self.weights_ = [arrays[f"layer.{i}"] for i in range(self._layers())]
        return len(self.weights_[0])

    def _embed(self, graphs: list[Graph]) -> np.ndarray:
        return self._pooled(graphs, self._states)

    def _pooled(self, graphs: list[Graph], layers: Callable[..., Iterator[Tensor]]) -> np.ndarray:
        self._require_memory(graphs, drawing=False)
        device, features = pick_device(self.device), np.empty((len(graphs), self._columns()), "f4")
        for batch in batches(graphs, self.batch_nodes):
            pooling = Pooling([graph.nodes for graph in graphs[batch]], device)
            pooled = [
                getattr(pooling, name)(states)
                for states in layers(graphs[batch], device)
                for name in self._poolings()
            ]
            torch.from_numpy(features)[batch] = torch.hstack(pooled)
        check_finite(features, self._overflow_remedy)
        return features

    def _trace(self, graphs: list[Graph]) -> Iterator[tuple[str, Tensor]]:
        for depth, states in enumerate(self._states(graphs, pick_device(self.device)), 1):
            yield f"layer {depth}", states

    def _require_memory(self, graphs: list[Graph], *, drawing: bool) -> None:
        sizes, weights = [g.nodes for g in graphs], self._weight_count(graphs[0].features)
        working = 5 * int(self.units) * max(*sizes, min(self.batch_nodes, sum(sizes)))
        device = pick_device(self.device)
        require_values(
            len(graphs) * self._columns() + drawing * weights,
            working + weights * (device.type != "cpu"),
            device,
            f"embedding {len(graphs):,} graphs in {self._layers()} layers of {self.units:,} units",
            "lower units, layers or batch_nodes",
        )


def batches(graphs: list[Graph], most_nodes: int) -> Iterator[slice]:
    start = nodes = 0
    for i, graph in enumerate(graphs):
        if nodes and nodes + graph.nodes > most_nodes:
            yield slice(start, i)
            start, nodes = i, 0
        nodes += graph.nodes
    yield slice(start, len(graphs))
