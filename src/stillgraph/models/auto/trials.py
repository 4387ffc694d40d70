"""Small trials, which say which of the kernel model's dear parts are worth their cost."""

import numpy as np
from sklearn.base import clone

from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import Term
from stillgraph.graph.adjacency import adjacency
from stillgraph.models.auto.kernel import kernel_readout
from stillgraph.models.auto.sample import Sample
from stillgraph.readout.mixing import KernelSum

_RUNNERS_UP = 4
# The share of the error that a dear view must take off, for each further neighbour of a node.
_VIEW_PRICE, _FREE_NEIGHBOURS = 3e-4, 100
_LANDMARKS = (128, 256, 512, 1024)
_LANDMARK_PRICE = 1.5e-5  # the share that a doubling must take off, for each landmark


def is_dear(term: Term) -> bool:
    """Whether its view sends many random columns over the edges, again and again."""
    return term.view.seeded


def runners_up(mixed: KernelSum, kernels: dict[str, np.ndarray]) -> list[str]:
    """The terms outside the sum that come closest to improving it."""
    errors = {k: mixed.error_with(v) for k, v in kernels.items() if k not in mixed.weights}
    return sorted(errors, key=errors.__getitem__)[:_RUNNERS_UP]


def worth_buying(mixed: KernelSum, terms: list[Term], grams: Grams, sample: Sample) -> list[Term]:
    """The terms of each family in which a dear view improves the sum even when it is narrow.

    Such a view costs in proportion to the edges, so a dense graph asks more of it.
    """
    graph = grams.context.graph
    neighbours = adjacency(graph, "undirected").nnz / graph.nodes
    price = _VIEW_PRICE * max(0, neighbours - _FREE_NEIGHBOURS) * mixed.error
    kernels = sample.kernels(grams.narrow(), terms, once=True)
    gains = {term: mixed.error - mixed.error_with(kernels[term.name]) for term in terms}
    bought = {term.view.family for term, gain in gains.items() if gain > price}
    return [term for term in terms if term.view.family in bought]


def enough_landmarks(mixture: Mixture, grams: Grams, sample: Sample) -> int:
    """They are doubled until that hardly helps. The mixture keeps its own number only if the last
    gain would pay for the next doubling too, since that one is not tried."""
    counts, before = [count for count in _LANDMARKS if count < mixture.landmarks], np.inf
    for count in counts:
        error = _error_on_landmarks(clone(mixture).set_params(landmarks=count), grams, sample)
        priced = 2 * count if count == counts[-1] else count
        if before - error < _LANDMARK_PRICE * priced * error:
            return count
        before = error
    return mixture.landmarks


def _error_on_landmarks(mixture: Mixture, grams: Grams, sample: Sample) -> float:
    features = mixture.fit_landmarks(grams, sample.train).features(grams, sample.rows)
    targets, train = sample.targets[sample.rows], len(sample.train)
    (path,) = kernel_readout(mixture, (1.0,)).fit(features, targets, [np.arange(train)])
    return sample.criterion(path.scores(features[train:])[:, 0], targets[train:])
