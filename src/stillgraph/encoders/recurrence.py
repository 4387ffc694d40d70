"""The iteration of a graph echo state network."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from stillgraph.encoders.products import CsrMatrix, Operand, tanh_, tensor
from stillgraph.encoders.reservoirs import BLOCK_UNITS
from stillgraph.graph.flow import WHOLE_GRAPH, Flow

# A strip of a block's rows stays in cache from its neighbour sum to its tanh.
STRIP_ROWS = 8192
# Above this share of nodes, leaving out the rest saves less than the copies cost.
_PRUNE_UP_TO = 0.9
# From this many nodes on, the fused kernel repays the seconds that compiling it takes.
FUSED_FROM = 100_000

Strips = list[tuple[slice, CsrMatrix]]
Mix = Callable[[Tensor, Tensor, Tensor], object]  # (drive, summed, out): out = drive + W summed


def iterated_nodes(matrix: sp.csr_array) -> np.ndarray | None:
    """The nodes that some node reads from, or None if it is cheaper to iterate them all."""
    read = np.flatnonzero(np.bincount(matrix.indices))
    return read if 0 < len(read) <= _PRUNE_UP_TO * matrix.shape[0] else None


class Adjacency:
    """An adjacency matrix on a device. A node that none reads from needs only the last step."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        self._matrix, self._device, self._read = matrix, device, iterated_nodes(matrix)
        self.iterated = None if self._read is None else tensor(self._read, device)
        self.large = device.type == "cpu" and matrix.shape[0] >= FUSED_FROM

    @cached_property
    def single(self) -> sp.csr_array:
        return self._matrix.astype(np.float32)

    @cached_property
    def strips(self) -> tuple[Strips, Strips]:
        """Of the earlier steps, and of the last."""
        if self._read is None:
            return (last := _strips(self._matrix, self._device)), last
        matrix = self._matrix[:, self._read]
        return _strips(matrix[self._read], self._device), _strips(matrix, self._device)

    @cached_property
    def fused(self) -> Callable[[np.ndarray, np.ndarray, int], np.ndarray]:
        from stillgraph.encoders.fused import FusedIteration  # Numba is slow to import

        return FusedIteration(self._matrix, self._read, torch.get_num_threads())


class MatrixMix:
    def __init__(self, weights: Tensor, gain: float) -> None:
        self.transposed, self.gain = weights.T.contiguous(), gain

    def __call__(self, drive: Tensor, summed: Tensor, out: Tensor) -> None:
        torch.addmm(drive, summed, self.transposed, alpha=self.gain, out=out)


def ring_mix(gain: float) -> Mix:
    """Unit i reads unit i - 1, and the first reads the last."""

    def shift(drive: Tensor, summed: Tensor, out: Tensor) -> None:
        torch.add(drive[:, 1:], summed[:, :-1], alpha=gain, out=out[:, 1:])
        torch.add(drive[:, :1], summed[:, -1:], alpha=gain, out=out[:, :1])

    return shift


def states(drive: Tensor, links: Adjacency, mix: Mix, iterations: int, flow: Flow) -> Tensor:
    """`iterate`, on a graph with any flow."""
    if flow is WHOLE_GRAPH:
        return iterate(drive, links, mix, iterations)

    def step(_: int, summed: np.ndarray) -> np.ndarray:
        out = torch.empty_like(drive)
        mix(drive, tensor(summed, drive.device), out)
        return tanh_(out).cpu().numpy()

    def ahead(count: int) -> np.ndarray:
        return iterate(drive, links, mix, count + 1).cpu().numpy().copy()

    start = tanh_(drive.clone()).cpu().numpy()
    return torch.from_numpy(flow.iterated(links.single, start, step, iterations - 1, ahead))


def iterate(drive: Tensor, links: Adjacency, mix: Mix, iterations: int) -> Tensor:
    """Apply h <- tanh(drive + mix(A h)) from h = 0. `drive` and h are [nodes, units].

    The next call with these links may overwrite the result.
    """
    if iterations == 1:  # the first step meets only zeros
        return tanh_(drive)
    if links.large and isinstance(mix, MatrixMix) and drive.shape[1] == BLOCK_UNITS:
        weights = (mix.gain * mix.transposed).numpy()
        return torch.from_numpy(links.fused(drive.numpy(), weights, iterations))
    earlier, last = links.strips
    pruned = drive if links.iterated is None else drive[links.iterated]
    state, following = tanh_(pruned.clone()), torch.empty_like(pruned)
    for _ in range(iterations - 2):
        state, following = _step(pruned, earlier, mix, state, following), state
    if links.iterated is not None:
        following = torch.empty_like(drive)
    return _step(drive, last, mix, state, following)


def steps(drive: Tensor, matrix: Operand, mix: Mix | None) -> Iterator[Tensor]:
    """The states after each iteration, without end, for all nodes."""
    state = tanh_(drive.clone())
    while True:
        yield state
        if mix is not None:
            mix(drive, matrix @ state, state := torch.empty_like(drive))
            tanh_(state)


def settle(
    drive: Tensor, matrix: Operand, mix: Mix | None, tolerance: float, most: int
) -> tuple[Tensor, int, float]:
    """The fixed point, the iterations that it took, and the largest change in the last of them."""
    before = torch.zeros_like(drive)
    for count, state in enumerate(steps(drive, matrix, mix), 1):
        change = float((state - before).abs_().max())
        if not change > tolerance or count == most:  # NaN ends it too
            break
        before = state
    return state, count, change


def _step(drive: Tensor, strips: Strips, mix: Mix, state: Tensor, out: Tensor) -> Tensor:
    for rows, matrix in strips:
        mix(drive[rows], matrix @ state, out[rows])
        tanh_(out[rows])
    return out


def _strips(matrix: sp.csr_array, device: torch.device) -> Strips:
    rows = [slice(start, start + STRIP_ROWS) for start in range(0, matrix.shape[0], STRIP_ROWS)]
    return [(strip, CsrMatrix(matrix[strip], device)) for strip in rows]
