"""The fitted graph of a node model, with a request's nodes and edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own.edge_features import scaled_summaries, summarised
from stillgraph.data.own.edge_rows import EdgeRows
from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders.scaling import dense
from stillgraph.graph.structure import Matrix
from stillgraph.graph.validation import GraphLike
from stillgraph.persistence.stored_graph import StoredGraph


@dataclass(frozen=True, eq=False)
class Enlarged:
    kept: StoredGraph
    encoding: Encoding
    new_x: np.ndarray  # the new nodes' features, less the summaries of their edges
    added: EdgeRows

    @property
    def fitted_nodes(self) -> int:
        return self.kept.compact_x.shape[0]

    @property
    def nodes(self) -> int:
        return self.fitted_nodes + len(self.new_x)

    @cached_property
    def rows(self) -> EdgeRows:
        return self.kept.rows.followed_by(self.added)

    @cached_property
    def touched(self) -> np.ndarray:
        """The ends of the new edges, and the new nodes, in order."""
        return np.union1d(self.added.ends, np.arange(self.fitted_nodes, self.nodes))

    @cached_property
    def touched_x(self) -> np.ndarray:
        """Their features. A fitted node's summaries of edge columns now cover its new edges too."""
        touched, encoding, width = self.touched, self.encoding, self.new_x.shape[1]
        fitted = dense(self.kept.compact_x[touched[touched < self.fitted_nodes]])
        x = np.vstack([fitted[:, :width], self.new_x])
        if not encoding.summaries:
            return x
        near = np.isin(self.rows.ends, touched).any(axis=0)
        rows = replace(self.rows, ends=self.rows.ends[:, near], values=self.rows.values[:, near])
        found = summarised(rows, encoding.edge_columns, self.nodes)
        own = {name: values[touched] for name, values in found.items()}
        return np.hstack([x, scaled_summaries(own, encoding.summaries, len(touched))])

    def data(self, ids: list[str] | None) -> GraphLike:
        """As an estimator takes it."""
        x: Matrix = self.kept.followed_by(self.touched_x[self.touched >= self.fitted_nodes])
        if self.encoding.summaries and not sp.issparse(x):
            x[self.touched] = self.touched_x
        graph = self.rows.merged(x)
        return SimpleNamespace(x=x, edge_index=graph.edges, edge_weight=graph.weights, node_id=ids)
