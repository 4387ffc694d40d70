"""How values pass along the edges: of a whole graph, or of a patch whose surroundings are held.

A model that takes all it needs of other nodes through its graph's `flow` can score a patch alone.
A `Recording` of one run on the fitted graph keeps what the nodes sent. The same code then runs on
the patch, and a `Replay` hands it those values in the same order.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

Step = Callable[[int, np.ndarray], np.ndarray]  # (its number, the neighbours' sums) -> the states
Ahead = Callable[[int], np.ndarray]  # the states after so many steps
Value = TypeVar("Value")

_LAST_STEPS = 2  # of an iteration, whose inputs are recorded


class Flow:
    """That of a whole graph."""

    border = 0  # how many further nodes the edges name, after those that have a row

    def sent(self, values: np.ndarray) -> np.ndarray:
        """The nodes' values, with a row for each column of an adjacency."""
        return values

    def kept(self, values: np.ndarray) -> np.ndarray:
        """The nodes' values, where a fitted node keeps the one that it had."""
        return values

    def overall(self, statistic: Value) -> Value:
        """A statistic of all nodes, which a patch cannot measure."""
        return statistic

    def noise(self, seed: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        return self.kept(np.random.default_rng(seed).standard_normal(shape, np.float32))

    def iterated(
        self,
        links: sp.csr_array,
        start: np.ndarray,
        step: Step,
        count: int,
        ahead: Ahead | None = None,
    ) -> np.ndarray:
        """The states after `count` steps. `ahead` is a faster way to them, on a whole graph."""
        if ahead is not None:
            return ahead(count)
        states = start
        for number in range(count):
            states = step(number, links @ states)
        return states


WHOLE_GRAPH = Flow()


class Recording(Flow):
    """The values are not copied, so their owners must leave them as they are."""

    def __init__(self) -> None:
        self.tape: list = []

    def sent(self, values: np.ndarray) -> np.ndarray:
        return self.overall(values)

    def kept(self, values: np.ndarray) -> np.ndarray:
        return self.overall(values)

    def overall(self, statistic: Value) -> Value:
        self.tape.append(statistic)
        return statistic

    def iterated(
        self,
        links: sp.csr_array,
        start: np.ndarray,
        step: Step,
        count: int,
        ahead: Ahead | None = None,
    ) -> np.ndarray:
        early = max(0, count - _LAST_STEPS)
        states = super().iterated(links, start, step, early, ahead) if early else start
        for number in range(early, count):
            states = step(number, links @ self.sent(states))
        return states


class Replay(Flow):
    """That of a patch, for one run.

    Its rows are the newcomers, and then their fitted `neighbours`. The `border` holds the other
    neighbours of those. Each newcomer has one of the `keys`, from which its noise is drawn.
    """

    def __init__(
        self, tape: Sequence, keys: np.ndarray, neighbours: np.ndarray, border: np.ndarray
    ) -> None:
        self._tape, self._keys = iter(tape), keys
        self._neighbours, self._border = neighbours, border
        self.border = len(border)

    def sent(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, next(self._tape)[self._border]])

    def kept(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[: len(self._keys)], next(self._tape)[self._neighbours]])

    def overall(self, statistic: Value) -> Value:
        return next(self._tape)

    def noise(self, seed: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        generators = [np.random.default_rng([*seed, key]) for key in self._keys.tolist()]
        return self.kept(np.array([g.standard_normal(shape[1], np.float32) for g in generators]))

    def iterated(
        self,
        links: sp.csr_array,
        start: np.ndarray,
        step: Step,
        count: int,
        ahead: Ahead | None = None,
    ) -> np.ndarray:
        """Until the last step, every fitted node sends what it sent in the last but one."""
        if not count:
            return start
        states = start if count == 1 else self._beside_held(links, start, step, count - 1)
        return step(count - 1, links @ self.sent(states))

    def _beside_held(
        self, links: sp.csr_array, states: np.ndarray, step: Step, count: int
    ) -> np.ndarray:
        new, held = len(self._keys), next(self._tape)
        senders = np.concatenate([states[:new], held[self._neighbours], held[self._border]])
        if not (links.indices[: links.indptr[new]] < new).any():
            # No newcomer reads a newcomer, so each has its state after any one step.
            for number in range(max(0, count - 2), count):
                states = step(number, links @ senders)
                senders[:new] = states[:new]
            return states
        senders[:new] = 0
        of_fitted, to_new = links @ senders, links[:, :new]
        for number in range(count):
            states = step(number, of_fitted + to_new @ states[:new])
        return states
