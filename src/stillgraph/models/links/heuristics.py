"""The classic scores of a pair, from the neighbours that its nodes share."""

import numpy as np

from stillgraph.graph.links import Links
from stillgraph.models.links.sparse import Neighbours

HEURISTICS = ("common_neighbours", "adamic_adar", "resource_allocation")


class Heuristics:
    """Sums of 1, 1 / log(degree) and 1 / degree over the shared neighbours.

    They ignore directions and weights.
    """

    def __init__(self, links: Links) -> None:
        self._neighbours, degrees = Neighbours(links.either_way), np.maximum(links.degrees, 2)
        self._values = np.column_stack([np.ones(links.nodes), 1 / np.log(degrees), 1 / degrees])

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        """[pairs, 3], in the order of `HEURISTICS`."""
        return self._neighbours.shared(self._neighbours, pairs, self._values)
