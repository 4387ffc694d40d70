"""The training rows that resemble a row, and how far each of them moves its scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from stillgraph.explain.columns import centres
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.models.base import Predictor
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.resources import require_memory
from stillgraph.tasks import Task

_CANDIDATES, _REFITTED = 10, 50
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
    nodes: np.ndarray | None = None  # their rows in the graph; graphs are a mixture's landmarks


@dataclass(frozen=True)
class Similar:
    """Some rows' nearest training rows, and what those add to their scores."""

    nearest: np.ndarray  # [rows, candidates]
    effects: np.ndarray  # [rows, candidates, outputs]


class Refits:
    """What a ridge readout would give without one of its training rows.

    `features` gives those of any training rows, by their places among the `labels`.
    """

    def __init__(
        self,
        features: Callable[[np.ndarray], np.ndarray],
        labels: np.ndarray,
        readout: Ridge,
        path: RidgePath,
        task: Task,
    ) -> None:
        self._features, self._path, self._targets = features, path, task.targets(labels)
        count, weights = len(labels), task.sample_weight(self._targets)
        self._weights = np.ones(count) if weights is None else weights
        if readout.prior_shift and weights is None:  # it only moves the intercept
            self._targets = self._targets - readout.prior_shift * np.nanmean(self._targets, axis=0)
        self._penalty = path.penalties[0] * readout.members * (count if readout.per_sample else 1)
        self._scale = np.ones(len(path.weights), np.float32)
        if readout.standardise:
            deviation = features(np.arange(count)).std(axis=0)
            self._scale = np.divide(1, deviation, out=0 * deviation, where=deviation > 1e-7)

    def among_all(self, features: np.ndarray) -> Iterator[Similar]:
        """For chunks of the rows that have these features."""
        every = np.arange(len(self._targets))
        return self._among(every, self._features(every), features)

    def among_nearest(self, features: np.ndarray, distances: np.ndarray) -> Iterator[Similar]:
        """For each row, if only the dual weights of its nearest training rows are fitted again.

        `distances` is [rows, training rows].
        """
        count = min(_REFITTED, distances.shape[1])
        pools = distances.argpartition(count - 1, axis=1)[:, :count]
        for own, pool, known in zip(
            features, pools, np.split(self._features(pools.ravel()), len(pools)), strict=True
        ):
            yield from self._among(pool, known, own[None])

    def _among(
        self, pool: np.ndarray, pooled: np.ndarray, features: np.ndarray
    ) -> Iterator[Similar]:
        """`pooled` holds the features of the `pool`. Where H turns its targets into scores, leaving
        out its row j lowers the score of row v by H_vj residual_j / (1 - H_jj)."""
        weights = self._weights[pool]
        shares = weights / weights.sum()
        centre = shares.astype(np.float32) @ pooled
        known = (pooled - centre) * self._scale.astype(np.float64)
        slopes = _slopes(known, weights, self._penalty)
        residuals = self._targets[pool] - self._path.scores(pooled)[:, 0]
        leverage = np.einsum("rf,rf->r", known, slopes) + shares
        errors = np.nan_to_num(residuals) / (1 - leverage).clip(1e-6)[:, None]
        narrow, count = known.astype(np.float32), min(_CANDIDATES, len(pool))
        squares = np.einsum("rf,rf->r", narrow, narrow)
        for start in range(0, len(features), _CHUNK_ROWS):
            points = (features[start : start + _CHUNK_ROWS] - centre) * self._scale
            nearest = (squares - 2 * points @ narrow.T).argpartition(count - 1, axis=1)[:, :count]
            hat = np.einsum("rf,rcf->rc", points, slopes[nearest]) + shares[nearest]
            yield Similar(pool[nearest], hat[..., None] * errors[nearest])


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
