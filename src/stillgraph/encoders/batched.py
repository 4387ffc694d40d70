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
from stillgraph.encoders.pooling import Batch, Pool, parts_of, pools_of
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import DataLike
from stillgraph.resources import pick_device, require_values
from stillgraph.user_functions import NameOrFunction, is_function


class PooledNetwork(Network[list[Graph]]):
    """The output columns are each pooling of the first layer, then of the second, and so on."""

    level = "graph"
    _overflow_remedy: str
    _own_widths: tuple[int, ...] = ()  # of each pooling, as `fit` found them, if one is the user's
    pooling: NameOrFunction
    batch_nodes: int
    weights_: list[np.ndarray]  # a matrix for each layer, unless a subclass saves others

    def fit(self, graphs: DataLike, y: object = None) -> Self:
        """Draw the weights for a sequence of PyG `Data`. Labels are not read."""
        self.check_params()
        inputs, self._own_widths = self._inputs(graphs), ()
        super().fit(inputs)
        if any(map(is_function, parts_of(self.pooling))):
            _, states = next(self.steps(inputs[:1]))  # type: ignore[index]
            first = Batch([len(states)], states.device)
            pooled = (self._pool(first, pool, states) for pool in pools_of(self.pooling))
            self._own_widths = tuple(rows.shape[1] for rows in pooled)
        return self

    def state(self) -> Arrays:
        widths = {"pooled_widths": np.array(self._own_widths)} if self._own_widths else {}
        return super().state() | widths

    def load_state(self, arrays: Arrays) -> None:
        super().load_state(arrays)
        self._own_widths = tuple(map(int, arrays.get("pooled_widths", ())))

    @abstractmethod
    def _layers(self) -> int: ...

    @abstractmethod
    def _weight_count(self, features: int) -> int: ...

    @abstractmethod
    def _states(self, batch: list[Graph], device: torch.device) -> Iterator[Tensor]:
        """Each layer's [nodes, units], for graphs laid side by side."""

    def check_params(self) -> None:
        super().check_params()
        check_integer("batch_nodes", self.batch_nodes)
        pools_of(self.pooling)

    def _widths(self) -> tuple[int, ...]:
        """Before `fit`, the user's pooling is taken to be as wide as ours."""
        return self._own_widths or (int(self.units),) * len(parts_of(self.pooling))

    def _columns(self) -> int:
        return sum(self._widths()) * self._layers()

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
        pools = list(zip(pools_of(self.pooling), self._widths(), strict=True))
        for rows in batches(graphs, self.batch_nodes):
            batch = Batch([graph.nodes for graph in graphs[rows]], device)
            pooled = [
                self._pool(batch, pool, states, width)
                for states in layers(graphs[rows], device)
                for pool, width in pools
            ]
            torch.from_numpy(features)[rows] = torch.hstack(pooled)
        check_finite(features, self._overflow_remedy)
        return features

    def _pool(self, batch: Batch, pool: Pool, states: Tensor, width: int | None = None) -> Tensor:
        if not isinstance(pool, str):  # an overflow is no fault of the user's function
            check_finite(states.cpu().numpy(), self._overflow_remedy)
        return batch.pooled(pool, states, width)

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
