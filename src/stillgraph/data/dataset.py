"""A labelled dataset in memory."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.links import PairGraph
from stillgraph.graph.structure import Graph, Inputs, digest
from stillgraph.graph.validation import as_graph
from stillgraph.tasks import TASKS, Classification, Task
from stillgraph.tasks.links import LINKS

Memo = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One graph with a label a node or a pair, or many graphs side by side with a label each."""

    whole: Graph  # its edges are sorted and distinct
    labels: np.ndarray  # a row for each of those, in the form that `task` describes
    starts: np.ndarray | None = None  # [graphs + 1], each graph's first node
    problem: str = "classification"
    names: tuple[str, ...] = ()  # of the classes, targets or labels, if they have any
    positive: int = field(default=1, kw_only=True)  # of two classes, the one that is sought
    # What one fit on this dataset leaves for the next, such as embeddings. It only saves time.
    memo: Memo = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def task(self) -> Task:
        outputs = self.labels.shape[1] if self.labels.ndim == 2 else self.labels.max() + 1
        task = TASKS[self.problem](int(outputs))
        return replace(task, positive=self.positive) if isinstance(task, Classification) else task

    @property
    def labelled(self) -> np.ndarray:
        """The numbers of the rows that have a label."""
        return np.flatnonzero(self.task.known(self.labels))

    @cached_property
    def inputs(self) -> Inputs:
        """What an encoder takes."""
        if self.starts is None:
            return self.whole
        x, edges, starts = self.whole.x, self.whole.edges, self.starts
        links = [slice(*ends) for ends in pairwise(np.searchsorted(edges[0], starts))]

        def of_edges(own: slice) -> list[np.ndarray | None]:
            return [None if v is None else v[own] for v in (self.whole.weights, self.whole.types)]

        return [
            Graph(x[start:end], edges[:, own] - start, *of_edges(own))
            for (start, end), own in zip(pairwise(starts), links, strict=True)
        ]

    def seen_by(self, split: Split) -> Inputs:
        """The inputs with the edges that the split may see. Only splits of pairs hide any."""
        return self.inputs if split.edges is None else cast(PairGraph, self.whole).only(split.edges)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the parsed content, which the order of a file's edges does not change."""
        starts = [] if self.starts is None else [self.starts]
        return digest(np.array(self.whole.fingerprint.encode()), self.labels, *starts)

    @property
    def counts(self) -> dict[str, int]:
        outputs = {"targets": self.task.outputs}
        if self.problem == "classification":
            outputs = {"classes": len(np.unique(self.labels[self.labelled]))}
        elif self.problem == LINKS:
            outputs = {}
        return {
            "graphs": 1 if self.starts is None else len(self.labels),
            "nodes": self.whole.nodes,
            "edges": self.whole.edges.shape[1],
            "features": self.whole.features,
            **outputs,
        }


def assemble(
    x: np.ndarray,
    edges: np.ndarray,
    labels: np.ndarray,
    starts: np.ndarray | None = None,
    problem: str = "classification",
    names: tuple[str, ...] = (),
    weights: np.ndarray | None = None,
) -> Dataset:
    """Validate parsed arrays, sort the edges and merge repeated ones, whose weights add."""
    graph = as_graph(SimpleNamespace(x=x, edge_index=edges, edge_weight=weights))
    matrix = adjacency(graph, "out")
    distinct = np.array(matrix.nonzero(), np.int64)
    if starts is not None:
        owners = np.searchsorted(starts, distinct, side="right")
        if (owners[0] != owners[1]).any():
            raise StillgraphError("an edge joins two different graphs")
    labels = labels.astype(np.int64 if problem == "classification" else np.float64)
    whole = Graph(graph.x, distinct, None if weights is None else matrix.data)
    return Dataset(whole, labels, starts, problem, names)
