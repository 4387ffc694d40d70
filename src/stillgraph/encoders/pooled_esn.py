"""The graph echo state network for whole graphs: a fixed point, pooled."""

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from stillgraph.checks import check_integer, check_number
from stillgraph.encoders import recurrence
from stillgraph.encoders.batched import PooledNetwork
from stillgraph.encoders.layers import Recurrent
from stillgraph.encoders.products import operand
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import joint_adjacency
from stillgraph.graph.spectrum import spectral_radius
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.graph.validation import DataLike
from stillgraph.user_functions import NameOrFunction

_Runs = list[tuple[int, float]]  # the iterations and the last change, each time that units settle


@dataclass(frozen=True)
class Convergence:
    converged: bool
    iterations: int  # the most that any layer took on any graph
    residual: float  # the largest change of a state in its last iteration
    stability: float  # the largest of the graphs' spectral radii, times W's; below 1 is stable


@dataclass(eq=False, repr=False)
class PooledESN(Recurrent[list[Graph]], PooledNetwork):
    """Embed whole graphs with reservoirs that run to their fixed point.

    From h = 0, each layer repeats

        h_v = tanh(W_in x_v + b + sum of W h_u over the edges u -> v)

    until it settles, is pooled over each graph's nodes, and serves as the next layer's x. One
    layer is Gallicchio and Micheli's GraphESN, several are their FDGNN, and `reservoir="ring"`
    gives the graph ring reservoir.

    `convergence(graphs)` reports `.converged`, the most `.iterations`, the last `.residual` and
    the `.stability`, which is below 1 if every graph keeps the reservoir stable.

    Parameters
    ----------
    radius : float
        Below 1. W has spectral radius `radius / α`, where α is the largest spectral radius among
        the graphs given to `fit`.
    tolerance : float
        A layer has settled once no state changes by more than this.
    iterations : int
        The most steps of a layer. `transform` warns if they do not suffice, and if a graph's own
        spectral radius makes the reservoir unstable.
    units, reservoir, input_scale, bias, layers, layer_scale, scaling, ensemble
        As for `GraphESN`.
    pooling, batch_nodes, random_state, device
        As for `RandomGCN`.

    Attributes
    ----------
    graph_radius_ : float
        α.

    Examples
    --------
    >>> from stillgraph import PooledESN, load_dataset
    >>> graphs = load_dataset("digits_pixels")[:10]
    >>> PooledESN(units=16, pooling="sum+max", random_state=0).fit_transform(graphs).shape
    (10, 32)
    """

    _overflow_remedy = "scale the features down, or lower input_scale"

    units: int = 256
    _: KW_ONLY
    reservoir: NameOrFunction = "block"
    radius: float = 0.9
    input_scale: float = 1.0
    bias: float = 0.0
    layers: int = 1
    layer_scale: float = 1.0
    pooling: NameOrFunction = "sum+mean+max"
    tolerance: float = 1e-3
    iterations: int = 100
    batch_nodes: int = 4096
    scaling: str = "none"
    ensemble: int = 1
    random_state: int | np.random.RandomState | None = None
    device: str = "cpu"

    def convergence(self, graphs: DataLike) -> Convergence:
        """How the iteration fares on a sequence of PyG `Data`."""
        inputs, runs = self._fitted_inputs(graphs), _Runs()
        for member in self.members_ if self.ensemble > 1 else [self]:
            member._pooled(member._scaled(inputs), partial(member._states, runs=runs))
        return member._report(member._scaled(inputs), runs)

    def _draw(self, graphs: list[Graph], seed: int) -> None:
        self._require_memory(graphs, drawing=True)
        self._draw_layers(graphs[0].features, _largest_radius(graphs), seed)

    def _embed(self, graphs: list[Graph]) -> np.ndarray:
        runs = _Runs()
        features = self._pooled(graphs, partial(self._states, runs=runs))
        found = self._report(graphs, runs)
        if found.stability >= 1:
            warnings.warn(
                "a graph has a larger spectral radius than those in `fit`, which puts the "
                f"reservoir's at {found.stability:.3g}; its fixed point may not be unique, so "
                "lower radius",
                stacklevel=4,
            )
        elif not found.converged:
            warnings.warn(
                f"the states still moved by {found.residual:.2g} after {found.iterations} "
                "iterations; raise iterations, or lower radius",
                stacklevel=4,
            )
        return features

    def _report(self, graphs: list[Graph], runs: _Runs) -> Convergence:
        steps, residual = (max(values) for values in zip(*runs, strict=True))
        stability = self._stack.layers[0].gain * _largest_radius(graphs)
        return Convergence(residual <= self.tolerance, steps, residual, stability)

    def _states(
        self, batch: list[Graph], device: torch.device, runs: _Runs | None = None
    ) -> Iterator[Tensor]:
        matrix = operand(joint_adjacency(batch), device)
        x = operand(stacked_features(batch), device)
        for layer in self._stack.layers:
            settled = [
                recurrence.settle(drive, matrix, mix, self.tolerance, self.iterations)
                for _, drive, mix in layer.parts(x, device)
            ]
            if runs is not None:
                runs += [run[1:] for run in settled]
            yield (x := torch.hstack([run[0] for run in settled]))

    def check_params(self) -> None:
        super().check_params()
        if self.radius >= 1:
            raise StillgraphError(
                f"radius must be below 1 for the states to have one fixed point, not {self.radius}"
            )
        check_number("tolerance", self.tolerance, allow_zero=False)
        check_integer("iterations", self.iterations)

    def _layers(self) -> int:
        return int(self.layers)


def _largest_radius(graphs: list[Graph]) -> float:
    return max(map(spectral_radius, graphs))
