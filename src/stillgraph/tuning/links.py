"""Fit a model of links. `stillgraph fit` tests it first, and then refits it on every link."""

from dataclasses import replace
from time import monotonic
from typing import cast

from stillgraph.data.link_dataset import LinkInput, LinkSplit, link_dataset
from stillgraph.data.link_division import STREAM, kind_of
from stillgraph.data.link_holdout import LinkHoldout
from stillgraph.data.link_size import check_size
from stillgraph.data.own.times import Times
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links, PairGraph
from stillgraph.models.links.base import PairRanker
from stillgraph.models.links.choosing import RANKERS, Choice
from stillgraph.models.links.model import LinkBoosting
from stillgraph.models.links.ranker import LEAST_LINKS, check_learnable
from stillgraph.models.links.trial import LinkTrial
from stillgraph.persistence.link_model import LinkModel
from stillgraph.persistence.signature import request_form
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.tasks import standings
from stillgraph.tasks.links import LINKS, PERCENTS, LinkPrediction


def fit_link_model(model: LinkBoosting, given: LinkInput, links: Links) -> LinkModel:
    """Fitted on all the given graph's links."""
    _check_learnable(links)
    recipe = model.recipe(kind_of(links))
    choice = Choice.within(links, recipe)
    return _link_model(model, given, links, recipe.fit(links), choice)


def tested_link_model(
    model: LinkBoosting, given: LinkInput, graph: PairGraph, split: LinkSplit
) -> LinkModel:
    """The one that scores a split's test rows."""
    trial = LinkTrial(graph, split, model.recipe(split.division.kind))
    return _link_model(model, given, graph.links, trial.ranker, trial.choice)


class LinkTest:
    """A user's links, divided and checked."""

    def __init__(
        self, holdout: LinkHoldout, bipartite: bool | None, metric: str | None, seed: int
    ) -> None:
        self.model, self.seed = LinkBoosting(bipartite=bipartite, random_state=seed), seed
        self.given, self.links = holdout.given, holdout.given.links(bipartite=bipartite)
        _check_learnable(self.links)
        (rows,) = holdout.divided(self.links, PERCENTS, 1, seed)
        dataset, (self.split,) = link_dataset(self.links, [rows], seed)
        self.graph = cast(PairGraph, dataset.whole)
        self.description, self.kind = holdout.described(self.links, rows), self.split.division.kind
        self.counts = self._counts()
        if metric is not None and metric not in standings.TITLES:
            LinkPrediction.metric_among(self.counts["non_links"], metric, self.kind == STREAM)
        self.metric = metric or standings.HEADLINE
        if (learnt := self.counts["train"]) < LEAST_LINKS:
            raise StillgraphError(
                f"the split leaves {learnt} training link(s); give at least {LEAST_LINKS}"
            )

    def fit_and_test(self) -> LinkModel:
        started, recipe = monotonic(), self.model.recipe(self.kind)
        choice, evaluation = self._tested(LinkTrial(self.graph, self.split, recipe))
        refitted = _link_model(self.model, self.given, self.links, recipe.fit(self.links), choice)
        return replace(refitted, evaluation=evaluation | {"seconds": monotonic() - started})

    def refresh(self, earlier: LinkModel) -> LinkModel:
        """One fit, with its settings and its system, and no test."""
        started, model = monotonic(), LinkBoosting(**earlier.settings)
        links = self.given.links(model.directed, model.bipartite)
        recipe = model.recipe(kind_of(links))
        if earlier.system not in RANKERS[recipe.kind].systems:
            raise StillgraphError(
                f"the model ranks by {earlier.system}, which does not suit these links; fit a new "
                "model"
            )
        refitted = _link_model(model, self.given, links, recipe.fit(links), Choice(earlier.system))
        return replace(refitted, evaluation={"problem": LINKS, "seconds": monotonic() - started})

    def _counts(self) -> dict[str, int]:
        division, split = self.split.division, self.split
        counts = {part: len(division.cases(part)) for part in split.parts}
        new = division.are_new(division.cases("test").ends, "test")
        non_links = len(split.test) - split.links["test"]
        return counts | {"non_links": non_links, "test_with_new_node": int(new.sum())}

    def _tested(self, trial: LinkTrial) -> tuple[Choice, Json]:
        scores, test = trial.details().scores, trial.test
        lists = test.ranking.standings[0].lists
        ranked = {"links": len(lists.numbers), "lists": len(set(lists.numbers.tolist()))}
        negatives = {name: len(own) for name, own in test.negatives.items()}
        scored = all(self.metric in own["model"] for own in scores.values())
        return trial.choice, {
            "problem": LINKS,
            "kind": self.kind,
            "metric": self.metric if scored else LinkPrediction.skill_metric,
            "split": self.description,
            "links": self.counts | negatives,
            "hard_negatives": test.hard,
            "ranked": ranked | {"exact": test.ranking.exact},
            "chance": test.ranking.chance.metrics(),
            "choice": vars(trial.choice),
            **scores,
            "intervals": test.intervals(self.seed),
        }


def _check_learnable(links: Links) -> None:
    """A stream needs no open pair, since its pairs may meet again."""
    kind = kind_of(links)
    check_size(links, kind)
    if kind != STREAM or len(links.rows) < LEAST_LINKS:
        check_learnable(links)


def _link_model(
    model: LinkBoosting, given: LinkInput, links: Links, ranker: PairRanker, choice: Choice
) -> LinkModel:
    graph, encoding = given.graph, given.encoding
    target = graph.edges[1, 0] if graph.edges.size else 0
    name = given.ids[target] if given.ids else str(target)
    if encoding and encoding.task == LinkModel.level and encoding.names:
        name = name.removeprefix(f"{encoding.names[1]}:")
    return LinkModel(
        predictor=ranker,
        system=choice.system,
        settings=dict(vars(model)),
        encoding=encoding,
        request=request_form([graph], name) | {"time": _last_time(links.rows)},
        directed=links.directed,
        bipartite=links.sides is not None,
        weighted=links.weights is not None,
        features=graph.features,
        stored_graph=StoredGraph.of(graph, None),
        interactions=links.interactions if ranker.reads_times else None,
        ids=given.ids,
        declared_sides=given.declared_sides,
        seeds=links.seeds,
    )


def _last_time(rows: Interactions) -> str | float | None:
    """As a request would write it."""
    if rows.times is None:
        return None
    last = float(rows.times.max())
    return Times(rows.times, dates=True).shown(last) if rows.dates else last
