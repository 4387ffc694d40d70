"""Gram matrices of views, between any two sets of one input's rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from stillgraph.encoders.views.base import Views
from stillgraph.encoders.views.kernels import apply

_WHOLE_UP_TO = 6000  # rows: all of a view's products then take at most 144 MB
_STRIP_ROWS = 512


class Grams:
    """A term is `view/kernel`. With `reuse`, a small input's products are computed only once."""

    def __init__(self, views: Views, *, reuse: bool) -> None:
        self.views, self._reuse = views, reuse
        self._whole: dict[str, np.ndarray] = {}

    def each(
        self, terms: Iterable[str], rows: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray]]:
        for view, kernels in by_view(terms).items():
            products, squares = self._products(view, rows, columns), self.views[view].squares
            for term, kernel in kernels.items():
                spread = self.views.spread(term)
                yield term, apply(kernel, products, squares[rows], squares[columns], spread)

    def mixed(
        self, weights: Mapping[str, float], rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        total = np.zeros((len(rows), len(columns)), np.float32)
        for term, matrix in self.each(weights, rows, columns):
            matrix *= weights[term]
            total += matrix
        return total

    def among(self, weights: Mapping[str, float], rows: np.ndarray) -> np.ndarray:
        """`mixed` between the rows and themselves, from one triangle."""
        gram = np.empty((len(rows), len(rows)), np.float32)
        for start in range(0, len(rows), _STRIP_ROWS):
            end = start + _STRIP_ROWS
            strip = self.mixed(weights, rows[start:end], rows[:end])
            gram[:end, start:end], gram[start:end, :end] = strip.T, strip
        return gram

    def _products(self, view: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        points = self.views[view]
        if not self._reuse or len(points) > _WHOLE_UP_TO:
            return points.take(rows).products(points.take(columns))
        if view not in self._whole:
            self._whole[view] = points.products(points)
        return self._whole[view][rows].take(columns, axis=1)


def by_view(terms: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each view's terms and their kernels, in an order that does not depend on the given one."""
    grouped: dict[str, dict[str, str]] = defaultdict(dict)
    for term in sorted(terms):
        view, _, kernel = term.partition("/")
        grouped[view][term] = kernel
    return grouped
