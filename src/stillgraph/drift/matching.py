"""Find the nodes of a fitted graph in another one, by their ids or else by what they look like."""

from collections.abc import Sequence

import numpy as np

from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.hashing import mix, row_hashes
from stillgraph.graph.structure import Graph


def fingerprint_in_order(graph: Graph, order: np.ndarray) -> str:
    """That of the graph whose node i is this one's `order[i]`, whatever the order of the edges."""
    x, matrix = graph.x, adjacency(graph, "out")
    if not np.array_equal(order, np.arange(graph.nodes)) or not matrix.has_sorted_indices:
        x, matrix = x[order], matrix[order][:, order].sorted_indices()
    return Graph(x, np.array(matrix.tocoo(copy=False).coords), matrix.data).fingerprint


def signatures(graph: Graph) -> np.ndarray:
    """Hashes that ignore the nodes' order, [4, nodes].

    They cover a node's features; the shape of its surroundings; and both, one and three hops out.
    Saved models hold them, so they must never change.
    """
    links = adjacency(graph, "out").astype(bool).astype(np.uint64)

    def widened(hashes: np.ndarray) -> np.ndarray:
        return mix(mix(hashes + mix(links @ mix(hashes))) + links.T @ mix(hashes))

    features = row_hashes(graph.x)
    near = widened(features)
    shape = widened(widened(np.zeros_like(features)))
    return np.array([features, shape, near, widened(widened(near))])


def match_ids(fitted: Sequence[str], ids: Sequence[str]) -> np.ndarray:
    """For each fitted node, its row in the other graph, or -1."""
    if fitted == ids:
        return np.arange(len(ids))
    rows = {name: row for row, name in enumerate(ids)}
    return np.array([rows.get(name, -1) for name in fitted])


def match_signatures(fitted: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Like `match_ids`. Rows keep their numbers unless another pairing explains more hashes."""
    paired = np.full(fitted.shape[1], -1)
    for level in (3, 2, 0, 1):
        old, new = np.flatnonzero(paired < 0), np.setdiff1d(np.arange(other.shape[1]), paired)
        old, new = (
            old[fitted[level, old].argsort(kind="stable")],
            new[other[level, new].argsort(kind="stable")],
        )
        mine, theirs = fitted[level, old], other[level, new]
        (start, end), (first, last) = (
            [hashes.searchsorted(mine, side) for side in ("left", "right")]
            for hashes in (mine, theirs)
        )
        # Nodes that look alike three hops out are as good as interchangeable.
        sure = (end - start == last - first) & ((end - start == 1) | (level == 3))
        paired[old[sure]] = new[(first + np.arange(len(old)) - start)[sure]]

    shared = min(fitted.shape[1], other.shape[1])
    in_place = fitted[:, :shared] == other[:, :shared]
    explained = (fitted[:, paired >= 0] == other[:, paired[paired >= 0]]).sum()
    if in_place.any(axis=0).mean() >= 0.5 and in_place.sum() >= explained:
        paired[:], paired[:shared] = -1, np.arange(shared)
    return paired
