"""The first stage of `auto`: ridge regression on a mixture's features, which is kernel ridge."""

import copy
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.base import TransformerMixin

from stillgraph.data.splits import Split
from stillgraph.encoders.arrays import Arrays
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import View, by_view
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.auto.reuse import digest_of
from stillgraph.models.base import ALL, Breakdown, Fit, Fitted, Model, Rows
from stillgraph.models.linear import Encoded, Linear
from stillgraph.readout.kernel import KernelRidge
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.tasks import Task

log = logging.getLogger(__name__)


def kernel_readout(mixture: Mixture, penalties: tuple[float, ...]) -> Ridge:
    """The weights have set the features' scale, and their total stands in for a penalty."""
    return Ridge(penalties, mixture.prior_shift, standardise=False)


@dataclass(frozen=True, eq=False)
class Kernel(Linear):
    kind = "kernel"
    encoder: Mixture

    @classmethod
    def restored(cls, encoder: TransformerMixin, content: Json, arrays: Arrays) -> Self:
        found = super().restored(encoder, content, arrays)
        return replace(found, readout=kernel_readout(encoder, found.path.penalties))

    def grams(self, inputs: Inputs) -> Grams:
        """The input's views, described as the fitted input's were."""
        return Grams(self.encoder.context(inputs, fitted=True))

    def refitter(self, graph: Graph, features: np.ndarray, train: np.ndarray) -> Model:
        """The stored landmarks describe the former graph, so this one's training rows take over."""
        return OnLandmarks.of(copy.copy(self.encoder), self.grams(graph), train, self.readout)

    @property
    def follows_flow(self) -> bool:
        return all(view.follows_flow or not view.uses_edges for view in self.views)

    def first_scores(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        scores = self.encoder.scores_of_rows(self.grams(graph), rows, self._duals)
        return scores + self.path.intercept[0]

    def breakdown(
        self, inputs: Inputs, without: Collection[str] = (), rows: Rows = ALL
    ) -> Breakdown:
        return self.breakdown_of(self.grams(inputs), without, rows)

    def breakdown_of(self, grams: Grams, without: Collection[str], rows: Rows) -> Breakdown:
        views = [view for view in self.views if view.name not in without]
        mixture = self.encoder
        return Breakdown(
            {view.name: mixture.scores_of_view(grams, view, self._duals, rows) for view in views},
            self.path.intercept[0],
            features=partial(mixture.features, grams),
            distances=partial(mixture.distances, grams),
        )

    @property
    def views(self) -> Sequence[View]:
        return list(by_view(self.encoder.weighted_terms()))

    @property
    def landmark_rows(self) -> np.ndarray:
        return self.encoder.landmark_rows

    @property
    def landmark_features(self) -> np.ndarray:
        return self.encoder.factor

    @cached_property
    def _duals(self) -> np.ndarray:
        """The features are f = L⁻¹ k, so the scores f·w are k·(L⁻ᵀ w)."""
        weights = self.path.weights[:, 0].astype(np.float32)
        return solve_triangular(self.encoder.factor, weights, trans="T", lower=True)


@dataclass(frozen=True)
class OnLandmarks(Encoded):
    """Solves each readout once. The second stage needs one on the training rows and one on each
    of their folds, and `select` then asks for two of them again."""

    gives = Kernel
    encoder: Mixture
    solved: dict[tuple[object, ...], Fitted] = field(default_factory=dict)

    @classmethod
    def of(cls, mixture: Mixture, grams: Grams, train: np.ndarray, readout: Ridge) -> Self:
        """The mixture becomes fitted."""
        log.info(
            "Fitting on the likeness to %s training rows", f"{min(len(train), mixture.landmarks):,}"
        )
        return cls(mixture, mixture.fit_landmarks(grams, train).features(grams), readout)

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        keys = [(self.readout, task, digest_of(targets, np.sort(own.train))) for own in splits]
        fit = Fit([], {"readout": 0.0}, self.encoder, self.features)
        new = {key: own for key, own in zip(keys, splits, strict=True) if key not in self.solved}
        if new:
            plain = replace(self, solved={})  # or `solved` would hold itself, and so its features
            fit = Encoded.fit(plain, inputs, targets, list(new.values()), task)
            self.solved.update(zip(new, fit.splits, strict=True))
        return replace(fit, splits=[self.solved[key] for key in keys])

    def exact_path(self, targets: np.ndarray) -> RidgePath:
        """Kernel ridge on the landmarks, without the error that their jitter brings.

        A row's features f and its kernel k with the landmarks satisfy k = L f, where L is the
        mixture's Cholesky factor. So the duals d give the scores k·d = f·(Lᵀ d).
        """
        factor, rows = self.encoder.factor, self.encoder.landmark_rows
        solver = KernelRidge(self.readout.penalties, self.readout.prior_shift)
        (path,) = solver.fit(self.features[rows] @ factor.T, targets[rows], [np.arange(len(rows))])
        weights = np.tensordot(factor.T, path.duals.astype(np.float64), axes=1)
        return RidgePath(self.readout.penalties, weights, path.intercept)
