"""Fit the trees of a stream."""

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.models.links.boosting import boosted_trees
from stillgraph.models.links.streams.describing import StreamDescription, pair_blocks
from stillgraph.models.links.streams.examples import draw_examples
from stillgraph.models.links.streams.shortlist import Shortlister
from stillgraph.readout.trees import Trees


def fit_trees(
    described: StreamDescription, repeats: bool, rounds: int, rng: np.random.Generator
) -> Trees:
    examples = draw_examples(described.timeline, Shortlister(described, repeats), rng)
    pairs, times, met = examples.pairs, examples.times, examples.met
    if met.all():
        raise StillgraphError(
            "every pair that could meet does so at once, which leaves nothing to learn; "
            "give more nodes or more times"
        )
    x = np.vstack([described(pairs[:, own], times[own]) for own in pair_blocks(len(met))])
    return boosted_trees(
        (x, met, examples.weights),
        rounds,
        rng,
        learning_rate=0.1,
        min_samples_leaf=int(np.clip(len(met) // 200, 3, 60)),
        l2_regularization=20,
        max_features=0.15,
    )
