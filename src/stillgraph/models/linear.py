"""A ridge readout on fixed features."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import StandardScaler

from stillgraph.data.splits import Split
from stillgraph.encoders import Network
from stillgraph.encoders.arrays import Arrays
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.base import (
    ALL,
    WHOLE,
    Breakdown,
    Fit,
    Fitted,
    Model,
    Predictor,
    Rows,
    Stopwatch,
)
from stillgraph.readout.ridge import Ridge, RidgePath, scores_of
from stillgraph.tasks import Task

_MOST_SHARED_SCORES = 2**25  # up to this many scores are computed in one pass and kept


def ridge_for(encoder: TransformerMixin, penalties: tuple[float, ...], per_sample: bool) -> Ridge:
    members = int(encoder.ensemble) if isinstance(encoder, Network) else 1
    return Ridge(penalties, per_sample=per_sample, members=members)


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    kind = "linear"
    refits = True
    encoder: TransformerMixin
    readout: Ridge  # it and the path have one penalty
    path: RidgePath

    def read(self, features: np.ndarray) -> np.ndarray:
        return self.path.scores(features)[:, 0]

    def state(self) -> tuple[Json, Arrays]:
        arrays = {"readout.weights": self.path.weights, "readout.intercept": self.path.intercept}
        return {"penalty_": self.penalty, "per_sample": self.readout.per_sample}, arrays

    @classmethod
    def restored(cls, encoder: TransformerMixin, content: Json, arrays: Arrays) -> Self:
        penalties = (content["penalty_"],)
        path = RidgePath(penalties, arrays["readout.weights"], arrays["readout.intercept"])
        return cls(encoder, ridge_for(encoder, penalties, content["per_sample"]), path)

    @property
    def penalty(self) -> float:
        return self.path.penalties[0]

    def refitter(self, graph: Graph, features: np.ndarray, train: np.ndarray) -> Model:
        return Encoded(self.encoder, features, self.readout)

    def breakdown(
        self, inputs: Inputs, without: Collection[str] = (), rows: Rows = ALL
    ) -> Breakdown:
        features = self.features(inputs)
        scaled = cache(lambda: StandardScaler().fit_transform(features[:]))

        def distances(rows: np.ndarray) -> np.ndarray:
            return euclidean_distances(scaled()[rows], scaled(), squared=True)

        scores = self.path.scores(features, np.arange(len(features))[rows])[:, 0]
        return Breakdown({WHOLE: scores}, features=features.__getitem__, distances=distances)

    @property
    def ridge(self) -> tuple[Ridge, RidgePath]:
        return self.readout, self.path


@dataclass(frozen=True)
class Encoded(Model):
    """A readout on features that are already computed, and so may be fitted again and again."""

    gives: ClassVar[type[Linear]] = Linear
    encoder: TransformerMixin  # fitted
    features: np.ndarray  # or rows that are computed on demand
    readout: Ridge

    @property
    def variants(self) -> int:
        return len(self.readout.penalties)

    @property
    def cheap(self) -> bool:
        return isinstance(self.features, np.ndarray)

    def only(self, variant: int) -> Self:
        penalties = (self.readout.penalties[variant],)
        return replace(self, readout=replace(self.readout, penalties=penalties))

    def features_of(self, predictor: Predictor, inputs: Inputs) -> np.ndarray:
        return self.features

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, trains = Stopwatch(), [split.train for split in splits]
        weights = [task.sample_weight(targets, train) for train in trains]
        paths = self.readout.fit(self.features, targets, trains, weights)
        scorers: list[Callable[[np.ndarray], np.ndarray]]
        scorers = [partial(path.scores, self.features) for path in paths]
        few = len(paths) * len(targets) * paths[0].intercept.size <= _MOST_SHARED_SCORES
        if few and isinstance(self.features, np.ndarray):
            scorers = [own.__getitem__ for own in scores_of(paths, self.features)]
        fitted = [
            Fitted(scorer, partial(self._predictor, path), path=path)
            for scorer, path in zip(scorers, paths, strict=True)
        ]
        watch.lap("readout")
        return Fit(fitted, watch.seconds, self.encoder, self.features)

    def _predictor(self, path: RidgePath, variant: int) -> Predictor:
        return self.gives(self.encoder, self.only(variant).readout, path.only(variant))
