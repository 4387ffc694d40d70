"""The untrained graph convolutional network, at several gains."""

from functools import partial

import numpy as np

from stillgraph.encoders.gcn import RandomGCN
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View


def convolved(context: Context, name: str, gain: float) -> np.ndarray:
    return context.embedded(name, RandomGCN(context.units, gain=gain), context.scaled_graphs)


VIEWS = [
    View(
        name,
        family="convolutions",
        level="graph",
        kernels=("linear", "gaussian", "laplacian"),
        compute=partial(convolved, name=name, gain=gain),
        columns=lambda context: 8 * context.units,
        standardise=True,
        seeded=True,
    )
    for name, gain in {"gcn_1": 1, "gcn_3": 3, "gcn_6": 6}.items()
]
