"""The targets of regression and the labels of a multilabel problem, some of them blank."""

import logging
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stillgraph.data.own.labels import MOST_CLASSES, check_learnable, read_labels
from stillgraph.data.own.numbers import MISSING, numbers
from stillgraph.data.own.options import Options
from stillgraph.data.own.spelling import truth
from stillgraph.data.own.table import Table, listing, natural
from stillgraph.data.own.tags import holds_lists, tag_flags, tag_sets
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)


def read_outputs(
    table: Table, columns: list[int], options: Options, fitted: tuple[str, ...] | None, to_fit: bool
) -> tuple[list[str], np.ndarray]:
    """The names of the classes or outputs, and the labels as their task takes them."""
    classes = options.problem == "classification"
    if classes:
        names, labels = read_labels(table, columns[0], options.unlabelled, fitted)
    else:
        names, labels = read_targets(table, columns, options, fitted or ())
    if to_fit:
        (check_learnable if classes else check_learnable_targets)(table, names, labels)
    return names, labels


def read_targets(
    table: Table, columns: list[int], options: Options, fitted: tuple[str, ...]
) -> tuple[list[str], np.ndarray]:
    """The outputs' names, and [rows, outputs] with NaN for a gap. `fitted` names a model's."""
    names = [table.names[column] for column in columns]
    single = options.problem == "multilabel" and len(columns) == 1
    if single and _lists_labels(table, columns[0], options.unlabelled, fitted):
        return _tags(table, columns[0], options.unlabelled, fitted)
    read = _numbers if options.problem == "regression" else _flags
    return names, np.column_stack([read(table, column, options.unlabelled) for column in columns])


def check_learnable_targets(table: Table, names: list[str], labels: np.ndarray) -> None:
    for name, column in zip(names, labels.T, strict=True):
        known = column[~np.isnan(column)]
        if len(known) < 10:
            raise StillgraphError(
                f"{table.source} has {len(known)} value(s) of {name!r}; give at least 10"
            )
        if not np.ptp(known):
            raise StillgraphError(
                f"{table.source}: every value of {name!r} is {known[0]:g}, so there is nothing to "
                "learn; leave it out, or blank only the rows that are unknown"
            )


def _texts(table: Table, column: int, unlabelled: str | None) -> np.ndarray:
    """With "" for every way of saying that a label is missing."""
    values, codes = table.distinct(column)
    marks = [
        value for value in values if value and value != unlabelled and value.lower() in MISSING
    ]
    if marks:
        name = table.names[column]
        log.warning("%s: %s in %r counts as no label", table.source, listing(marks), name)
    return np.where(np.isin(values, [*marks, unlabelled or ""]), "", values)[codes]


def _numbers(table: Table, column: int, unlabelled: str | None) -> np.ndarray:
    if table.floats(column) is None:
        columns = list(table.columns)
        columns[column] = _texts(table, column, unlabelled)
        table = replace(table, columns=columns)
    values = numbers(table, column, "correct it, or leave it blank", np.float64)
    with suppress(ValueError):  # -999 also stands for -999.0
        values[values == float(unlabelled or "")] = np.nan
    return values


def _lists_labels(
    table: Table, column: int, unlabelled: str | None, fitted: tuple[str, ...]
) -> bool:
    """Whether the one column lists each row's labels. Otherwise it is one label, of 0 and 1."""
    if fitted:
        return fitted != (table.names[column],)
    if holds_lists(table, column):
        return True
    texts = set(table.distinct(column)[0]) - {"", unlabelled}
    others = [text for text in texts if truth(text) is None]
    return len(others) == len(texts) or any(re.search(r"[;|,\s]", text) for text in others)


def _flags(table: Table, column: int, unlabelled: str | None) -> np.ndarray:
    texts, meanings = _texts(table, column, unlabelled), {"": np.nan}
    for text in dict.fromkeys(texts[texts != ""]):
        flag = truth(text)
        if flag is None:
            raise table.error(
                (texts == text).argmax(),
                f"{text!r} in the column {table.names[column]!r} is neither 0 nor 1; correct it, "
                "or if it means no label, say so under `unlabelled`",
            )
        meanings[text] = flag
    return np.array([meanings[text] for text in texts], np.float64)


def _tags(
    table: Table, column: int, unlabelled: str | None, fitted: tuple[str, ...]
) -> tuple[list[str], np.ndarray]:
    """Each cell lists the labels that its row has. Those of a blank cell are not known."""
    lists, codes = tag_sets(table, column, fitted, spaces=True)
    lists = [None if tags == {unlabelled} else tags for tags in lists]
    found = sorted({tag for tags in lists for tag in tags or ()}, key=natural)
    if len(found) > MOST_CLASSES:
        raise StillgraphError(
            f"{table.source} lists {len(found):,} different labels, and the limit is "
            f"{MOST_CLASSES:,}; merge some"
        )
    if not (names := list(fitted) or found):
        raise StillgraphError(f"{table.source} lists no label on any row; give some")
    if new := [tag for tag in found if tag not in names]:
        log.warning("%s: the model does not know the label(s) %s", table.source, listing(new))
    labels = tag_flags(lists, codes, names).astype(np.float64)
    if blanks := np.isnan(labels[:, 0]).sum():
        log.warning(
            "%s: %d row(s) have a blank list, and count as unlabelled; write [] for a row that is "
            "known to have no label",
            *(table.source, blanks),
        )
    return names, labels
