"""Kernels between the rows of a view. Distances are in units of the view's root mean square."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import sgemm, ssyrk

from stillgraph.graph.structure import Matrix
from stillgraph.threads import side_by_side, threads_for

# exp(-rate d²) and exp(-rate d), by their rates.
_GAUSSIAN = {"gaussian": 1, "narrow_gaussian": 2.5}
_LAPLACIAN = {"laplacian": 1, "narrow_laplacian": 2}
KERNELS = ("linear", *_GAUSSIAN, *_LAPLACIAN)
_ROUNDING = 1e-4  # added to d² under the root, which would magnify float32's error near zero
_STRIP_CELLS = 2**16  # of a matrix, which stay in the cache through all steps of a kernel
_STRIPS_FOR_A_THREAD = 8
_TILE = 256


@dataclass(frozen=True, eq=False)
class Points:
    values: Matrix  # [rows, columns] float32

    def __len__(self) -> int:
        return self.values.shape[0]

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.values[rows])

    @cached_property
    def squares(self) -> np.ndarray:
        if not isinstance(self.values, np.ndarray):
            return self.values.multiply(self.values).sum(axis=1).astype(np.float32)
        return np.einsum("rc,rc->r", self.values, self.values)

    def products(self, others: "Points") -> np.ndarray:
        if sp.issparse(self.values):
            return (self.values @ others._transposed).toarray()
        return sgemm(1, others.values.T, self.values.T, trans_a=1).T

    def own_products(self) -> np.ndarray:
        """`products` with these same rows, from one triangle."""
        if sp.issparse(self.values):
            return self.products(self)
        matrix = ssyrk(1, self.values.T, trans=1).T
        for start in range(0, len(matrix), _TILE):
            tile = slice(start, start + _TILE)
            matrix[:start, tile] = matrix[tile, :start].T
            matrix[tile, tile] += np.tril(matrix[tile, tile], -1).T
        return matrix

    @cached_property
    def _transposed(self) -> sp.csr_array:
        return sp.csr_array(self.values.T)


def apply(
    kernel: str, products: np.ndarray, left: np.ndarray, right: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """A new matrix, from rows' products and squared lengths. `spread` scales it to variance 1."""
    mean_square, variance = map(float, spread)
    if not variance:
        return np.zeros_like(products)
    if kernel == "linear":
        return products * (1 / variance)
    whole, step = np.empty_like(products), max(1, _STRIP_CELLS // max(1, len(right)))
    left, right = left[:, None] / mean_square, right / mean_square

    def fill(starts: range) -> None:
        for rows in (slice(start, start + step) for start in starts):
            matrix = np.multiply(products[rows], -2 / mean_square, out=whole[rows])
            matrix += left[rows]
            matrix += right
            if kernel in _LAPLACIAN:
                matrix += _ROUNDING
                np.sqrt(np.maximum(matrix, 0, out=matrix), out=matrix)
            matrix *= -(_GAUSSIAN | _LAPLACIAN)[kernel]
            np.exp(np.clip(matrix, -40, 0, out=matrix), out=matrix)  # denormal numbers are slow
            matrix *= 1 / variance

    starts = range(0, len(products), step)
    threads = threads_for(len(starts) // _STRIPS_FOR_A_THREAD)
    side_by_side(fill, [starts[first::threads] for first in range(threads)])
    return whole


def spreads(products: np.ndarray, squares: np.ndarray, kernel: str) -> np.ndarray:
    """The mean squared distance and the kernel's variance; zeros if the rows are all alike."""
    length = squares.mean(dtype=np.float64)
    mean_square = 2 * (length - products.mean(dtype=np.float64))
    if mean_square <= 1e-5 * length:
        return np.zeros(2)
    matrix = apply(kernel, products, squares, squares, np.array([mean_square, 1]))
    return np.array([mean_square, matrix.diagonal().mean(dtype="f8") - matrix.mean(dtype="f8")])
