"""Paired tests over splits, and rank tests over datasets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import chi2, rankdata, studentized_range
from scipy.stats import t as student

LEVEL = 0.05
_ROUNDING = 1e-6  # differences this close, as a share of their size, count as the same


class NotTested(Exception):
    """The results cannot decide a claim. The message says what they lack."""


@dataclass(frozen=True)
class Difference:
    points: float  # the mean over splits
    p: float  # two-sided
    margin: float = math.nan  # half the width of the 95 % interval, which `holm` leaves as it is

    @property
    def significant(self) -> bool:
        return self.p < LEVEL

    @property
    def is_gain(self) -> bool:
        return self.significant and self.points > 0

    def __str__(self) -> str:
        return f"{self.points:+.1f} ({'p < 0.001' if self.p < 0.001 else f'p = {self.p:.3f}'})"


def paired(differences: np.ndarray, rows: dict[str, float]) -> Difference:
    """Nadeau and Bengio's corrected t-test. A plain one would ignore that splits share rows.

    Differences that are all the same have no variance to test against. They get the exact sign
    test, and no interval.
    """
    count, mean = len(differences), float(np.mean(differences))
    if count < 2:
        raise NotTested("a paired test needs at least two splits")
    if not np.any(differences):
        return Difference(mean, 1.0, 0.0)
    if np.allclose(differences, mean, rtol=_ROUNDING, atol=0):
        return Difference(mean, 2 * 0.5**count)
    error = math.sqrt((1 / count + rows["test"] / rows["train"]) * np.var(differences, ddof=1))
    p = 2 * student.sf(abs(mean) / error, count - 1)
    return Difference(mean, float(p), float(student.isf(LEVEL / 2, count - 1) * error))


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """Raise the p-values of one family of tests, by Holm's method."""
    p = np.array([difference.p for difference in differences])
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return [replace(d, p=float(raised)) for d, raised in zip(differences, p, strict=True)]


def friedman(merits: np.ndarray) -> tuple[np.ndarray, float]:
    """Each model's mean rank in [datasets, models], and the p-value of Friedman's test.

    The greatest value of a row has rank 1, and ties share their ranks. The statistic is corrected
    for ties. Unlike SciPy's function, this one also takes two models.
    """
    ranks = rankdata(-merits, axis=1)
    models = ranks.shape[1]
    centred = ranks - (models + 1) / 2
    if not centred.any():
        return ranks.mean(axis=0), 1.0
    statistic = (models - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return ranks.mean(axis=0), float(chi2.sf(statistic, models - 1))


def critical_difference(models: int, datasets: int) -> float:
    """The least gap between two mean ranks that Nemenyi's test finds significant."""
    q = studentized_range.ppf(1 - LEVEL, models, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(models * (models + 1) / (6 * datasets)))
