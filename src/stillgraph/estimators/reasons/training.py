"""The training rows that resemble a row, and what each of them adds to its scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.neighbors import NearestNeighbors

from stillgraph.estimators.reasons.columns import centres
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.models.auto.mixture import Mixture
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.tasks import Task

_CANDIDATES = 10
_CHUNK_ROWS = 256


@dataclass(frozen=True)
class FittedGraphs:
    """What an estimator of graphs remembers of its training rows, in order to give reasons."""

    centres: np.ndarray  # of the nodes' features
    labels: np.ndarray  # of the graphs that are a mixture's landmarks; otherwise empty
    ids: list[str]  # of those graphs

    @classmethod
    def of(
        cls,
        encoder: TransformerMixin,
        graphs: list[Graph],
        labels: np.ndarray,
        train: np.ndarray,
        ids: list[str] | None,
    ) -> "FittedGraphs":
        rows = encoder._landmark_rows if isinstance(encoder, Mixture) else train[:0]
        x, names = stacked_features([graphs[row] for row in train]), ids or range(len(graphs))
        return cls(centres(x), labels[rows], [str(names[row]) for row in rows])


@dataclass(frozen=True)
class TrainingRows:
    ids: np.ndarray
    labels: np.ndarray  # as the task takes them
    features: np.ndarray  # as the readout takes them


def similar_rows(
    features: np.ndarray, training: TrainingRows, path: RidgePath, readout: Ridge, task: Task
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For chunks of rows, their nearest training rows and those rows' terms in their scores.

    These are [rows, candidates] and [rows, candidates, outputs]. With centred and scaled features
    z, ridge regression gives row v the score  mean + Σ_j (residual_j / penalty) z_v·z_j.
    """
    targets = task.targets(training.labels)
    weights = task.sample_weight(targets)
    centre = np.average(training.features, axis=0, weights=weights).astype(np.float32)
    scale = np.ones_like(centre)
    if readout.standardise:
        deviation = training.features.std(axis=0)
        scale = np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-7)
    known, duals = (training.features - centre) * scale, _duals(training, path, readout, task)
    search = NearestNeighbors(n_neighbors=min(_CANDIDATES, len(known)), algorithm="brute")
    search.fit(known)
    for start in range(0, len(features), _CHUNK_ROWS):
        points = (features[start : start + _CHUNK_ROWS] - centre) * scale
        nearest = search.kneighbors(points, return_distance=False)
        products = np.einsum("rf,rcf->rc", points, known[nearest])
        yield nearest, products[..., None] * duals[nearest]


def _duals(training: TrainingRows, path: RidgePath, readout: Ridge, task: Task) -> np.ndarray:
    """[training rows, outputs], and 0 at a gap."""
    targets = task.targets(training.labels)
    residuals = targets - path.scores(training.features)[:, 0]
    residuals -= np.ma.masked_invalid(residuals).mean(axis=0).filled(0) * bool(readout.prior_shift)
    if (weights := task.sample_weight(targets)) is not None:
        residuals *= weights[:, None]
    counts = (~np.isnan(targets)).sum(axis=0).clip(1) if readout.per_sample else 1
    return np.nan_to_num(residuals) / (path.penalties[0] * counts * readout.members)
