"""Gradient-boosted trees, kept as plain arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

_CHUNK_CELLS = 2**17  # rows times trees, so that one descent stays in the cache
_COMPILED_FROM = 2**19  # rows times trees; a smaller prediction does not wait for Numba to load


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one table. `Trees(**vars(trees))` is a copy.

    A row goes to a node's first child if its value in `column` is at most `threshold`. A leaf is
    its own child. No value may be NaN.
    """

    roots: np.ndarray  # [rounds, trees in a round]
    column: np.ndarray  # [nodes]
    threshold: np.ndarray  # [nodes]
    children: np.ndarray  # [nodes, 2]
    value: np.ndarray  # [nodes]
    start: np.ndarray  # [trees in a round], the sums before the first round
    depth: np.ndarray  # the most splits on a path
    logits: np.ndarray  # whether the sums are the logits of classes

    def predict(self, x: np.ndarray) -> np.ndarray:
        """[rows, 1] for a number, and each class's probability, [rows, classes], for classes."""
        step, sums = max(1, _CHUNK_CELLS // self.roots.size), np.empty((len(x), len(self.start)))
        large = len(x) * self.roots.size >= _COMPILED_FROM and x.dtype == np.float32
        find_leaves = self._compiled_leaves if large else self._leaves
        for first in range(0, len(x), step):
            values = self.value.take(find_leaves(x[first : first + step]))
            sums[first : first + step] = self.start + values.reshape(-1, *self.roots.shape).sum(1)
        if not self.logits[0]:
            return sums
        return expit(np.hstack([-sums, sums])) if sums.shape[1] == 1 else softmax(sums, axis=1)

    def _leaves(self, x: np.ndarray) -> np.ndarray:
        cells, offsets = x.ravel(), np.arange(len(x))[:, None] * x.shape[1]
        nodes = np.tile(self.roots.ravel(), (len(x), 1))
        for _ in range(self.depth[0]):
            right = cells.take(offsets + self.column.take(nodes)) > self.threshold.take(nodes)
            nodes = self.children.take(2 * nodes + right)
        return nodes

    def _compiled_leaves(self, x: np.ndarray) -> np.ndarray:
        from stillgraph.readout.tree_loops import find_leaves

        nodes, x = np.tile(self.roots.ravel(), (len(x), 1)), np.ascontiguousarray(x)
        find_leaves(x, self.column, self.threshold, self.children, self.depth[0], nodes)
        return nodes
