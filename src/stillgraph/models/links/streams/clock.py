"""The lengths of time that suit a stream. They are fitted once, and hold for later events."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:  # Numba is slow to import
    from stillgraph.models.links.streams.timeline import Timeline


@dataclass(frozen=True)
class Clock:
    scales: np.ndarray  # rising; the last is infinite, and forgets nothing
    tick: np.ndarray  # [1], the typical gap between two times of the stream

    @classmethod
    def fit(cls, timeline: "Timeline") -> Self:
        """The scales of the nodes' own gaps, and two longer ones for what changes slowly."""
        gaps = np.diff(np.unique(timeline.times))
        tick = float(np.median(gaps)) if len(gaps) else 1.0
        short = timeline.met.stream.time_scales()
        short = short if len(short) else np.array([tick])
        long = np.geomspace(short[-1], max(gaps.sum() / 8, 4 * short[-1]), 3)[1:]
        return cls(np.r_[short, long, np.inf], np.array([tick]))

    @property
    def recent(self) -> float:
        """The scale of recent popularity and of recent walks."""
        return float(self.scales[-4])

    def now(self, timeline: "Timeline") -> float:
        """When the next event is due."""
        latest = timeline.links.latest if np.isfinite(timeline.links.latest) else 0.0
        return float(max(latest + self.tick[0], np.nextafter(latest, np.inf)))
