"""Score a link predictor and the heuristics on held-out links."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stillgraph.checks import check_choice
from stillgraph.data.link_splits import LinkSplit
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.models.links.describing import Description
from stillgraph.models.links.heuristics import HEURISTICS
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.shortlist import shortlists

SYSTEMS = ("model", *HEURISTICS, "preferential_attachment")
HITS = (10, 20, 50, 100)
METRICS = (*(f"hits_at_{k}" for k in HITS), "mrr", "roc_auc")

_RESAMPLES = 200
_RANKED = 1000  # test links that are ranked among all candidates
_SHORTLISTED, _SAMPLED = 500, 200  # candidates that are scored for each of them

Scorer = Callable[[np.ndarray], np.ndarray]  # from [2, pairs] to [pairs, systems]


@dataclass(frozen=True)
class Scored:
    """Held-out links, and then random pairs without a link."""

    pairs: np.ndarray  # [2, pairs]
    linked: np.ndarray
    scores: np.ndarray  # [pairs, systems]

    def metrics(self) -> dict[str, dict[str, float]]:
        return {
            name: Contest(own[self.linked], own[~self.linked]).metrics()
            for name, own in zip(SYSTEMS, self.scores.T, strict=True)
        }


class Contest:
    """Each link against all the non-links. A tie is no hit, and counts half in a rank."""

    def __init__(self, links: np.ndarray, non_links: np.ndarray) -> None:
        ordered, self.non_links = np.sort(-non_links), len(non_links)
        self.above, self.not_below = (ordered.searchsorted(-links, s) for s in ("left", "right"))

    def metrics(self, rng: np.random.Generator | None = None) -> dict[str, float]:
        """With a generator, those of one bootstrap resample of both groups.

        Hits@k is left out unless there are more than k non-links.
        """
        above, not_below, count = self.above, self.not_below, self.non_links
        if rng is not None:
            drawn = np.bincount(rng.integers(count, size=count), minlength=count)
            before, rows = np.r_[0, drawn.cumsum()], rng.integers(len(above), size=len(above))
            above, not_below = before[above[rows]], before[not_below[rows]]
        ahead = (above + not_below) / 2
        hits = {f"hits_at_{k}": float((not_below < k).mean()) for k in HITS if k < count}
        return hits | {
            "mrr": float((1 / (1 + ahead)).mean()),
            "roc_auc": float(1 - ahead.mean() / count),
        }


@dataclass(frozen=True)
class Assessment:
    parts: dict[str, Scored]  # test, and val if it has links
    ranks: np.ndarray  # [links, systems]: of some test links' targets among all candidates
    exact: bool  # whether every candidate was scored

    def metrics(self) -> dict[str, dict[str, dict[str, float]]]:
        """By part, system and metric."""
        found = {part: scored.metrics() for part, scored in self.parts.items()}
        for name, ranks in zip(SYSTEMS, self.ranks.T, strict=True):
            found["test"][name] |= _of_ranks(ranks)
        return found

    def intervals(self, seed: int) -> Json:
        """The central 95 % of each test metric over bootstrap resamples, by system."""
        found, test = {}, self.parts["test"]
        for name, own, ranks in zip(SYSTEMS, test.scores.T, self.ranks.T, strict=True):
            contest, rng = Contest(own[test.linked], own[~test.linked]), np.random.default_rng(seed)
            draws = [
                contest.metrics(rng) | _of_ranks(rng.choice(ranks, len(ranks)))
                for _ in range(_RESAMPLES)
            ]
            found[name] = {
                metric: np.quantile([draw[metric] for draw in draws], [0.025, 0.975]).tolist()
                for metric in draws[0]
            }
        return found


def chosen_metric(name: str | None, split: LinkSplit) -> str:
    """The default is Hits@100, which says little unless the non-links far outnumber a hundred."""
    if name is None:
        return "hits_at_100" if split.non_links >= 500 else "roc_auc"
    check_choice("metric for links", name, METRICS)
    if name in [f"hits_at_{k}" for k in HITS if k >= split.non_links]:
        raise StillgraphError(f"there are too few test links for {name}; choose roc_auc or mrr")
    return name


def assess(ranker: Ranker, split: LinkSplit, rng: np.random.Generator) -> Assessment:
    """Both parts meet as many non-links as there are test links, so that they compare."""
    described = ranker.describe(split.train)

    def score(pairs: np.ndarray) -> np.ndarray:
        attachment = (1.0 + split.train.degrees[pairs]).prod(axis=0)
        # Rounding keeps sums of the same terms in another order from breaking a tie.
        heuristics = described.heuristics(pairs).round(12)
        return np.column_stack([ranker.scores(described, pairs), heuristics, attachment])

    parts = {}
    for part, links in (("test", split.test), ("val", split.val)):
        if links.shape[1]:
            pairs = np.hstack([links, split.whole.random_non_links(split.non_links, rng)])
            parts[part] = Scored(pairs, np.arange(pairs.shape[1]) < links.shape[1], score(pairs))
    exact = max(len(split.whole.targets(side)) for side in (0, 1)) <= _SHORTLISTED
    return Assessment(
        parts, _ranks(_to_rank(split, rng), split.whole, described, score, rng), exact
    )


def _to_rank(split: LinkSplit, rng: np.random.Generator) -> np.ndarray:
    """An undirected link is ranked from either end."""
    pairs = split.test if split.whole.directed else np.hstack([split.test, split.test[::-1]])
    pairs = pairs[:, split.train.is_open(pairs)]
    return pairs[:, rng.permutation(pairs.shape[1])[:_RANKED]]


def _ranks(
    pairs: np.ndarray, whole: Links, described: Description, score: Scorer, rng: np.random.Generator
) -> np.ndarray:
    """Each target's rank among all the nodes that its source has no link to in the whole graph."""
    true, ranks = score(pairs), np.ones((pairs.shape[1], len(SYSTEMS)))
    if pairs.shape[1]:
        (rows, ends), weights = _rivals(pairs[0], whole, described, rng)
        found = score(np.array([pairs[0, rows], ends]))
        ahead = (found > true[rows]) + (found == true[rows]) / 2
        np.add.at(ranks, rows, weights[:, None] * ahead)
    return ranks


