"""Training, validation and test rows: drawing, checking and storing them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.files import read_json, write_json
from stillgraph.tasks import Task

PARTS = ("train", "val", "test")
_MOSTLY_SINGLE = 0.97  # groups for each row
_REMEDY = "delete it to have it made again"


@dataclass(frozen=True)
class Split:
    """Row numbers. A model is fitted on `train`, chosen on `val`, and scored once on `test`."""

    train: np.ndarray
    val: np.ndarray = field(default_factory=lambda: np.arange(0))
    test: np.ndarray = field(default_factory=lambda: np.arange(0))
    _: KW_ONLY
    edges: np.ndarray | None = None  # the numbers of those that its rows may see; None is all
    rng: np.random.Generator | None = None  # for what a test still has to draw; use a copy
    groups: np.ndarray | None = None  # a number for each row; any folds keep equal ones together

    @property
    def parts(self) -> dict[str, np.ndarray]:
        return {part: getattr(self, part) for part in PARTS}

    @property
    def train_and_val(self) -> np.ndarray:
        return np.sort(np.concatenate([self.train, self.val]))

    @property
    def is_grouped(self) -> bool:
        """Whether so many training rows share a group that leaving out one row would flatter."""
        if self.groups is None:
            return False
        return len(np.unique(self.groups[self.train])) < _MOSTLY_SINGLE * len(self.train)


def folds_of(
    task: Task,
    labels: np.ndarray,
    rows: np.ndarray,
    seed: int = 0,
    groups: np.ndarray | None = None,
) -> list[Split]:
    """Up to five stratified folds of `rows`. Of whole groups, the most even one comes first."""
    if groups is None or len(np.unique(groups[rows])) < 2:
        return [Split(*fold) for fold in task.folds(labels, rows, seed)]
    leaders = rows[np.unique(groups[rows], return_index=True)[1]]
    held = [np.isin(groups[rows], groups[own]) for _, own in task.folds(labels, leaders, seed)]
    even = sorted(held, key=lambda mask: abs(mask.mean() - 1 / len(held)))
    return [Split(rows[~mask], rows[mask]) for mask in even]


def stratified(task: Task, labels: np.ndarray, count: int, seed: int) -> list[Split]:
    """Independent 60/20/20 splits that keep each stratum's share. Unlabelled rows are in none."""
    splits, labelled = [], np.flatnonzero(task.known(labels))
    for number in range(count):
        dealt = task.shuffled(labels, labelled, np.random.default_rng([seed, number]))
        part = np.resize([0, 1, 0, 2, 0], len(dealt))
        splits.append(Split(*(np.sort(dealt[part == i]) for i in range(3))))
    return splits


def at_random(rows: np.ndarray, percents: Sequence[int], count: int, seed: int) -> list[Split]:
    """Independent splits of these rows, with `percents` of them in train, val and test."""
    ends = np.cumsum(percents)[:2] * len(rows) // 100
    orders = (np.random.default_rng([seed, number]).permutation(rows) for number in range(count))
    return [Split(*map(np.sort, np.split(order, ends))) for order in orders]


def flaw(splits: list[Split], rows: int) -> str | None:
    """What makes these splits unusable, if anything."""
    for number, split in enumerate(splits):
        for name, part in split.parts.items():
            if part.ndim != 1 or not len(part) or part.dtype.kind != "i":
                return f"{name} of split {number} is not a list of one or more row numbers"
            if part.min() < 0 or part.max() >= rows:
                return f"{name} of split {number} names a row outside 0 to {rows - 1}"
            if len(np.unique(part)) < len(part):
                return f"{name} of split {number} repeats a row"
        for one, other in combinations(PARTS, 2):
            if len(both := np.intersect1d(getattr(split, one), getattr(split, other))):
                return f"{one} and {other} of split {number} overlap, as in row {both[0]}"
    return None if splits else "there is no split"


def save_splits(path: Path, splits: list[Split], origin: str) -> None:
    rows = [{name: part.tolist() for name, part in split.parts.items()} for split in splits]
    write_json(path, "splits", {"origin": origin, "splits": rows}, indent=None)


def read_splits(path: Path, origin: str, rows: int) -> list[Split] | None:
    """The stored splits, or None if there are none that were made from `origin`."""
    if not path.exists():
        return None
    stored = read_json(path, "splits", _REMEDY, needs=("origin", "splits"))
    if stored["origin"] != origin:
        return None
    try:
        splits = [Split(*(np.array(split[part]) for part in PARTS)) for split in stored["splits"]]
    except (KeyError, TypeError, ValueError):
        raise StillgraphError(f"{path} is damaged; {_REMEDY}") from None
    if cause := flaw(splits, rows):
        raise StillgraphError(f"{path}: {cause}; {_REMEDY}")
    return splits
