"""Sparse matrices whose row v lists the nodes that v reads from."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from stillgraph.checks import check_choice
from stillgraph.graph.flow import WHOLE_GRAPH, Flow
from stillgraph.graph.structure import Graph

DIRECTIONS = ("out", "in", "undirected")
NORMALISATIONS = ("none", "mean", "symmetric")


def adjacency(graph: Graph, direction: str) -> sp.csr_array:
    """For an edge v -> u, `out` lets v read from u, `in` lets u read from v, `undirected` both.

    A repeated edge counts once, unless the graph is weighted: then its weights add. The nodes of a
    patch's border have columns, but no rows.
    """
    key = ("adjacency", direction)
    if key not in graph.memo:
        graph.memo[key] = _in_floats(compact_adjacency(graph, direction))
    return graph.memo[key]


def compact_adjacency(graph: Graph, direction: str) -> sp.csr_array:
    """`adjacency` in under half the memory: with no weights, its entries are booleans.

    Only the undirected one is kept, since the others are quick to make again.
    """
    check_choice("direction", direction, DIRECTIONS)
    size, key = graph.nodes + graph.flow.border, ("compact adjacency", direction)
    if direction != "undirected":
        edges = graph.edges[::-1] if direction == "in" else graph.edges
        return _own_rows(_matrix(edges, graph.weights, size), graph)
    if key not in graph.memo:
        matrix = _matrix(graph.edges, graph.weights, size)
        graph.memo[key] = _own_rows(matrix.maximum(matrix.T), graph)
    return graph.memo[key]


def _own_rows(matrix: sp.csr_array, graph: Graph) -> sp.csr_array:
    return matrix[: graph.nodes] if graph.flow.border else matrix


def is_symmetric(matrix: sp.csr_array) -> bool:
    return not (matrix != matrix.T).nnz


def without_loops(matrix: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(matrix - sp.diags_array(matrix.diagonal(), shape=matrix.shape))


def normalised(matrix: sp.csr_array, kind: str) -> sp.csr_array:
    """`mean` divides by the row sums, and `symmetric` by the roots of the row and column sums."""
    if kind == "none":
        return matrix
    rows, columns = (
        np.where(sums > 0, sums, 1) for sums in (matrix.sum(axis=1), matrix.sum(axis=0))
    )
    if kind == "mean":
        return sp.csr_array(sp.diags_array(1 / rows) @ matrix).sorted_indices()
    scaled = sp.diags_array(rows**-0.5) @ matrix @ sp.diags_array(columns**-0.5)
    return sp.csr_array(scaled).sorted_indices()


def gcn_normalised(matrix: sp.csr_array, flow: Flow = WHOLE_GRAPH) -> sp.csr_array:
    """D^(-1/2) (A + I) D^(-1/2). As in PyG's `GCNConv`, a node with a loop gets no second one."""
    loops = sp.diags_array((matrix.diagonal() == 0).astype(np.float64), shape=matrix.shape)
    return symmetrically_scaled(matrix + loops, flow)


def symmetrically_scaled(matrix: sp.csr_array, flow: Flow) -> sp.csr_array:
    """D^(-1/2) A D^(-1/2), for the adjacency of an undirected graph."""
    matrix, sums = matrix.sorted_indices(), matrix.sum(axis=1)
    scale = flow.sent(np.where(sums > 0, sums, 1) ** -0.5)
    of_rows = scale[: len(sums)].repeat(np.diff(matrix.indptr))
    matrix.data = of_rows * matrix.data * scale[matrix.indices]
    return matrix


def joint_adjacency(graphs: Sequence[Graph]) -> sp.csr_array:
    """One adjacency for many graphs. As in PyG's layers, targets read from sources."""
    if any(graph.weights is not None for graph in graphs):
        return sp.block_diag([adjacency(graph, "in") for graph in graphs], format="csr")
    # One matrix for the whole batch: building one for each small graph costs more than its layers.
    starts = np.cumsum([0] + [graph.nodes for graph in graphs])
    edges = np.hstack([graph.edges + start for graph, start in zip(graphs, starts, strict=False)])
    return _in_floats(_matrix(edges[::-1], None, int(starts[-1])))


def _matrix(edges: np.ndarray, weights: np.ndarray | None, nodes: int) -> sp.csr_array:
    values = np.ones(edges.shape[1], bool) if weights is None else weights
    ends = edges.astype(sp.get_index_dtype(maxval=max(nodes, edges.shape[1])))
    matrix = sp.csr_array((values, (ends[0], ends[1])), shape=(nodes, nodes))
    matrix.eliminate_zeros()
    return matrix


def _in_floats(matrix: sp.csr_array) -> sp.csr_array:
    """It shares the indices."""
    if matrix.dtype != bool:
        return matrix
    return sp.csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)
