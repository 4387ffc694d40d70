"""The packaged streams of events. They have no labels, so only their links are predicted."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.dataset import Dataset
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.structure import Graph, digest
from stillgraph.tasks.links import LINKS


@dataclass(frozen=True, eq=False, kw_only=True)
class EventGraph(Graph):
    """Its edges are the pairs that ever met."""

    interactions: Interactions

    @cached_property
    def fingerprint(self) -> str:
        return digest(np.array(self.interactions.fingerprint.encode()))


def dyglib_events(files: list[Path], spec: DatasetSpec) -> Dataset:
    """As DyGLib keeps a stream: a row's number, its source, its target and its time."""
    table = np.loadtxt(files[0], delimiter=",", skiprows=1, usecols=(1, 2, 3)).T
    ids, pairs = np.unique(table[:2], return_inverse=True)
    rows = Interactions(pairs, np.zeros(pairs.shape[1], bool), table[2]).only(pairs[0] != pairs[1])
    x = np.ones((len(ids), 1), np.float32)
    graph = EventGraph(x, np.unique(rows.pairs, axis=1), interactions=rows)
    return Dataset(graph, np.empty((0, 1)), problem=LINKS)
