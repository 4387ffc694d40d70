"""A fitted model's scores on altered copies of one input."""

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.base import TransformerMixin

from stillgraph.encoders.hop_means import HopMeans
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.outside import features_of
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.kernels import apply
from stillgraph.encoders.views.view import Term, View, by_view
from stillgraph.graph.structure import Inputs
from stillgraph.models.auto.stacking.stack import Stack
from stillgraph.readout.ridge import RidgePath

NETWORK = "network"  # the one part of a model that is no mixture of views
_CHUNK_ROWS = 4096
_MOST_HELD = 0.25  # of the kernel model's variance

Parts = dict[str, np.ndarray]  # each [rows, outputs]; with the intercept, they sum to the scores


class Scorer:
    """`rows` gives each fitted node's row in the input, or -1, as the second stage needs it.

    A network's `known` scores spare it one run. Those of a mixture must be split by view anyway.
    """

    def __init__(
        self,
        encoder: TransformerMixin,
        path: RidgePath,
        stack: Stack | None,
        inputs: Inputs,
        rows: np.ndarray,
        known: np.ndarray | None = None,
    ) -> None:
        self.encoder, self.path, self.stack = encoder, path, stack
        self.inputs, self.rows = inputs, rows
        self.held, self.erratic = set[str](), False  # see `tame`
        self._terms: dict[View, list[Term]] = {}
        if isinstance(encoder, Mixture):
            # The features are f = L⁻¹ k, so the scores f·w are k·(L⁻ᵀ w).
            factor, weights = encoder._factor, path.weights[:, 0].astype(np.float32)
            self._duals = solve_triangular(factor, weights, trans="T", lower=True)
            self._terms = by_view(encoder.weighted_terms())
        if (grams := self._grams(inputs)) is None and known is not None:
            self.parts = {NETWORK: known - path.intercept[0]}
        else:
            self.parts = self._parts(inputs, grams)
        self.first = self._sum(self.parts)  # the scores before any second stage
        self.scores = self._final(grams, self.first, rows)

    @property
    def reads_edges(self) -> bool:
        if self._terms:
            viewed = any(view.uses_edges for view in self._terms if view.name not in self.held)
            return viewed or bool(self.stack and self.stack.design.edges)
        params = self.encoder.get_params()
        blind_without_hops = params.get("reservoir") == "none" or isinstance(self.encoder, HopMeans)
        return not blind_without_hops or bool(params.get("hops"))

    @property
    def reads_ranks(self) -> bool:
        return isinstance(self.encoder, Mixture | HopMeans)

    def shares(self, rows: np.ndarray | slice, units: np.ndarray | float) -> dict[str, float]:
        """Each part's covariance with `first` on these rows, over its variance. They sum to 1."""

        def centred(scores: np.ndarray) -> np.ndarray:
            return (scores[rows] - scores[rows].mean(axis=0)) / units

        whole = centred(self.first)
        variance = np.square(whole).sum() or 1
        return {
            name: float((centred(part) * whole).sum() / variance)
            for name, part in self.parts.items()
        }

    def tame(self, carries_over: bool, units: np.ndarray | float) -> None:
        """A reservoir with a large radius scrambles its states at any change of the input.

        Replacing a whole column would then blame every column alike. Such views are held fixed if
        they matter little. Otherwise the model is `erratic`, and only averages of its response
        mean anything.
        """
        # Positions are unstable only because they follow the edges, which are never altered here.
        wild = {view.name for view in self._terms if not view.stable and view.family != "positions"}
        shares = self.shares(slice(None), units)
        if not self._terms:
            self.erratic = not carries_over
        elif wild == set(shares) or sum(shares[name] for name in wild) > _MOST_HELD:
            self.erratic = True
        else:
            self.held = wild

    def effect(self, altered: Inputs, hidden: np.ndarray | None = None) -> np.ndarray:
        """The scores, less those of the altered input. The `hidden` nodes lose their label."""
        grams, rows = self._grams(altered), self.rows
        if hidden is not None:
            rows = np.where(hidden[rows], -1, rows)
        first = self._sum(self.parts | self._parts(altered, grams))
        return self.scores - self._final(grams, first, rows)

    def _grams(self, inputs: Inputs) -> Grams | None:
        return Grams(self.encoder.context(inputs, fitted=True)) if self._terms else None

    def _parts(self, inputs: Inputs, grams: Grams | None) -> Parts:
        """Those that are not held."""
        if grams is None:
            scores = self.path.scores(features_of(self.encoder, inputs))[:, 0]
            return {NETWORK: scores - self.path.intercept[0]}
        views = [view for view in self._terms if view.name not in self.held]
        return {view.name: self._part(grams, view) for view in views}

    def _part(self, grams: Grams, view: View) -> np.ndarray:
        points, landmarks = grams.points(view), self.encoder._landmarks[view.name]
        terms, weights = self._terms[view], self.encoder.weighted_terms()
        part = np.zeros((len(points), self._duals.shape[1]))
        if [term.kernel for term in terms] == ["linear"] and isinstance(points.values, np.ndarray):
            variance = grams.spread(terms[0])[1] or np.inf  # this order needs no kernel matrix
            return points.values @ (landmarks.values.T @ self._duals) * weights[terms[0]] / variance
        for start in range(0, len(points), _CHUNK_ROWS):
            chunk = points.take(rows := slice(start, start + _CHUNK_ROWS))
            operands = chunk.products(landmarks), chunk.squares, landmarks.squares
            for term in terms:
                kernel = apply(term.kernel, *operands, grams.spread(term))
                part[rows] += weights[term] * (kernel @ self._duals)
        return part

    def _sum(self, parts: Parts) -> np.ndarray:
        return sum(parts.values()) + self.path.intercept[0]

    def _final(self, grams: Grams | None, first: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.stack.scores(grams, first, rows) if self.stack and grams else first
