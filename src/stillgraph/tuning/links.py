"""Fit a model of links. `stillgraph fit` tests it first, and then refits it on every link."""

from dataclasses import replace
from time import monotonic
from typing import cast

import numpy as np

from stillgraph.data.link_dataset import LinkInput, link_dataset
from stillgraph.data.own.link_parts import LinkHoldout
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.selecting import Labelled
from stillgraph.graph.links import Links, PairGraph
from stillgraph.models.links.model import LinkBoosting
from stillgraph.models.links.ranker import LEAST_LINKS, Ranker, check_learnable
from stillgraph.models.links.testing import Assessment
from stillgraph.persistence.link_model import LinkModel
from stillgraph.persistence.signature import request_form
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.tasks.links import LINKS, PERCENTS, LinkPrediction


def fit_link_model(
    model: LinkBoosting, given: LinkInput, links: Links, edges: np.ndarray | None = None
) -> LinkModel:
    """Fitted on those of the given graph's links that `edges` numbers, or else on all."""
    graph, encoding = given.graph, given.encoding
    target = graph.edges[1, 0] if graph.edges.size else 0
    name = given.ids[target] if given.ids else str(target)
    if encoding and encoding.task == LinkModel.level and encoding.names:
        name = name.removeprefix(f"{encoding.names[1]}:")
    return LinkModel(
        predictor=_ranker(model, links, edges),
        settings=dict(vars(model)),
        encoding=encoding,
        request=request_form([graph], name),
        directed=links.directed,
        bipartite=links.sides is not None,
        weighted=links.weights is not None,
        features=graph.features,
        stored_graph=StoredGraph.of(graph, None),
        ids=given.ids,
        declared_sides=given.declared_sides,
        seeds=links.seeds,
    )


class LinkTest:
    """A user's links, divided and checked."""

    def __init__(
        self, holdout: LinkHoldout, bipartite: bool | None, metric: str | None, seed: int
    ) -> None:
        self.model, self.seed = LinkBoosting(bipartite=bipartite, random_state=seed), seed
        self.given, self.description = LinkInput.of(holdout.reading.inputs()), holdout.description
        self.links = self.given.links(bipartite=bipartite)
        check_learnable(self.links)
        tested, (parts,) = holdout.divided(self.links, PERCENTS, 1, seed)
        dataset, (self.split,) = link_dataset(tested, [parts], seed)
        self.graph = cast(PairGraph, dataset.whole)
        self.counts = {part: len(rows) for part, rows in parts.parts.items()}
        self.counts["non_links"] = len(self.split.test) - len(parts.test)
        self.metric = LinkPrediction.metric_among(self.counts["non_links"], metric)
        if len(parts.train) < LEAST_LINKS:
            raise StillgraphError(
                f"the split leaves {len(parts.train)} training link(s); give at least {LEAST_LINKS}"
            )
        unseen = tested.only(parts.train).degrees[tested.pairs[:, parts.test]] == 0
        self.counts["test_with_new_node"] = int(unseen.any(axis=0).sum())

    def fit_and_test(self) -> LinkModel:
        started, ranker = monotonic(), _ranker(self.model, self.graph.links, self.split.edges)
        found = Assessment.of(ranker, self.graph, self.split)
        refitted = fit_link_model(self.model, self.given, self.links)
        evaluation = {
            "problem": LINKS,
            "metric": self.metric,
            "split": self.description,
            "links": self.counts,
            "ranked": {"links": len(found.ranks), "exact": found.exact},
            **found.details().scores,
            "intervals": found.intervals(self.seed),
            "seconds": monotonic() - started,
        }
        return replace(refitted, evaluation=evaluation)


def _ranker(model: LinkBoosting, links: Links, edges: np.ndarray | None) -> Ranker:
    data = Labelled(PairGraph.of(links, links.pairs), np.ones((len(links), 1)), LinkPrediction(1))
    train = np.arange(len(links)) if edges is None else edges
    (fitted,) = data.fit(model, [Split(train, edges=edges)])
    return cast(Ranker, fitted.predictor(0))
