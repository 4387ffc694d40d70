"""The graph echo state network, for nodes."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from stillgraph import migrations
from stillgraph.checks import check_choice, check_flag, check_integer
from stillgraph.encoders import recurrence, reservoirs
from stillgraph.encoders.arrays import check_finite
from stillgraph.encoders.layers import Layer, Recurrent, Stack
from stillgraph.encoders.network import Network
from stillgraph.encoders.products import operand, tanh_
from stillgraph.encoders.scaling import dense
from stillgraph.graph.adjacency import DIRECTIONS, NORMALISATIONS, adjacency, normalised
from stillgraph.graph.spectrum import spectral_radius
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.resources import pick_device, require_values
from stillgraph.user_functions import NameOrFunction

_REMEDY = "scale the features down, or lower input_scale or radius"


@dataclass(eq=False, repr=False)
class GraphESN(Recurrent[Graph]):
    """Embed the nodes of one graph with a fixed random reservoir.

    From h = 0, each iteration sets

        h_v = tanh(W_in x_v + b + sum of W h_u over the neighbours u of v).

    The output columns are, for each direction, the states of each layer; then the node's own
    features; then, for each direction, the features of each hop.

    Parameters
    ----------
    units : int
        The width of the states.
    reservoir : str or function
        The design of W. `uniform`, `normal`, `orthogonal`, `symmetric`, `antisymmetric` and `ring`
        are Tortorella and Micheli's. `block` is stillgraph's own: orthogonal blocks of 64 units,
        with a cost linear in `units`. `none` is the graph-agnostic tanh(W_in x_v + b).
        A function `design(units, rng)`, or its import path, gives a square matrix of any scale.
        Its spectral radius must not be 0, and the global random generators are seeded for it.
    radius : float
        W has spectral radius `radius / α`, where α is that of the graph given to `fit`, or 1 if
        that graph has no cycle. Above 1 the states need not settle, and may be chaotic.
    input_scale : float
        W_in is uniform on ±`input_scale`. Search it on a log axis, down to 0.001.
    iterations : int
        The number of steps.
    direction : str
        For an edge v -> u, `out` lets v read from u (the reverse of PyG's layers), `in` lets u read
        from v, and `undirected` does both. `both` runs `out` and `in` side by side.
    bias : float
        b is uniform on ±`bias`.
    layers : int
        The number of reservoirs. Each takes the final states of the one below as its x.
    layer_scale : float
        The size of a higher layer's W_in x, against that of its x.
    normalize : str
        `mean` or `symmetric` normalises the adjacency by the degrees, and takes α as 1.
    own_features : bool
        Add x to the output.
    hops : int
        Add the means of x over the neighbours, the means of those, and so on, this often.
    scaling : str
        Of x: `none`, `unit` rows, or `standard` columns, except those of 0 and 1. Sparse features
        are not centred.
    ensemble : int
        The number of seeds. Their columns lie side by side, and a classifier averages a readout of
        each.
    random_state : int, RandomState or None
        The seed of all weights.
    device : str
        `cpu`, `cuda` or `auto`.

    Attributes
    ----------
    input_weights_ : ndarray
        The first layer's W_in, [units, features].
    bias_ : ndarray
        Its b, [units].
    recurrent_weights_ : ndarray
        Its W as a dense [units, units] array, built when asked for.
    graph_radius_ : float
        α as measured, so 0 for a graph with no cycle.
    members_ : list of GraphESN
        In an ensemble, the encoders that have those attributes.

    Examples
    --------
    >>> from stillgraph import GraphESN, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> GraphESN(units=64, radius=5, random_state=0).fit_transform(data).shape
    (1797, 64)
    """

    units: int = 1024
    _: KW_ONLY
    reservoir: NameOrFunction = "block"
    radius: float = 0.9
    input_scale: float = 0.1
    iterations: int = 30
    direction: str = "out"
    bias: float = 0.0
    layers: int = 1
    layer_scale: float = 1.0
    normalize: str = "none"
    own_features: bool = False
    hops: int = 0
    scaling: str = "none"
    ensemble: int = 1
    random_state: int | np.random.RandomState | None = None
    device: str = "cpu"

    @property
    def input_weights_(self) -> np.ndarray:
        return self._stack.layers[0].input_weights

    @property
    def bias_(self) -> np.ndarray:
        return self._stack.layers[0].bias

    @property
    def recurrent_weights_(self) -> np.ndarray:
        return self._stack.layers[0].recurrent_weights()

    @property
    def carries_over(self) -> bool:
        # Above radius 1, even states that ignore rounding may settle elsewhere on another graph.
        return self.radius <= 1 or self.reservoir == "none"

    @property
    def reads_edges(self) -> bool:
        return self.reservoir != "none" or self.hops > 0

    @property
    def follows_flow(self) -> bool:
        """Whether it reads other nodes only through the graph's `flow`."""
        return type(self) is GraphESN and self.normalize != "symmetric"

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.pickled_reservoir(state, Stack, Layer))

    def _draw(self, graph: Graph, seed: int) -> None:
        self._require_memory(graph, drawing=True)
        plain = self.normalize == "none"
        radius = spectral_radius(graph, self._directions()[0]) if plain else 1.0
        self._draw_layers(graph.features, radius, seed)

    def transform_after(self, inputs: Inputs, head: np.ndarray) -> np.ndarray:
        return self._embed(self._scaled(self._fitted_inputs(inputs)), head)

    def _embed(self, graph: Graph, head: np.ndarray | None = None) -> np.ndarray:
        self._require_memory(graph, drawing=False)
        device, done = pick_device(self.device), 0 if head is None else head.shape[1]
        output, start = np.empty((graph.nodes, self._columns(graph.features)), np.float32), 0
        if head is not None:
            output[:, :done] = head
        for matrix in self._matrices(graph):
            links, x = recurrence.Adjacency(matrix, device), graph.compact_x
            for layer in self._stack.layers:
                states = output[:, start : start + len(layer.bias)]
                for units, drive, mix in layer.parts(operand(x, device), device, done):
                    if mix is None:
                        tanh_(drive)
                    else:
                        drive = recurrence.states(drive, links, mix, self.iterations, graph.flow)
                    torch.from_numpy(states)[:, units] = drive
                x, start = states, start + len(layer.bias)
        for features in self._beside(graph):
            output[:, start : start + graph.features] = features
            start += graph.features
        check_finite(output, _REMEDY)
        return output

    def _beside(self, graph: Graph) -> Iterator[np.ndarray]:
        if self.own_features:
            yield dense(graph.x)
        for direction in self._directions() if self.hops else ():
            mean, features = normalised(adjacency(graph, direction), "mean"), dense(graph.x)
            for _ in range(self.hops):
                yield (features := mean @ graph.flow.sent(features))

    def _trace(self, graph: Graph) -> Iterator[tuple[str, Tensor]]:
        """In the first direction."""
        device = pick_device(self.device)
        matrix, x = operand(self._matrices(graph)[0], device), operand(graph.compact_x, device)
        for depth, layer in enumerate(self._stack.layers, 1):
            runs = [
                recurrence.steps(drive, matrix, mix) for _, drive, mix in layer.parts(x, device)
            ]
            for step in range(1, self.iterations + 1):
                x = torch.hstack([next(run) for run in runs])
                yield f"layer {depth}, " * (self.layers > 1) + f"iteration {step}", x

    def _directions(self) -> tuple[str, ...]:
        return ("out", "in") if self.direction == "both" else (self.direction,)

    def _matrices(self, graph: Graph) -> list[sp.csr_array]:
        return [normalised(adjacency(graph, way), self.normalize) for way in self._directions()]

    def check_params(self) -> None:
        super().check_params()
        check_integer("iterations", self.iterations)
        check_choice("direction", self.direction, (*DIRECTIONS, "both"))
        check_choice("normalize", self.normalize, NORMALISATIONS)
        check_flag("own_features", self.own_features)
        check_integer("hops", self.hops, least=0)

    def _columns(self, features: int | None = None) -> int:
        ways, features = len(self._directions()), features or getattr(self, "n_features_in_", 0)
        return int(
            ways * self.layers * self.units + (self.own_features + ways * self.hops) * features
        )

    def shared_columns(self, other: Network) -> int:
        if self.reservoir != "block" or not isinstance(self.random_state, int):
            return 0
        if self.output_width() != self.units:
            return 0
        if other.get_params() != self.get_params() | {"units": other.output_width()}:
            return 0
        narrower = min(self.output_width(), other.output_width())
        return narrower - narrower % reservoirs.BLOCK_UNITS

    def _require_memory(self, graph: Graph, *, drawing: bool) -> None:
        units = int(self.units)
        part = min(units, reservoirs.BLOCK_UNITS) if self.reservoir == "block" else units
        working = part * (4 * graph.nodes + min(graph.nodes, recurrence.STRIP_ROWS))
        working += units * units * reservoirs.may_be_dense(self.reservoir)
        working += part * graph.features + 2 * graph.edges.shape[1]
        host = graph.nodes * self._columns(graph.features)
        host += drawing * self._weight_count(graph.features)
        work = f"embedding {graph.nodes:,} nodes in {units:,} units"
        remedy = "lower units" + ("" if self.reservoir == "block" else ", or use reservoir 'block'")
        require_values(host, working, pick_device(self.device), work, remedy)
