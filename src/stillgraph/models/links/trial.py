"""A ranker on one split: fitted, chosen against its baselines, and tested."""

from copy import deepcopy
from functools import cached_property
from typing import cast

import numpy as np

from stillgraph.data.link_dataset import LinkSplit
from stillgraph.data.link_division import Pairs
from stillgraph.graph.links import PairGraph
from stillgraph.models.links.base import PairRanker, Scorer
from stillgraph.models.links.choosing import Choice, Recipe
from stillgraph.models.links.testing import Assessment
from stillgraph.tasks.details import Details


class LinkTrial:
    """Nothing about the test is computed until it is asked for.

    A graph's description is too large to keep, so each part is scored in one go.
    """

    def __init__(self, graph: PairGraph, split: LinkSplit, recipe: Recipe) -> None:
        self._pairs, self._split, self._recipe = Pairs(graph.pairs, graph.times), split, recipe
        division = self._division = split.division
        train = division.links.among(division.rows.train)
        self._trained = recipe.fit(train)
        scorer = self._trained.on(division.links.among(division.seen("val")))
        own = self._pairs.only(split.train)
        self._of_train = scorer.scores(own.ends, own.times)
        self._val = self._assessed(self._trained, scorer, "val") if len(split.val) else None
        if self._val is None:
            self.choice = Choice.within(train, recipe)
        else:
            self.choice = Choice.of(self._val.systems, self._val.ranking)

    @cached_property
    def ranker(self) -> PairRanker:
        """The one that is tested."""
        rows = self._division.learnt("test")
        if len(rows) == len(self._division.rows.train):
            return self._trained
        return self._recipe.fit(self._division.links.among(rows))

    @cached_property
    def test(self) -> Assessment:
        scorer = self.ranker.on(self._division.links.among(self._split.edges))
        return self._assessed(self.ranker, scorer, "test").choosing(self.choice.system)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The chosen system's, of any of the split's rows."""
        found, split = np.full(len(self._pairs), np.nan), self._split
        column = self._trained.systems.index(self.choice.system)
        found[split.train] = self._of_train[:, column]
        if self._val is not None:
            found[split.val] = self._val.scores[:, column]
        if np.isin(rows, split.test).any():
            found[split.test] = self.test.scores[:, 0]
        return found[rows]

    def details(self) -> Details:
        parts = {"test": self.test}
        if self._val is not None:
            parts["val"] = self._val.choosing(self.choice.system)
        tables = [
            {"part": np.full(len(own.pairs), part)} | own.columns() for part, own in parts.items()
        ]
        rows = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return Details({part: own.metrics() for part, own in parts.items()}, rows)

    def _assessed(self, ranker: PairRanker, scorer: Scorer, part: str) -> Assessment:
        rows, rng = self._split.parts[part], deepcopy(cast(np.random.Generator, self._split.rng))
        linked = np.arange(len(rows)) < self._split.links[part]
        return Assessment.of(
            ranker, scorer, self._division, part, self._pairs.only(rows), linked, rng
        )
