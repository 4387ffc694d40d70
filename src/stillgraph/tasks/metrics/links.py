"""Metrics of how well scores rank each link above pairs that have none."""

from functools import partial

import numpy as np

from stillgraph.tasks.metric import Metric

HITS = (10, 20, 50, 100)
BATCH = 200  # events, as in DyGLib
BATCHED = "batch_average_precision"


class Contest:
    """Each link against all the non-links. A tie is no hit, and counts half in a rank."""

    def __init__(self, linked: np.ndarray, scores: np.ndarray) -> None:
        links, ordered = np.sort(-scores[linked == 1]), np.sort(-scores[linked != 1])
        self.above, self.not_below = (ordered.searchsorted(links, s) for s in ("left", "right"))
        self.last_tied = links.searchsorted(links, "right") - 1  # among the links
        self.non_links = len(ordered)

    def metrics(self, rng: np.random.Generator | None = None) -> dict[str, float]:
        """With a generator, those of one bootstrap resample of both groups.

        Hits@k is left out unless there are more than k non-links.
        """
        above, not_below, count = self.above, self.not_below, self.non_links
        links = np.ones(len(above))
        if rng is not None:
            before = np.r_[0, resample(count, rng).cumsum()]
            above, not_below, links = before[above], before[not_below], resample(len(above), rng)
        ahead, found = (above + not_below) / 2, links.cumsum()[self.last_tied]
        terms = {f"hits_at_{k}": not_below < k for k in HITS if k < count} | {
            "mrr": 1 / (1 + ahead),
            "roc_auc": 1 - ahead / count,
            "average_precision": found / (found + not_below).clip(1),
        }
        return {name: float(np.average(own, weights=links)) for name, own in terms.items()}


def resample(count: int, rng: np.random.Generator) -> np.ndarray:
    """How often a bootstrap draws each of so many things."""
    return np.bincount(rng.integers(count, size=count), minlength=count)


def batch_average_precision(linked: np.ndarray, scores: np.ndarray) -> float:
    """The mean over batches of links, each with the non-links that have the same places."""
    links, others, values = scores[linked == 1], scores[linked != 1], []
    for start in range(0, min(len(links), len(others)), BATCH):
        own = links[start : start + BATCH]
        both = np.r_[own, others[start : start + BATCH]]
        values.append(_of_contest("average_precision", np.arange(len(both)) < len(own), both))
    return float(np.mean(values))


def _of_contest(name: str, linked: np.ndarray, scores: np.ndarray) -> float:
    return Contest(linked, scores).metrics().get(name, np.nan)


METRICS = [
    *(
        Metric(name, title, {"links": partial(_of_contest, name)}, ranking=True)
        for name, title in [*((f"hits_at_{k}", f"Hits@{k}") for k in HITS), ("mrr", "MRR")]
    ),
    Metric(BATCHED, "AP in batches", {"links": batch_average_precision}, ranking=True),
]
