"""The two sides of a bipartite graph: 0 or 1 for each node, or -1 if nothing places it."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, connected_components

from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph, Matrix
from stillgraph.graph.validation import GraphLike, as_array, is_networkx

ATTRIBUTE = "bipartite"  # as NetworkX names it
_LEAST_CYCLES = 20  # a tree has two sides too, but nothing says that its next link respects them


def declared_sides(data: GraphLike, nodes: int) -> np.ndarray | None:
    given = getattr(data, ATTRIBUTE, None)
    if is_networkx(data):
        given = [side for _, side in data.nodes(data=ATTRIBUTE, default=-1)]
        given = None if all(side == -1 for side in given) else given
    if given is None:
        return None
    sides = as_array(given)
    if sides.shape != (nodes,) or not np.isin(sides, (-1, 0, 1)).all():
        raise StillgraphError(f"`{ATTRIBUTE}` must hold 0 or 1 for each of the {nodes} nodes")
    return sides.astype(np.int64)


def found_sides(graph: Graph, directed: bool, *, expected: bool = False) -> np.ndarray | None:
    """None if the graph is not bipartite. Unless that is `expected`, it must be so beyond doubt."""
    if directed:
        sides = _by_direction(graph)
    else:
        sides = _by_colouring(graph, 0 if expected else _LEAST_CYCLES)
    return None if sides is None else _completed(sides, graph.x)


def check_sides(graph: Graph, sides: np.ndarray, directed: bool, ids: list[str]) -> None:
    start, end = adjacency(graph, "out").nonzero()
    wrong = (sides[start] == sides[end]) & (sides[start] >= 0)
    if (wrong := wrong | (directed & ((sides[start] == 1) | (sides[end] == 0)))).any():
        first = wrong.argmax()
        raise StillgraphError(
            f"the edge from {ids[start[first]]!r} to {ids[end[first]]!r} does not run from side 0 "
            "to side 1 of the bipartite graph; remove it, or correct the sides"
        )


def _by_direction(graph: Graph) -> np.ndarray | None:
    """Side 0 for sources and side 1 for targets, unless some node is both."""
    matrix = adjacency(graph, "out")
    starts, ends = matrix.sum(axis=1) > 0, matrix.sum(axis=0) > 0
    return None if (starts & ends).any() else np.select([starts, ends], [0, 1], -1)


def _by_colouring(graph: Graph, least_cycles: int) -> np.ndarray | None:
    """The sides of the largest component, whose first node is on side 0.

    The edges do not say how the sides of other components match these, so theirs are unknown.
    """
    matrix = adjacency(graph, "undirected")
    component = connected_components(matrix, directed=False)[1]
    members = np.flatnonzero(component == np.bincount(component).argmax())
    order, parents = breadth_first_order(matrix, members[0])
    sides = np.full(graph.nodes, -1)
    sides[order[0]] = 0
    for node in order[1:]:
        sides[node] = 1 - sides[parents[node]]
    rows, columns = matrix[members].nonzero()
    cycles = len(rows) // 2 - len(members) + 1
    proper = (sides[members[rows]] != sides[columns]).all()
    return sides if proper and cycles >= least_cycles else None


def _completed(sides: np.ndarray, x: Matrix) -> np.ndarray:
    """A feature that has one value on each side, such as a node's kind, places the other nodes."""
    if (sides >= 0).all() or min((sides == 0).sum(), (sides == 1).sum()) < 2:
        return sides
    x = sp.csr_array(x)
    (low, high), (other_low, other_high) = (
        (own.min(axis=0).toarray(), own.max(axis=0).toarray())
        for own in (x[sides == 0], x[sides == 1])
    )
    telling = np.flatnonzero((low == high) & (other_low == other_high) & (low != other_low))
    values = x[:, telling].toarray()
    alike = [(values == own[telling]).all(axis=1) & bool(len(telling)) for own in (low, other_low)]
    return np.where(sides >= 0, sides, np.select(alike, [0, 1], -1))
