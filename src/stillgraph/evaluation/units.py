"""Which test rows are resampled together, since their errors are alike."""

import numpy as np

from stillgraph.data.own.holdout import Holdout
from stillgraph.graph.database import Database

LEAST_UNITS = 5  # resampling fewer rows or groups says nothing about the spread
_MOST_DISTINCT = 0.9  # entities for each test row, if they are to count as repeating
_ENOUGH_UNITS = 200  # in a sample that stands for all


def resampled_units(holdout: Holdout) -> tuple[np.ndarray | None, str | None]:
    """A number for each test row, or None if all stand alone, and any reference that gave them.

    Of a database's references, that is the one with the most entities that still repeat.
    """
    rows, whole = holdout.split.test, holdout.whole.dataset.whole
    if holdout.groups is not None:
        return holdout.groups[rows], None
    if not isinstance(whole, Database):
        return None, None
    units, column, most = None, None, LEAST_UNITS - 1
    for reference in whole.tables[whole.target].references:
        entities = np.where(reference.rows[rows] < 0, -1 - rows, reference.rows[rows])
        if most < (count := len(np.unique(entities))) <= _MOST_DISTINCT * len(rows):
            units, column, most = entities, reference.column, count
    return units, column


def sample_of(units: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, float]:
    """Some of the rows, and the factor by which a score of all rows varies less than theirs.

    They are whole units, unless too few of those would fit. Further rows of the same units need
    not narrow an interval, so then the factor is 1.
    """
    rng, codes = np.random.default_rng(seed), np.unique(units, return_inverse=True)[1]
    rows = np.argsort(rng.permutation(codes.max() + 1)[codes], kind="stable")[:size]
    if len(np.unique(codes[rows])) < _ENOUGH_UNITS:
        return rng.choice(len(units), size, replace=False), 1.0
    return rows, float(np.sqrt(size / len(units)))
