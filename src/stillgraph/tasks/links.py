"""Whether a pair of nodes is linked."""

from dataclasses import dataclass

import numpy as np

from stillgraph.checks import check_choice
from stillgraph.errors import StillgraphError
from stillgraph.graph.links import Links
from stillgraph.tasks import standings
from stillgraph.tasks.metric import metrics_for
from stillgraph.tasks.metrics.links import BATCHED, HITS
from stillgraph.tasks.regression import Regression

LINKS = "links"  # the problem, and the model that solves it
PERCENTS = (70, 10, 20)  # of the links in train, val and test


@dataclass(frozen=True)
class LinkPrediction(Regression):
    """A row is a pair, whose one label is 1 if it is linked. Only the order of scores counts."""

    problem = LINKS
    output = "score"
    default_metric = "hits_at_100"
    baseline = "constant"
    skill_metric = "roc_auc"

    @property
    def chance(self) -> float:
        return 0.5

    @classmethod
    def metric_among(cls, non_links: int, name: str | None, stream: bool) -> str:
        """Check the name of one that compares links with random pairs.

        The default says little unless the non-links far outnumber a hundred.
        """
        if name is None and stream:
            return BATCHED
        if name is None:
            return cls.default_metric if non_links >= 500 else cls.skill_metric
        check_choice("metric for links", name, [*metrics_for(LINKS), *standings.TITLES])
        if name in standings.TITLES:
            raise StillgraphError(
                f"a study records {name} as test_{name}, but chooses by a metric of random pairs; "
                "choose one such as average_precision"
            )
        if name == BATCHED and not stream:
            raise StillgraphError(f"{name} is for streams of events; choose average_precision")
        if name in [f"hits_at_{k}" for k in HITS if k >= non_links]:
            raise StillgraphError(f"there are too few test links for {name}; choose roc_auc or mrr")
        return name

    @staticmethod
    def non_links(links: Links, count: int, rng: np.random.Generator) -> np.ndarray:
        """Distinct pairs with no link, drawn uniformly: `count`, or all if there are fewer."""
        starts, ends = links.targets(1), links.targets(0)
        count, found = min(count, links.open_count), np.empty((2, 0), np.int64)
        draws = 2 * count * len(starts) * len(ends) // max(1, links.open_count)
        while found.shape[1] < count:
            drawn = np.array([rng.choice(starts, draws), rng.choice(ends, draws)])
            found = np.hstack([found, drawn[:, links.allows(drawn) & ~links.contains(drawn)]])
            found = found[:, np.sort(np.unique(links.codes(found), return_index=True)[1])]
        return found[:, :count]
