"""The time left in a series of jobs whose cost grows with their width."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean

import numpy as np


class Progress:
    def __init__(self, widths: Iterable[int]) -> None:
        self._pending = list(widths)
        self._seconds: dict[int, list[float]] = defaultdict(list)
        self._last = time.monotonic()

    def finish(self, widths: Sequence[int], once: float = 0) -> str:
        """Note that jobs have ended, and describe what is left, as the end of a log line.

        `once` is the seconds of their work that later jobs do not repeat.
        """
        now = time.monotonic()
        for width in widths:
            self._pending.remove(width)
            self._seconds[width].append(max(now - self._last - once, 0) / len(widths))
        self._last = now
        return f"; about {duration(self.seconds_left())} left" if self._pending else ""

    def skip(self, width: int) -> None:
        """Note that a job needed no work."""
        self._pending.remove(width)
        self._last = time.monotonic()

    def seconds_left(self) -> float:
        """Interpolated between the widths seen so far. A wider job is part linear, part square."""
        widths = sorted(self._seconds)
        seconds = [mean(self._seconds[width]) for width in widths]
        pending = np.array(self._pending)
        beyond = pending / pending.clip(widths[0], widths[-1])
        return float((np.interp(pending, widths, seconds) * np.maximum(beyond, beyond**1.5)).sum())


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
