"""Where a node lies in the graph: noise that is diffused over the edges.

The products of its rows estimate a kernel of the graph itself, close to (I - 0.99 S)⁻¹, with no
dense matrix. A Gaussian kernel on positions beside features is the product of the two kernels.
"""

import numpy as np
import torch

from stillgraph.encoders.products import CsrMatrix, tensor
from stillgraph.encoders.scaling import unit_rows
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.families.diffusion import gcn_operator
from stillgraph.encoders.views.view import View

_STEPS = 32
_WEIGHTS = [0.0, *(count**-0.5 for count in range(1, _STEPS + 1))]  # of the noise after each step


def positions(context: Context) -> np.ndarray:
    """A node that is added at the end leaves the others' noise as it was."""
    seed = context.fitted("position_seed", lambda: np.array([context.seed % 2**32]))
    flow, cpu = context.graph.flow, torch.device("cpu")
    noise = flow.noise(seed, (context.graph.nodes, _columns(context)))
    operator = context.shared(gcn_operator).astype(np.float32)

    # This is Horner's rule, which takes the weights from the last to the first.
    def step(number: int, sums: np.ndarray) -> np.ndarray:
        return sums + _WEIGHTS[-number - 2] * noise

    def ahead(count: int) -> np.ndarray:
        links, values = CsrMatrix(operator, cpu), tensor(noise, cpu)
        total = _WEIGHTS[-count - 1] * values
        for weight in _WEIGHTS[-count:]:
            values = links @ values
            total.add_(values, alpha=weight)
        return total.numpy()

    return unit_rows(flow.iterated(operator, _WEIGHTS[-1] * noise, step, _STEPS, ahead))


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
        follows_flow=True,
    )
    for name, kernels, compute, columns in [
        ("position", ("linear", "narrow_laplacian"), lambda c: c.drawn(positions), _columns),
        ("placed", ("gaussian",), placed_features, lambda c: _columns(c) + c.feature_columns()),
    ]
]
