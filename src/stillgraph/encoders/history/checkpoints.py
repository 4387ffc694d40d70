"""States that are kept along a stream, so that no question walks through all of a hub's events."""

from collections.abc import Callable

import numpy as np

from stillgraph.encoders.history import loops
from stillgraph.encoders.history.states import States, Stream
from stillgraph.graph.appended import ranges

_BYTES_AN_EVENT = 16  # that the states may take
_LEAST_SPACING = 16
_BLOCK_VALUES = 2**24

# From events and their times to their values, as [events, columns].
Values = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Checkpoints:
    """An owner's state after every `spacing` of its events, computed when it is first needed.

    A state follows from the stream alone, so threads that compute it at once write the same bytes.
    """

    def __init__(self, stream: Stream, scales: np.ndarray, columns: int) -> None:
        one = States.unset(1, columns, len(scales))
        size = one.of_events.nbytes + one.of_values.nbytes
        self.spacing = max(_LEAST_SPACING, size // _BYTES_AN_EVENT)
        # A state's number is its place in the stream over the spacing, so no two share one.
        count = len(stream.events) // self.spacing + 1
        self.states, self._ready = States.unset(count, columns, len(scales)), np.zeros(count, bool)
        self._stream, self._rates = stream, 1 / np.asarray(scales, np.float64)
        self._runs = max(1, _BLOCK_VALUES // (self.spacing * (1 + columns)))  # at a time

    def numbers(self, starts: np.ndarray, ends: np.ndarray, values: Values) -> np.ndarray:
        """Of the states at the places `ends`, which lie whole spacings after their owners'
        `starts`. Where the two are equal, it is -1."""
        numbers = np.where(ends > starts, ends // self.spacing, -1)
        if len(lacking := np.flatnonzero((numbers >= 0) & ~self._ready[numbers])):
            lacking = lacking[np.argsort(-ends[lacking])]
            furthest = lacking[np.unique(starts[lacking], return_index=True)[1]]
            self._compute(starts[furthest], numbers[furthest], values)
        return numbers

    def _compute(self, starts: np.ndarray, lasts: np.ndarray, values: Values) -> None:
        """The states of distinct owners, up to the numbers `lasts`."""
        stream, spacing = self._stream, self.spacing
        firsts = starts // spacing + 1
        numbers, starts = ranges(firsts, lasts + 1), starts.repeat(lasts + 1 - firsts)
        ends = numbers * spacing + starts % spacing
        before = np.where(ends - spacing > starts, numbers - 1, -1)
        lacking = np.flatnonzero(~self._ready[numbers])
        for first in range(0, len(lacking), self._runs):
            own = lacking[first : first + self._runs]
            places = ranges(ends[own] - spacing, ends[own])
            times = stream.times[places]
            table = np.ascontiguousarray(values(stream.events[places], times), np.float32)
            states = self.states.of_events, self.states.of_values
            loops.save(times, table, self._rates, before[own], numbers[own], *states)
            self._ready[numbers[own]] = True
