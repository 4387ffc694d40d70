"""A column of labels, some of them blank."""

import logging

import numpy as np

from stillgraph.data.own.numbers import MISSING
from stillgraph.data.own.table import Table, natural
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

MOST_CLASSES = 1000


def read_labels(table: Table, column: int, unlabelled: str | None) -> tuple[list[str], np.ndarray]:
    """The class names, and each row's place among them or -1."""
    texts, name = table.texts(column), table.names[column]
    classes = sorted(set(texts) - {"", unlabelled}, key=natural)
    doubtful = [label for label in classes if label.lower() in MISSING or label == "-1"]
    if doubtful and unlabelled is None and set(classes) != {"-1", "1"}:
        log.warning(
            "%s, %s: %r counts as a class; if it means no label, say so under `unlabelled`",
            *(table.source, table.place(int((texts == doubtful[0]).argmax())), doubtful[0]),
        )
    if len(classes) > MOST_CLASSES:
        raise StillgraphError(
            f"{table.source}: {name!r} has {len(classes):,} different labels, and the limit is "
            f"{MOST_CLASSES:,}; name a column of classes"
        )
    places = {label: i for i, label in enumerate(classes)}
    return classes, np.array([places.get(text, -1) for text in texts], np.int64)


def check_learnable(table: Table, classes: list[str], codes: np.ndarray) -> None:
    if len(classes) < 2:
        raise StillgraphError(f"{table.source} has {len(classes)} class(es); give at least two")
    counts = np.bincount(codes[codes >= 0])
    if counts.min() == 1:
        cause = f"the class {classes[counts.argmin()]!r} has only this example"
        raise table.error((codes == counts.argmin()).argmax(), f"{cause}; add more, or blank it")
    if counts.sum() < 10:
        raise StillgraphError(f"{table.source} has {counts.sum()} labels; give at least 10")
