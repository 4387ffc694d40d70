"""How long an entity's labels overlap, where no horizon says so.

Labels whose windows overlap differ the more, the further apart they are, until the windows part.
Labels that only share an entity's lasting traits differ alike at any distance.
"""

from collections.abc import Iterator

import numpy as np

from stillgraph.graph.database import Database

_GROWTH = 1.2  # of the squared difference at twice the distance; overlap gives from 1.4 to 2
_CLEARLY = 3  # standard errors
_LEAST_ROWS = 30
_MOST_OUTPUTS = 16


def label_overlap(database: Database, rows: np.ndarray) -> float:
    """The longest over all kinds of entity, in the times' unit. Only these rows' labels count."""
    assert database.times is not None
    rows = rows[np.argsort(database.times[rows], kind="stable")]
    times, labels = database.times[rows], database.labels[rows, :_MOST_OUTPUTS]
    labels = labels / np.ma.masked_invalid(labels).std(axis=0).filled(1).clip(1e-12)
    longest = 0.0
    for entities in _entities(database, rows):
        order = np.argsort(entities, kind="stable")
        order = order[entities[order] >= 0]
        longest = max(longest, _overlap(entities[order], times[order], labels[order]))
    return longest


def _entities(database: Database, rows: np.ndarray) -> Iterator[np.ndarray]:
    """A number for each row, or -1: by the table as one series, each reference, each category."""
    table = database.tables[database.target]
    yield np.zeros(len(rows), int)
    for reference in table.references:
        yield reference.rows[rows]
    for field in table.fields:
        if field.kind == "category" and not field.outcome:
            yield (field.values[rows] @ np.arange(1, len(field.names) + 1)).astype(int) - 1


def _overlap(entities: np.ndarray, times: np.ndarray, labels: np.ndarray) -> float:
    """The rows are sorted by entity, and then by time."""
    step, length = 1, 0.0
    while True:
        first = np.flatnonzero(entities[: -2 * step] == entities[2 * step :])
        if len(first) < _LEAST_ROWS:
            return length
        near, far = (
            np.nansum(np.square(labels[first + ahead] - labels[first]), axis=1)
            for ahead in (step, 2 * step)
        )
        error = (far - near).std() / np.sqrt(len(first))
        if far.mean() <= max(_GROWTH * near.mean(), near.mean() + _CLEARLY * error):
            return length
        step *= 2
        length = float(np.median(times[first + step] - times[first]))
