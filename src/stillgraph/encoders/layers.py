"""The weights of stacked reservoirs, for nodes and for whole graphs alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from stillgraph.checks import check_integer, check_number
from stillgraph.encoders import recurrence, reservoirs
from stillgraph.encoders.arrays import Arrays, derived_seed, joined, under, uniform
from stillgraph.encoders.network import In, Network
from stillgraph.encoders.products import Operand, tensor
from stillgraph.user_functions import RESERVOIR, NameOrFunction, path_of


@dataclass
class Layer:
    design: str
    input_weights: np.ndarray  # [units, inputs]
    bias: np.ndarray  # [units]
    blocks: tuple[np.ndarray, ...]  # of W, before the gain
    gain: float

    def parts(
        self, x: Operand, device: torch.device, first: int = 0
    ) -> Iterator[tuple[slice, Tensor, recurrence.Mix | None]]:
        """The range, drive and recurrence of each set of units that reads only from itself, and
        so runs all its steps alone. Those before unit `first` are left out."""
        for units, mix in self._mixes(device):
            if units.start >= first:
                drive = x @ tensor(self.input_weights[units], device).T
                drive += tensor(self.bias[units], device)
                yield units, drive, mix

    def recurrent_weights(self) -> np.ndarray:
        identity = torch.eye(len(self.bias))
        transposed = torch.zeros_like(identity)
        for units, mix in self._mixes(identity.device):
            if mix is not None:
                block = transposed[units, units]
                mix(torch.zeros_like(block), identity[units, units], block)
        return transposed.T.numpy()

    def _mixes(self, device: torch.device) -> Iterator[tuple[slice, recurrence.Mix | None]]:
        if not self.blocks:
            yield slice(0, None), recurrence.ring_mix(self.gain) if self.design == "ring" else None
        start = 0
        for block in self.blocks:
            mix = recurrence.MatrixMix(tensor(block, device), self.gain)
            yield slice(start, start + len(block)), mix
            start += len(block)


@dataclass(frozen=True)
class Stack:
    layers: list[Layer]
    graph_radius: float


class Recurrent(Network[In]):
    """A network whose layers are reservoirs."""

    reservoir: NameOrFunction
    layers: int
    radius: float
    input_scale: float
    bias: float
    layer_scale: float

    @property
    def graph_radius_(self) -> float:
        return self._stack.graph_radius

    def check_params(self) -> None:
        super().check_params()
        RESERVOIR.check(self.reservoir, reservoirs.DESIGNS)
        check_integer("layers", self.layers)
        for name in ("radius", "input_scale", "bias", "layer_scale"):
            check_number(name, getattr(self, name))

    def _draw_layers(self, features: int, graph_radius: float, seed: int) -> None:
        units, gain = int(self.units), float(self.radius) / (graph_radius or 1.0)
        shape, bound, layers = (units, features), self.input_scale, []
        for depth in range(self.layers):
            own = derived_seed(seed, 3, depth) if depth else seed
            weights = uniform(shape, bound, np.random.default_rng([own, 1]))
            bias = uniform((units,), self.bias, np.random.default_rng([own, 2]))
            blocks = reservoirs.diagonal_blocks(self.reservoir, units, own)
            layers.append(Layer(path_of(self.reservoir), weights, bias, blocks, gain))
            shape, bound = (units, units), self.layer_scale * math.sqrt(3 / units)
        self._stack = Stack(layers, graph_radius)

    def _weights(self) -> Arrays:
        first, *rest = (
            {"input": layer.input_weights, "bias": layer.bias}
            | {f"block.{i}": block for i, block in enumerate(layer.blocks)}
            for layer in self._stack.layers
        )
        scales = np.array([self.graph_radius_, self._stack.layers[0].gain])
        return first | joined("above", rest) | {"scales": scales}

    def _set_weights(self, arrays: Arrays) -> int:
        graph_radius, gain = arrays["scales"].tolist()
        layers = []
        for own in [arrays, *(under(f"above.{i}", arrays) for i in range(self.layers - 1))]:
            blocks = tuple(own[f"block.{i}"] for i in range(len(under("block", own))))
            layers.append(Layer(path_of(self.reservoir), own["input"], own["bias"], blocks, gain))
        self._stack = Stack(layers, graph_radius)
        return arrays["input"].shape[1]

    def _weight_count(self, features: int) -> int:
        """How many values drawing the layers holds at once, at most."""
        units, dense = int(self.units), reservoirs.may_be_dense(self.reservoir)
        matrices = self.layers - 1 + dense * (self.layers + 2)
        return units * (features + matrices * units)
