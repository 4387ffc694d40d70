"""The states of graph echo state networks."""

from functools import partial

import numpy as np

from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.pooled_esn import PooledESN
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View


def node_states(context: Context, name: str, radius: float, scale: float) -> np.ndarray:
    """`scale` is the input scale times the features' typical length."""
    graph = context.graph if context.counts else context.graph.with_features(context.x)
    x = graph.compact_x
    length = float(np.sqrt((x * x).sum(dtype=np.float64) / graph.nodes)) or 1.0
    network = GraphESN(context.units, radius=radius, input_scale=scale / length)
    return context.embedded(name, network, graph)


def pooled_states(context: Context) -> np.ndarray:
    network = PooledESN(context.units, radius=0.7, input_scale=0.5, layers=2, tolerance=0.01)
    return context.embedded("reservoir", network, context.scaled_graphs)


def _of_nodes(name: str, radius: float, scale: float) -> View:
    stable = radius < 1
    return View(
        name,
        family="reservoirs",
        level="node",
        kernels=("linear", "narrow_gaussian"),
        compute=partial(node_states, name=name, radius=radius, scale=scale),
        columns=lambda context: context.units,
        applies=lambda context: stable == context.stable,
        standardise=True,
        stable=stable,
        seeded=True,
        follows_flow=True,
    )


VIEWS = [
    _of_nodes("stable", radius=0.9, scale=0.4),
    _of_nodes("saturated", radius=4, scale=0.4),
    _of_nodes("chaotic", radius=50, scale=0.04),
    View(
        "reservoir",
        family="reservoirs",
        level="graph",
        kernels=("linear", "gaussian", "laplacian"),
        compute=pooled_states,
        columns=lambda context: 6 * context.units,
        standardise=True,
        seeded=True,
    ),
]
