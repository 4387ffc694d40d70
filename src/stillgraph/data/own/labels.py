"""A column of labels, some of them blank."""

import logging
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.spelling import as_categories, meaning, one_spelling, shortest_spellings
from stillgraph.data.own.table import Table, listing, natural, note_lookalikes
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

MOST_CLASSES = 1000
_NEVER_A_CLASS = {"nan", "null", "n/a", "#n/a", "\\n", "unlabeled", "unlabelled"}
_MAY_BE_A_CLASS = (MISSING | {"unknown", "missing", "tbd"}) - _NEVER_A_CLASS
_NUMBER = re.compile(r"-?[\d.]+")


def minus_one(labels: Iterable[object]) -> Literal["class", "gap", "either"]:
    """What -1 means among these labels. Files and arrays follow this one rule."""
    others = {meaning(str(label)) for label in labels} - {"-1"}
    if others in ({"1"}, {"+1"}) or any(re.fullmatch(r"-[\d.]+", label) for label in others):
        return "class"
    return "either" if others in ({"0", "1"}, {"0", "+1"}) else "gap"


def read_labels(
    table: Table, column: int, unlabelled: str | None, fitted: tuple[str, ...] | None = None
) -> tuple[list[str], np.ndarray]:
    """The class names, and each row's place among them or -1. `fitted` names a model's."""
    (texts, codes), name = table.distinct(column), table.names[column]
    if spellings := shortest_spellings(texts):
        texts = np.array([spellings.get(text, text) for text in texts], object)
        log.warning("%s: the labels %r and %r count as one", table.source, *min(spellings.items()))
    texts = as_categories(texts, set(fitted or ()))
    classes = [text for text in set(texts) - {""} if meaning(text) != meaning(unlabelled or "")]
    verdicts = {} if unlabelled == "" else _doubtful(classes, settled=unlabelled is not None)
    for label, verdict in sorted(verdicts.items()):
        row = int((texts == label)[codes].argmax())
        if verdict == "either" and fitted is None:
            raise table.error(
                row,
                f"{label!r} in {name!r} may be a class or mean no label; give --unlabelled="
                f"{label!r} if it means none, or --unlabelled='' if it is a class",
            )
        if verdict == "gap" and label not in (fitted or ()):
            if fitted == () and meaning(label) == "-1":  # the model does not list its classes
                continue
            classes.remove(label)
            log.warning("%s, %s: %r counts as no label", table.source, table.place(row), label)
    spelt = one_spelling(classes)
    texts = np.array([spelt.get(text, "") for text in texts], object)
    classes = sorted(set(spelt.values()), key=natural)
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


def _doubtful(classes: list[str], settled: bool) -> dict[str, str]:
    """A verdict on each that may mean no label. If the user `settled` which does, few are left."""
    verdicts = {label: "gap" for label in classes if label.lower() in _NEVER_A_CLASS}
    doubtful = [label for label in classes if label.lower() in _MAY_BE_A_CLASS]
    plain = [label for label in classes if label not in verdicts and label not in doubtful]
    if settled or not plain:
        return verdicts
    numbered = all(map(_NUMBER.fullmatch, plain))
    coded = all(label.isupper() and len(label) <= 5 for label in plain)  # NA is a region beside EU
    for label in doubtful:
        if numbered:
            verdicts[label] = "gap"
        elif label.lower() != "none" and not (coded and label == "NA"):
            verdicts[label] = "either"
    return verdicts | {label: minus_one(plain) for label in plain if meaning(label) == "-1"}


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
