"""EASE (Steck 2019): a ridge regression of each item on all the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cholesky, lapack, solve_triangular

from stillgraph.models.links.recommending import loops
from stillgraph.models.links.recommending.histories import Histories

_MOST_ITEMS = 5000  # of a dense solve; its square also bounds the table of a solve over the users


@dataclass(frozen=True)
class Ease:
    """Item i adds H[i, j] / (1 - H[j, j]) to item j, where H = (XᵀX + penalty I)⁻¹ XᵀX.

    With few users, it is solved over them and `table` is F, where H = FFᵀ. Otherwise `table` is H,
    among the most popular items, and the others score 0.
    """

    items: np.ndarray  # those that it covers, in order
    table: np.ndarray  # [items, users] or [items, items]
    scales: np.ndarray  # [items], 1 / (1 - H[j, j])

    @classmethod
    def path(cls, taken: sp.csr_array, penalties: Sequence[float]) -> Iterator[Self]:
        """A model for each penalty, from [users, items] of ones."""
        taken = taken[np.diff(taken.indptr) > 0]
        counts = np.bincount(taken.indices, minlength=taken.shape[1])
        items, users = np.flatnonzero(counts), taken.shape[0]
        if not users:
            empty = cls(items, np.empty((0, 0), np.float32), np.empty(0, np.float32))
            return (empty for _ in penalties)
        if users < len(items) and users * len(items) <= _MOST_ITEMS**2:
            x = taken[:, items]
            gram = _gram(x.T.tocsr())
            return (cls(items, *_over_users(x, _factor(gram, own))) for own in penalties)
        items = np.sort(items[np.argsort(-counts[items], kind="stable")[:_MOST_ITEMS]])
        gram = _gram(taken[:, items])
        return (cls(items, *_over_items(_factor(gram, own), own)) for own in penalties)

    def apply(self, histories: Histories, weights: np.ndarray, sums: np.ndarray) -> None:
        """Set `sums`, [ways, queries, items], for weights of the entries, [ways, entries].

        The score of an item that is in the history means nothing.
        """
        rows = np.full(sums.shape[2], -1)
        rows[self.items] = np.arange(len(self.items))
        found = np.zeros((*sums.shape[:2], self.table.shape[1]), np.float32)
        loops.add_rows(histories.queries, rows[histories.items], weights, self.table, found)
        found = found.reshape(len(weights) * len(histories), -1)
        if self.table.shape[1] < len(self.items):
            found = found @ self.table.T
        found *= self.scales
        for own, scores in zip(sums.reshape(len(found), -1), found, strict=True):
            own[self.items] = scores


def _gram(x: sp.csr_array) -> np.ndarray:
    x, gram = x.sorted_indices(), np.zeros((x.shape[1],) * 2, np.float32)
    loops.add_gram(x.indptr.astype(np.int64), x.indices.astype(np.int32), gram)
    return gram


def _factor(gram: np.ndarray, penalty: float) -> np.ndarray:
    """The lower Cholesky factor of gram + penalty I, of which only the upper triangle is read."""
    shifted = gram.copy()
    shifted[np.diag_indices_from(gram)] += penalty
    return cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)


def _over_users(x: sp.csr_array, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dense = x.toarray(order="F")
    table = solve_triangular(factor, dense, lower=True, overwrite_b=True, check_finite=False).T
    return np.ascontiguousarray(table), 1 / (1 - np.einsum("ij,ij->i", table, table))


def _over_items(factor: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    triangle = lapack.spotri(factor, lower=True, overwrite_c=True)[0]
    triangle *= -penalty
    table, rest = np.ascontiguousarray(triangle + triangle.T), -triangle.diagonal()
    np.fill_diagonal(table, 1 - rest)
    return table, 1 / rest
