"""The views of one input, and their Gram matrices between any two sets of its rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.kernels import KERNELS, Points, apply, spreads
from stillgraph.encoders.views.view import Term, View, by_view, views_of
from stillgraph.errors import StillgraphError

_SAMPLE = 600  # rows, for a view's bandwidth and variance
_WHOLE_UP_TO = 6000  # rows: all of a view's products then take at most 144 MB
_STRIP_ROWS = 512
_NARROW_UNITS = 64


class Grams:
    """A view is computed when first needed. With `reuse`, so are a small input's products."""

    def __init__(self, context: Context, *, reuse: bool = False) -> None:
        self.context, self._reuse = context, reuse
        self._points: dict[View, Points] = {}
        self._whole: dict[View, np.ndarray] = {}
        self._sampled: tuple[Points, np.ndarray] | None = None  # the latest sample's products
        self._narrow: Grams | None = None

    def points(self, view: View) -> Points:
        if view not in self._points:
            values, fitted = view.compute(self.context), self.context.fitted
            if view.standardise:
                deviations = fitted(f"deviation.{view.name}", lambda: _deviations(values))
                values = values / deviations.astype(np.float32)
            if not sp.issparse(values):  # or float32 would lose small distances in large products
                centre = fitted(f"centre.{view.name}", lambda: values.mean(axis=0, dtype="f8"))
                values = np.subtract(values, centre.astype(np.float32), dtype=np.float32, order="C")
            points = Points(values)
            if not (finite := np.isfinite(points.squares)).all():
                raise StillgraphError(
                    f"the features at or near {view.level} {finite.argmin()}, counting from 0, are "
                    "too large to compute with; correct the value that is far off scale"
                )
            self._points[view] = points
        return self._points[view]

    def narrow(self) -> "Grams":
        """The same input with narrow networks, on which a dear view can be tried cheaply."""
        if self.context.units <= _NARROW_UNITS:
            return self
        if self._narrow is None:
            self._narrow = Grams(replace(self.context, state={}, units=_NARROW_UNITS))
        return self._narrow

    def reseed(self, seed: int) -> None:
        """Go on with another seed, and keep the views that do not depend on it."""
        if seed != self.context.seed:
            self.keep_only(view for view in self._points if not view.seeded)
            self.context.reseed(seed)

    def keep_only(self, views: Iterable[View]) -> None:
        """Forget the other views, and what was measured on them."""
        state = self.context.state
        self._sampled = self._narrow = None
        for view in {*views_of(self.context.level).values(), *self._points} - set(views):
            self._points.pop(view, None)
            self._whole.pop(view, None)
            names = [f"spread.{Term(view, kernel).name}" for kernel in KERNELS]
            for name in (f"centre.{view.name}", f"deviation.{view.name}", *names):
                state.pop(name, None)

    def spread(self, term: Term) -> np.ndarray:
        """The mean squared distance between the view's rows, and the kernel's variance."""

        def measure() -> np.ndarray:
            points = self.points(term.view)
            rows = np.random.default_rng(0).permutation(len(points))[:_SAMPLE]
            if self._sampled is None or self._sampled[0] is not points:
                self._sampled = points, points.take(rows).own_products()
            return spreads(self._sampled[1], points.squares[rows], term.kernel)

        return self.context.fitted(f"spread.{term.name}", measure)

    def each(
        self, terms: Iterable[Term], rows: np.ndarray, columns: np.ndarray, *, once: bool = False
    ) -> Iterator[tuple[Term, np.ndarray]]:
        """With `once`, the views may never be needed again, so only these rows are multiplied."""
        for view, own in by_view(terms).items():
            products, squares = self._products(view, rows, columns, once), self.points(view).squares
            for term in own:
                spread = self.spread(term)
                yield term, apply(term.kernel, products, squares[rows], squares[columns], spread)

    def mixed(
        self, weights: Mapping[Term, float], rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        total = np.zeros((len(rows), len(columns)), np.float32)
        for term, matrix in self.each(weights, rows, columns):
            matrix *= weights[term]
            total += matrix
        return total

    def among(self, weights: Mapping[Term, float], rows: np.ndarray) -> np.ndarray:
        """`mixed` between the rows and themselves, from one triangle."""
        gram = np.empty((len(rows), len(rows)), np.float32)
        for start in range(0, len(rows), _STRIP_ROWS):
            end = start + _STRIP_ROWS
            strip = self.mixed(weights, rows[start:end], rows[:end])
            gram[:end, start:end], gram[start:end, :end] = strip.T, strip
        return gram

    def _products(
        self, view: View, rows: np.ndarray, columns: np.ndarray, once: bool
    ) -> np.ndarray:
        points = self.points(view)
        if once or not self._reuse or len(points) > _WHOLE_UP_TO:
            return points.take(rows).products(points.take(columns))
        if view not in self._whole:
            self._whole[view] = points.own_products()
        return self._whole[view][rows].take(columns, axis=1)


def _deviations(values: np.ndarray) -> np.ndarray:
    """Infinite for a column that only rounding moves, which must not be magnified."""
    found = StandardScaler().fit(values)
    return np.where(found.var_ > 1e-10 * found.mean_**2, found.scale_, np.inf)
