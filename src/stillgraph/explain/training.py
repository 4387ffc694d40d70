"""The training rows that resemble a row, and how far each of them moves its scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.neighbors import NearestNeighbors

from stillgraph.explain.columns import centres
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.models.base import Predictor
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.resources import require_memory
from stillgraph.tasks import Task

_CANDIDATES = 10
_CHUNK_ROWS = 256


@dataclass(frozen=True)
class FittedGraphs:
    """What a model of graphs remembers of its training rows, in order to give reasons."""

    centres: np.ndarray  # of the nodes' features
    labels: np.ndarray  # of the graphs that are a mixture's landmarks; otherwise empty
    ids: list[str]  # of those graphs

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        graphs: list[Graph],
        labels: np.ndarray,
        train: np.ndarray,
        ids: Sequence[str] | None,
    ) -> "FittedGraphs":
        rows = predictor.landmark_rows
        x, names = stacked_features([graphs[row] for row in train]), ids or range(len(graphs))
        return cls(centres(x), labels[rows], [str(names[row]) for row in rows])


@dataclass(frozen=True)
class TrainingRows:
    ids: np.ndarray
    labels: np.ndarray  # as the task takes them
    features: np.ndarray  # as the readout takes them


def similar_rows(
    features: np.ndarray, training: TrainingRows, readout: Ridge, path: RidgePath, task: Task
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For chunks of rows, their nearest training rows and what those add to their scores.

    These are [rows, candidates] and [rows, candidates, outputs]. Where H turns the training targets
    into scores, leaving out row j lowers the score of row v by H_vj residual_j / (1 - H_jj).
    """
    targets = task.targets(training.labels)
    weights = task.sample_weight(targets)
    weights = np.ones(len(targets)) if weights is None else weights
    centre = (weights / weights.sum()).astype(np.float32) @ training.features
    scale = np.ones_like(centre)
    if readout.standardise:
        deviation = training.features.std(axis=0)
        scale = np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-7)
    known = (training.features - centre) * scale.astype(np.float64)
    penalty = path.penalties[0] * readout.members * (len(known) if readout.per_sample else 1)
    slopes, shares = _slopes(known, weights, penalty), weights / weights.sum()
    residuals = targets - path.scores(training.features)[:, 0]
    if readout.prior_shift:  # it only moves the intercept
        residuals -= np.average(residuals, axis=0, weights=weights)
    leverage = np.einsum("rf,rf->r", known, slopes) + shares
    errors = np.nan_to_num(residuals) / (1 - leverage).clip(1e-6)[:, None]
    search = NearestNeighbors(n_neighbors=min(_CANDIDATES, len(known)), algorithm="brute")
    search.fit(known.astype(np.float32))
    for start in range(0, len(features), _CHUNK_ROWS):
        points = (features[start : start + _CHUNK_ROWS] - centre) * scale
        nearest = search.kneighbors(points, return_distance=False)
        hat = np.einsum("rf,rcf->rc", points, slopes[nearest]) + shares[nearest]
        yield nearest, hat[..., None] * errors[nearest]


def _slopes(z: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    """W Z (Zᵀ W Z + penalty I)⁻¹: how the readout's weights follow each training row's target."""
    rows, width = z.shape
    work = f"comparing rows with {rows:,} training rows"
    require_memory(8 * min(rows, width) ** 2 + 24 * z.size, work, "leave out --explain")
    roots = np.sqrt(weights)[:, None]
    design = z * roots
    gram = design @ design.T if rows <= width else design.T @ design
    gram[np.diag_indices_from(gram)] += penalty + 1e-12 * gram.trace()
    factor = cho_factor(gram, overwrite_a=True)
    return roots * (cho_solve(factor, design) if rows <= width else cho_solve(factor, design.T).T)
