"""Where a node lies in the graph: noise that is diffused over the edges.

The products of its rows estimate a kernel of the graph itself, close to (I - 0.99 S)⁻¹, with no
dense matrix. A Gaussian kernel on positions beside features is the product of the two kernels.
"""

import numpy as np
import torch

from stillgraph.encoders.products import CsrMatrix, tensor
from stillgraph.encoders.scaling import unit_rows
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.view import View
from stillgraph.graph.adjacency import adjacency, gcn_normalised

_STEPS = 32


def positions(context: Context) -> np.ndarray:
    """A node that is added at the end leaves the others' noise as it was."""
    seed = context.fitted("position_seed", lambda: np.array([context.seed % 2**32]))
    shape, cpu = (context.graph.nodes, _columns(context)), torch.device("cpu")
    values = tensor(np.random.default_rng(seed).standard_normal(shape, np.float32), cpu)
    step = CsrMatrix(gcn_normalised(adjacency(context.graph, "undirected")), cpu)
    total = torch.zeros_like(values)
    for count in range(1, _STEPS + 1):
        values = step @ values
        total.add_(values, alpha=count**-0.5)
    return unit_rows(total.numpy())


def placed_features(context: Context) -> np.ndarray:
    x = context.x
    spread = context.fitted("own_spread", lambda: np.sqrt([x.var(axis=0, dtype="f8").sum()]))
    return np.hstack([x / np.float32(spread[0] or 1), context.drawn(positions)])


def _columns(context: Context) -> int:
    return min(context.units, 512)


VIEWS = [
    View(
        name,
        family="positions",
        level="node",
        kernels=kernels,
        compute=compute,
        columns=columns,
        applies=lambda context: not context.stable,
        stable=False,
        seeded=True,
    )
    for name, kernels, compute, columns in [
        ("position", ("linear", "narrow_laplacian"), lambda c: c.drawn(positions), _columns),
        ("placed", ("gaussian",), placed_features, lambda c: _columns(c) + c.feature_columns()),
    ]
]
