"""Where held-out links stand among all candidates, and the metrics of such lists."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

LENGTHS = (10, 20)
HEADLINE = "ndcg_at_10"
TITLES = {
    **{f"ndcg_at_{k}": f"NDCG@{k}" for k in LENGTHS},
    **{f"recall_at_{k}": f"Recall@{k}" for k in LENGTHS},
    "full_mrr": "MRR among all",
    "full_hits_at_10": "top ten of all",
}


@dataclass(frozen=True, eq=False)
class Lists:
    """The held-out links that are ranked. A list is that of one source, or of one event."""

    numbers: np.ndarray  # of each link's list
    sources: np.ndarray  # each link's, numbered from 0
    new: np.ndarray  # whether it has a node that the ranker has not learnt from


@dataclass(frozen=True, eq=False)
class Standings:
    """By one system's scores. A rival is a candidate that is no link."""

    lists: Lists
    above: np.ndarray  # how many candidates outscore each link
    tied: np.ndarray  # how many have its score, with itself
    ranks: np.ndarray  # among the rivals alone; a tie counts half

    @classmethod
    def of(
        cls,
        lists: Lists,
        scores: np.ndarray,
        rivals: np.ndarray,
        of_rivals: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """`rivals` has the list of each, and `weights` how many candidates it stands for."""
        levels = np.unique(-np.r_[scores, of_rivals], return_inverse=True)[1]
        starts = lists.numbers * len(levels)
        keys, of_others = starts + levels[: len(scores)], levels[len(scores) :]
        above, tied = _ahead(keys, starts, rivals * len(levels) + of_others, weights)
        links_above, links_tied = _ahead(keys, starts, keys, np.ones(len(keys)))
        return cls(lists, above + links_above, tied + links_tied, 1 + above + tied / 2)

    def metrics(self, counts: np.ndarray | None = None) -> dict[str, float]:
        """With `counts`, those of a resample that has each source so many times."""
        if not len(self.ranks):
            return {}
        counts = np.ones(self.lists.sources.max() + 1, int) if counts is None else counts
        found = {
            name: float(sums @ counts / total)
            for name, (sums, shares) in self._by_source.items()
            if (total := shares @ counts)
        }
        median = np.median(self.ranks.repeat(counts[self.lists.sources]))
        return found | {"full_median_rank": float(median)}

    def resampled(self, name: str, counts: np.ndarray) -> np.ndarray:
        """One metric, for each row of [resamples, sources] counts."""
        sums, shares = self._by_source[name]
        return counts @ sums / (counts @ shares)

    @cached_property
    def _by_source(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each source's part of a metric's numerator and of its denominator."""
        every, new = np.ones(len(self.ranks), bool), self.lists.new
        terms = {"full_hits_at_10": (self.ranks <= 10, every), "full_mrr": (1 / self.ranks, every)}
        for prefix, kept in {"": every, "known_": ~new, "new_": new}.items():
            terms |= {prefix + name: own for name, own in self._of_tops(kept).items()}
            terms[f"{prefix}full_mrr"] = (kept / self.ranks, kept)
        sources = self.lists.sources
        return {
            name: (np.bincount(sources, values), np.bincount(sources, shares))
            for name, (values, shares) in terms.items()
        }

    def _of_tops(self, kept: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each link's part, if only the `kept` ones are sought. Ties are in any order alike."""
        numbers, terms = self.lists.numbers, {}
        sought = np.bincount(numbers, kept)[numbers].clip(1)
        for k in LENGTHS:
            places = np.arange(k + 1)
            gains = np.r_[0, (1 / np.log2(1 + places[1:])).cumsum()]
            for name, totals, best in (
                ("recall", places, sought),
                ("ndcg", gains, np.interp(sought, places, gains)),
            ):
                first = np.interp(self.above, places, totals)
                last = np.interp(self.above + self.tied, places, totals)
                terms[f"{name}_at_{k}"] = (kept * (last - first) / self.tied / best, kept / sought)
        return terms


def _ahead(
    keys: np.ndarray, starts: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each key, the weight of the others from its start up to it, and of those at it."""
    order = others.argsort()
    others, totals = others[order], np.r_[0, weights[order].cumsum()]
    before = totals[others.searchsorted(keys)]
    upto = totals[others.searchsorted(keys, "right")]
    return before - totals[others.searchsorted(starts)], upto - before
