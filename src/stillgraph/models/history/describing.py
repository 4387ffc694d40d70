"""From a database and a split to a graph of described rows, on which any model can be fitted."""

from dataclasses import dataclass

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.encoders.history.encoder import History
from stillgraph.graph.database import Database, Described
from stillgraph.models.history.screening import ranked_features
from stillgraph.tasks import Task

_CELLS_A_SECOND = 1_000_000  # of the training rows' features, for each second of the budget
_MOST_CELLS = 2**28
_LEAST_FEATURES, _LEAST_ROWS = 160, 10_000
_PILOT_ROWS = 15_000
_MOST_VAL = 50_000


@dataclass(frozen=True)
class Description:
    history: History
    graph: Described  # the training rows, and then the validation rows
    split: Split  # of that graph's nodes

    @classmethod
    def of(
        cls,
        database: Database,
        targets: np.ndarray,
        split: Split,
        task: Task,
        budget: float,
        history: History | None = None,
    ) -> "Description":
        """Of the training and validation rows. Its graph's database has only their labels.

        If there are too many training rows for the budget, the latest ones are used, with the
        features that a pilot fit found useful. A given `history` spares that work.
        """
        known = np.full_like(targets, np.nan)
        known[np.r_[split.train, split.val]] = targets[np.r_[split.train, split.val]]
        seen = database.with_labels(known)
        cells = int(min(_CELLS_A_SECOND * budget, _MOST_CELLS))
        train = _latest(database, split.train, max(_LEAST_ROWS, cells // _LEAST_FEATURES))
        if history is None:
            most = max(_LEAST_FEATURES, cells // len(train))
            history = _piloted(seen, targets, _spaced(train, _PILOT_ROWS), task, most)
        val = _spaced(split.val, _MOST_VAL)
        graph = history.described(seen, np.r_[train, val])
        parts = np.split(np.arange(graph.nodes), [len(train)])
        groups = None if split.groups is None else split.groups[graph.rows]
        return cls(history, graph, Split(*parts, groups=groups))


def _piloted(
    database: Database, targets: np.ndarray, rows: np.ndarray, task: Task, most: int
) -> History:
    """With at most this many features."""
    history = History()
    x = history.learn(database, rows).x
    if len(history.features_) <= most:
        return history
    return history.only(np.sort(ranked_features(x, targets[rows], task)[:most]))


def _latest(database: Database, rows: np.ndarray, most: int) -> np.ndarray:
    """In the order of their times."""
    if database.times is None:
        return _spaced(rows, most)
    return rows[np.argsort(database.times[rows], kind="stable")][-most:]


def _spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """A sample that keeps their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]