def _rivals(
    sources: np.ndarray, whole: Links, described: Description, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Places in `sources` with candidates, and the number of candidates that each stands for.

    A source's likeliest candidates are all there, and a random sample stands for the others.
    """

    def still_open(found: np.ndarray) -> np.ndarray:
        return found[:, whole.is_open(np.array([sources[found[0]], found[1]]))]

    listed = still_open(np.hstack(list(shortlists(described, sources, _SHORTLISTED))))
    targets, sides = [whole.targets(side) for side in (0, 1)], whole.side_of(sources)
    drawn = np.concatenate([rng.choice(targets[side], _SAMPLED) for side in sides])
    sampled = still_open(np.array([np.arange(len(sources)).repeat(_SAMPLED), drawn]))
    sampled = sampled[:, ~np.isin([whole.nodes, 1] @ sampled, [whole.nodes, 1] @ listed)]
    taken = np.diff(whole.outgoing.indptr)[sources] + (whole.sides is None)
    others = np.array(list(map(len, targets)))[sides] - taken
    others -= np.bincount(listed[0], minlength=len(sources))
    weights = others[sampled[0]] / np.bincount(sampled[0], minlength=len(sources))[sampled[0]]
    return np.hstack([listed, sampled]), np.r_[np.ones(listed.shape[1]), weights]


def _of_ranks(ranks: np.ndarray) -> dict[str, float]:
    if not len(ranks):
        return {}
    return {
        "full_hits_at_10": float((ranks <= 10).mean()),
        "full_mrr": float((1 / ranks).mean()),
        "full_median_rank": float(np.median(ranks)),
    }
