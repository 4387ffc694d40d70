"""A holdout's rows as models take them: nodes and graphs as they are, a database's described."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stillgraph.data.own.holdout import Holdout
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.encoders.history.encoder import History
from stillgraph.evaluation.selecting import Labelled
from stillgraph.evaluation.trial import visible_labels
from stillgraph.explain.overall import overall_reasons
from stillgraph.explain.sources import overall_sources
from stillgraph.files import Json
from stillgraph.graph.database import Database, Described
from stillgraph.graph.structure import Graph
from stillgraph.models.history.describing import Description
from stillgraph.tuning import planning
from stillgraph.tuning.final import Origin
from stillgraph.tuning.searching import Found

_EXPLAINED_ROWS = 2000  # about this many test rows are kept for the reasons


@dataclass(frozen=True)
class Tested:
    """What a search's model gives the test rows."""

    split: Split  # of the holdout's rows, with only those that the search used
    scores: np.ndarray
    blind_scores: np.ndarray | None  # if the search fitted a model that ignores the edges
    reasons: Callable[[float], Json]  # within about so many seconds


class Rows(ABC):
    holdout: Holdout
    inductive = False  # whether only a model that carries over to further rows can score them

    @abstractmethod
    def searched(self) -> tuple[Reading, Split]:
        """What the search sees, which includes no test label."""

    @abstractmethod
    def tested(self, found: Found, seen: Reading, carries_over: bool) -> Tested:
        """`found` is from a search of `seen`."""

    @abstractmethod
    def every(self) -> tuple[Labelled, Split, Origin]:
        """For the refit on every label."""


def rows_of(holdout: Holdout, budget: float) -> Rows:
    whole = holdout.whole.dataset.whole
    return TableRows(holdout, whole, budget) if isinstance(whole, Database) else GraphRows(holdout)


@dataclass(frozen=True)
class GraphRows(Rows):
    """Nodes, or whole graphs. A search scores them all, the test rows too."""

    holdout: Holdout

    def searched(self) -> tuple[Reading, Split]:
        whole, given = self.holdout.whole, self.holdout.split
        split = Split(given.train, given.val, groups=self.holdout.groups)
        labels = visible_labels(whole.dataset.labels, [split], whole.dataset.task)
        return replace(whole, dataset=replace(whole.dataset, labels=labels)), split

    def tested(self, found: Found, seen: Reading, carries_over: bool) -> Tested:
        split, scores = self.holdout.split, found.predictor.finish_fitted(found.first_scores)
        blind_scores = found.blind_scores[split.test] if len(found.blind_scores) else None
        explained = (self.holdout.whole.dataset, seen.encoding, scores, split.test, carries_over)
        reasons = partial(overall_reasons, found.predictor, *explained)
        return Tested(split, scores[split.test], blind_scores, reasons)

    def every(self) -> tuple[Labelled, Split, Origin]:
        whole, groups = self.holdout.whole, self.holdout.groups
        dataset, origin, train = whole.dataset, Origin.of(whole), whole.dataset.labelled
        if isinstance(dataset.inputs, Graph):
            data = Labelled(dataset.inputs, dataset.labels, dataset.task)
            return data, Split(train, groups=groups), origin
        # A graph without a label has no part in the fit.
        data = Labelled([dataset.inputs[row] for row in train], dataset.labels[train], dataset.task)
        split = Split(np.arange(len(train)), groups=None if groups is None else groups[train])
        return data, split, replace(origin, ids=[whole.ids[row] for row in train])


class TableRows(Rows):
    """The predicted rows of a database. Its test rows may be millions, so they come in blocks."""

    inductive = True

    def __init__(self, holdout: Holdout, database: Database, budget: float) -> None:
        self.holdout, self.budget, self.dataset = holdout, budget, holdout.whole.dataset
        # Its labels are history too, and need the dataset's order of the classes.
        targets = self.dataset.task.targets(self.dataset.labels)
        self.database = database.with_labels(targets, self.dataset.names)
        self.used = holdout.split  # the budget may leave some of its rows out of the search
        self.history: History | None = None  # which described the searched rows

    def searched(self) -> tuple[Reading, Split]:
        found = self._described(self.holdout.split, None)
        rows, self.history = found.graph.rows, found.history
        self.used = replace(self.used, train=rows[found.split.train], val=rows[found.split.val])
        return self._reading(found.graph), found.split

    def tested(self, found: Found, seen: Reading, carries_over: bool) -> Tested:
        assert self.history is not None
        scores, blind_scores, x, rows = [], [], [], []
        step = 1 + len(self.used.test) // _EXPLAINED_ROWS
        for block in self.history.blocks(self.database, self.used.test):
            scores.append(found.predictor.scores(block))
            if found.blind is not None:
                blind_scores.append(found.blind.scores(block.alone()))
            x.append(block.x[::step].copy())
            rows.append(block.rows[::step])
        sample = replace(block, x=np.vstack(x), rows=np.concatenate(rows))
        explained = (self._reading(sample).dataset, seen.encoding, np.arange(sample.nodes))
        reasons = partial(overall_sources, found.predictor, self.history, *explained)
        blind = np.vstack(blind_scores) if blind_scores else None
        return Tested(self.used, np.vstack(scores), blind, reasons)

    def every(self) -> tuple[Labelled, Split, Origin]:
        """The features are chosen anew, unless the rows are many."""
        history = self.history if self.database.nodes >= planning.HOPS_FROM else None
        found = self._described(Split(self.dataset.labelled), history)
        data = Labelled(found.graph, self.dataset.labels[found.graph.rows], self.dataset.task)
        return data, found.split, replace(Origin.of(self.holdout.whole), history=found.history)

    def _described(self, split: Split, history: History | None) -> Description:
        database, split = self.database, replace(split, groups=self.holdout.groups)
        task = self.dataset.task
        return Description.of(database, database.labels, split, task, self.budget, history)

    def _reading(self, graph: Described) -> Reading:
        dataset = replace(self.dataset, whole=graph, labels=self.dataset.labels[graph.rows])
        return replace(self.holdout.whole, dataset=dataset)
