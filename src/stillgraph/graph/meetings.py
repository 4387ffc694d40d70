"""When the pairs of a stream met."""

import numpy as np

from stillgraph.graph.links import Links, places


class Meetings:
    def __init__(self, links: Links) -> None:
        rows, numbers = links.rows, links.link_of_row
        assert rows.times is not None
        times, numbers = rows.times[numbers >= 0], numbers[numbers >= 0]
        self.links, self._times = links, np.unique(times)
        self._events = np.sort(numbers * len(self._times) + self._times.searchsorted(times))

    def at(self, pairs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Whether each pair met at its very time."""
        numbers, moments = self.links.numbers(pairs), places(self._times, times)
        found = places(self._events, numbers * len(self._times) + moments)
        return (numbers >= 0) & (moments >= 0) & (found >= 0)
