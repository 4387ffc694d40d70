"""Features in the groups that are computed together. A plan is made once, and used many times."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from stillgraph.encoders.history.checkpoints import Checkpoints
from stillgraph.encoders.history.features import Feature, Summary, Value
from stillgraph.encoders.history.sight import Sight

Item = TypeVar("Item")


class Values:
    """Of one column or one reference, or else a single value."""

    def __init__(self, numbers: list[int], values: Sequence[Value]) -> None:
        self.numbers, self.values = numbers, values


class Summaries:
    """They share their path, their events, and the times at which those are known."""

    def __init__(self, sight: Sight, numbers: list[int], summaries: Sequence[Summary]) -> None:
        first, self.numbers, self._sight = summaries[0], numbers, sight
        self.path, self.events = first.path, first.events
        self.timing = sight.timing(first.events, first.of)
        scales = _numbered(summary.scale for summary in summaries)
        columns = _numbered(summary.of for summary in summaries if summary.of)
        self.scales = np.array([np.inf if scale is None else scale for scale in scales])
        self.columns = Plan(sight, list(columns))
        picks = defaultdict(list)
        for place, summary in enumerate(summaries):
            column = columns[summary.of] if summary.of else 0
            picks[summary.statistic].append((place, column, scales[summary.scale]))
        # For each statistic, [3, summaries]: their places in this group, their columns and scales.
        self.picks = {statistic: np.array(own).T for statistic, own in picks.items()}

    @cached_property
    def checkpoints(self) -> Checkpoints:
        """Along the events of the database that the plan was made for."""
        stream = self._sight.archive(self.events, self.timing).stream
        return Checkpoints(stream, self.scales, len(self.columns.features))


class Plan:
    """It holds for the database of its sight, and for any that adds rows to that one."""

    def __init__(self, sight: Sight, features: Sequence[Feature]) -> None:
        self.features, self._sight = features, sight
        self.paths = {
            on_path[0][1].path: list(map(self._group, _grouped(on_path, self._source)))
            for on_path in _grouped(enumerate(features), lambda pair: pair[1].path)
        }

    def part(self, first: int, count: int) -> "Plan":
        """For at most `count` of its features."""
        if count >= len(self.features):
            return self
        return Plan(self._sight, self.features[first : first + count])

    def _source(self, numbered: tuple[int, Feature]) -> Hashable:
        if isinstance(feature := numbered[1], Value):
            return feature.kind, feature.name * (feature.kind != "key")
        return feature.events, self._sight.timing(feature.events, feature.of)

    def _group(self, numbered: list[tuple[int, Feature]]) -> Values | Summaries:
        numbers, features = [number for number, _ in numbered], [own for _, own in numbered]
        if isinstance(features[0], Value):
            return Values(numbers, cast(list[Value], features))
        return Summaries(self._sight, numbers, cast(list[Summary], features))


def _numbered(items: Iterable[Item]) -> dict[Item, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()
