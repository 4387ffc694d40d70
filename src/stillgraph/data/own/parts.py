"""Divide the labelled rows into training, validation and test rows, by a column or at random."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import permutations
from unicodedata import normalize
from warnings import catch_warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table, key, keys, listing
from stillgraph.data.own.times import time_columns
from stillgraph.data.splits import PARTS, Split, folds_of
from stillgraph.errors import StillgraphError
from stillgraph.tasks import Classification

log = logging.getLogger(__name__)

_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys((*MISSING, "unlabelled", "unlabeled"), ""),
}
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes"), 1),
    **dict.fromkeys(("0", "0.0", "false", "no", ""), 0),
}
_LEAST_TRAINING_ROWS = 5  # one for each fold
_MOST_GROUPS = 2000  # scikit-learn places one group at a time, so more than these are bundled


@dataclass(frozen=True)
class SplitBy:
    """What divides the labelled rows, and what dates them. Times divide them if nothing else does.

    Without any, `default_split` looks.
    """

    split_column: str | None = None
    time_column: str | None = None
    group_column: str | None = None
    edge_time_column: str | None = None
    random_split: bool = False

    def __post_init__(self) -> None:
        flags = [f"--{kind}-column" for kind in self._given if kind != "time"]
        if len(flags) > 1:
            raise StillgraphError(
                f"{' and '.join(flags)} each decide the split; give one of them, and name the "
                "other column under --ignore"
            )
        if flags and self.random_split:
            raise StillgraphError(
                f"{flags[0]} and --random-split each decide the split; give one of them"
            )

    @property
    def kind(self) -> str:
        return "random" if self.random_split else next(iter(self._given), "random")

    @property
    def column(self) -> str | None:
        return self._given.get(self.kind)

    @property
    def _given(self) -> dict[str, str]:
        names = {"split": self.split_column, "group": self.group_column, "time": self.time_column}
        return {kind: name for kind, name in names.items() if name is not None}


def with_default_columns(
    table: Table, by: SplitBy, taken: list[str], ignored: list[str], timed: bool = False
) -> SplitBy:
    """`by`, with the table's columns of parts and of times where no flag decides.

    `taken` names the columns that have another role. If the rows are `timed`, none is sought to
    date them. An ignored column is no feature, but still divides the rows if no other one does.
    """
    if by.time_column is not None and table.is_none(by.time_column):
        found = with_default_columns(table, replace(by, time_column=None), taken, ignored, True)
        return replace(found, time_column=by.time_column)
    if by.random_split or by.time_column is not None:
        return by
    if timed:
        taken = [*taken, *(table.names[column] for column in time_columns(table))]
    by = default_split(table, default_split(table, by, [*taken, *ignored]), taken)
    if by.column is None or by.kind == "time":
        return by
    free = _free(table, [*taken, *ignored, *dividing_columns(table, by.column)])
    return replace(by, time_column=_default_time(table, free))


def default_split(table: Table, by: SplitBy, taken: Iterable[str] = ()) -> SplitBy:
    """`by` if it decides the split. Or else by the table's column of parts, or its one of times.

    `taken` names the columns that have another role, such as the ids and the labels.
    """
    if by.column is not None or by.random_split:
        return by
    free = _free(table, taken)
    if name := _only(table, _split_columns(table, free), "split"):
        return replace(by, split_column=name)
    return replace(by, time_column=_default_time(table, free))


def columns_of_parts(table: Table, taken: Iterable[str]) -> set[int]:
    """All that mark a split, masks among them."""
    free = _free(table, taken)
    return {*_split_columns(table, free), *(i for i in _masks(table).values() if i in free)}


def _free(table: Table, taken: Iterable[str]) -> list[int]:
    roles = set(map(key, taken))
    return [column for column, name in enumerate(table.names) if not keys(name) & roles]


def _default_time(table: Table, free: list[int]) -> str | None:
    timed = [column for column in time_columns(table) if column in free]
    return _only(table, [column for column in timed if _varies(table, column)], "time")


def _only(table: Table, columns: list[int], kind: str) -> str | None:
    names = [table.names[column] for column in columns]
    if len(names) > 1:
        neither = "; if none of them dates the rows, give --time-column none" * (kind == "time")
        raise StillgraphError(
            f"{table.source}: any of {listing(names)} could decide the split; name one with "
            f"--{kind}-column, or give --random-split{neither}"
        )
    return names[0] if names else None


def _split_columns(table: Table, free: list[int]) -> list[int]:
    """Those that are named `split` or hold the names of parts, or else one of the masks."""
    found = [
        column
        for column in free
        if (key(table.names[column]) == "split" and _varies(table, column))
        or _names_parts(table, column)
    ]
    masks = [column for column in _masks(table).values() if column in free]
    return found or masks[-1:]


def _names_parts(table: Table, column: int) -> bool:
    if table.is_plain(column):
        return False
    try:
        parts = [_PARTS.get(value.lower()) for value in table.distinct(column)[0]]
    except StillgraphError:  # nested values
        return False
    return "train" in parts and len(set(parts) - {None, ""}) > 1 and parts.count(None) <= 2


def _masks(table: Table) -> dict[str, int]:
    """The column of each part that has a mask."""
    found = {part: table.find(None, [f"{part}mask", f"is{part}"]) for part in PARTS}
    return {part: column for part, column in found.items() if column is not None}


def _varies(table: Table, column: int) -> bool:
    if (values := table.floats(column)) is not None:  # with no text made of each
        return bool(
            np.fmin.reduce(values, initial=np.inf) < np.fmax.reduce(values, initial=-np.inf)
        )
    return len(set(table.distinct(column)[0]) - {""}) > 1


def at_random(dataset: Dataset, seed: int) -> Split:
    """A stratified fifth is tested. It has a row of every class, unless that is its only one."""
    labels = dataset.labels
    rest, test = dataset.task.folds(labels, dataset.labelled, seed)[0]
    if isinstance(dataset.task, Classification):
        counts = np.bincount(labels[dataset.labelled])
        untested = np.setdiff1d(np.flatnonzero(counts > 1), labels[test])
        added = [rest[labels[rest] == code][0] for code in untested]
        test = np.r_[test[counts[labels[test]] > 1], added].astype(np.int64)
    return Split(np.setdiff1d(dataset.labelled, test, assume_unique=True), test=test)


def marked_parts(table: Table, column: int) -> np.ndarray:
    """For each row, "train", "val", "test" or an empty text."""
    if column in _masks(table).values():
        return _masked_parts(table)
    (values, codes), name = table.distinct(column), table.names[column]
    if (unknown := np.array([value.lower() not in _PARTS for value in values])[codes]).any():
        raise table.error(
            unknown.argmax(),
            f"{values[codes[unknown.argmax()]]!r} in the split column {name!r} is no part of a "
            "split; write train, val or test, leave it blank, or give --random-split",
        )
    return np.array([_PARTS[value.lower()] for value in values])[codes]


def dividing_columns(table: Table, name: str) -> list[str]:
    """That column, and if it is a mask, the other masks."""
    masks = [table.names[column] for column in _masks(table).values()]
    return masks if name in masks else [name]


def _masked_parts(table: Table) -> np.ndarray:
    """The rows that no mask holds train if there is no such mask, or else are tested if none is."""
    masks = _masks(table)
    rest = next((part for part in ("train", "test") if part not in masks), "")
    parts, held = np.full(len(table), rest, "U5"), np.zeros(len(table), bool)
    for part, column in masks.items():
        values, codes = table.distinct(column)
        flags = np.array([_FLAGS.get(value.lower(), -1) for value in values])[codes]
        if (bad := (flags < 0) | (held & (flags > 0))).any():
            raise table.error(
                bad.argmax(),
                f"the mask {table.names[column]!r} must hold 0 or 1, and no row of another mask; "
                "correct it, or give --random-split",
            )
        parts[flags > 0] = part
        held |= flags > 0
    return parts


def as_marked(dataset: Dataset, table: Table, column: int, parts: np.ndarray) -> Split:
    """Each row is in the part that `marked_parts` found in the column."""
    name, rows = table.names[column], dataset.labelled
    train, val, test, unused = (rows[parts[rows] == p] for p in ("train", "val", "test", ""))
    for part, found in (("train", train), ("test", test)):
        if not len(found):
            remedy = "give them labels" if part in parts else "mark some"
            raise StillgraphError(
                f"{table.source}: no labelled row has {part!r} in the split column {name!r}; "
                f"{remedy}, or split in another way, such as --random-split"
            )
    if len(unused):
        log.warning(
            "%s: %d labelled row(s) are in no part of %r, so only the final refit uses them",
            *(table.source, len(unused), name),
        )
    if blank := np.count_nonzero(parts != "") - (len(rows) - len(unused)):
        log.warning("%s: %d row(s) in the parts of %r have no label", table.source, blank, name)
    return Split(train, val, test)


def group_numbers(dataset: Dataset, table: Table, column: int, exact: bool) -> np.ndarray:
    """A number for each row of the table. A row whose group is blank has one of its own.

    Letter case tells groups apart only if they are `exact`, as SMILES strings are.
    """
    values, codes = table.distinct(column)
    names = [meaning(value if exact else normalize("NFKC", value).casefold()) for value in values]
    groups = pd.factorize(np.array(names, object), sort=True)[0][codes]
    blank = (values == "")[codes]
    if count := int(blank[dataset.labelled].sum()):
        log.warning(
            "%s: %r is blank in %d labelled row(s), and each of them counts as a group of its own",
            *(table.source, table.names[column], count),
        )
    return np.where(blank, len(values) + np.arange(len(table)), groups)


def by_group(dataset: Dataset, groups: np.ndarray, name: str, seed: int) -> Split:
    """About a fifth is tested and a fifth validates. No group is in two parts."""
    rows = dataset.labelled
    distinct, own = np.unique(groups[rows], return_inverse=True)
    if len(distinct) < 3:
        raise StillgraphError(
            f"the labelled rows have {len(distinct)} different group(s) in {name!r}, but training, "
            "validation and test rows need three; give finer groups, or use --split-column"
        )
    own = np.random.default_rng(seed).permutation(len(distinct))[own] % _MOST_GROUPS
    strata, count = dataset.task.strata(dataset.labels[rows]), min(5, len(distinct))
    strata = strata * (np.unique(strata, return_counts=True)[1].max() >= count)
    with catch_warnings(action="ignore", category=UserWarning):  # of classes with few rows
        dealt = [rows[fold] for _, fold in StratifiedGroupKFold(count).split(rows, strata, own)]
    splits = [
        Split(np.setdiff1d(rows, np.r_[val, test], assume_unique=True), val, test, groups=groups)
        for test, val in permutations(filter(len, dealt), 2)
    ]
    return min(splits, key=lambda split: _lacks(dataset, split))


def keeping_together(dataset: Dataset, groups: np.ndarray, seed: int) -> Split:
    """A fifth of the groups are tested. Folds of the other groups are left to validate."""
    splits = [
        Split(fold.train, test=fold.val, groups=groups)
        for fold in folds_of(dataset.task, dataset.labels, dataset.labelled, seed, groups)
    ]
    return min(splits, key=lambda split: _lacks(dataset, split))


def without_seen(split: Split, groups: np.ndarray) -> Split:
    """Without the validation and test rows whose group is in an earlier part."""
    val = split.val[~np.isin(groups[split.val], groups[split.train])]
    test = split.test[~np.isin(groups[split.test], groups[np.r_[split.train, split.val]])]
    return Split(split.train, val, test, groups=groups)


def check_parts(dataset: Dataset, split: Split, origin: str) -> None:
    """Refuse a split that cannot teach or test a model, and note what else a part lacks."""
    classes = isinstance(dataset.task, Classification)
    what = (
        "no row of the class(es)" if classes else f"no two values of the {dataset.task.output}(s)"
    )
    if len(split.train) < _LEAST_TRAINING_ROWS:
        raise StillgraphError(
            f"{origin} leaves {len(split.train)} labelled training row(s); give at least "
            f"{_LEAST_TRAINING_ROWS}"
        )
    for part, rows in (("training", split.train), ("test", split.test), ("validation", split.val)):
        if not len(rows) or not (missing := _missing(dataset, rows)):
            continue
        cause = f"{origin} leaves the {part} rows with {what} {listing(missing)}"
        if part == "training":
            raise StillgraphError(
                f"{cause}; label some there, leave those labels out, or give --random-split"
            )
        if len(missing) >= dataset.task.outputs - classes:
            raise StillgraphError(
                f"{cause}, so they cannot tell a good model from a bad one; label more rows there, "
                "or split in another way, such as --random-split"
            )
        log.warning("%s", cause[0].upper() + cause[1:])


def _lacks(dataset: Dataset, split: Split) -> list[int]:
    """How many outputs each part lacks, with the part that matters most first."""
    return [len(_missing(dataset, rows)) for rows in (split.train, split.test, split.val)]


def _missing(dataset: Dataset, rows: np.ndarray) -> list[str]:
    """The classes that these rows lack, or the targets or labels that do not vary among them."""
    labels, task = dataset.labels[rows], dataset.task
    if isinstance(task, Classification):
        present = np.isin(np.arange(task.outputs), labels)
    else:
        present = np.fmax.reduce(labels, initial=-np.inf) > np.fmin.reduce(labels, initial=np.inf)
    return [name for name, found in zip(dataset.names, present, strict=True) if not found]
