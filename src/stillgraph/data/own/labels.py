"""A column of labels, some of them blank."""

import logging
import re

import numpy as np

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.spelling import meaning, shortest_spellings
from stillgraph.data.own.table import Table, listing, natural, note_lookalikes
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

MOST_CLASSES = 1000
_NEVER_A_CLASS = ("nan", "null", "n/a", "#n/a")
_MAY_BE_A_CLASS = {"-1", "-1.0", "unknown", "unlabeled", "unlabelled", "missing", "tbd"}
_NUMBER = re.compile(r"-?[\d.]+")


def read_labels(table: Table, column: int, unlabelled: str | None) -> tuple[list[str], np.ndarray]:
    """The class names, and each row's place among them or -1."""
    (texts, codes), name = table.distinct(column), table.names[column]
    if spellings := shortest_spellings(texts):
        texts = np.array([spellings.get(text, text) for text in texts], object)
        log.warning("%s: the labels %r and %r count as one", table.source, *min(spellings.items()))
    classes = [text for text in set(texts) - {""} if meaning(text) != meaning(unlabelled or "")]
    classes.sort(key=natural)
    doubtful = [label for label in classes if label.lower() in MISSING | _MAY_BE_A_CLASS]
    if unlabelled is None and set(map(meaning, classes)) != {"-1", "1"}:
        plain = [label for label in classes if label not in doubtful]
        numbered = bool(plain) and all(map(_NUMBER.fullmatch, plain))
        for label in doubtful:
            # Among words, NA may be North America. -1 may be a class anywhere.
            if label.lower() in _NEVER_A_CLASS or (
                numbered and label.lower() not in _MAY_BE_A_CLASS
            ):
                classes.remove(label)
                verdict = "counts as no label"
            else:
                verdict = "counts as a class; if it means no label, say so under `unlabelled`"
            place = table.place(int((texts == label)[codes].argmax()))
            log.warning("%s, %s: %r %s", table.source, place, label, verdict)
    if len(classes) > MOST_CLASSES:
        raise StillgraphError(
            f"{table.source}: {name!r} has {len(classes):,} different labels, and the limit is "
            f"{MOST_CLASSES:,}; name a column of classes{_or_regression(classes)}"
        )
    note_lookalikes(table, column, classes)
    if lists := [label for label in classes if ";" in label]:
        log.warning(
            "%s: %r counts as one class; if it lists labels, set `problem` to multilabel",
            *(table.source, lists[0]),
        )
    places = {label: i for i, label in enumerate(classes)}
    return classes, np.array([places.get(text, -1) for text in texts], np.int64)[codes]


def check_learnable(table: Table, classes: list[str], codes: np.ndarray) -> None:
    if len(classes) < 2:
        raise StillgraphError(f"{table.source} has {len(classes)} class(es); give at least two")
    counts = np.bincount(codes[codes >= 0])
    single = [label for label, count in zip(classes, counts, strict=True) if count == 1]
    if len(single) == len(classes) and not _or_regression(classes):
        raise StillgraphError(
            f"the labels of {table.source} are a different name on every row, such as "
            f"{single[0]!r}; name the column of classes under `label` (--label)"
        )
    # Many single numbers, or any with a fraction, are measurements.
    measured = _or_regression(classes) and (
        len(single) > max(2, len(classes) / 10) or any("." in meaning(label) for label in single)
    )
    if measured or len(classes) - len(single) < 2 or 2 * len(single) > len(classes):
        cause = f"the class {single[0]!r} has only this example"
        remedy = f"add more, or blank it{_or_regression(classes)}"
        raise table.error((codes == counts.argmin()).argmax(), f"{cause}; {remedy}")
    if single:
        log.warning(
            "%s: the class(es) %s have one example each, too few to learn well or to test",
            *(table.source, listing(single)),
        )
    if counts.sum() < 10:
        raise StillgraphError(f"{table.source} has {counts.sum()} labels; give at least 10")


def _or_regression(classes: list[str]) -> str:
    numbered = all(map(_NUMBER.fullmatch, classes))
    return ", or set `problem` (--problem) to regression to predict a number" if numbered else ""


def typed(classes: list[str]) -> list[str] | list[int] | list[bool]:
    """Integers or booleans, if all the classes are."""
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,17})", meaning(label)) for label in classes):
        return [int(meaning(label)) for label in classes]
    if len(classes) == len(flags := {label.lower() for label in classes}) and flags <= {
        "true",
        "false",
    }:
        return [label.lower() == "true" for label in classes]
    return classes
