"""Training, validation and test rows: drawing, checking and storing them."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.files import read_json, write_json

PARTS = ("train", "val", "test")
_REMEDY = "delete it to have it made again"


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def shuffled_by_class(labels: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows grouped by class and shuffled within each, ready to be dealt out in turn."""
    shuffled = rng.permutation(rows)
    return shuffled[np.argsort(labels[shuffled], kind="stable")]


def stratified(labels: np.ndarray, count: int, seed: int) -> list[Split]:
    """Independent 60/20/20 splits that keep each class's share. Unlabelled rows are in no part."""
    splits, labelled = [], np.flatnonzero(labels >= 0)
    for number in range(count):
        dealt = shuffled_by_class(labels, labelled, np.random.default_rng([seed, number]))
        part = np.resize([0, 1, 0, 2, 0], len(dealt))
        splits.append(Split(*(np.sort(dealt[part == i]) for i in range(3))))
    return splits


def flaw(splits: list[Split], rows: int) -> str | None:
    """What makes these splits unusable, if anything."""
    for number, split in enumerate(splits):
        for name, part in vars(split).items():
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
    rows = [{name: part.tolist() for name, part in vars(split).items()} for split in splits]
    write_json(path, "splits", {"origin": origin, "splits": rows}, indent=None)


def read_splits(path: Path, origin: str, rows: int) -> list[Split] | None:
    """The stored splits, or None if there are none that were made from `origin`."""
    if not path.exists():
        return None
    stored: dict[str, Any] = read_json(path, "splits", _REMEDY, needs=("origin", "splits"))
    if stored["origin"] != origin:
        return None
    try:
        splits = [Split(*(np.array(split[part]) for part in PARTS)) for split in stored["splits"]]
    except (KeyError, TypeError, ValueError):
        raise StillgraphError(f"{path} is damaged; {_REMEDY}") from None
    if cause := flaw(splits, rows):
        raise StillgraphError(f"{path}: {cause}; {_REMEDY}")
    return splits
