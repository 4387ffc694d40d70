"""A node's log degrees, and its neighbours' means of them."""

import numpy as np

from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View
from stillgraph.graph.adjacency import adjacency, normalised


def degrees(context: Context) -> np.ndarray:
    matrices = [adjacency(context.graph, direction) for direction in ("out", "in")]
    own = np.column_stack([np.log1p(matrix.sum(axis=1)) for matrix in matrices])
    sent = context.graph.flow.sent(own)
    return np.hstack([own, *(normalised(m, "mean") @ sent for m in matrices)], dtype=np.float32)


VIEWS = [
    View(
        "degrees",
        family="degrees",
        level="node",
        kernels=("laplacian",),
        compute=degrees,
        columns=lambda _: 6,
        standardise=True,
        follows_flow=True,
    )
]
