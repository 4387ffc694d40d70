"""What `auto` assumes until the labels show otherwise. It reads no label."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from stillgraph.encoders.views.context import Context
from stillgraph.graph.adjacency import adjacency, normalised, without_loops

_COMPONENTS, _SAMPLE = 16, 5000
_ALIKE_ABOVE = 0.2  # citation graphs have 0.3 to 0.6, and graphs of web pages 0 to 0.15


def components(context: Context) -> np.ndarray:
    """The nodes' first principal components."""
    x = context.x

    def axes() -> np.ndarray:
        sample = x[np.random.default_rng(0).permutation(len(x))[:_SAMPLE]]
        count = min(_COMPONENTS, *sample.shape)
        return randomized_svd(sample - sample.mean(axis=0), count, n_iter=2, random_state=0)[2].T

    return x @ context.fitted("axes", axes)


def featureless(context: Context) -> bool:
    return not np.ptp(context.x, axis=0).any()


def neighbours_are_alike(context: Context) -> bool:
    """Whether a node's main components go with the mean of its neighbours'."""
    links = without_loops(adjacency(context.graph, "undirected"))
    values = context.shared(components) - context.shared(components).mean(axis=0)
    linked = links.sum(axis=1) > 0
    own, around = values[linked], (normalised(links, "mean") @ values)[linked]
    return bool((own * around).sum() > _ALIKE_ABOVE * (own * own).sum())


def first_term(context: Context) -> str | None:
    if context.level == "graph":
        return None
    if context.shared(featureless):
        return "position/linear"
    return "wide/linear" if context.shared(neighbours_are_alike) else "own/linear"
