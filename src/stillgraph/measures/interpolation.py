"""The least width at which a readout with no penalty fits its training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dgemm, dgemv

from stillgraph.errors import StillgraphError
from stillgraph.measures.matrix import MatrixLike, finite_matrix, standardised

BLOCK_COLUMNS = 64
# A unit column this close to the earlier ones' span adds only float32 rounding.
_DEPENDENT = 1e-5
# Rounding settles the tie between equal rows either way, so accuracy flickers at its ceiling.
_SLACK = 0.001


@dataclass(frozen=True)
class InterpolationThreshold:
    width: int | None  # None if the features are too few to tell
    ceiling: float  # the training accuracy of the widest readout, or 1 if any reached that


def interpolation_threshold(features: MatrixLike, labels: ArrayLike) -> InterpolationThreshold:
    """The fewest leading columns of `features` with which least squares gets every label right.

    Equal rows with different labels put 100 % out of reach. So with at least as many columns as
    rows, `width` is the least that comes within 0.001 of `ceiling`, the accuracy with them all.
    """
    matrix, labels = finite_matrix(features), np.asarray(labels)
    if labels.shape != (len(matrix),):
        raise StillgraphError(
            f"the features have {len(matrix)} rows, but the labels have shape {labels.shape}; "
            "give one label a row"
        )
    classes, codes = np.unique(labels, return_inverse=True)
    targets = (codes[:, None] == np.arange(len(classes))).astype(np.float64)
    scores = np.tile(targets.mean(axis=0), (len(codes), 1))
    widths, accuracies = [0], [float(scores[0].max())]
    columns, numbers, _ = standardised(matrix)
    for column, direction in _new_directions(columns):
        if accuracies[-1] == 1:
            break
        scores += direction[:, None] * np.einsum("r,rc->c", direction, targets)
        widths.append(int(numbers[column]) + 1)
        accuracies.append(float((scores.argmax(axis=1) == codes).mean()))
    return threshold_of(widths, accuracies, saturated=matrix.shape[1] >= len(matrix))


def threshold_of(
    widths: Sequence[int], accuracies: Sequence[float], *, saturated: bool
) -> InterpolationThreshold:
    """From unpenalised training accuracies at ascending widths.

    `saturated` says that the widest has a feature for each row.
    """
    ceiling = 1.0 if max(accuracies) == 1 else accuracies[-1]
    target = ceiling if ceiling == 1 else ceiling - _SLACK
    least = next(width for width, score in zip(widths, accuracies, strict=True) if score >= target)
    return InterpolationThreshold(least if saturated or ceiling == 1 else None, ceiling)


def _new_directions(columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Gram-Schmidt in the columns' order, less the dependent ones. QR would keep or move those."""
    basis, rank = np.zeros((len(columns), min(columns.shape)), order="F"), 0
    for start in range(0, columns.shape[1], BLOCK_COLUMNS):
        block, first = np.array(columns[:, start : start + BLOCK_COLUMNS], order="F"), rank
        for _ in range(2 if rank else 0):  # a second pass removes the first one's rounding
            block -= dgemm(1, basis[:, :rank], dgemm(1, basis[:, :rank], block, trans_a=1))
        for offset, column in enumerate(block.T):
            recent = basis[:, first:rank]
            for _ in range(2 if rank > first else 0):
                column -= dgemv(1, recent, dgemv(1, recent, column, trans=1))
            if (length := np.sqrt(np.square(column).sum())) > _DEPENDENT:
                basis[:, rank] = column / length
                yield start + offset, basis[:, rank]
                rank += 1
                if rank == len(columns) - 1:  # all that centred columns can span
                    return
