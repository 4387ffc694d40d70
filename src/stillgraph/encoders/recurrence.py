"""The iteration of a graph echo state network."""

from collections.abc import Callable

import scipy.sparse as sp
import torch
from torch import Tensor

from stillgraph.encoders.products import CsrMatrix

# A strip of a block's rows stays in cache from its neighbour sum to its tanh.
STRIP_ROWS = 8192

Strips = list[tuple[slice, CsrMatrix]]
Mix = Callable[[Tensor, Tensor, Tensor], object]  # (drive, summed, out): out = drive + W summed


def strips(matrix: sp.csr_array, device: torch.device) -> Strips:
    rows = [slice(start, start + STRIP_ROWS) for start in range(0, matrix.shape[0], STRIP_ROWS)]
    return [(strip, CsrMatrix(matrix[strip], device)) for strip in rows]


def matrix_mix(weights: Tensor, gain: float) -> Mix:
    transposed = weights.T.contiguous()
    return lambda drive, summed, out: torch.addmm(drive, summed, transposed, alpha=gain, out=out)


def ring_mix(gain: float) -> Mix:
    """Unit i reads unit i - 1, and the first reads the last."""

    def shift(drive: Tensor, summed: Tensor, out: Tensor) -> None:
        torch.add(drive[:, 1:], summed[:, :-1], alpha=gain, out=out[:, 1:])
        torch.add(drive[:, :1], summed[:, -1:], alpha=gain, out=out[:, :1])

    return shift


def iterate(drive: Tensor, neighbours: Strips, mix: Mix, iterations: int) -> Tensor:
    """Apply h <- tanh(drive + mix(A h)) from h = 0. `drive` and h are [nodes, units]."""
    state, following = drive.tanh(), torch.empty_like(drive)  # the first step meets only zeros
    for _ in range(iterations - 1):
        for rows, matrix in neighbours:
            out = following[rows]
            mix(drive[rows], matrix @ state, out)
            out.tanh_()
        state, following = following, state
    return state
