"""The nodes' features, summed over several steps of the undirected GCN operator."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View
from stillgraph.graph.adjacency import adjacency, gcn_normalised


def gcn_operator(context: Context) -> sp.csr_array:
    return gcn_normalised(adjacency(context.graph, "undirected"), context.graph.flow)


def diffused(context: Context, steps: int) -> np.ndarray:
    return context.propagated(context.shared(gcn_operator), steps, summed=True)


def unweighted(context: Context) -> np.ndarray:
    """Weights may measure something that says nothing about the labels."""
    links = adjacency(context.graph, "undirected").astype(bool).astype(np.float32)
    return context.propagated(gcn_normalised(links, context.graph.flow), 2, summed=True)


def _has_weights(context: Context) -> bool:
    weights = context.graph.weights
    return weights is not None and len(weights) > 0 and bool(np.ptp(weights))


VIEWS = [
    View(
        name,
        family="diffusion",
        level="node",
        kernels=("linear",) if name == "wide" else ("linear", "gaussian"),
        compute=partial(diffused, steps=steps),
        columns=Context.feature_columns,
        follows_flow=True,
    )
    for name, steps in {"near": 2, "far": 8, "wide": 16}.items()
]
VIEWS.append(replace(VIEWS[0], name="unweighted", compute=unweighted, applies=_has_weights))
