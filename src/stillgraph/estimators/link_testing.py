"""What `stillgraph fit --problem links` does: test a predictor, and then refit it on every link."""

import logging
import time

import numpy as np

from stillgraph.data.link_splits import LinkSplit, random_link_splits
from stillgraph.data.own.link_parts import LinkHoldout
from stillgraph.errors import StillgraphError
from stillgraph.estimators.links import LinkPredictor
from stillgraph.evaluation.links import assess, chosen_metric
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.models.links.ranker import LEAST_LINKS, check_learnable

log = logging.getLogger(__name__)


def held_out(holdout: LinkHoldout, links: Links, seed: int) -> LinkSplit:
    """By the part of each row of the edge table, or else at random.

    A training link's weight comes from its training rows alone, even if a later row repeats it.
    """
    check_learnable(links)
    if holdout.parts is None:
        return random_link_splits(links, 1, seed)[0]
    graphs = (holdout.reading.graph(holdout.parts == part) for part in range(3))
    train, val, test = (Links.of(own, links.directed, links.sides, links.seeds) for own in graphs)
    split = LinkSplit.of(links, train, val, test)
    if repeats := len(val) + len(test) - split.val.shape[1] - split.test.shape[1]:
        log.warning("%d held-out link(s) are in an earlier part too, and count only there", repeats)
    return split


def fit_and_test(
    model: LinkPredictor, split: LinkSplit, description: Json, metric: str | None, seed: int
) -> Json:
    """Returns the model's `evaluation_`. The model must have read the whole graph already."""
    started, metric = time.perf_counter(), chosen_metric(metric, split)
    if len(split.train) < LEAST_LINKS:
        raise StillgraphError(
            f"the split leaves {len(split.train)} training link(s); give at least {LEAST_LINKS}"
        )
    ranker = model._fit_links(split.train)._ranker
    found = assess(ranker, split, np.random.default_rng([seed, 0, 1]))
    model._fit_links(split.whole)
    new_nodes = (split.train.degrees[split.test] == 0).any(axis=0)
    model.evaluation_ = {
        "problem": model.problem,
        "metric": metric,
        "split": description,
        "links": split.counts | {"test_with_new_node": int(new_nodes.sum())},
        "ranked": {"links": len(found.ranks), "exact": found.exact},
        **found.metrics(),
        "intervals": found.intervals(seed),
        "seconds": time.perf_counter() - started,
    }
    return model.evaluation_
