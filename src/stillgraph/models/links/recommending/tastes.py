"""What the columns of users and items say: which items are alike, and who takes which."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.links import Links
from stillgraph.models.links.content import Content
from stillgraph.models.links.recommending.log import Numbering

_COMPONENTS = 64
_PENALTY = 5.0


@dataclass(frozen=True)
class Vectors:
    """The columns of each user and item, centred on its side, and of length one at most."""

    users: np.ndarray
    items: np.ndarray

    @classmethod
    def of(cls, links: Links, numbering: Numbering, users: Content, items: Content) -> Self:
        return cls(_vectors(links, numbering.users, users), _vectors(links, numbering.items, items))

    def followed_by(
        self, links: Links, numbering: Numbering, users: Content, items: Content
    ) -> Self:
        """With those of the further users and items in a longer numbering."""

        def longer(known: np.ndarray, nodes: np.ndarray, content: Content) -> np.ndarray:
            new = nodes[len(known) :]
            return np.vstack([known, _vectors(links, new, content)]) if len(new) else known

        return type(self)(
            longer(self.users, numbering.users, users), longer(self.items, numbering.items, items)
        )


def content_of(links: Links, nodes: np.ndarray, rng: np.random.Generator) -> Content:
    """The leading components in which these nodes differ."""
    x = links.x[nodes]
    content = Content.fit(x, rng)
    spreads = content.compressed(content.scaled(x)).std(axis=0)
    kept = np.flatnonzero(spreads > 1e-3 * spreads.max(initial=0))[:_COMPONENTS]
    basis = np.ascontiguousarray(content.basis[:, kept])
    return replace(content, basis=basis, centre=content.centre[kept])


def _vectors(links: Links, nodes: np.ndarray, content: Content) -> np.ndarray:
    found = content.compressed(content.scaled(links.x[nodes])) * (nodes >= 0)[:, None]
    # The one keeps the sizes of a few columns, of which a direction alone says too little.
    lengths = np.sqrt((found**2).sum(axis=1, keepdims=True) + (not content.counts[0]))
    return np.ascontiguousarray(found / np.maximum(lengths, 1e-6), np.float32)


@dataclass(frozen=True)
class Tastes:
    """Ridge regressions, from a user's vector, of how that user departs from the average one."""

    items: np.ndarray  # [user components, items], in each item's share of the history
    kinds: np.ndarray  # [user components, item components], in the history's mean vector

    @classmethod
    def fit(cls, taken: sp.csr_array, vectors: Vectors) -> Self:
        counts = np.diff(taken.indptr)
        users = vectors.users[counts > 0].astype(np.float64)
        users -= users.sum(axis=0) / max(len(users), 1)
        products = (users / counts[counts > 0, None]).T @ taken[counts > 0]
        items = np.linalg.solve(users.T @ users + _PENALTY * np.eye(users.shape[1]), products)
        return cls(items.astype(np.float32), (items @ vectors.items).astype(np.float32))
