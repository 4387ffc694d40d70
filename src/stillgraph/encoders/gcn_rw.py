"""The graph convolutional network with random weights, for nodes."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from torch import Tensor

from stillgraph.checks import check_choice, check_integer, check_number
from stillgraph.encoders.arrays import Arrays, check_finite, uniform
from stillgraph.encoders.network import Network
from stillgraph.encoders.products import operand, tensor
from stillgraph.graph.adjacency import DIRECTIONS, adjacency, gcn_normalised
from stillgraph.graph.structure import Graph
from stillgraph.resources import pick_device, require_values


@dataclass(eq=False, repr=False)
class GCNRW(Network[Graph]):
    """Embed the nodes of one graph with Huang et al.'s GCN-RW.

        H = sigmoid(S^hops X W),  S = D^(-1/2) (A + I) D^(-1/2)

    Parameters
    ----------
    units : int
        The width of H.
    hops : int
        The power of S.
    input_scale : float
        W is uniform on ±`input_scale`.
    direction : str
        `out`, `in` or `undirected`, as for `GraphESN`.
    scaling, ensemble, random_state, device
        As for `GraphESN`.

    Attributes
    ----------
    weights_ : ndarray
        W, [features, units].

    Examples
    --------
    >>> from stillgraph import GCNRW, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> GCNRW(units=64, random_state=0).fit_transform(data).shape
    (1797, 64)
    """

    units: int = 1024
    _: KW_ONLY
    hops: int = 2
    input_scale: float = 1.0
    direction: str = "undirected"
    scaling: str = "none"
    ensemble: int = 1
    random_state: int | np.random.RandomState | None = None
    device: str = "cpu"

    def _draw(self, graph: Graph, seed: int) -> None:
        self._require_memory(graph)
        shape = (graph.features, self.units)
        self.weights_ = uniform(shape, self.input_scale, np.random.default_rng(seed))

    def _embed(self, graph: Graph) -> np.ndarray:
        self._require_memory(graph)
        for smoothed in self._powers(graph):
            states = smoothed
        features = states.sigmoid_().cpu().numpy()
        check_finite(features, "scale the features down, or lower input_scale")
        return features

    def _trace(self, graph: Graph) -> Iterator[tuple[str, Tensor]]:
        for hop, smoothed in enumerate(self._powers(graph), 1):
            yield f"hop {hop}", smoothed.sigmoid()

    def _powers(self, graph: Graph) -> Iterator[Tensor]:
        device = pick_device(self.device)
        smooth = operand(gcn_normalised(adjacency(graph, self.direction)), device)
        states = operand(graph.compact_x, device) @ tensor(self.weights_, device)
        for _ in range(self.hops):
            yield (states := smooth @ states)

    def check_params(self) -> None:
        super().check_params()
        check_integer("hops", self.hops)
        check_number("input_scale", self.input_scale)
        check_choice("direction", self.direction, DIRECTIONS)

    def _columns(self) -> int:
        return int(self.units)

    def _weights(self) -> Arrays:
        return {"input": self.weights_}

    def _set_weights(self, arrays: Arrays) -> int:
        self.weights_ = arrays["input"]
        return len(self.weights_)

    def _require_memory(self, graph: Graph) -> None:
        units, work = self._columns(), f"embedding {graph.nodes:,} nodes in {self.units:,} units"
        host, device = units * (graph.nodes + graph.features), pick_device(self.device)
        require_values(host, 2 * units * graph.nodes, device, work, "lower units")
