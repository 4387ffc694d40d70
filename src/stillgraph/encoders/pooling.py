"""Pooling: from the rows of nodes to the rows of graphs."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from stillgraph.encoders.products import CsrMatrix, tensor

POOLINGS = ("sum", "mean", "max", "ppv")


class Pooling:
    """Pools [nodes, units] to [graphs, units], for graphs whose nodes lie one after another."""

    def __init__(self, sizes: list[int], device: torch.device) -> None:
        nodes = sum(sizes)
        members = sp.csr_array((np.ones(nodes), np.arange(nodes), np.cumsum([0, *sizes])))
        self._members = CsrMatrix(members, device)
        self._owner = tensor(np.repeat(np.arange(len(sizes)), sizes), device)[:, None]
        self._sizes = tensor(np.array(sizes, np.float32), device)[:, None]

    def sum(self, states: Tensor) -> Tensor:
        return self._members @ states

    def mean(self, states: Tensor) -> Tensor:
        return self.sum(states) / self._sizes

    def max(self, states: Tensor) -> Tensor:
        pooled = states.new_full((len(self._sizes), states.shape[1]), -torch.inf)
        return pooled.scatter_reduce_(0, self._owner.expand_as(states), states, "amax")

    def ppv(self, states: Tensor) -> Tensor:
        """The share of each graph's nodes on which a unit is positive."""
        return self.mean(torch.gt(states, 0, out=torch.empty_like(states)))
