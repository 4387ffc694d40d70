"""The graph echo state network."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch

from stillgraph.checks import check_choice, check_integer, check_number
from stillgraph.encoders import recurrence, reservoirs
from stillgraph.encoders.base import Encoder, check_finite, uniform
from stillgraph.encoders.products import operand, tanh_, tensor
from stillgraph.graph.adjacency import DIRECTIONS, adjacency
from stillgraph.graph.spectrum import spectral_radius
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import as_graph
from stillgraph.resources import pick_device, require_memory


class GraphESN(Encoder):
    """Embed the nodes of one graph with a fixed random reservoir.

    From h = 0, each iteration sets

        h_v = tanh(W_in x_v + b + sum of W h_u over the neighbours u of v).

    Parameters
    ----------
    units : The width of the states.
    reservoir : The design of W. `uniform`, `normal`, `orthogonal`, `symmetric`, `antisymmetric`
        and `ring` are Tortorella and Micheli's. `block` is stillgraph's own: orthogonal blocks of
        64 units, with a cost linear in `units`. `none` is the graph-agnostic tanh(W_in x_v + b).
    radius : W has spectral radius `radius / α`, where α is that of the graph given to `fit`, or 1
        if that graph has no cycle. Above 1 the states need not settle, and may be chaotic.
    input_scale : W_in is uniform on ±`input_scale`.
    iterations : The number of steps.
    direction : For an edge v -> u, `out` lets v read from u (the reverse of PyG's layers), `in`
        lets u read from v, and `undirected` does both.
    bias : b is uniform on ±`bias`.
    random_state : The seed of all weights.
    device : `cpu`, `cuda` or `auto`.

    Attributes
    ----------
    input_weights_ : W_in, [units, features].
    bias_ : b, [units].
    recurrent_weights_ : W as a dense [units, units] array, built when asked for.
    graph_radius_ : α as measured, so 0 for a graph with no cycle.
    """

    _task = "node"

    def __init__(
        self,
        units: int = 1024,
        *,
        reservoir: str = "block",
        radius: float = 0.9,
        input_scale: float = 0.1,
        iterations: int = 30,
        direction: str = "out",
        bias: float = 0.0,
        random_state: int | np.random.RandomState | None = None,
        device: str = "cpu",
    ) -> None:
        self.units = units
        self.reservoir = reservoir
        self.radius = radius
        self.input_scale = input_scale
        self.iterations = iterations
        self.direction = direction
        self.bias = bias
        self.random_state = random_state
        self.device = device

    def fit(self, data: Any, y: Any = None) -> Self:
        """Draw the weights for a PyG `Data`. Labels are not read."""
        self._check_params()
        graph = as_graph(data)
        self._require_memory(graph, drawing=True)
        seed = self._seed()
        shape = (self.units, graph.features)
        self.input_weights_ = uniform(shape, self.input_scale, np.random.default_rng([seed, 1]))
        self.bias_ = uniform((self.units,), self.bias, np.random.default_rng([seed, 2]))
        self.graph_radius_ = spectral_radius(graph, self.direction)
        self._blocks = reservoirs.diagonal_blocks(self.reservoir, int(self.units), seed)
        self._gain = float(self.radius) / (self.graph_radius_ or 1.0)
        self.n_features_in_ = graph.features
        return self

    def transform(self, data: Any) -> np.ndarray:
        """The states of a PyG `Data`'s nodes: [nodes, units], float32."""
        return self._transform_after(data, np.empty((1, 0), np.float32))

    def _transform_after(self, data: Any, head: np.ndarray) -> np.ndarray:
        graph = as_graph(data)
        self._check_fitted_on(graph.features)
        self._require_memory(graph, drawing=False)
        device = pick_device(self.device)
        x = operand(graph.compact_x, device)
        neighbours = recurrence.Neighbours(adjacency(graph, self.direction), device)
        states = np.empty((graph.nodes, len(self.bias_)), np.float32)
        states[:, : head.shape[1]] = head
        for units, mix in self._independent_parts(device):
            if units.start < head.shape[1]:
                continue
            drive = x @ tensor(self.input_weights_[units], device).T
            drive += tensor(self.bias_[units], device)
            if mix is None:
                tanh_(drive)
            else:
                drive = recurrence.iterate(drive, neighbours, mix, self.iterations)
            torch.from_numpy(states)[:, units] = drive
        check_finite(states, "scale the features down, or lower input_scale or radius")
        return states

    def fit_transform(self, data: Any, y: Any = None) -> np.ndarray:
        graph = as_graph(data)
        return self.fit(graph).transform(graph)

    @property
    def recurrent_weights_(self) -> np.ndarray:
        identity = torch.eye(len(self.bias_))
        transposed = torch.zeros_like(identity)
        for units, mix in self._independent_parts(identity.device):
            if mix is not None:
                block = transposed[units, units]
                mix(torch.zeros_like(block), identity[units, units], block)
        return transposed.T.numpy()

    def _independent_parts(
        self, device: torch.device
    ) -> Iterator[tuple[slice, recurrence.Mix | None]]:
        """Ranges of units that read only from themselves, so that each runs all its steps alone."""
        if not self._blocks:
            yield (
                slice(0, None),
                recurrence.ring_mix(self._gain) if self.reservoir == "ring" else None,
            )
        start = 0
        for block in self._blocks:
            mix = recurrence.matrix_mix(tensor(block, device), self._gain)
            yield slice(start, start + len(block)), mix
            start += len(block)

    def _check_params(self) -> None:
        check_integer("units", self.units)
        check_choice("reservoir", self.reservoir, reservoirs.DESIGNS)
        check_number("radius", self.radius)
        check_number("input_scale", self.input_scale)
        check_integer("iterations", self.iterations)
        check_choice("direction", self.direction, DIRECTIONS)
        check_number("bias", self.bias)
        pick_device(self.device)

    def _width(self) -> int:
        return int(self.units)

    def _arrays(self) -> dict[str, np.ndarray]:
        scales = np.array([self.graph_radius_, self._gain])
        blocks = {f"block.{i}": block for i, block in enumerate(self._blocks)}
        return {"input": self.input_weights_, "bias": self.bias_, "scales": scales, **blocks}

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.input_weights_, self.bias_ = arrays["input"], arrays["bias"]
        self.graph_radius_, self._gain = arrays["scales"].tolist()
        self._blocks = tuple(arrays[f"block.{i}"] for i in range(len(arrays) - 3))
        self.n_features_in_ = self.input_weights_.shape[1]

    def _shared_columns(self, other: Encoder) -> int:
        if self.reservoir != "block" or not isinstance(self.random_state, int):
            return 0
        if other.get_params() != self.get_params() | {"units": other._width()}:
            return 0
        narrower = min(self._width(), other._width())
        return narrower - narrower % reservoirs.BLOCK_UNITS

    def _require_memory(self, graph: Graph, *, drawing: bool) -> None:
        units, dense = self._width(), self.reservoir in reservoirs.DENSE
        part = min(units, reservoirs.BLOCK_UNITS) if self.reservoir == "block" else units
        matrix = units * units if dense else 0
        working = part * (4 * graph.nodes + min(graph.nodes, recurrence.STRIP_ROWS)) + matrix
        working += part * graph.features + 2 * graph.edges.shape[1]
        host = graph.nodes * units + drawing * (units * graph.features + 3 * matrix)
        work = f"embedding {graph.nodes:,} nodes in {units:,} units"
        remedy = "lower units" + ("" if self.reservoir == "block" else ", or use reservoir 'block'")
        device = pick_device(self.device)
        if device.type == "cpu":
            host += working
        else:
            require_memory(4 * working, f"{work} on the GPU", remedy, device)
        require_memory(4 * host, work, remedy)
