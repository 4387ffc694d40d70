"""The results that share data, splits and metric, and the paired tests among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from stillgraph.evaluation.paired import Difference, holm, paired
from stillgraph.report.comparison.names import dataset_names, grouped, model_names, pairing_key
from stillgraph.report.results import Result
from stillgraph.tasks.metric import Metric

MOST_FOR_ALL_PAIRS = 5  # with more models, only the best one's pairs are shown
_SPLIT_KEYS = ("splits", "split_seed")
_NOT_DATA = (*_SPLIT_KEYS, "n_splits", "title", "published", "metric")


@dataclass(frozen=True)
class Pair:
    """The first model's test score less the second's. With one split, the p-values are NaN."""

    first: str
    second: str
    difference: Difference  # its p-value is adjusted by Holm's method
    unadjusted: float
    ahead: int  # the number of splits on which the first is better
    winner: str  # empty unless the difference is significant

    @property
    def tested(self) -> bool:
        return not np.isnan(self.unadjusted)

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.difference.margin)

    @property
    def interval(self) -> tuple[float, float]:
        points, margin = self.difference.points, self.difference.margin
        return points - margin, points + margin


@dataclass(frozen=True, eq=False)
class Group:
    title: str
    members: dict[str, Result]  # by name, with the best test score first
    reference: str | None = None  # the one model to pair the others with

    @property
    def example(self) -> Result:
        return next(iter(self.members.values()))

    @property
    def metric(self) -> Metric:
        return self.example.metric

    @property
    def splits(self) -> int:
        return len(self.example.test)

    @cached_property
    def pairs(self) -> list[Pair]:
        """One family of tests: all pairs, or those with the reference."""
        names = list(combinations(self.members, 2))
        if self.reference is not None:
            others = [name for name in self.members if name != self.reference]
            names = [(self.reference, name) for name in others if self.reference in self.members]
        gaps = [_gaps(self.members[first], self.members[second]) for first, second in names]
        if self.splits > 1:
            plain = [paired(gap, self.example.rows) for gap in gaps]
            adjusted = holm(plain)
        else:
            plain = adjusted = [Difference(float(gap[0]), np.nan) for gap in gaps]
        pairs = []
        for (first, second), gap, before, after in zip(names, gaps, plain, adjusted, strict=True):
            better = first if self.metric.merit(after.points) > 0 else second
            ahead = int((self.metric.merit(gap) > 0).sum())
            pairs.append(Pair(first, second, after, before.p, ahead, better * after.significant))
        return pairs

    @property
    def shown_pairs(self) -> list[Pair]:
        """The correction covers all pairs, so choosing these by test score biases no p-value."""
        few = len(self.members) <= MOST_FOR_ALL_PAIRS
        return self.pairs if few else self.pairs[: len(self.members) - 1]


def group_results(results: Sequence[Result], reference: str | None = None) -> list[Group]:
    names, groups = model_names(results), list(grouped(results, pairing_key).values())
    titles = dataset_names([same[0] for same in groups])
    return [
        Group(
            titles[same[0]], {names[r]: r for r in sorted(same, key=merit, reverse=True)}, reference
        )
        for same in groups
    ]


def merit(result: Result) -> float:
    """The mean test score, greater if better, and rounded so that equal scores tie."""
    return float(f"{result.metric.merit(result.test.mean()):.12g}")


def with_decimals(results: list[Result]) -> list[Result]:
    """All scores on a dataset are printed like the best one, which a failed model cannot blur."""
    best = {key: max(same, key=merit) for key, same in grouped(results, pairing_key).items()}
    return [replace(result, printed_like=best[pairing_key(result)].size) for result in results]


def mismatch(one: Result, other: Result) -> str:
    """What keeps two results of one dataset from being paired."""
    mine, theirs = one.dataset_config, other.dataset_config

    def contrasts(keys: Sequence[str]) -> list[str]:
        differing = [key for key in keys if key in mine and mine[key] != theirs.get(key, mine[key])]
        return [f"dataset.{key} {mine[key]} against {theirs[key]}" for key in differing]

    found = []
    if one.metric.name != other.metric.name:
        found.append(f"metric ({one.metric.name} against {other.metric.name})")
    elif one.positive != other.positive:
        found.append(f"positive class (number {one.positive} against {other.positive})")
    counts = len(one.test), len(other.test)
    if one.data_fingerprint != other.data_fingerprint or counts[0] != counts[1]:
        splits = [f"{counts[0]} against {counts[1]}"] * (counts[0] != counts[1])
        splits += contrasts(_SPLIT_KEYS)
        data = contrasts([key for key in mine if key not in _NOT_DATA])
        causes = {"data": data, "splits": splits}
        named = [f"{what} ({', '.join(how)})" for what, how in causes.items() if how]
        found += named or ["data or splits (the settings agree, but the contents do not)"]
    return " and ".join(found)


def _gaps(one: Result, other: Result) -> np.ndarray:
    """Averaging over seeds leaves rounding errors, which must not count as a lead."""
    return np.where(np.isclose(one.test, other.test, rtol=1e-12, atol=0), 0, one.test - other.test)
