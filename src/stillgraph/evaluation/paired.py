"""Paired tests over splits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import t as student

LEVEL = 0.05


class NotTested(Exception):
    """The results cannot decide a claim. The message says what they lack."""


@dataclass(frozen=True)
class Difference:
    points: float  # the mean over splits
    p: float  # two-sided

    @property
    def significant(self) -> bool:
        return self.p < LEVEL

    @property
    def is_gain(self) -> bool:
        return self.significant and self.points > 0

    def __str__(self) -> str:
        return f"{self.points:+.1f} ({'p < 0.001' if self.p < 0.001 else f'p = {self.p:.3f}'})"


def paired(differences: np.ndarray, rows: dict[str, float]) -> Difference:
    """Nadeau and Bengio's corrected t-test. A plain one would ignore that splits share rows."""
    count, mean = len(differences), float(np.mean(differences))
    if count < 2:
        raise NotTested("a paired test needs at least two splits")
    error = math.sqrt((1 / count + rows["test"] / rows["train"]) * np.var(differences, ddof=1))
    if not error:
        return Difference(mean, float(mean == 0))
    return Difference(mean, float(2 * student.sf(abs(mean) / error, count - 1)))


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """Raise the p-values of one family of tests, by Holm's method."""
    p = np.array([difference.p for difference in differences])
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return [replace(d, p=float(raised)) for d, raised in zip(differences, p, strict=True)]
