"""The nodes' features, summed over several steps of the undirected GCN operator."""

from functools import partial

import numpy as np

from stillgraph.graph.adjacency import adjacency, gcn_normalised
from stillgraph.models.auto.context import Context
from stillgraph.models.auto.view import View


def diffused(context: Context, steps: int) -> np.ndarray:
    operator = gcn_normalised(adjacency(context.graph, "undirected"))
    return context.propagated(operator, steps, summed=True)


VIEWS = [
    View(
        name,
        family="diffusion",
        level="node",
        kernels=("linear",) if name == "wide" else ("linear", "gaussian"),
        compute=partial(diffused, steps=steps),
        columns=Context.feature_columns,
    )
    for name, steps in {"near": 2, "far": 8, "wide": 16}.items()
]
