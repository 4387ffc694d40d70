"""What all readouts share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.checks import check_number
from stillgraph.errors import StillgraphError

Penalties = float | Sequence[float] | np.ndarray

_BLOCK_ROWS = 2**17


@dataclass(frozen=True)
class Part:
    """The outputs that are known on the same training rows, and so share one factorisation."""

    rows: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray | None  # one for each of `rows`

    def of(self, targets: np.ndarray) -> np.ndarray:
        return targets[np.ix_(self.rows, self.outputs)]

    def mean(self, targets: np.ndarray) -> np.ndarray:
        """Of each output, weighted. It is summed in blocks, so that the targets are not copied."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        total = np.zeros(len(self.outputs))
        for start in range(0, len(self.rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            values = targets[np.ix_(self.rows[block], self.outputs)]
            total += (values * weights[block, None]).sum(axis=0)
        return total / weights.sum()


def parts_by_gaps(targets: np.ndarray, train: np.ndarray, weights: np.ndarray | None) -> list[Part]:
    """One part if no target is missing. An output that no row knows is in none, and scores 0."""
    known, alike = ~np.isnan(targets)[train].T, dict[bytes, list[int]]()
    for output in np.flatnonzero(known.any(axis=1)).tolist():
        alike.setdefault(known[output].tobytes(), []).append(output)
    masks = [(known[outputs[0]], np.array(outputs)) for outputs in alike.values()]
    return [
        Part(train[mask], outputs, None if weights is None else weights[mask])
        for mask, outputs in masks
    ]


def check_penalties(penalties: Penalties) -> tuple[float, ...]:
    """Distinct penalties, strongest first, so that a tie is settled for the stronger."""
    values = np.atleast_1d(np.array(penalties, object)).tolist()
    if not values:
        raise StillgraphError("the list of penalties is empty; give at least one")
    for value in values:
        check_number("a penalty", value)
    return tuple(sorted({float(value) for value in values}, reverse=True))
