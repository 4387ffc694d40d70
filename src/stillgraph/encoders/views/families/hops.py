"""The mean of the neighbours' features, taken once or twice, along or against the edges."""

from functools import partial

import numpy as np

from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View
from stillgraph.graph.adjacency import adjacency, is_symmetric, normalised

_KERNELS = {1: ("linear", "gaussian", "narrow_laplacian"), 2: ("gaussian", "narrow_laplacian")}


def neighbour_means(context: Context, direction: str, hops: int) -> np.ndarray:
    return context.propagated(normalised(adjacency(context.graph, direction), "mean"), hops)


def is_directed(context: Context) -> bool:
    return not is_symmetric(adjacency(context.graph, "out"))


def is_distinct(context: Context, direction: str) -> bool:
    """In an undirected graph, `in` would repeat `out`."""
    return direction == "out" or context.shared(is_directed)


VIEWS = [
    View(
        f"{direction}_{hops}",
        family="hops",
        level="node",
        kernels=kernels,
        compute=partial(neighbour_means, direction=direction, hops=hops),
        columns=Context.feature_columns,
        applies=partial(is_distinct, direction=direction),
        follows_flow=True,
    )
    for direction in ("out", "in")
    for hops, kernels in _KERNELS.items()
]
