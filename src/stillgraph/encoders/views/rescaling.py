"""Make the views indifferent to outliers, heavy tails and the unit of the edges' weights."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from stillgraph.encoders.arrays import Arrays
from stillgraph.graph.structure import Graph, Inputs, Matrix, stacked_features

COUNTS_BELOW = 0.25  # non-negative features that are sparser than this are taken as counts
LEAST_WORDS = 200  # so many columns of counts keep their own scale beside other features
_KNOTS = 128
_SAMPLE = 4000  # rows, for the deviation of a column's bulk
_TAIL = 0.025  # the share of a column, at each end, that is not its bulk
_HEAVY_BELOW = 0.75  # the bulk's share of the deviation: 0.96 if normal, and 0.72 if log-normal
_DWARFED_BELOW = 0.1  # the middle half's range over the deviation, which is 1.35 if normal
_FLAG_SHARE, _FAR = 0.99, 10


def measure_scales(inputs: Inputs) -> Arrays:
    """The median weight, and for each column with heavy tails a monotone, piecewise linear map."""
    graphs, arrays = [inputs] if isinstance(inputs, Graph) else inputs, {}
    weights = np.concatenate([[], *(g.weights for g in graphs if g.weights is not None)])
    if weights.any():
        arrays["weight"] = np.median(weights[weights != 0], keepdims=True)
    x = graphs[0].x if len(graphs) == 1 else stacked_features(graphs)
    if isinstance(x, np.ndarray) and len(columns := _heavy_columns(x)):
        knots, values = zip(*(_map(x[:, column]) for column in columns), strict=True)
        arrays |= {"columns": columns, "knots": np.array(knots), "values": np.array(values)}
    return arrays


def rescaled(inputs: Inputs, scales: Arrays) -> Inputs:
    if not scales:
        return inputs
    if isinstance(inputs, Graph):
        return _with(inputs, _mapped(inputs.x, scales), scales)
    x, ends = _mapped(stacked_features(inputs), scales), np.cumsum([g.nodes for g in inputs])
    return [_with(g, x[end - g.nodes : end], scales) for g, end in zip(inputs, ends, strict=True)]


def word_columns(x: Matrix) -> np.ndarray:
    """The sparse columns with no negative value."""
    sparse = (x != 0).sum(axis=0) < COUNTS_BELOW * x.shape[0]
    return sparse & ((x < 0).sum(axis=0) == 0)


def _heavy_columns(x: np.ndarray) -> np.ndarray:
    if np.count_nonzero(x) < COUNTS_BELOW * x.size and x.min() >= 0:
        return np.arange(0)  # counts are compared by angle, which no outlier upsets
    low, high = x.min(axis=0), x.max(axis=0)
    varied, words = ((x > low) & (x < high)).any(axis=0), word_columns(x)
    columns = np.flatnonzero(varied & ~words if words.sum() >= LEAST_WORDS else varied)
    sample = x[np.random.default_rng(0).permutation(len(x))[:_SAMPLE]][:, columns]
    tail = max(_TAIL, min(1 / len(x), 0.25))
    bulk = sample.clip(*np.quantile(sample, [tail, 1 - tail], axis=0, method="nearest"))
    deviations = np.array([x[:, column].std(dtype=np.float64) for column in columns])
    heavy = bulk.std(axis=0, dtype=np.float64) < _HEAVY_BELOW * deviations
    # A code for "unknown", such as -9999, may fill more than a tail.
    middle = np.ptp(np.quantile(sample, [0.25, 0.75], axis=0), axis=0)
    return columns[heavy | ((middle > 0) & (middle < _DWARFED_BELOW * deviations))]


def _map(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """To the normal scores of the ranks; or to 0 and 1, for a flag with a few wild values."""
    distinct, counts = np.unique(column.astype(np.float64), return_counts=True)
    usual = np.sort(np.lexsort((np.abs(distinct - np.median(column)), -counts))[:2])
    (low, high), others = distinct[usual], np.delete(distinct, usual)
    wild = np.abs(others - low).min() > _FAR * (high - low)
    if wild and counts[usual].sum() >= _FLAG_SHARE * len(column):
        return np.linspace(low, high, _KNOTS), np.linspace(0, 1, _KNOTS)
    scores = ndtri((counts.cumsum() - counts / 2) / len(column))
    kept = scores.searchsorted(np.linspace(scores[0], scores[-1], _KNOTS)).clip(max=len(scores) - 1)
    return distinct[kept], scores[kept]


def _mapped(x: Matrix, scales: Arrays) -> Matrix:
    if "columns" not in scales:
        return x
    x = x.copy() if isinstance(x, np.ndarray) else sp.csr_array(x).toarray()
    for column, *table in zip(scales["columns"], scales["knots"], scales["values"], strict=True):
        x[:, column] = np.interp(x[:, column], *table)
    return x


def _with(graph: Graph, x: Matrix, scales: Arrays) -> Graph:
    if graph.weights is None or "weight" not in scales:
        return graph.with_features(x)
    return replace(graph, x=x, weights=graph.weights / scales["weight"])
