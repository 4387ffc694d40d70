"""How far a model's scores move when its input changes by no more than rounding would."""

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.structure import Graph

NUDGE = 1e-6
# Stable models measure around 1e-6, and chaotic ones 0.1 or more.
CHAOTIC_ABOVE = 0.01


def nudged(graph: Graph, rng: np.random.Generator) -> Graph:
    """The graph with each feature changed by about a millionth of itself."""
    x = graph.compact_x.copy()
    values = x.data if sp.issparse(x) else x
    values *= 1 + np.float32(NUDGE) * rng.standard_normal(values.shape, np.float32)
    return Graph(x, graph.edges, graph.weights)


def sensitivity(scores: np.ndarray, nudged_scores: np.ndarray) -> float:
    """The root mean square change, over the scores' own spread."""
    spread = np.square(scores - scores.mean(axis=0)).sum()
    return (
        float(np.sqrt(np.square(nudged_scores - scores).sum() / spread)) if spread > 1e-20 else 0.0
    )
