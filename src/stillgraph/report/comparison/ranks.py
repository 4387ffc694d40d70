"""Models ranked over datasets, with Friedman's and Nemenyi's tests."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from stillgraph.evaluation.paired import LEVEL, critical_difference, friedman
from stillgraph.report.comparison.groups import Group, merit
from stillgraph.report.comparison.names import grouped


@dataclass(frozen=True)
class Ranking:
    datasets: list[str]
    ranks: dict[str, float]  # by model, ascending
    p: float  # Friedman's
    critical: float  # Nemenyi's

    @property
    def datasets_needed(self) -> int:
        """The fewest on which the gap from the first rank to the last would be significant."""
        return math.ceil(len(self.datasets) * (self.critical / (len(self.ranks) - 1)) ** 2)

    @property
    def cliques(self) -> list[tuple[int, int]]:
        """The first and last place of each longest run of models that the tests cannot part."""
        ranks = np.array(list(self.ranks.values()))
        if self.p >= LEVEL:  # Nemenyi's test applies only once Friedman's has found a difference
            return [(0, len(ranks) - 1)]
        ends = np.searchsorted(ranks, ranks + self.critical) - 1
        return [(i, int(end)) for i, end in enumerate(ends) if end > max(i, *ends[:i], 0)]


def main_groups(groups: Sequence[Group]) -> list[Group]:
    """For each dataset, its group with the most models. A dataset must count only once."""
    by_dataset = grouped(groups, lambda group: group.example.subject).values()
    return [max(same, key=lambda group: (len(group.members), group.splits)) for same in by_dataset]


def rankings(groups: Sequence[Group]) -> Iterator[Ranking]:
    """Rank the largest table of models and datasets with no gap, then so for the other datasets.

    Thus models for nodes and models for graphs get a ranking each.
    """
    left = main_groups(groups)
    while block := _largest_block(left):
        models = _common_models(block)
        means, p = friedman(np.array([[merit(g.members[name]) for name in models] for g in block]))
        ranks = {models[i]: float(means[i]) for i in np.argsort(means, kind="stable")}
        critical = critical_difference(len(models), len(block))
        yield Ranking([group.title for group in block], ranks, p, critical)
        left = [group for group in left if group not in block]


def _common_models(groups: Sequence[Group]) -> list[str]:
    return sorted(set.intersection(*(set(group.members) for group in groups)))


def _largest_block(groups: list[Group]) -> list[Group]:
    """Among the datasets that some two models share, the set with the most scores to rank."""
    models = sorted({name for group in groups for name in group.members})
    coverages = dict.fromkeys(tuple(g for g in groups if name in g.members) for name in models)
    shared = (
        [group for group in one if group in other]
        for one, other in combinations_with_replacement(coverages, 2)
    )
    blocks = [block for block in shared if len(block) > 1 and len(_common_models(block)) > 1]
    return max(blocks, key=lambda b: (len(b) * len(_common_models(b)), len(b)), default=[])
