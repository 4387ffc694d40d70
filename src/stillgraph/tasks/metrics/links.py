"""Metrics of how well scores rank each link above pairs that have none."""

from functools import partial

import numpy as np

from stillgraph.tasks.metric import Metric

HITS = (10, 20, 50, 100)


class Contest:
    """Each link against all the non-links. A tie is no hit, and counts half in a rank."""

    def __init__(self, linked: np.ndarray, scores: np.ndarray) -> None:
        links, ordered = scores[linked == 1], np.sort(-scores[linked != 1])
        self.above, self.not_below = (ordered.searchsorted(-links, s) for s in ("left", "right"))
        self.non_links = len(ordered)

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


def _of_contest(name: str, linked: np.ndarray, scores: np.ndarray) -> float:
    return Contest(linked, scores).metrics().get(name, np.nan)


METRICS = [
    Metric(name, title, {"links": partial(_of_contest, name)}, ranking=True)
    for name, title in [*((f"hits_at_{k}", f"Hits@{k}") for k in HITS), ("mrr", "MRR")]
]
