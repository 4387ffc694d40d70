"""A labelled dataset in memory."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph, digest
from stillgraph.graph.validation import as_graph


@dataclass(frozen=True, eq=False)
class Dataset:
    """One graph with a label a node, or many graphs, laid side by side, with a label each."""

    whole: Graph  # its edges are sorted and distinct
    labels: np.ndarray  # [nodes] or [graphs], with -1 for no label
    starts: np.ndarray | None = None  # [graphs + 1], each graph's first node

    @cached_property
    def inputs(self) -> Graph | list[Graph]:
        """What an encoder takes."""
        if self.starts is None:
            return self.whole
        x, edges, starts = self.whole.x, self.whole.edges, self.starts
        weights = self.whole.weights
        links = [slice(*ends) for ends in pairwise(np.searchsorted(edges[0], starts))]
        return [
            Graph(x[start:end], edges[:, own] - start, None if weights is None else weights[own])
            for (start, end), own in zip(pairwise(starts), links, strict=True)
        ]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the parsed content, which the order of a file's edges does not change."""
        starts = [] if self.starts is None else [self.starts]
        return digest(np.array(self.whole.fingerprint.encode()), self.labels, *starts)

    @property
    def counts(self) -> dict[str, int]:
        return {
            "graphs": 1 if self.starts is None else len(self.labels),
            "nodes": self.whole.nodes,
            "edges": self.whole.edges.shape[1],
            "features": self.whole.features,
            "classes": len(np.unique(self.labels[self.labels >= 0])),
        }


def assemble(
    x: np.ndarray, edges: np.ndarray, labels: np.ndarray, starts: np.ndarray | None = None
) -> Dataset:
    """Validate parsed arrays, sort the edges and drop repeated ones."""
    graph = as_graph(SimpleNamespace(x=x, edge_index=edges))
    distinct = np.array(adjacency(graph, "out").nonzero(), np.int64)
    if starts is not None:
        owners = np.searchsorted(starts, distinct, side="right")
        if (owners[0] != owners[1]).any():
            raise StillgraphError("an edge joins two different graphs")
    return Dataset(Graph(graph.x, distinct), labels.astype(np.int64), starts)
