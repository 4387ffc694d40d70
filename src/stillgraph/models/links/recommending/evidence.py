"""The item models on one log: each query's likely items, and the trees' columns for a pair."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.models.links.recommending import loops
from stillgraph.models.links.recommending.histories import Histories
from stillgraph.models.links.recommending.item_models import ItemModels, Signals
from stillgraph.models.links.recommending.log import Log
from stillgraph.models.links.recommending.popularity import Clock, Popularity
from stillgraph.models.links.recommending.tastes import Vectors
from stillgraph.threads import Result, blas_side_by_side

_BLOCK_CELLS = 2**19  # queries times items
_CELL_BYTES = 128  # over all signals
_LEADING = 4  # components of a user's and of an item's vector that the trees read
_BASELINES = "cosines all", "ease all"
_BLENDED = "ease all", "ease recent", "ease latest", "cosines all", "sequels recent"
# What a shortlist is drawn from, in this order and in these proportions.
_SHARES = {
    "blend": 14,
    "ease all": 3,
    "cosines all": 3,
    "sequels latest": 4,
    "ease latest": 1,
    "alike all": 1,
    "tastes items": 1,
    "tastes kinds": 1,
    "popular lately": 2,
    "popular": 3,
}


@dataclass(frozen=True)
class Described:
    columns: np.ndarray  # [pairs, columns]
    blend: np.ndarray  # [pairs], about 1 for the item that the item models agree is best
    baselines: np.ndarray  # [pairs, 3]: popularity, item cosines and EASE


@dataclass(frozen=True, eq=False)
class Evidence:
    """Users and items are named by their numbers in the log."""

    models: ItemModels
    clock: Clock
    log: Log
    vectors: Vectors
    absent: np.ndarray  # [items], whether it is recommended to nobody
    barred: sp.csr_array  # [users, items], the pairs beside the log's that are not recommended
    earlier: "Evidence | None" = None  # if there is one, the log has only the rows that are added

    @property
    def now(self) -> float:
        """Just after the last row."""
        return self._popularity.now

    def followed_by(self, more: Log, vectors: Vectors) -> Self:
        """With further rows, users and items. `vectors` has those of all."""
        users, items = np.subtract(more.shape, self.log.shape)
        cells = (
            self.barred.data,
            self.barred.indices,
            np.pad(self.barred.indptr, (0, users), "edge"),
        )
        barred, absent = sp.csr_array(cells, more.shape), np.pad(self.absent, (0, items))
        return type(self)(self.models, self.clock, more, vectors, absent, barred, self)

    def describe(self, users: np.ndarray, items: np.ndarray, cutoffs: np.ndarray) -> Described:
        """It is cheapest if the pairs of one user and cutoff are next to one another."""
        new = np.r_[True, (users[1:] != users[:-1]) | (cutoffs[1:] != cutoffs[:-1])]
        firsts, queries = np.flatnonzero(new), new.cumsum() - 1

        def described(block: slice) -> tuple[np.ndarray, np.ndarray]:
            histories, signals, tops = self._signals(users[firsts[block]], cutoffs[firsts[block]])
            own = slice(*queries.searchsorted([block.start, block.stop]))
            rows = queries[own] - block.start
            cells = rows * self.log.shape[1] + items[own]
            found = {name: signal.take(cells) for name, signal in signals.items()}
            relative = {name: found[name] / top[rows] for name, top in tops.items()}
            summary = histories.summary().astype(np.float32)[rows]
            columns = [_blend(relative), *found.values(), *relative.values(), summary]
            sums = [found[name] * histories.counts[rows] for name in _BASELINES]
            return np.column_stack(columns), np.column_stack(sums)

        personal, sums = map(np.vstack, zip(*self._each(described, len(firsts)), strict=True))
        popular = self._popularity.columns(items, cutoffs)
        leading = self.vectors.users[users, :_LEADING], self.vectors.items[items, :_LEADING]
        columns = np.hstack([personal, popular, *leading], dtype=np.float32)
        return Described(columns, personal[:, 0], np.column_stack([popular[:, 0], sums]))

    def likely_items(self, users: np.ndarray, cutoffs: np.ndarray, length: int) -> np.ndarray:
        """[2, pairs]: a place in `users`, and an item that is open to that user."""
        popularity = self._popularity

        def listed(block: slice) -> np.ndarray:
            histories, signals, tops = self._signals(users[block], cutoffs[block])
            signals["blend"] = _whole_blend(signals, tops)
            signals["popular lately"], signals["popular"] = popularity.charts(cutoffs[block])
            names = [name for name in _SHARES if name in signals]
            shares = np.cumsum([_SHARES[name] for name in names])
            quotas = min(length, self.log.shape[1]) * shares // shares[-1]
            merits = np.array([signals[name] for name in names])
            return loops.choose_items(merits, quotas, self._closed(users[block], histories))

        chosen = np.vstack(self._each(listed, len(users)))
        return np.array([np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]])

    def likely_users(
        self, items: np.ndarray, cutoff: float, length: int, users: np.ndarray
    ) -> np.ndarray:
        """[2, pairs]: a place in `items`, and one of the `users` to whom that item is open."""
        heaps: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for block in self._blocks(len(users)):
            histories, signals, tops = self._signals(
                users[block], np.full(len(users[block]), cutoff)
            )
            closed = self._closed(users[block], histories)[:, items]
            signals["blend"] = _whole_blend(signals, tops)
            signals["popular"] = np.ones_like(signals["blend"])
            counts = histories.counts[:, None].astype(np.float32)  # who takes much, takes more
            for name in _SHARES.keys() & signals.keys():
                shape = len(items), min(len(users), length if name == "blend" else 1 + length // 8)
                if name not in heaps:
                    heaps[name] = np.full(shape, -np.inf, np.float32), np.full(shape, -1, np.int32)
                weights = 1 if name.startswith("tastes") else counts
                merits = np.where(closed, -np.inf, signals[name][:, items] * weights)
                loops.offer_users(np.ascontiguousarray(merits), block.start, *heaps[name])
        chosen = np.sort(np.hstack([names for _, names in heaps.values()]), axis=1)
        kept = np.diff(chosen, axis=1, prepend=-1) > 0
        return np.array([np.nonzero(kept)[0], users[chosen[kept]]])

    def _blocks(self, queries: int) -> list[slice]:
        step = max(1, _BLOCK_CELLS // self.log.shape[1])
        return [slice(first, first + step) for first in range(0, queries, step)]

    def _each(self, work: Callable[[slice], Result], queries: int) -> list[Result]:
        return blas_side_by_side(work, self._blocks(queries), _CELL_BYTES * _BLOCK_CELLS)

    def _signals(
        self, users: np.ndarray, cutoffs: np.ndarray
    ) -> tuple[Histories, Signals, dict[str, np.ndarray]]:
        """With each signal's greatest value for each query. New items have no say in it, so that
        one more of them changes no other item's score."""
        histories = self._histories(users, cutoffs)
        signals = self.models.signals(histories, users, self.vectors)
        fitted = len(self.models.cosines.values)
        tops = {name: own[:, :fitted].max(axis=1).clip(1e-6) for name, own in signals.items()}
        return histories, signals, tops

    def _histories(self, users: np.ndarray, cutoffs: np.ndarray) -> Histories:
        if self.earlier is None:
            return Histories.of(self.log, users, cutoffs)
        asked, places = np.unique(users, return_inverse=True)
        return Histories.of(self.earlier.log.with_rows(self.log, asked), places, cutoffs)

    def _closed(self, users: np.ndarray, histories: Histories) -> np.ndarray:
        closed = self.barred[users].toarray() | self.absent
        closed[histories.queries, histories.items] = True
        return closed

    @cached_property
    def _popularity(self) -> Popularity:
        return Popularity(self.log, self.clock, self.earlier._popularity if self.earlier else None)


def _blend(relative: Signals) -> np.ndarray:
    parts = [relative[name] for name in _BLENDED if name in relative]
    return sum(parts[1:], parts[0]) / len(parts)


def _whole_blend(signals: Signals, tops: dict[str, np.ndarray]) -> np.ndarray:
    return _blend({name: signals[name] / tops[name][:, None] for name in _BLENDED if name in tops})
