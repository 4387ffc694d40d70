"""Kernel ridge regression on one-hot targets, with a free intercept, in float32."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import sgemm
from scipy.linalg.lapack import spotrf, spotrs, strtri


def one_hot(codes: np.ndarray, classes: int) -> np.ndarray:
    return (codes[:, None] == np.arange(classes)).astype(np.float32)


@dataclass(frozen=True)
class KernelFit:
    duals: np.ndarray  # [training rows, classes]
    intercept: np.ndarray  # [classes]
    left_out: np.ndarray | None  # each training row's residual, in a fit on all the others

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """From the kernel between some rows and the training rows."""
        return sgemm(1, kernel.T, self.duals, trans_a=1) + self.intercept


def fit_kernel(
    gram: np.ndarray, targets: np.ndarray, penalty: float, *, leave_one_out: bool = False
) -> KernelFit:
    """`gram` is overwritten. The training rows' residuals are the duals times the penalty.

    With A = gram + penalty I, this solves A duals + intercept = targets, where the duals sum to 0.
    Raises `LinAlgError` if the penalty is lost in the Gram matrix's rounding.
    """
    gram[np.diag_indices_from(gram)] += penalty
    factor, info = spotrf(gram.T, lower=1, clean=leave_one_out, overwrite_a=1)
    if info:
        raise np.linalg.LinAlgError("the penalty is too small for this kernel; raise it")
    solved = spotrs(factor, np.column_stack([targets, np.ones(len(gram), "f4")]), lower=1)[0]
    solved, ones = solved[:, :-1], solved[:, -1]
    intercept = solved.sum(axis=0) / ones.sum()
    duals = solved - np.outer(ones, intercept)
    if not leave_one_out:
        return KernelFit(duals, intercept, None)
    inverse = strtri(factor, lower=1, overwrite_c=1)[0]
    diagonal = np.einsum("rc,rc->c", inverse, inverse) - ones**2 / ones.sum()
    return KernelFit(duals, intercept, duals / diagonal.clip(1e-12)[:, None])
