"""The leaky states of interactions, as of any time, at a cost that no hub raises."""

import numpy as np

from stillgraph.encoders.history.archive import Archive
from stillgraph.encoders.history.checkpoints import Checkpoints
from stillgraph.encoders.history.states import Reading


class Tally:
    def __init__(
        self,
        archive: Archive,
        scales: np.ndarray,
        values: np.ndarray | None = None,
        earlier: "Tally | None" = None,
    ) -> None:
        """`values` has a row for each event. An `earlier` tally is of the archive's stream."""
        self.archive, self._scales, self._values = archive, scales, values
        columns = 0 if values is None else values.shape[1]
        self._checkpoints: Checkpoints = (
            earlier._checkpoints if earlier else Checkpoints(archive.stream, scales, columns)
        )

    def read(self, owners: np.ndarray, cutoffs: np.ndarray) -> Reading:
        excerpt = self.archive.short_excerpt(owners, cutoffs, self._checkpoints, self._of)
        return excerpt.read(self._scales, self._of(excerpt.stream.events, excerpt.stream.times))

    def _of(self, events: np.ndarray, times: np.ndarray) -> np.ndarray:
        return np.empty((len(events), 0)) if self._values is None else self._values[events]
