"""Who took which item and when, in an order that owes nothing to ids or to a file's rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.history.states import Stream
from stillgraph.graph.appended import ranges
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links


@dataclass(frozen=True, eq=False)
class Numbering:
    """The node of each user and of each item. One of an unknown side is both."""

    nodes: int
    users: np.ndarray
    items: np.ndarray  # -1 for a fitted item that the graph lacks

    @classmethod
    def of(cls, links: Links) -> Self:
        assert links.sides is not None
        order = links.seeds.argsort(kind="stable")
        return cls(links.nodes, order[links.sides[order] != 1], order[links.sides[order] != 0])

    def after(self, fitted: np.ndarray, places: np.ndarray) -> Self:
        """With the items of the fitted graph first, under the numbers that they had there."""
        size = max(fitted.max(), places.max()) + 2  # the last entry answers for -1
        numbers = _inverse(fitted, size)[places[self.items]]
        items = np.full(len(fitted), -1)
        items[numbers[numbers >= 0]] = self.items[numbers >= 0]
        return replace(self, items=np.r_[items, self.items[numbers < 0]])

    def followed_by(self, links: Links) -> Self:
        """With the further nodes of a longer graph, whose sides are known."""
        assert links.sides is not None
        new = self.nodes + links.seeds[self.nodes :].argsort(kind="stable")
        if not len(new):
            return self
        users, items = (new[links.sides[new] == side] for side in (0, 1))
        return type(self)(links.nodes, np.r_[self.users, users], np.r_[self.items, items])

    def numbers(self, pairs: np.ndarray) -> np.ndarray:
        """The user and the item of each pair of nodes, in either order, or -1 for both."""
        forward = np.array([self.user_of[pairs[0]], self.item_of[pairs[1]]])
        if len(others := np.flatnonzero(forward.min(axis=0) < 0)):
            back = np.array([self.user_of[pairs[1, others]], self.item_of[pairs[0, others]]])
            forward[:, others] = np.where(back.min(axis=0) < 0, -1, back)
        return forward

    @cached_property
    def user_of(self) -> np.ndarray:
        return _inverse(self.users, self.nodes)

    @cached_property
    def item_of(self) -> np.ndarray:
        return _inverse(self.items, self.nodes)


def _inverse(nodes: np.ndarray, size: int) -> np.ndarray:
    numbers = np.full(size, -1, np.int32)
    numbers[nodes[nodes >= 0]] = np.flatnonzero(nodes >= 0)
    return numbers


@dataclass(frozen=True, eq=False)
class Log:
    """Rows by user and then by time. A pair is taken once at most, and denied once at most."""

    shape: tuple[int, int]  # how many users and items there are
    users: np.ndarray
    items: np.ndarray
    times: np.ndarray  # zeros if there are none
    ratings: np.ndarray  # or else weights; NaN if there is neither
    denied: np.ndarray

    @classmethod
    def of(cls, links: Links, numbering: Numbering) -> Self:
        """Of the rows that repeat one another, the earliest stands for all."""
        rows = _as_interactions(links) if links.interactions is None else links.interactions
        shape = len(numbering.users), len(numbering.items)
        users, items = numbering.numbers(rows.pairs)
        times = np.zeros(len(rows)) if rows.times is None else rows.times
        ratings = rows.weights if rows.ratings is None else rows.ratings
        ratings = np.full(len(rows), np.nan) if ratings is None else ratings
        order = _firsts(_codes(users, items, rows.denied, shape), times, ratings)
        order = order[Stream.of(users[order], times[order], shape[0]).events]
        return cls(shape, users, items, times, ratings.astype(np.float32), rows.denied).only(order)

    def __len__(self) -> int:
        return len(self.users)

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(self.shape, *(column[kept] for column in self._columns))

    def of_users(self, users: np.ndarray) -> Self:
        """The rows of these sorted users, who need not be among its own."""
        users = users.astype(self.users.dtype)
        return self.only(
            ranges(self.users.searchsorted(users), self.users.searchsorted(users, "right"))
        )

    def with_rows(self, more: Self, users: np.ndarray) -> Self:
        """The rows of both, for these sorted users alone. Each is numbered by its place there."""
        parts = zip(self.of_users(users)._columns, more.of_users(users)._columns, strict=True)
        owners, *others = map(np.concatenate, parts)
        both = type(self)((len(users), more.shape[1]), users.searchsorted(owners), *others)
        return both.only(np.lexsort((both.denied, both.items, both.times, both.users)))

    def unrepeated(self, more: Self) -> Self | None:
        """Those rows of `more` that repeat none of its own. None if one of them comes before the
        row that it repeats, and so would stand for it."""
        own = self.of_users(np.unique(more.users))
        columns = [np.concatenate(parts) for parts in zip(own._columns, more._columns, strict=True)]
        users, items, times, ratings, denied = columns
        firsts = _firsts(_codes(users, items, denied, more.shape), times, ratings)
        if (firsts < len(own)).sum() < len(own):
            return None
        return more.only(np.sort(firsts[firsts >= len(own)]) - len(own))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.users, self.items, self.times, self.ratings, self.denied

    @cached_property
    def starts(self) -> np.ndarray:
        """[users + 1], where each one's rows begin."""
        return np.r_[0, np.bincount(self.users, minlength=self.shape[0]).cumsum()]

    @cached_property
    def now(self) -> float:
        """Just after the last row."""
        return float(np.nextafter(self.times.max(), np.inf)) if len(self) else 0.0

    @cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among its user's, which the rows of one time share, and their count."""
        new = (np.diff(self.users, prepend=-1) != 0) | (np.diff(self.times, prepend=np.nan) != 0)
        firsts = np.flatnonzero(new)
        ties = np.diff(firsts, append=len(self))
        middles = firsts - self.starts[self.users[firsts]] + (ties - 1) / 2
        return middles.astype(np.float32).repeat(ties), ties.astype(np.float32).repeat(ties)

    def taken(self) -> sp.csr_array:
        """[users, items], with a one for each row that is not denied."""
        ones = (~self.denied).astype(np.float32)
        matrix = sp.csr_array((ones, self.items.copy(), self.starts.copy()), self.shape)
        matrix.eliminate_zeros()
        return matrix


def _codes(
    users: np.ndarray, items: np.ndarray, denied: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Equal for the rows that repeat one another."""
    return 2 * (users.astype(np.int64) * shape[1] + items) + denied


def _firsts(codes: np.ndarray, times: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """The earliest row with each code, in the order of the codes."""
    order = codes.argsort()
    first = np.diff(codes[order], prepend=-np.inf) > 0
    return order if first.all() else np.lexsort((ratings, times, codes))[first]


def _as_interactions(links: Links) -> Interactions:
    denials = np.empty((2, 0), np.int64) if links.non_links is None else links.non_links
    pairs, gaps = np.hstack([links.pairs, denials]), np.full(denials.shape[1], np.nan)
    weights = None if links.weights is None else np.r_[links.weights, gaps]
    return Interactions(pairs, np.arange(pairs.shape[1]) >= len(links), weights=weights)
