"""All that is learnt about items in closed form, and what it says of every item for a history."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.models.links.recommending import loops
from stillgraph.models.links.recommending.ease import Ease
from stillgraph.models.links.recommending.histories import Histories
from stillgraph.models.links.recommending.log import Log
from stillgraph.models.links.recommending.related import Related
from stillgraph.models.links.recommending.tastes import Tastes, Vectors
from stillgraph.threads import side_by_side

_RECENT, _LATEST = 20, 4  # memories, in interactions

Signals = dict[str, np.ndarray]  # each [queries, items]


@dataclass(frozen=True)
class ItemModels:
    ease: Ease
    cosines: Related
    sequels: Related | None  # only with times
    tastes: Tastes
    rated: bool  # whether the fitted log has ratings
    denials: bool  # and whether it has denied rows

    @classmethod
    def fit(cls, log: Log, whole: Log, vectors: Vectors, ease: Ease) -> Self:
        """From a part of the `whole` log, which says what kinds of signal there are."""
        wanted = [Related.cosines, Related.sequels] if np.ptp(whole.times) else [Related.cosines]
        related = side_by_side(lambda find: find(log), wanted)
        sequels = related[1] if len(related) > 1 else None
        rated = bool(np.fmax.reduce(whole.ratings) > np.fmin.reduce(whole.ratings))
        tastes = Tastes.fit(log.taken(), vectors)
        return cls(ease, related[0], sequels, tastes, rated, bool(whole.denied.any()))

    def signals(self, histories: Histories, users: np.ndarray, vectors: Vectors) -> Signals:
        """Named for a model and a way of weighing the history. What is in the history gets 0."""
        ways = {"all": histories.recent(np.inf)}
        if self.sequels:
            ways |= {"recent": histories.recent(_RECENT), "latest": histories.recent(_LATEST)}
        if self.rated:
            ways["liked"] = histories.shares(histories.opinions())
        if self.denials:
            ways["denied"] = histories.shares(histories.denied * 1.0)

        found: Signals = {}
        for name, model, wanted in (
            ("ease", self.ease, ("all", "recent", "latest", "liked")),
            ("cosines", self.cosines, ("all", "recent", "liked", "denied")),
            ("sequels", self.sequels, ("recent", "latest")),
            ("alike", _Alike.of(vectors), ("all", "latest", "liked", "denied")),
        ):
            if model:
                used = [way for way in wanted if way in ways]
                sums = np.zeros((len(used), len(users), len(vectors.items)), np.float32)
                model.apply(histories, np.array([ways[way] for way in used]), sums)
                found |= {f"{name} {way}": own for way, own in zip(used, sums, strict=True)}
        found |= self._by_columns(vectors.users[users], vectors.items)
        for own in found.values():
            own[histories.queries, histories.items] = 0
        return found

    def _by_columns(self, users: np.ndarray, items: np.ndarray) -> Signals:
        if not users.shape[1]:
            return {}
        new = len(items) - self.tastes.items.shape[1]
        found = {"tastes items": np.pad(users @ self.tastes.items, ((0, 0), (0, new)))}
        if items.shape[1]:
            found["tastes kinds"] = users @ self.tastes.kinds @ items.T
        return found

    def arrays(self) -> Arrays:
        found = {"flags": np.array([self.rated, self.denials])}
        for name in ("ease", "cosines", "sequels", "tastes"):
            if part := getattr(self, name):
                found |= prefixed(name, vars(part))
        return found

    @classmethod
    def restored(cls, arrays: Arrays) -> Self:
        sequels = under("sequels", arrays)
        return cls(
            Ease(**under("ease", arrays)),
            Related(**under("cosines", arrays)),
            Related(**sequels) if sequels else None,
            Tastes(**under("tastes", arrays)),
            *arrays["flags"].tolist(),
        )


@dataclass(frozen=True)
class _Alike:
    """How like a history's items each item is in its columns. It needs no interaction with it."""

    vectors: np.ndarray

    @classmethod
    def of(cls, vectors: Vectors) -> Self | None:
        return cls(vectors.items) if vectors.items.shape[1] else None

    def apply(self, histories: Histories, weights: np.ndarray, sums: np.ndarray) -> None:
        means = np.zeros((*sums.shape[:2], self.vectors.shape[1]), np.float32)
        rows = histories.items.astype(np.int64)
        loops.add_rows(histories.queries, rows, weights, self.vectors, means)
        np.matmul(means, self.vectors.T, out=sums)
