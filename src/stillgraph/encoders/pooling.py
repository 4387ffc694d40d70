"""Pooling: from the rows of nodes to the rows of graphs."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from stillgraph.encoders.products import CsrMatrix, tensor
from stillgraph.encoders.scaling import dense
from stillgraph.user_code import Function
from stillgraph.user_functions import (
    POOLING,
    NameOrFunction,
    checked_array,
    finite_float32,
    is_function,
)

POOLINGS = ("sum", "mean", "max", "ppv")

Pool = str | Function  # one of `POOLINGS`, or the user's


def parts_of(pooling: NameOrFunction) -> list[NameOrFunction]:
    """Names and import paths may be joined by `+`. Those of a `StoredPath` stay stored ones."""
    if not isinstance(pooling, str):
        return [pooling]
    return list(map(type(pooling), pooling.split("+")))


def pools_of(pooling: NameOrFunction) -> list[Pool]:
    for part in parts_of(pooling):
        POOLING.check(part, POOLINGS)
    return [POOLING.function(p) if is_function(p) else str(p) for p in parts_of(pooling)]


class Batch:
    """Pools [nodes, units] to [graphs, width], for graphs whose nodes lie one after another.

    The built-in poolings take all graphs at once, on the device.
    """

    def __init__(self, sizes: list[int], device: torch.device) -> None:
        nodes, self._starts = sum(sizes), np.cumsum([0, *sizes])
        members = sp.csr_array((np.ones(nodes), np.arange(nodes), self._starts))
        self._members = CsrMatrix(members, device)
        self._owner = tensor(np.repeat(np.arange(len(sizes)), sizes), device)[:, None]
        self._sizes = tensor(np.array(sizes, np.float32), device)[:, None]

    def pooled(self, pool: Pool, states: Tensor, width: int | None = None) -> Tensor:
        """A function must give `width` values for every graph, if that is known."""
        if isinstance(pool, str):
            return getattr(self, pool)(states)
        graphs = np.split(states.cpu().numpy(), self._starts[1:-1])
        rows = [_of_graph(pool, own, width) for own in graphs]
        return tensor(np.stack(rows), states.device)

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


def _of_graph(pool: Function, states: np.ndarray, width: int | None) -> np.ndarray:
    result = pool(states.copy())  # the next layer reads them too
    row = dense(checked_array(pool, result, (-1,), "a vector, as states.max(axis=0) does"))
    where = f"for a graph of {len(states):,} node(s)"
    if width not in (None, len(row)):
        raise pool.refusal(
            f"{len(row):,} values {where}, but {width:,} for another",
            "return as many for every graph, as states.max(axis=0) does",
        )
    return finite_float32(pool, row, where)
