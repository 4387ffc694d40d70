"""Links that are held out: a model and its descriptions of pairs get only the training links."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.data.splits import at_random
from stillgraph.errors import StillgraphError
from stillgraph.graph.links import Links

PERCENTS = (70, 10, 20)


@dataclass(frozen=True)
class LinkSplit:
    whole: Links  # it only says which pairs are no links
    train: Links
    val: np.ndarray  # [2, links]
    test: np.ndarray

    def __post_init__(self) -> None:
        if not self.test.shape[1]:
            raise StillgraphError(
                "the split leaves no test link that is not an earlier link too; give more edges, "
                "or another split"
            )
        if not self.whole.open_count:
            raise StillgraphError("every possible pair is linked, so there is nothing to predict")

    @classmethod
    def of(cls, whole: Links, train: Links, val: Links, test: Links) -> "LinkSplit":
        """A link that is in several parts counts for the first of them."""
        new = ~train.contains(test.pairs) & ~val.contains(test.pairs)
        return cls(whole, train, val.pairs[:, ~train.contains(val.pairs)], test.pairs[:, new])

    @property
    def non_links(self) -> int:
        """How many random pairs the held-out links are compared with."""
        return min(self.test.shape[1], self.whole.open_count)

    @property
    def counts(self) -> dict[str, int]:
        held_out = {"val": self.val.shape[1], "test": self.test.shape[1]}
        return {"train": len(self.train), **held_out, "non_links": self.non_links}


def random_link_splits(
    links: Links, count: int, seed: int, percents: Sequence[int] = PERCENTS
) -> list[LinkSplit]:
    """The two directions of an undirected link are one link, so they stay together."""
    return [
        LinkSplit(
            links, links.only(rows.train), links.pairs[:, rows.val], links.pairs[:, rows.test]
        )
        for rows in at_random(np.arange(len(links)), percents, count, seed)
    ]
