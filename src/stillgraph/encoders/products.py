"""The kernels of a layer: a fixed matrix's product with a dense tensor, and tanh."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from stillgraph.graph.structure import Matrix


def tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """Share the array's memory where possible. Memory-mapped, read-only arrays are copied."""
    return torch.from_numpy(np.require(array, requirements="W")).to(device)


def tanh_(values: Tensor) -> Tensor:
    """In place. NumPy's runs on one thread, yet on few cores it outruns torch's on all of them."""
    if values.is_cuda or torch.get_num_threads() > 4:
        return values.tanh_()
    np.tanh(values.numpy(), out=values.numpy())
    return values


class CsrMatrix:
    """A CSR matrix on a device.

    `embedding_bag` over the column indices is the CSR product: it sums rows in place and builds no
    per-edge messages. On CPUs it prefetches, and outruns torch's sparse `@`.
    """

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
        self.starts = tensor(matrix.indptr.astype(index), device)
        self.columns = tensor(matrix.indices.astype(index), device)
        self.values = tensor(matrix.data.astype(np.float32), device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return embedding_bag(
            self.columns,
            dense.contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )


Operand = CsrMatrix | Tensor


def operand(matrix: Matrix, device: torch.device) -> Operand:
    """The left side of a product, from a sparse or a dense matrix."""
    return CsrMatrix(matrix, device) if sp.issparse(matrix) else tensor(matrix, device)
