"""The fitted graph of a model of links, with the nodes and edges that a request adds."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from stillgraph.data.own.edge_rows import EdgeRows
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.sides import found_sides
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike
from stillgraph.models.links.base import Scorer
from stillgraph.persistence.link_model import LinkModel


@dataclass(frozen=True, eq=False)
class LongerLinks:
    model: LinkModel
    names: list[str]  # of the new nodes, as the model would know them
    x: np.ndarray  # likewise
    sides: np.ndarray | None  # likewise, if each side has ids of its own
    edges: EdgeRows
    interactions: Interactions | None  # if the model reads them

    def after(self, fitted: Scorer) -> Scorer | None:
        """Its scorer, from that of the fitted graph. None if it takes the `whole` graph."""
        earlier, rows, sides = fitted.links, self.interactions, None
        if rows is None or earlier.interactions is None or self.model.seeds is None:
            return None
        if earlier.sides is not None:
            sides = np.r_[earlier.sides, self._plain_sides(earlier.nodes, rows)]
            if (sides[earlier.nodes :] < 0).any() or (sides[rows.pairs] != [[0], [1]]).any():
                return None
        links = earlier.followed_by(self.x, sides, earlier.interactions.aligned(rows))
        return self.model.predictor.on_longer(fitted, links)

    def whole(self, fitted_names: list[str]) -> GraphLike:
        """As reading the longer tables would give it."""
        kept, sides, added = self.model.stored_graph, self.model.declared_sides, self.edges
        assert kept is not None
        x, earlier = kept.followed_by(self.x), kept.rows
        if sides is not None and self.sides is not None:
            sides = np.r_[sides, self.sides]
        elif sides is not None:
            sides = _sides_with(added.ends, sides, Graph(x, earlier.ends))
        if earlier.weights is not None or added.weights is not None:  # some may be non-links
            earlier, added = _with_weights(earlier), _with_weights(added)
        back = (added.ends[0] != added.ends[1]) & added.undirected
        weights = None if added.weights is None else added.weights[back]
        mirrored = replace(
            added, ends=added.ends[::-1, back], weights=weights, values=added.values[:, back]
        )
        rows, interactions = (
            earlier.followed_by(added).followed_by(mirrored),
            self.model.interactions,
        )
        if interactions is not None and self.interactions is not None:
            interactions = interactions.followed_by(self.interactions)
        return SimpleNamespace(
            x=x,
            edge_index=rows.ends,
            edge_weight=rows.weights,
            node_id=fitted_names + self.names,
            bipartite=sides,
            interactions=interactions,
        )

    def _plain_sides(self, first: int, rows: Interactions) -> np.ndarray:
        """Those of the new nodes, with -1 where it takes the whole graph to tell."""
        if self.sides is not None:
            return self.sides
        if not self.model.directed and self.model.declared_sides is None:
            return np.full(len(self.x), -1)
        new = first + np.arange(len(self.x))
        return np.select([np.isin(new, ends) for ends in rows.pairs[:, ~rows.denied]], [0, 1], -1)


def _with_weights(rows: EdgeRows) -> EdgeRows:
    return replace(rows, weights=np.ones(rows.ends.shape[1])) if rows.weights is None else rows


def _sides_with(added: np.ndarray, fitted: np.ndarray, graph: Graph) -> np.ndarray | None:
    """The sides as reading the longer table finds them. `graph` has only the fitted edges."""
    forward = graph.edges[:, fitted[graph.edges[0]] != 1]
    sides = found_sides(Graph(graph.x, np.hstack([forward, added])), directed=True)
    if sides is not None:
        sides[: len(fitted)] = np.where(sides[: len(fitted)] < 0, fitted, sides[: len(fitted)])
    return sides
