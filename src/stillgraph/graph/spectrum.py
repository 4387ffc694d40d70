"""The spectral radius of a graph."""

import warnings

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackError, MatrixRankWarning, eigs, spsolve

from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.validation import GraphLike, as_graph

_TOLERANCE = 1e-10
_DENSE_UP_TO = 128


def spectral_radius(data: GraphLike, direction: str = "out") -> float:
    """The largest absolute eigenvalue of the adjacency matrix; 0 for an edgeless or acyclic graph.

    `out` and `in` give the same value; `undirected` symmetrises the graph first.
    """
    graph = as_graph(data)
    key = ("radius", direction)
    if key not in graph.memo:
        matrix = adjacency(graph, direction)
        # Sets of small graphs come by the thousand, and the sparse solver has a fixed cost.
        small = matrix.toarray() if graph.nodes <= _DENSE_UP_TO else None
        if small is not None and (small == small.T).all():
            graph.memo[key] = float(np.linalg.eigvalsh(small)[-1])
        else:
            graph.memo[key] = _perron_root(matrix)
    return graph.memo[key]


def _perron_root(matrix: sp.csr_array) -> float:
    # Edges between strongly connected components change no eigenvalue, but eigensolvers return
    # rounding noise on them, or nothing. Within one component the root is real and simple.
    count, component = connected_components(matrix, connection="strong")
    inside = matrix.copy()
    inside.data[np.repeat(component, np.diff(matrix.indptr)) != component[matrix.indices]] = 0
    inside.eliminate_zeros()
    ceilings = np.zeros(count)
    np.maximum.at(ceilings, component, inside.sum(axis=1))
    order = np.argsort(component, kind="stable")
    starts = np.searchsorted(component[order], np.arange(count + 1))

    root = 0.0
    for i in np.argsort(-ceilings, kind="stable"):
        if ceilings[i] <= root:
            break
        nodes = order[starts[i] : starts[i + 1]]
        root = max(root, _component_root(inside[nodes][:, nodes]))
    return root


def _component_root(matrix: sp.csr_array) -> float:
    sums = matrix.sum(axis=1)
    low, high = float(sums.min()), float(sums.max())  # the root lies between them
    if low == high:
        return high
    if len(sums) > 2:
        try:
            # The rightmost eigenvalue, not the largest: a bipartite graph has -α as well.
            start = np.ones(len(sums))
            values = eigs(matrix, 1, which="LR", v0=start, tol=_TOLERANCE, maxiter=100, rng=0)[0]
            return float(values[0].real)
        except ArpackError:
            pass
    return _bisect(matrix, low, high)


def _bisect(matrix: sp.csr_array, low: float, high: float) -> float:
    """For long paths and cycles, whose eigenvalues crowd together but whose LU factors are thin.

    s exceeds the root exactly when (s I - A) x = 1 has a positive solution.
    """
    identity, ones = sp.eye_array(matrix.shape[0]), np.ones(matrix.shape[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MatrixRankWarning)
        while high - low > _TOLERANCE * high:
            middle = (low + high) / 2
            if (spsolve(sp.csc_array(middle * identity - matrix), ones) > 0).all():
                high = middle
            else:
                low = middle
    return high
