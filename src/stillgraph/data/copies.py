"""Find the rows that are copies of each other, and so must not be tested on one another."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.graph.hashing import mix, row_hashes
from stillgraph.graph.structure import Graph, Inputs, Matrix

_COMMON = 0.1  # equal rows that make up more than this share are a kind of row, and no copies
_BEYOND_CHANCE = 4  # how many times more equal rows there must be than chance explains
_MOST_CELLS = 2**23  # that are held at a time
_PROBED_COLUMNS = 8
_ROUNDS = 3  # of the Weisfeiler-Leman hash


def copy_groups(inputs: Inputs, rows: np.ndarray) -> np.ndarray | None:
    """A number for each node or graph, which copies share. None if `rows` hold no copies.

    No label is read.
    """
    if isinstance(inputs, Graph):
        count, hashes = inputs.nodes, _node_hashes(inputs.x, rows)
    else:
        count, hashes = len(inputs), _graph_hashes([inputs[row] for row in rows])
    _, first, kinds, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    others = sizes[kinds] - 1
    copied = (others > 0) & (others < _COMMON * len(rows))
    if copied.any() and isinstance(inputs, Graph):
        expected = len(rows) * _chances(inputs.x, rows)
        rare = expected < 1
        copied &= rare
        if others[copied].sum() <= _BEYOND_CHANCE * expected[rare].sum():
            return None
    if not copied.any():
        return None
    groups = np.arange(count)
    groups[rows[copied]] = rows[first[kinds[copied]]]
    return groups


def _node_hashes(x: Matrix, rows: np.ndarray) -> np.ndarray:
    """A few columns tell most rows apart, so only the others are hashed in full."""
    hashes = row_hashes(x[:, :: x.shape[1] // _PROBED_COLUMNS + 1][rows])
    alike = np.flatnonzero(pd.Index(hashes).duplicated(keep=False))
    step = _MOST_CELLS // x.shape[1] + 1
    for start in range(0, len(alike), step):
        some = alike[start : start + step]
        hashes[some] = mix(row_hashes(x[rows[some]]))
    return hashes


def _graph_hashes(graphs: Sequence[Graph]) -> np.ndarray:
    """The order of a graph's nodes does not change its hash."""
    hashes = np.zeros(len(graphs), np.uint64)
    for number, graph in enumerate(graphs):
        colours, (sources, targets) = mix(row_hashes(graph.x)), graph.edges
        marks = np.ones(len(sources), np.uint64)
        for values in (graph.weights, graph.types):
            if values is not None:
                marks = mix(marks + values.astype(np.float64).view(np.uint64))
        for _ in range(_ROUNDS):
            np.add.at(colours, sources, mix(colours[targets] + marks))
            colours = mix(colours)
        hashes[number] = colours.sum()
    return hashes


def _chances(x: Matrix, rows: np.ndarray) -> np.ndarray:
    """How likely a draw of independent columns is to give each row, by the fullest columns."""
    filled = np.ravel((x[rows[: _MOST_CELLS // x.shape[1] + 1]] != 0).sum(axis=0))
    most = max(_PROBED_COLUMNS, _MOST_CELLS // len(rows))
    table = x[:, np.argsort(-filled, kind="stable")[:most]][rows]
    chances = np.ones(len(rows))
    for column in (sp.csr_array(table).toarray() if sp.issparse(table) else table).T:
        values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        chances *= counts[codes] / len(rows)
        if len(values) > 1 / _COMMON:
            # Measurements take few of the values that their precision allows, unlike counts.
            gaps = np.diff(values)
            chances[counts[codes] <= _COMMON * len(rows)] *= gaps.min() / np.median(gaps)
    return chances
