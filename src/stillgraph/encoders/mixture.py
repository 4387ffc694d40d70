"""The encoder of `auto`: a weighted sum of kernels on views, as explicit features."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cholesky
from scipy.linalg.blas import strsm

from stillgraph.checks import check_choice, check_flag, check_integer, check_number
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.kernels import Points, apply
from stillgraph.encoders.views.view import (
    Term,
    View,
    by_view,
    families,
    find_term,
    views_for,
    views_of,
)
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import LEVELS, Inputs, feature_count, row_count
from stillgraph.graph.validation import DataLike
from stillgraph.resources import pick_device, require_memory

# What can be left out, besides the families of views.
PARTS = ("kernels", "mixing", "prior_shift")
NODE_PARTS = ("stacking", "trees", "own_trees", "aggregates", "labels", "propagation")
BLENDED = ("trees", "own_trees", "propagation", "self_training")
_JITTERS = (1e-4, 1e-3, 1e-2, 1e-1, 1)  # of the mean diagonal; the first is below any penalty
_CHUNK_ROWS = 4096


@dataclass(eq=False, repr=False)
class Mixture(BuiltinEncoder):
    """Features whose products are a weighted sum of kernels, by Nyström's method.

    The sum is exact between any row and a landmark. So with the training rows as landmarks, ridge
    on these features, unstandardised and at penalty 1, is kernel ridge regression.

    Parameters
    ----------
    units : int
        The width of the views that are networks.
    weights : dict, optional
        The weight of each `view/kernel`. `auto` chooses them if there are none.
    prior_shift : float
        The readout lowers each class's score by this much of its share of the training rows, since
        a penalty favours the large classes. It is chosen with the weights.
    blend : dict, optional
        For nodes, the shares of `trees`, `own_trees`, `propagation` and `self_training` in the
        final scores. The kernel model has the rest. `auto` chooses them with the weights.
    rounds : int
        The most rounds of trees, each of which reads the last one's scores over the edges.
    without : str
        What the choice leaves out, joined by `+`: families of views, `kernels` (all but the linear
        one), `mixing` (all but the best term) or `prior_shift`. For nodes also `trees`,
        `own_trees`, `propagation`, `labels` (as inputs), `aggregates` (the trees then read no edge)
        or `stacking` (all of these).
    stable : bool
        Use only what carries over to new graphs.
    width : int
        More features than this are hashed down to it.
    search_rows : int
        The most training rows, and validation rows, that choose the weights.
    landmarks : int
        The most landmarks. `auto` lowers it where more would not help.
    tree_rows : int
        The most training rows that the trees are fitted on.
    task : str
        `node` or `graph`.
    random_state, device
        As for `GraphESN`.

    Examples
    --------
    >>> from stillgraph import NodeClassifier, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> mixture = NodeClassifier("auto").fit(data, train=range(200)).encoder_
    >>> mixture.transform(data).shape  # a column for each landmark
    (1797, 200)
    """

    reads_ranks = True

    units: int = 1024
    _: KW_ONLY
    weights: dict[str, float] | None = None
    prior_shift: float = 0.0
    blend: dict[str, float] | None = None
    rounds: int = 5
    without: str = ""
    stable: bool = False
    width: int = 4096
    search_rows: int = 1600
    landmarks: int = 10_000
    tree_rows: int = 50_000
    task: str = "node"
    random_state: int | np.random.RandomState | None = None
    device: str = "cpu"

    @property
    def level(self) -> str:  # type: ignore[override]
        return self.task

    @property
    def carries_over(self) -> bool:
        return all(term.view.stable for term in self.weighted_terms())

    @property
    def reads_edges(self) -> bool:
        return any(term.view.uses_edges for term in self.weighted_terms())

    @property
    def factor(self) -> np.ndarray:
        """The Cholesky factor of the landmarks' kernel. Its rows are the landmarks' features."""
        return self._factor

    @property
    def landmark_rows(self) -> np.ndarray:
        """Their rows in the fitted input. A loaded mixture does not know them."""
        return self._landmark_rows

    def fit(self, data: DataLike, y: object = None) -> Self:
        inputs = self._inputs(data)
        return self.fit_landmarks(Grams(self.context(inputs)), np.arange(row_count(inputs)))

    def context(self, inputs: Inputs, *, fitted: bool = False) -> Context:
        """A fresh context, or one that describes the input as the fitted one was described."""
        self.check_params()
        state, seed = (dict(self._state), 0) if fitted else ({}, self._seed())
        sizes = int(self.units), int(self.width)
        context = Context(inputs, state, *sizes, self.stable, seed, self.device)
        terms = self.weighted_terms() if self.weights else self.candidate_terms(context)
        columns = [view.columns(context) for view in by_view(terms)]
        needed = 4 * row_count(inputs) * (sum(columns) + 2 * max(columns))  # with working copies
        work = f"the views of {row_count(inputs):,} {self.task}s"
        require_memory(needed, work, "lower units or width")
        return context

    def leaves_out(self, part: str) -> bool:
        return part in self.without.split("+")

    def candidate_terms(self, context: Context) -> list[Term]:
        """The terms that the weights may be chosen among."""
        views = [view for view in views_for(context) if not self.leaves_out(view.family)]
        if not views:
            raise StillgraphError(f"without={self.without} leaves no view; keep a family")
        if self.leaves_out("kernels"):
            return [Term(view, "linear") for view in views]
        return [Term(view, kernel) for view in views for kernel in view.kernels]

    def weighted_terms(self) -> dict[Term, float]:
        if not self.weights:
            raise StillgraphError('this mixture has no weights; give an estimator "auto" instead')
        return {find_term(name, self.task): weight for name, weight in self.weights.items()}

    def fit_landmarks(self, grams: Grams, rows: np.ndarray) -> Self:
        """Become fitted on the input of `grams`, with landmarks among these rows."""
        rows = np.sort(np.random.default_rng(0).permutation(rows)[: self.landmarks])
        work = f"a kernel on {len(rows):,} landmarks"
        require_memory(24 * len(rows) ** 2, work, "lower landmarks")
        used, self._landmark_rows = by_view(self.weighted_terms()), rows
        self._landmarks = {view.name: grams.points(view).take(rows) for view in used}
        self._factor = cholesky_with_jitter(self._kernel(grams, rows))
        unused = tuple(f"network.{name}." for name in views_of(self.task).keys() - self._landmarks)
        self._state = {k: v for k, v in grams.context.state.items() if not k.startswith(unused)}
        self.n_features_in_ = feature_count(grams.context.inputs)
        return self

    def features(self, grams: Grams, rows: np.ndarray | None = None) -> np.ndarray:
        """`transform` of these rows or of all, from views that are at hand."""
        count = row_count(grams.context.inputs) if rows is None else len(rows)
        factor = np.asfortranarray(self._factor)
        work = f"{count:,} rows of {len(factor):,} kernel features"
        require_memory(4 * (count + 3 * _CHUNK_ROWS) * len(factor), work, "lower landmarks")
        features = np.empty((count, len(factor)), np.float32)
        for start in range(0, count, _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            kernel = self._kernel(grams, chunk if rows is None else rows[chunk])
            features[chunk] = strsm(1, factor, kernel.T, lower=1, overwrite_b=1).T
        return features

    def distances(self, grams: Grams, rows: np.ndarray) -> np.ndarray:
        """From these rows to all: the weighted sum of the squared distances in the views."""
        total = np.zeros((len(rows), row_count(grams.context.inputs)), np.float32)
        for term, weight in self.weighted_terms().items():
            points = grams.points(term.view)
            own = points.take(rows)
            squares = own.squares[:, None] + points.squares - 2 * own.products(points)
            total += weight / (grams.spread(term)[0] or np.inf) * squares
        return total

    def scores_of_view(
        self, grams: Grams, view: View, duals: np.ndarray, rows: np.ndarray | slice
    ) -> np.ndarray:
        """One view's share of the kernel with the landmarks, times [landmarks, outputs] duals."""
        points, landmarks = grams.points(view).take(rows), self._landmarks[view.name]
        weights = self.weighted_terms()
        terms = by_view(weights)[view]
        if [term.kernel for term in terms] == ["linear"] and isinstance(points.values, np.ndarray):
            variance = grams.spread(terms[0])[1] or np.inf  # this order needs no kernel matrix
            return points.values @ (landmarks.values.T @ duals) * weights[terms[0]] / variance
        scores = np.zeros((len(points), duals.shape[1]))
        for start in range(0, len(points), _CHUNK_ROWS):
            strip = slice(start, start + _CHUNK_ROWS)
            chunk = points.take(strip)
            operands = chunk.products(landmarks), chunk.squares, landmarks.squares
            for term in terms:
                kernel = apply(term.kernel, *operands, grams.spread(term))
                scores[strip] += weights[term] * (kernel @ duals)
        return scores

    def scores_of_rows(self, grams: Grams, rows: np.ndarray, duals: np.ndarray) -> np.ndarray:
        """A few rows' kernel with the landmarks, times [landmarks, outputs] duals."""
        return self._kernel(grams, rows) @ duals

    def _transform(self, inputs: Inputs) -> np.ndarray:
        return self.features(Grams(self.context(inputs, fitted=True)))

    def _kernel(self, grams: Grams, rows: np.ndarray | slice) -> np.ndarray:
        weights, total = self.weighted_terms(), np.zeros((), np.float32)
        for view, terms in by_view(weights).items():
            points, landmarks = grams.points(view).take(rows), self._landmarks[view.name]
            products = points.products(landmarks)
            for term in terms:
                spread = grams.spread(term)
                matrix = apply(term.kernel, products, points.squares, landmarks.squares, spread)
                matrix *= np.float32(weights[term])
                total = np.add(total, matrix, out=matrix)
        return total

    def check_params(self) -> None:
        check_choice("task", self.task, LEVELS)
        for name in ("units", "width", "landmarks", "tree_rows"):
            check_integer(name, getattr(self, name))
        check_integer("rounds", self.rounds, least=int("trees" in (self.blend or ())))
        self._check_blend()
        check_integer("search_rows", self.search_rows, least=2)
        check_number("prior_shift", self.prior_shift)
        check_flag("stable", self.stable)
        parts = PARTS + (NODE_PARTS if self.task == "node" else ())
        for name in filter(None, str(self.without).split("+")):
            check_choice("part of auto", name, [*families(self.task), *parts])
        for term, weight in self.weighted_terms().items() if self.weights else ():
            check_number(f"the weight of {term.name}", weight, allow_zero=False)
        pick_device(self.device)

    def _check_blend(self) -> None:
        if self.blend and self.task != "node":
            raise StillgraphError("only a model of nodes has a blend; leave it out")
        for part, share in (self.blend or {}).items():
            check_choice("part of the blend", part, BLENDED)
            check_number(f"the share of {part}", share, allow_zero=part == "own_trees")
        if sum((self.blend or {}).values()) > 1 + 1e-9:
            raise StillgraphError("the shares of the blend add up to more than 1; lower them")

    def state(self) -> Arrays:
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

    def load_state(self, arrays: Arrays) -> None:
        self._factor, self._state = arrays["factor"], under("state", arrays)
        self.n_features_in_, self._landmarks = int(arrays["features"][0]), {}
        for view in by_view(self.weighted_terms()):
            parts = under(f"landmarks.{view.name}", arrays)
            if "values" not in parts:
                stored = (parts["data"], parts["indices"], parts["indptr"])
                parts["values"] = sp.csr_array(stored, tuple(parts["shape"]))
            self._landmarks[view.name] = Points(parts["values"])


def cholesky_with_jitter(kernel: np.ndarray) -> np.ndarray:
    """The Cholesky factor. Rows that are nearly alike share their rounding errors, which then add
    up to a negative eigenvalue, so the jitter grows until it covers that."""
    for jitter in _JITTERS:
        gram = kernel.astype(np.float64)
        gram[np.diag_indices_from(gram)] += jitter * (gram.diagonal().mean() or 1)
        with suppress(np.linalg.LinAlgError):
            return cholesky(gram.T, lower=True, overwrite_a=True).astype(np.float32)
    raise StillgraphError("the kernel on the landmarks is lost in rounding; lower landmarks")
