"""The nodes' own features, scaled and compressed so that two nodes can be compared."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from stillgraph.graph.structure import Matrix

_COMPONENTS = 256
_SAMPLE_ROWS = 20_000
_CLIP = 5.0  # standard deviations, so that one wild value does not decide a distance


@dataclass(frozen=True)
class Content:
    """Sparse counts become TF-IDF, and other features are standardised. It reads no edge."""

    counts: np.ndarray  # [1], whether the features are sparse counts
    shift: np.ndarray  # [features]
    scale: np.ndarray  # [features]
    basis: np.ndarray  # [features, components], with no column if the features never vary
    centre: np.ndarray  # [components]

    @classmethod
    def fit(cls, x: Matrix, rng: np.random.Generator) -> "Content":
        rows = np.sort(rng.permutation(x.shape[0])[:_SAMPLE_ROWS])
        counts, sample = sp.issparse(x) and x.min() >= 0, x[rows]
        if sp.issparse(x):
            shift, scale = np.zeros(x.shape[1]), np.ones(x.shape[1])
            if counts:
                scale = np.log((1 + x.shape[0]) / (1 + (x != 0).sum(axis=0))) + 1
            varies = (x.max(axis=0) != x.min(axis=0)).nnz > 0
        else:
            shift, scale, varies = *_standardisation(sample), np.ptp(sample, axis=0).any()
        shift, scale = shift.astype(np.float32), scale.astype(np.float32)
        scaled = cls(np.array([counts]), shift, scale, np.empty(0), np.empty(0)).scaled(sample)
        basis = _basis(scaled, rng) if varies else np.empty((x.shape[1], 0), np.float32)
        return cls(np.array([counts]), shift, scale, basis, (scaled @ basis).mean(axis=0))

    def scaled(self, x: Matrix) -> Matrix:
        if self.counts[0]:
            return normalize(sp.csr_array(sp.csr_array(x).multiply(self.scale))).sorted_indices()
        if sp.issparse(x) and not self.shift.any():
            x = sp.csr_array(sp.csr_array(x).multiply(self.scale))
            x.data = x.data.clip(-_CLIP, _CLIP)
            return x
        return ((x - self.shift) * self.scale).clip(-_CLIP, _CLIP)

    def compressed(self, scaled: Matrix) -> np.ndarray:
        return scaled @ self.basis - self.centre


def _standardisation(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shift and the scale, which the outer hundredths of a column do not sway."""
    inner = x.clip(*np.quantile(x, [0.01, 0.99], axis=0))
    spread = np.where(np.ptp(inner, axis=0) > 0, inner.std(axis=0), x.std(axis=0, dtype=float))
    spread = np.where(np.isin(x, (0, 1)).all(axis=0), 0.5, spread)  # a rare flag is no outlier
    return inner.mean(axis=0), 1 / np.where(np.ptp(x, axis=0) > 0, spread, np.inf)


def _basis(x: Matrix, rng: np.random.Generator) -> np.ndarray:
    if x.shape[1] <= 16:
        return np.eye(x.shape[1], dtype=np.float32)
    count, seed = min(_COMPONENTS, *x.shape), int(rng.integers(2**31))
    return np.ascontiguousarray(randomized_svd(x, count, n_iter=3, random_state=seed)[2].T, "f4")
