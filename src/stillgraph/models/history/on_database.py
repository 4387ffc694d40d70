"""Any model of nodes as a model of a database's rows, for studies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import cast

import numpy as np

from stillgraph.data.dataset import Memo
from stillgraph.data.splits import Split
from stillgraph.graph.database import Database, Described
from stillgraph.graph.structure import Inputs, digest
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.models.history.describing import Description
from stillgraph.tasks import Task

_BUDGET = 60.0  # seconds, as `fit` has by default; it limits the features and the training rows


@dataclass(frozen=True)
class OnDatabase(Model):
    """Each split's `inner` model is fitted on its training and validation rows, as described.

    No test row is among them, so none sets a scale. Its predictors take described rows.
    """

    inner: Model
    memo: Memo = field(default_factory=dict, repr=False)  # keeps the descriptions

    @property
    def variants(self) -> int:
        return self.inner.variants

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        fitted, database = [], cast(Database, inputs)
        seconds: dict[str, float] = {}
        for split in splits:
            watch = Stopwatch()
            found = description_of(database, targets, split, task, self.memo)
            watch.lap("embed")
            fit = self.inner.fit(found.graph, targets[found.graph.rows], [found.split], task)
            for step, taken in (*watch.seconds.items(), *fit.seconds.items()):
                seconds[step] = seconds.get(step, 0) + taken
            fitted.append(self._for_all_rows(fit.splits[0], found, database, split, task))
        return Fit(fitted, seconds)

    def _for_all_rows(
        self, fitted: Fitted, found: Description, database: Database, split: Split, task: Task
    ) -> Fitted:
        """Rows that the description lacks are described when they are asked for."""
        graph, predictor = found.graph, cache(fitted.predictor)
        places = np.full(database.nodes, -1)
        places[graph.rows] = np.arange(graph.nodes)

        def predicted(described: Described) -> np.ndarray:
            variants = [predictor(variant) for variant in range(self.variants)]
            features = variants[0].features(described)  # they share their encoder
            return np.stack([one.finish(described, one.read(features)) for one in variants], 1)

        def scores(rows: np.ndarray) -> np.ndarray:
            table = np.empty((len(rows), self.variants, task.outputs))
            at_hand, tested = places[rows] >= 0, np.isin(rows, split.test)
            if at_hand.any():
                table[at_hand] = fitted.scores(places[rows[at_hand]])
            # Only test rows have earlier test labels in their history.
            for source, wanted in ((graph.database, ~at_hand & ~tested), (database, tested)):
                if wanted.any():
                    blocks = found.history.blocks(source, rows[wanted])
                    table[wanted] = np.concatenate(list(map(predicted, blocks)))
            return table

        return Fitted(scores, predictor, fitted.chosen, curve=fitted.curve)


def description_of(
    database: Database, targets: np.ndarray, split: Split, task: Task, memo: Memo
) -> Description:
    """It is kept in the memo, for a study's later trials."""
    rows = np.r_[split.train, split.val]
    key = f"description {digest(split.train, split.val, targets[rows])}"
    if key not in memo:
        memo[key] = Description.of(database, targets, split, task, _BUDGET)
    return memo[key]
