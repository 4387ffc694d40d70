"""Hashes of nodes. Saved models hold them, so they must never change."""

import numpy as np
import scipy.sparse as sp

from stillgraph.graph.structure import Matrix

_BLOCK_ROWS = 4096


def row_hashes(x: Matrix) -> np.ndarray:
    if x.shape[0] > _BLOCK_ROWS:  # the work takes ten times the memory of the values
        starts = range(0, x.shape[0], _BLOCK_ROWS)
        return np.concatenate([row_hashes(x[start : start + _BLOCK_ROWS]) for start in starts])
    rows = sp.csr_array(x, copy=True)
    rows.eliminate_zeros()
    cells = mix(mix(rows.indices.astype(np.uint64)) + rows.data.view(np.uint32))
    summed = sp.csr_array((cells, rows.indices, rows.indptr), shape=rows.shape)
    return summed @ np.ones(rows.shape[1], np.uint64)


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's output function."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
