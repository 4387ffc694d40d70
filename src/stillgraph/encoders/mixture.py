"""The encoder of `auto`: a weighted sum of kernels on views, as explicit features."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cholesky
from scipy.linalg.blas import strsm

from stillgraph.checks import check_choice, check_flag, check_integer, check_number
from stillgraph.encoders.base import Arrays, Encoder, feature_count, prefixed, under
from stillgraph.encoders.views.base import Options, Views
from stillgraph.encoders.views.grams import by_view
from stillgraph.encoders.views.graphs import GraphViews
from stillgraph.encoders.views.kernels import KERNELS, Points, apply
from stillgraph.encoders.views.nodes import UNSTABLE, NodeViews
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Graph
from stillgraph.resources import pick_device, require_memory

_VIEWS: dict[str, type[Views]] = {"node": NodeViews, "graph": GraphViews}
PARTS = ("kernels", "mixing", "prior_shift")  # those that are no family of views
_JITTERS = (1e-4, 1e-3, 1e-2, 1e-1, 1)  # of the mean diagonal; the first is below any penalty
_CHUNK_ROWS = 4096


class Mixture(Encoder):
    """Features whose products are a weighted sum of kernels, by Nyström's method.

    The sum is exact between any row and a landmark. So with the training rows as landmarks, ridge
    on these features, unstandardised and at penalty 1, is kernel ridge regression.

    Parameters
    ----------
    units : The width of the views that are networks.
    weights : Of each `view/kernel`. `auto` chooses them if there are none.
    prior_shift : The readout lowers each class's score by this much of its share of the training
        rows, since a penalty favours the large classes. It is chosen with the weights.
    without : What the choice leaves out, joined by `+`: families of views, `kernels` (all but the
        linear one), `mixing` (all but the best term) or `prior_shift`.
    stable : Use only reservoirs that carry over to new graphs.
    width : More features than this are hashed down to it.
    search_rows : The most training rows, and validation rows, that choose the weights.
    landmarks : The most landmarks.
    task : `node` or `graph`.
    """

    _standardise = False

    def __init__(
        self,
        units: int = 1024,
        *,
        weights: dict[str, float] | None = None,
        prior_shift: float = 0.0,
        without: str = "",
        stable: bool = False,
        width: int = 4096,
        search_rows: int = 1600,
        landmarks: int = 10_000,
        task: str = "node",
        random_state: int | np.random.RandomState | None = None,
        device: str = "cpu",
    ) -> None:
        self.units = units
        self.weights = weights
        self.prior_shift = prior_shift
        self.without = without
        self.stable = stable
        self.width = width
        self.search_rows = search_rows
        self.landmarks = landmarks
        self.task = task
        self.random_state = random_state
        self.device = device

    @property
    def _task(self) -> str:  # type: ignore[override]
        return self.task

    def fit(self, data: Any, y: Any = None) -> Self:
        views = self.views(self._inputs(data))
        self.anchor(views, np.arange(_rows(views.inputs)))
        return self

    def transform(self, data: Any) -> np.ndarray:
        return self.features(self.views(self._fitted_inputs(data), self._state))

    def views(self, inputs: Any, state: Arrays | None = None) -> Views:
        self._check_params()
        seed = self._seed() if state is None else 0  # a fitted state holds all that was drawn
        options = Options(int(self.units), int(self.width), self.stable, seed, self.device)
        nodes = self.task == "node"
        columns = 10 * min(feature_count(inputs), self.width) * nodes
        columns += (3 if nodes else 42) * int(self.units)
        work, remedy = f"the views of {_rows(inputs):,} {self.task}s", "lower units or width"
        require_memory(4 * _rows(inputs) * columns, work, remedy)
        return _VIEWS[self.task](inputs, options, dict(state or {}))

    def terms(self, views: Views) -> list[str]:
        """Those that the weights may be chosen among."""
        left_out = self.without.split("+")
        dropped = {view for name in left_out for view in views.FAMILIES.get(name, ())}
        kernels = {v: ks for v, ks in views.kernels().items() if v not in dropped}
        if not kernels:
            raise StillgraphError(f"without={self.without} leaves no view; keep a family")
        if "kernels" in left_out:
            return [f"{view}/linear" for view in kernels]
        return [f"{view}/{kernel}" for view, names in kernels.items() for kernel in names]

    def anchor(self, views: Views, rows: np.ndarray) -> Self:
        """Become fitted on the views' input, with landmarks among these rows."""
        rows = np.sort(np.random.default_rng(0).permutation(rows)[: self.landmarks])
        work = f"a kernel on {len(rows):,} landmarks"
        require_memory(24 * len(rows) ** 2, work, "lower landmarks")
        self._landmarks = {view: views[view].take(rows) for view in by_view(self._given())}
        self._factor = _factorised(self._kernel(views, rows))
        unused = [f"network.{view}." for view in views.kernels() if view not in self._landmarks]
        self._state = {k: v for k, v in views.state.items() if not k.startswith(tuple(unused))}
        self.n_features_in_ = feature_count(views.inputs)
        return self

    def anchored_again(self, inputs: Any, rows: np.ndarray) -> np.ndarray:
        """A changed input's features, with its own rows as landmarks. Nothing is kept."""
        views = self.views(inputs, self._state)
        return copy.copy(self).anchor(views, rows).features(views)

    @property
    def settles(self) -> bool:
        """Whether it uses no reservoir with a radius above 1."""
        return not by_view(self._given()).keys() & set(UNSTABLE)

    def features(self, views: Views) -> np.ndarray:
        """`transform`, from views that are at hand."""
        count, factor = _rows(views.inputs), np.asfortranarray(self._factor)
        work = f"{count:,} rows of {len(factor):,} kernel features"
        require_memory(4 * (count + 3 * _CHUNK_ROWS) * len(factor), work, "lower landmarks")
        features = np.empty((count, len(factor)), np.float32)
        for start in range(0, count, _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            features[rows] = strsm(1, factor, self._kernel(views, rows).T, lower=1, overwrite_b=1).T
        return features

    def _kernel(self, views: Views, rows: Any) -> np.ndarray:
        weights, total = self._given(), np.zeros((), np.float32)
        for view, kernels in by_view(weights).items():
            points, landmarks = views[view].take(rows), self._landmarks[view]
            products = points.products(landmarks)
            for term, kernel in kernels.items():
                spread = views.spread(term)
                matrix = apply(kernel, products, points.squares, landmarks.squares, spread)
                total = total + np.float32(weights[term]) * matrix
        return total

    def _given(self) -> Mapping[str, float]:
        if not self.weights:
            raise StillgraphError('this mixture has no weights; give a classifier "auto" instead')
        return self.weights

    def _check_params(self) -> None:
        check_choice("task", self.task, _VIEWS)
        for name in ("units", "width", "landmarks"):
            check_integer(name, getattr(self, name))
        check_integer("search_rows", self.search_rows, least=2)
        check_number("prior_shift", self.prior_shift)
        check_flag("stable", self.stable)
        families = _VIEWS[self.task].FAMILIES
        for name in filter(None, str(self.without).split("+")):
            check_choice("part of auto", name, [*families, *PARTS])
        for term, weight in (self.weights or {}).items():
            view, _, kernel = term.partition("/")
            check_choice("view", view, [view for views in families.values() for view in views])
            check_choice("kernel", kernel, KERNELS)
            check_number(f"the weight of {term}", weight, allow_zero=False)
        pick_device(self.device)

    def _width(self) -> int:
        return len(self._factor)

    def _arrays(self) -> Arrays:
        arrays = {"factor": self._factor, "features": np.array([self.n_features_in_])}
        for view, points in self._landmarks.items():
            x = points.values
            parts = {"values": x}
            if sp.issparse(x):
                parts = {
                    name: np.array(getattr(x, name))
                    for name in ("data", "indices", "indptr", "shape")
                }
            arrays |= prefixed(f"landmarks.{view}", parts)
        return arrays | prefixed("state", self._state)

    def _restore(self, arrays: Arrays) -> None:
        self._factor, self._state = arrays["factor"], under("state", arrays)
        self.n_features_in_, self._landmarks = int(arrays["features"][0]), {}
        for view in by_view(self._given()):
            parts = under(f"landmarks.{view}", arrays)
            if "values" not in parts:
                stored = (parts["data"], parts["indices"], parts["indptr"])
                parts["values"] = sp.csr_array(stored, tuple(parts["shape"]))
            self._landmarks[view] = Points(parts["values"])


def _factorised(kernel: np.ndarray) -> np.ndarray:
    """The Cholesky factor. Rows that are nearly alike share their rounding errors, which then add
    up to a negative eigenvalue, so the jitter grows until it covers that."""
    for jitter in _JITTERS:
        gram = kernel.astype(np.float64)
        gram[np.diag_indices_from(gram)] += jitter * (gram.diagonal().mean() or 1)
        with suppress(np.linalg.LinAlgError):
            return cholesky(gram.T, lower=True, overwrite_a=True).astype(np.float32)
    raise StillgraphError("the kernel on the landmarks is lost in rounding; lower landmarks")


def _rows(inputs: Graph | list[Graph]) -> int:
    return inputs.nodes if isinstance(inputs, Graph) else len(inputs)
