"""Scaling of the node features, before an encoder reads them."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler, normalize

from stillgraph.graph.structure import Graph, Inputs, Matrix, stacked_features

SCALINGS = ("none", "unit", "standard")


@dataclass(frozen=True)
class Scaler:
    """`unit` gives each row length 1. `standard` standardises the columns that are not 0 or 1."""

    kind: str
    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(cls, kind: str, inputs: Inputs) -> "Scaler":
        if kind != "standard":
            return cls(kind, {})
        x = stacked_features([inputs] if isinstance(inputs, Graph) else inputs)
        found = StandardScaler(with_mean=not sp.issparse(x)).fit(x.astype(np.float64))
        flags = binary_columns(x)
        shift = np.where(flags | sp.issparse(x), 0, found.mean_)  # sparse features stay sparse
        return cls(kind, {"shift": shift, "factor": np.where(flags, 1, 1 / found.scale_)})

    def __call__(self, inputs: Inputs) -> Inputs:
        if self.kind == "none":
            return inputs
        if isinstance(inputs, Graph):
            return inputs.with_features(self.features(inputs.x))
        return [graph.with_features(self.features(graph.x)) for graph in inputs]

    def features(self, x: Matrix) -> Matrix:
        if self.kind != "standard":
            return unit_rows(x) if self.kind == "unit" else x
        shift, factor = self.arrays["shift"], self.arrays["factor"]
        if sp.issparse(x) and not shift.any():
            return sp.csr_array(x @ sp.diags_array(factor), dtype=np.float32)
        return ((dense(x) - shift) * factor).astype(np.float32)


def dense(x: Matrix) -> np.ndarray:
    return cast(sp.csr_array, x).toarray() if sp.issparse(x) else x


def unit_rows(x: Matrix) -> Matrix:
    if sp.issparse(x):
        return sp.csr_array(normalize(x))
    lengths = np.sqrt(np.einsum("rc,rc->r", x, x, dtype=np.float64))
    return x * (1 / np.where(lengths > 1e-30, lengths, 1)).astype(np.float32)[:, None]


def binary_columns(x: Matrix) -> np.ndarray:
    """Which columns hold only 0 and 1."""
    if not isinstance(x, np.ndarray):
        other = x.indices[(x.data != 0) & (x.data != 1)]
        return np.bincount(other, minlength=x.shape[1]) == 0
    return ((x == 0) | (x == 1)).all(axis=0)
