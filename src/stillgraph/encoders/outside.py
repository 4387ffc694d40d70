"""Calling an encoder that may be the user's own, which takes PyTorch Geometric's `Data`."""

import numpy as np
from sklearn.base import TransformerMixin

from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.scaling import dense
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Graph, Inputs, row_count
from stillgraph.graph.validation import DataLike, as_array


def features_of(encoder: TransformerMixin, inputs: Inputs, *, fit: bool = False) -> np.ndarray:
    """`transform`, or with `fit`, `fit_transform`. One that `streams` gives rows on demand."""
    if isinstance(encoder, BuiltinEncoder):
        return encoder.rows(inputs, fit=fit)
    call = encoder.fit_transform if fit else encoder.transform
    features, rows = as_array(dense(call(_as_data(inputs)))), row_count(inputs)
    numbers = features.ndim == 2 and features.size and features.dtype.kind in "biuf"
    if not numbers or len(features) != rows:
        raise StillgraphError(
            f"{type(encoder).__name__} gave {features.dtype} of shape {list(features.shape)}; "
            f"its transform must give {rows} rows of finite numbers"
        )
    if not np.isfinite(features).all():
        row = np.isfinite(features).all(axis=1).argmin()
        raise StillgraphError(f"{type(encoder).__name__} gave NaN or infinity, first in row {row}")
    return features


def _as_data(inputs: Inputs) -> DataLike:
    from stillgraph.encoders.pyg import as_data  # slow to import; our own encoders do without it

    return as_data(inputs) if isinstance(inputs, Graph) else list(map(as_data, inputs))
