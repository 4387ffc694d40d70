"""The colours of Weisfeiler and Leman's refinement that each graph has."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.scaling import binary_columns, unit_rows
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import joint_adjacency
from stillgraph.graph.hashing import mix, row_hashes
from stillgraph.graph.structure import Graph, stacked_features

_DEPTHS = (0, 1, 3, 6)
_BUCKETS = 2**22  # for the colours' hashes, so that a new graph needs no vocabulary


def colours_by_depth(context: Context) -> list[sp.csr_array]:
    """The first colours are the features that are 0 or 1. Each later one hashes a node's colour
    with those of its neighbours, and with the types of the edges to them if the graphs have any.

    A colour's second occurrence in a graph has another column than its first, so the product of two
    rows counts the nodes that can be paired off: the optimal assignment kernel of Kriege et al.
    """
    graphs, x = context.graphs, stacked_features(context.graphs)
    flags = np.flatnonzero(context.fitted("flags", lambda: binary_columns(x)))
    colours = row_hashes(x[:, flags])
    owners = np.repeat(np.arange(len(graphs)), [graph.nodes for graph in graphs])
    heard, levels = (_typed_messages if "edge_types" in context.state else _messages)(graphs), []
    for _ in range(max(_DEPTHS) + 1):
        ordered, places = colours[np.lexsort((colours, owners))], np.arange(len(owners))
        first = np.r_[True, (ordered[1:] != ordered[:-1]) | (owners[1:] != owners[:-1])]
        occurrence = places - np.maximum.accumulate(places * first)
        columns = mix(mix(ordered) + occurrence.astype(np.uint64)) % np.uint64(_BUCKETS)
        cells = (owners.astype(np.int32), columns.astype(np.int32))
        levels.append(sp.csr_array((np.ones(len(owners), "f4"), cells), (len(graphs), _BUCKETS)))
        colours = mix(mix(colours) + heard(colours))
    return levels


def _messages(graphs: list[Graph]) -> Callable[[np.ndarray], np.ndarray]:
    """From the nodes' colours to a hash of the multiset of each one's neighbours' colours."""
    links = joint_adjacency(graphs).astype(bool).astype(np.uint64)
    return lambda colours: links @ mix(~colours)


def _typed_messages(graphs: list[Graph]) -> Callable[[np.ndarray], np.ndarray]:
    """As `_messages`, of pairs of a colour and an edge's type."""
    starts, parts = np.cumsum([0, *(graph.nodes for graph in graphs)]), [np.empty((3, 0), np.int64)]
    for number, graph in enumerate(graphs):
        if graph.types is not None:
            parts.append(np.vstack([graph.edges + starts[number], graph.types]))
        elif graph.edges.size:
            raise StillgraphError(
                f"the model was fitted on edges with types, but graph {number} has none; give it "
                "edge_type, with an integer for each edge"
            )
    sources, targets, types = np.unique(np.hstack(parts), axis=1)
    edges, kinds = np.arange(len(types)), mix(types.astype(np.uint64))
    into = sp.csr_array(
        (np.ones(len(edges), np.uint64), (targets, edges)), (starts[-1], len(edges))
    )
    return lambda colours: into @ mix(~colours[sources] + kinds)


def subtree_counts(context: Context, depth: int, unit: bool) -> sp.csr_array:
    counts = sum(context.shared(colours_by_depth)[: depth + 1])
    return unit_rows(counts) if unit else counts


def stored_values(context: Context, depth: int) -> int:
    """A value and an index for each node and depth."""
    return 2 * (depth + 1) * sum(graph.nodes for graph in context.graphs) // len(context.graphs)


VIEWS = [
    View(
        f"unit_subtrees_{depth}" if unit else f"subtrees_{depth}",
        family="subtrees",
        level="graph",
        kernels=("linear", "narrow_gaussian" if unit else "gaussian"),
        compute=partial(subtree_counts, depth=depth, unit=unit),
        columns=partial(stored_values, depth=depth),
    )
    for unit in (False, True)
    for depth in _DEPTHS
]
