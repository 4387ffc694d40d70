"""Views of the features alone, which ignore the edges."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.gcn import RandomGCN
from stillgraph.encoders.scaling import unit_rows
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View
from stillgraph.graph.structure import Graph


def reweighted(context: Context, weight: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Counts, weighted by a function of the share of nodes that have each feature."""
    x = context.graph.compact_x
    shares = context.fitted("shares", lambda: ((x != 0).sum(axis=0) + 1) / (x.shape[0] + 1))
    return unit_rows(context.hashed(x @ sp.diags_array(weight(shares).astype(np.float32))))


def unranked(context: Context) -> np.ndarray:
    """The columns that were turned into ranks, as they came: a target may be linear in them."""
    x = cast(Graph, context.given).x
    return context.hashed(x[:, context.state["rescaling.columns"]])


def sums(context: Context) -> np.ndarray:
    return context.hashed(np.array([graph.x.sum(axis=0) for graph in context.scaled_graphs]))


def roots_of_sums(context: Context) -> np.ndarray:
    totals = context.shared(sums)
    return np.sign(totals) * np.sqrt(np.abs(totals))


def means(context: Context) -> np.ndarray:
    sizes = np.array([graph.nodes for graph in context.graphs], np.float32)
    return context.shared(sums) / sizes[:, None]


def set_network(context: Context) -> np.ndarray:
    """An untrained GCN on graphs whose edges are removed."""
    sets = [Graph(graph.x, graph.edges[:, :0]) for graph in context.scaled_graphs]
    return context.embedded("set", RandomGCN(context.units, layers=2, gain=6), sets)


_view = partial(View, family="features", columns=Context.feature_columns, uses_edges=False)
_of_nodes, _of_graphs = partial(_view, level="node"), partial(_view, level="graph")
_of_counts = partial(_of_nodes, applies=lambda context: context.counts)
_beside_words = partial(
    _of_nodes, kernels=("linear", "gaussian"), applies=lambda context: context.has_words
)
_BROAD = ("linear", "gaussian", "laplacian")

VIEWS = [
    _of_nodes(
        "own", kernels=("linear", "gaussian", "narrow_gaussian"), compute=lambda context: context.x
    ),
    _of_counts(
        "common", kernels=("linear", "gaussian"), compute=partial(reweighted, weight=np.sqrt)
    ),
    _of_counts(
        "rare",
        kernels=("gaussian",),
        compute=partial(reweighted, weight=lambda shares: -np.log(shares)),
    ),
    _of_nodes(
        "unranked",
        kernels=("linear",),
        compute=unranked,
        applies=lambda context: "rescaling.columns" in context.state and not context.counts,
        standardise=True,
    ),
    _beside_words("words", compute=lambda context: context.hashed(context.words())),
    _beside_words("others", compute=lambda context: context.hashed(context.beside_words())),
    _of_graphs("sums", kernels=_BROAD, compute=roots_of_sums),
    _of_graphs("standard_sums", kernels=_BROAD, compute=roots_of_sums, standardise=True),
    _of_graphs(
        "means",
        kernels=("gaussian", "narrow_gaussian", "laplacian"),
        compute=means,
        standardise=True,
    ),
    _of_graphs(
        "set",
        kernels=_BROAD,
        compute=set_network,
        columns=lambda context: 4 * context.units,
        standardise=True,
        seeded=True,
    ),
]
