"""Kernel ridge regression with a free intercept, in the precision of its Gram matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from stillgraph.errors import StillgraphError
from stillgraph.readout.base import parts_by_gaps


@dataclass(frozen=True)
class KernelPath:
    duals: np.ndarray  # [rows of the Gram matrix, penalties, outputs], 0 outside the training rows
    intercept: np.ndarray  # [penalties, outputs]

    def scores(self, features: np.ndarray) -> np.ndarray:
        """From the kernel between some rows and all rows of the Gram matrix."""
        products = _times(features, self.duals.reshape(len(self.duals), -1))
        return products.reshape(len(features), *self.intercept.shape) + self.intercept


@dataclass(frozen=True)
class KernelRidge:
    """As scikit-learn's `KernelRidge` on a centred kernel, with the arguments of our `Ridge`. Its
    features are a Gram matrix."""

    penalties: tuple[float, ...]
    prior_shift: float = 0.0

    def fit(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        trains: Sequence[np.ndarray],
        sample_weight: Sequence[np.ndarray | None] | None = None,
    ) -> list[KernelPath]:
        pairs = zip(trains, sample_weight or [None] * len(trains), strict=True)
        try:
            return [self._path(features, targets, *pair) for pair in pairs]
        except np.linalg.LinAlgError as error:
            raise StillgraphError(str(error)) from None

    def _path(
        self, gram: np.ndarray, targets: np.ndarray, train: np.ndarray, weights: np.ndarray | None
    ) -> KernelPath:
        intercept = np.zeros((len(self.penalties), targets.shape[1]))
        duals = np.zeros((len(gram), *intercept.shape), gram.dtype)
        for part in parts_by_gaps(targets, train, weights):
            own = part.of(targets)
            floor = own.min(axis=0)  # taken off in float64, so that a large offset costs no digits
            shift = self.prior_shift * own.mean(axis=0) if weights is None else 0
            for i, penalty in enumerate(self.penalties):
                diagonal = penalty if part.weights is None else penalty / part.weights
                fit = fit_kernel(gram[part.rows].take(part.rows, axis=1), own - floor, diagonal)
                duals[part.rows[:, None], i, part.outputs] = fit.duals
                intercept[i, part.outputs] = fit.intercept + floor - shift
        return KernelPath(duals, intercept)


@dataclass(frozen=True)
class KernelFit:
    duals: np.ndarray  # [training rows, outputs]
    intercept: np.ndarray  # [outputs]
    left_out: np.ndarray | None  # each training row's residual, in a fit on all the others

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """From the kernel between some rows and the training rows."""
        return _times(kernel, self.duals) + self.intercept


def fit_kernel(
    gram: np.ndarray,
    targets: np.ndarray,
    penalty: float | np.ndarray,
    *,
    leave_one_out: bool = False,
) -> KernelFit:
    """One fit on all rows, with one penalty or with one for each row. `gram` is overwritten.

    With A = gram + penalty I, this solves A duals + intercept = targets, where the duals sum to 0.
    Raises `LinAlgError` if the penalty is lost in the Gram matrix's rounding.
    """
    potrf, potrs, trtri = get_lapack_funcs(("potrf", "potrs", "trtri"), (gram,))
    gram[np.diag_indices_from(gram)] += penalty
    factor, info = potrf(gram.T, lower=1, clean=leave_one_out, overwrite_a=1)
    if info:
        raise np.linalg.LinAlgError("the penalty is too small for this kernel; raise it")
    rhs = np.column_stack([targets, np.ones(len(gram))]).astype(gram.dtype)
    solved = potrs(factor, rhs, lower=1)[0]
    solved, ones = solved[:, :-1], solved[:, -1]
    intercept = solved.sum(axis=0) / ones.sum()
    duals = solved - np.outer(ones, intercept)
    if not leave_one_out:
        return KernelFit(duals, intercept, None)
    inverse = trtri(factor, lower=1, overwrite_c=1)[0]
    diagonal = np.einsum("rc,rc->c", inverse, inverse) - ones**2 / ones.sum()
    return KernelFit(duals, intercept, duals / diagonal.clip(1e-12)[:, None])


def _times(kernel: np.ndarray, duals: np.ndarray) -> np.ndarray:
    return get_blas_funcs("gemm", (duals,))(1, kernel.T, duals, trans_a=1)
