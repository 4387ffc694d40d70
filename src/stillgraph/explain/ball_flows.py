"""The flow of a run on the whole graph that is recorded, and of its replay on copies of balls.

Unlike a newcomer's, this replay follows every step, so it gives an unaltered ball's states again.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.flow import Ahead, Flow, Step, Value


class BallRecording(Flow):
    """`inner` holds the balls' members, and `reached` also their neighbours. Both are sorted."""

    def __init__(self, inner: np.ndarray, reached: np.ndarray) -> None:
        self._inner, self._reached = inner, reached
        self._tape: list = []
        self._stopped = False

    def stop(self) -> None:
        """No replay repeats what is computed from now on."""
        self._stopped = True

    def replay(self, places: np.ndarray) -> Flow:
        """For one run on copies of these `inner` nodes, whose border is all that are `reached`."""
        return _Replay(self._tape, places, len(self._reached))

    def sent(self, values: np.ndarray) -> np.ndarray:
        self._tape.append(values[self._reached])
        return values

    def kept(self, values: np.ndarray) -> np.ndarray:
        self._tape.append(values[self._inner])
        return values

    def overall(self, statistic: Value) -> Value:
        self._tape.append(statistic)
        return statistic

    def iterated(
        self,
        links: sp.csr_array,
        start: np.ndarray,
        step: Step,
        count: int,
        ahead: Ahead | None = None,
    ) -> np.ndarray:
        if self._stopped:
            return super().iterated(links, start, step, count, ahead)
        states = start
        for number in range(count):
            sums = self.kept(links @ self.kept(states))
            states = step(number, sums)
        return states


class _Replay(Flow):
    def __init__(self, tape: Sequence, places: np.ndarray, border: int) -> None:
        self._tape, self._places, self.border = iter(tape), places, border

    def sent(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, next(self._tape)])

    def kept(self, values: np.ndarray) -> np.ndarray:
        return self._next()

    def overall(self, statistic: Value) -> Value:
        return next(self._tape)

    def iterated(
        self,
        links: sp.csr_array,
        start: np.ndarray,
        step: Step,
        count: int,
        ahead: Ahead | None = None,
    ) -> np.ndarray:
        """Each recorded sum moves by as much as the members' states have moved."""
        within, states = links[:, : len(self._places)], start
        for number in range(count):
            moved = states - self._next()
            states = step(number, self._next() + within @ moved)
        return states

    def _next(self) -> np.ndarray:
        return next(self._tape)[self._places]
