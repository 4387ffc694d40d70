"""The multi-resolution reservoir."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
import scipy.sparse as sp
import torch
from scipy.linalg import svdvals
from torch import Tensor

from stillgraph.checks import check_choice, check_integer
from stillgraph.encoders.arrays import uniform
from stillgraph.encoders.batched import PooledNetwork
from stillgraph.encoders.products import operand, tanh_, tensor
from stillgraph.encoders.scaling import dense
from stillgraph.graph.adjacency import joint_adjacency, normalised
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.user_functions import NameOrFunction


@dataclass(eq=False, repr=False)
class MultiResolutionReservoir(PooledNetwork):
    """Embed whole graphs with the reservoir of Pasa, Navarin and Sperduti's MRGNN.

        Z_0 = X,  Z_i = tanh(T Z_(i-1)),  H_i = [Z_0 ... Z_i] W_i,  for i = 0 ... hops

    Each W_i is random with spectral norm 1, and each H_i is pooled by mean, sum and maximum. The
    original trains a small network on these features; stillgraph's classifier is a ridge readout.

    Parameters
    ----------
    units : int
        The width of each H_i.
    hops : int
        The largest i.
    operator : str
        T is the `adjacency`, or the normalised `laplacian` I - D^(-1/2) A D^(-1/2).
    pooling, batch_nodes, scaling, ensemble, random_state, device
        As for `RandomGCN`.

    Attributes
    ----------
    weights_ : list of ndarray
        Each W_i, [(i + 1) * features, units].

    Examples
    --------
    >>> from stillgraph import MultiResolutionReservoir, load_dataset
    >>> graphs = load_dataset("digits_pixels")[:10]
    >>> MultiResolutionReservoir(units=16, hops=2, random_state=0).fit_transform(graphs).shape
    (10, 144)
    """

    _overflow_remedy = "scale the features down"

    units: int = 256
    _: KW_ONLY
    hops: int = 4
    operator: str = "adjacency"
    pooling: NameOrFunction = "mean+sum+max"
    batch_nodes: int = 4096
    scaling: str = "none"
    ensemble: int = 1
    random_state: int | np.random.RandomState | None = None
    device: str = "cpu"

    def _draw(self, graphs: list[Graph], seed: int) -> None:
        self._require_memory(graphs, drawing=True)
        rng, features = np.random.default_rng(seed), graphs[0].features
        drawn = [uniform(((i + 1) * features, self.units), 1, rng) for i in range(self._layers())]
        self.weights_ = [weights / svdvals(weights)[0] for weights in drawn]

    def _states(self, batch: list[Graph], device: torch.device) -> Iterator[Tensor]:
        matrix = joint_adjacency(batch)
        if self.operator == "laplacian":
            matrix = sp.csr_array(sp.eye_array(matrix.shape[0]) - normalised(matrix, "symmetric"))
        step, hops = operand(matrix, device), [tensor(dense(stacked_features(batch)), device)]
        for i, weights in enumerate(self.weights_):
            if i:
                hops.append(tanh_(step @ hops[-1]))
            yield torch.hstack(hops) @ tensor(weights, device)

    def check_params(self) -> None:
        super().check_params()
        check_integer("hops", self.hops, least=0)
        check_choice("operator", self.operator, ("adjacency", "laplacian"))

    def _layers(self) -> int:
        return int(self.hops) + 1

    def _weight_count(self, features: int) -> int:
        return int(self.units) * features * self._layers() * (self._layers() + 1)
