"""How far a model's scores move when its input changes by no more than rounding would."""

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.structure import Graph

NUDGE = 1e-6
# Stable models measure around 1e-6, and chaotic ones 0.1 or more.
CHAOTIC_ABOVE = 0.01


def nudged(graph: Graph, rng: np.random.Generator, exact: np.ndarray | None = None) -> Graph:
    """The graph with each feature changed by about a millionth of itself.

    `exact` is a mask of the columns to leave as they are.
    """
    x = graph.compact_x.copy()
    values = x.data if sp.issparse(x) else x
    noise = rng.standard_normal(values.shape, np.float32)
    if exact is not None:
        noise *= ~(exact if isinstance(x, np.ndarray) else exact[x.indices])
    values *= 1 + np.float32(NUDGE) * noise
    return Graph(x, graph.edges, graph.weights, graph.types)


def sensitivity(scores: np.ndarray, nudged_scores: np.ndarray) -> float:
    """The root mean square change, over the scores' own spread."""
    spread = np.square(scores - scores.mean(axis=0)).sum()
    return (
        float(np.sqrt(np.square(nudged_scores - scores).sum() / spread)) if spread > 1e-20 else 0.0
    )
