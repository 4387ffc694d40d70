"""A column of labels, some of them blank."""

import logging
import re

import numpy as np

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.table import Table, natural, note_lookalikes
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

MOST_CLASSES = 1000
_NEVER_A_CLASS = ("nan", "null", "n/a", "#n/a")
_NUMBER = re.compile(r"-?[\d.]+")


def read_labels(table: Table, column: int, unlabelled: str | None) -> tuple[list[str], np.ndarray]:
    """The class names, and each row's place among them or -1."""
    texts, name = table.texts(column), table.names[column]
    classes = sorted(set(texts) - {"", unlabelled}, key=natural)
    doubtful = [label for label in classes if label.lower() in MISSING or label == "-1"]
    if unlabelled is None and set(classes) != {"-1", "1"}:
        plain = [label for label in classes if label not in doubtful]
        numbered = bool(plain) and all(map(_NUMBER.fullmatch, plain))
        for label in doubtful:
            # Among words, NA may be North America. -1 may be a class anywhere.
            if label.lower() in _NEVER_A_CLASS or (numbered and label != "-1"):
                classes.remove(label)
                verdict = "counts as no label"
            else:
                verdict = "counts as a class; if it means no label, say so under `unlabelled`"
            place = table.place(int((texts == label).argmax()))
            log.warning("%s, %s: %r %s", table.source, place, label, verdict)
    if len(classes) > MOST_CLASSES:
        raise StillgraphError(
            f"{table.source}: {name!r} has {len(classes):,} different labels, and the limit is "
            f"{MOST_CLASSES:,}; name a column of classes{_or_regression(classes)}"
        )
    note_lookalikes(table, column, classes)
    places = {label: i for i, label in enumerate(classes)}
    return classes, np.array([places.get(text, -1) for text in texts], np.int64)


def check_learnable(table: Table, classes: list[str], codes: np.ndarray) -> None:
    if len(classes) < 2:
        raise StillgraphError(f"{table.source} has {len(classes)} class(es); give at least two")
    counts = np.bincount(codes[codes >= 0])
    if counts.min() == 1:
        cause = f"the class {classes[counts.argmin()]!r} has only this example"
        remedy = f"add more, or blank it{_or_regression(classes)}"
        raise table.error((codes == counts.argmin()).argmax(), f"{cause}; {remedy}")
    if counts.sum() < 10:
        raise StillgraphError(f"{table.source} has {counts.sum()} labels; give at least 10")


def _or_regression(classes: list[str]) -> str:
    numbered = all(map(_NUMBER.fullmatch, classes))
    return ", or set `problem` to regression to predict a number" if numbered else ""
