"""What the trees learn from: some users' later interactions, hidden from the item models."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillgraph.graph.links import places
from stillgraph.models.links.recommending import loops
from stillgraph.models.links.recommending.ease import Ease
from stillgraph.models.links.recommending.evidence import Evidence
from stillgraph.models.links.recommending.histories import Histories
from stillgraph.models.links.recommending.log import Log

_PENALTIES = 30.0, 120.0, 500.0, 2000.0
_JUDGE_CELLS = 2**24  # users times items on which a penalty is judged
_NEWCOMERS = 0.1  # the share of the users that are asked about with a history of 0 to 3 rows
_NEW_ITEMS = 0.03  # the share of the items that are hidden whole, if they have columns
_LENGTH = 150  # of a shortlist
_KEPT = 0.5  # the share of a shortlist's wrong items that become examples
_DRAWN = 15  # items at random for each user, which stand for all that are not shortlisted
_MOST_ANSWERS = 15  # of one user outside the shortlist, on average

Examples = tuple[np.ndarray, np.ndarray, np.ndarray]  # columns, labels and weights


@dataclass(frozen=True, eq=False)
class Lesson:
    seen: Log
    answers: Log  # what those who are asked did next
    users: np.ndarray  # who are asked, in order
    cutoffs: np.ndarray  # just after the last row that is seen of each

    @classmethod
    def of(
        cls, log: Log, most_users: int, share: float, new_items: bool, rng: np.random.Generator
    ) -> Self:
        """About this share of each asked user's rows is seen. Chance orders those of one time."""
        sizes = np.diff(log.starts)
        users = rng.permutation(np.flatnonzero(sizes))
        new = rng.random(log.shape[0]) < _NEWCOMERS
        new[users[0]] |= sizes[users[0]] == 1  # so that somebody is asked
        # One with a single row is asked only as a newcomer: to hide all would empty a sparse log.
        users = np.sort(users[(new | (sizes > 1))[users]][:most_users])
        rows = np.flatnonzero(np.isin(log.users, users))
        rows = rows[np.lexsort((rng.random(len(rows)), log.times[rows], log.users[rows]))]
        sizes, new = sizes[users], new[users]
        firsts, asked = sizes.cumsum() - sizes, np.arange(len(users)).repeat(sizes)

        shown = (share * sizes + rng.random(len(users))).astype(int)
        shown[new] = rng.integers(-2, 4, new.sum()).clip(0)
        shown = np.minimum(shown, sizes - 1)
        ahead = np.arange(len(rows)) - (firsts + shown)[asked]
        horizon = np.where(new, 10, shown // 4 + 1)[asked]

        hidden, answered = np.zeros((2, len(log)), bool)
        hidden[rows], answered[rows] = ahead >= 0, (ahead >= 0) & (ahead < horizon)
        if new_items:
            hidden |= (rng.random(log.shape[1]) < _NEW_ITEMS)[log.items]
        last = log.times[rows[firsts + np.maximum(shown - 1, 0)]]
        cutoffs = np.where(shown > 0, np.nextafter(last, np.inf), last)
        if not np.ptp(log.times):
            cutoffs[:] = log.now
        return cls(log.only(~hidden), log.only(answered), users, cutoffs)

    def best_ease(self) -> tuple[float, Ease]:
        """The penalty under which the answers rank highest, and its model."""
        count = max(1, _JUDGE_CELLS // self.seen.shape[1])
        users, taken = self.users[:count], self.seen.taken()
        path = zip(_PENALTIES, Ease.path(taken, _PENALTIES), strict=True)
        histories = Histories.of(self.seen, users, self.cutoffs[:count])
        right = self.answers.taken()[users].toarray()
        right /= np.sqrt(right.sum(axis=1, keepdims=True).clip(1))
        return max(path, key=lambda own: _gain(own[1], histories, right))

    def examples(self, evidence: Evidence, rng: np.random.Generator) -> Examples:
        """The shortlists, and a sample of the rest, in which right and wrong items weigh so that
        their odds stay as they are. An answer counts more if its user rated it highly."""
        count, answers = self.seen.shape[1], self.answers
        listed = np.sort([count, 1] @ evidence.likely_items(self.users, self.cutoffs, _LENGTH))
        answer_codes = self.users.searchsorted(answers.users) * count + answers.items
        right, denied = np.sort(answer_codes[~answers.denied]), answer_codes[answers.denied]
        drawn = np.arange(len(self.users)).repeat(_DRAWN) * count
        drawn += rng.integers(count, size=len(drawn))
        drawn = drawn[(places(listed, drawn) < 0) & (places(right, drawn) < 0)]
        missed = right[places(listed, right) < 0]
        sampled = rng.permutation(missed)[: _MOST_ANSWERS * len(self.users)]
        kept = (places(right, listed) >= 0) | (rng.random(len(listed)) < _KEPT)
        codes = np.sort(np.r_[listed[kept], drawn, sampled, denied])
        codes = codes[np.diff(codes, prepend=-1) > 0]

        labels = places(right, codes) >= 0
        drawn_share = (1 - (1 - 1 / count) ** _DRAWN) * len(missed) / max(len(sampled), 1)
        weights = np.where(labels, np.where(places(listed, codes) >= 0, _KEPT, drawn_share), 1)
        opinions = Histories.of(answers, self.users, np.full(len(self.users), np.inf)).opinions()
        found = places(codes, answer_codes)
        liked = (found >= 0) & ~answers.denied
        weights[found[liked]] *= 1 + np.tanh(opinions[liked]) / 2

        asked, items = np.divmod(codes, count)
        described = evidence.describe(self.users[asked], items, self.cutoffs[asked])
        answer_counts = np.bincount(right // count, minlength=len(self.users))
        return described.columns, labels, weights / np.sqrt(1 + answer_counts[asked] / 10)


def _gain(ease: Ease, histories: Histories, right: np.ndarray) -> float:
    """The discounted gain of the first hundred items."""
    scores = np.zeros((1, *right.shape), np.float32)
    ease.apply(histories, histories.recent(np.inf)[None], scores)
    scores[0, histories.queries, histories.items] = -np.inf
    length = min(100, right.shape[1])
    quotas, closed = np.array([length]), np.isinf(scores[0])
    best = loops.choose_items(scores, quotas, closed)
    order = np.argsort(-np.take_along_axis(scores[0], best, axis=1), axis=1, kind="stable")
    best = np.take_along_axis(best, order, axis=1)
    hits = np.take_along_axis(right, best, axis=1) * (best >= 0)
    return float((hits / np.log2(np.arange(length) + 2)).sum())
