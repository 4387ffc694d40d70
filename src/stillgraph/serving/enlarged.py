"""The fitted graph of a node model, with a request's nodes and edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own.edge_features import scaled_summaries, summarised
from stillgraph.data.own.edge_rows import EdgeRows
from stillgraph.data.own.encoding import Encoding
from stillgraph.drift.newcomers import Newcomers
from stillgraph.encoders.scaling import dense
from stillgraph.graph.structure import Matrix
from stillgraph.graph.validation import GraphLike
from stillgraph.persistence.stored_graph import StoredGraph


@dataclass(frozen=True, eq=False)
class FittedTables:
    kept: StoredGraph
    encoding: Encoding

    @property
    def nodes(self) -> int:
        return self.kept.compact_x.shape[0]

    def edges_at(self, nodes: np.ndarray) -> EdgeRows:
        """The rows of the edge table that name any of these nodes."""
        rows, near = self.kept.rows, np.unique(self._incidence[nodes].indices)
        return EdgeRows(rows.ends[:, near], None, rows.values[:, near], rows.undirected)

    @cached_property
    def _incidence(self) -> sp.csr_array:
        ends = self.kept.rows.ends
        cells = ends.ravel(), np.tile(np.arange(ends.shape[1]), 2)
        return sp.csr_array((np.ones(ends.size, bool), cells), (self.nodes, ends.shape[1]))


@dataclass(frozen=True, eq=False)
class Enlarged:
    fitted: FittedTables
    new_x: np.ndarray  # the new nodes' features, less the summaries of their edges
    added: EdgeRows

    @cached_property
    def touched(self) -> np.ndarray:
        """The new nodes, and then the fitted ends of the new edges, in order."""
        return np.r_[self.fitted.nodes + np.arange(len(self.new_x)), self._neighbours]

    def newcomers(self) -> Newcomers | None:
        """None unless each new edge has a new end, and a weight that makes it count."""
        added = self.added
        between_fitted = (added.ends < self.fitted.nodes).all(axis=0).any()
        if between_fitted or (added.weights is not None and not added.weights.all()):
            return None
        order = self.touched.argsort()
        ends = order[self.touched.searchsorted(added.ends, sorter=order)]
        return Newcomers(replace(added, ends=ends).merged(self._touched_x), self._neighbours)

    def data(self, ids: list[str]) -> GraphLike:
        """The whole graph, as an estimator takes it."""
        kept = self.fitted.kept
        x: Matrix = kept.followed_by(self._touched_x[: len(self.new_x)])
        if self.fitted.encoding.summaries and not sp.issparse(x):
            x[self.touched] = self._touched_x
        graph = kept.rows.followed_by(self.added).merged(x)
        return SimpleNamespace(x=x, edge_index=graph.edges, edge_weight=graph.weights, node_id=ids)

    @cached_property
    def _neighbours(self) -> np.ndarray:
        return np.unique(self.added.ends[self.added.ends < self.fitted.nodes])

    @cached_property
    def _touched_x(self) -> np.ndarray:
        """A fitted node's summaries of edge columns now cover its new edges too."""
        encoding, fitted_x = self.fitted.encoding, self.fitted.kept.compact_x
        x = np.vstack([self.new_x, dense(fitted_x[self._neighbours])[:, : self.new_x.shape[1]]])
        if not encoding.summaries:
            return x
        rows = self.fitted.edges_at(self._neighbours).followed_by(self.added)
        nodes = np.union1d(rows.ends, self.touched)
        rows = replace(rows, ends=nodes.searchsorted(rows.ends))
        found = summarised(rows, encoding.edge_columns, len(nodes))
        own = {name: values[nodes.searchsorted(self.touched)] for name, values in found.items()}
        return np.hstack([x, scaled_summaries(own, encoding.summaries, len(x))])
