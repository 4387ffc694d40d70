"""The columns that the trees get without any label: features, structure, and their aggregates."""

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.scaling import dense
from stillgraph.encoders.views.context import Context
from stillgraph.models.auto.prior import components, featureless
from stillgraph.models.auto.stacking.neighbours import Neighbours, by_direction, either_way

_MOST_AGGREGATED = 48  # with more features, their principal components are aggregated
_MOST_OWN, _MOST_IN_TABLE, _MOST_WORDS = 400, 128, 512
_MOST_WEDGES = 2e8  # paths of two edges, up to which the triangles are counted
_BLOCK_ROWS = 1024
_RANK_STEPS = 20


def summary(context: Context) -> np.ndarray:
    """A few columns that stand for a node's features."""
    if context.x.shape[1] <= _MOST_AGGREGATED:
        return context.x
    if context.has_words and (others := context.beside_words()).shape[1] <= _MOST_AGGREGATED:
        return np.hstack([others, context.shared(components)])
    return context.shared(components)


def own_columns(context: Context) -> np.ndarray:
    """The summary, and beside it any further features that are no words."""
    columns = [context.shared(summary)]
    if not context.counts:
        x = context.beside_words() if context.has_words else context.x
        columns += [x] if _MOST_AGGREGATED < x.shape[1] <= _MOST_OWN else []
    return np.hstack(columns)


def is_table(context: Context) -> bool:
    """Whether the features are columns that trees can use, and not only words."""
    words = context.counts and context.graph.features > _MOST_OWN
    return not words and not context.shared(featureless)


def table_columns(context: Context) -> np.ndarray:
    """The features that are most often not 0, unmixed, so that one split can test one column."""
    x = context.graph.compact_x

    def fullest() -> np.ndarray:
        most = _MOST_IN_TABLE if is_table(context) else _MOST_WORDS
        return np.sort(np.argsort(-(x != 0).sum(axis=0), kind="stable")[:most])

    return dense(x[:, context.fitted("table_columns", fullest)])


def aggregates(context: Context) -> np.ndarray:
    """The neighbours' mean, sum, deviation, minimum and maximum, and the mean two hops away."""
    structure = _structure(context)
    values = np.hstack([context.shared(summary), structure], dtype=np.float32)
    columns = [context.shared(own_columns), structure]
    for around in context.shared(by_direction):
        mean = around.mean(values)
        deviation = np.sqrt((around.mean(values**2) - mean**2).clip(0)).round(2)
        columns += [mean, around.sum(values), deviation, around.extremes(values), around.mean(mean)]
    return np.hstack(columns, dtype=np.float32)


def _structure(context: Context) -> np.ndarray:
    """The log degrees, PageRank with mean 1, and the clustering coefficient."""
    around = context.shared(either_way)
    columns = [*(np.log1p(each.degrees) for each in context.shared(by_direction)), _rank(around)]
    wedges = np.square(np.diff(around.links.indptr), dtype=np.float64).sum()
    if context.fitted("triangles", lambda: np.array([wedges <= _MOST_WEDGES]))[0]:
        columns.append(context.graph.flow.kept(_clustering(around))[:, None])
    return np.hstack(columns)


def _rank(around: Neighbours) -> np.ndarray:
    def shares(_: int, sums: np.ndarray) -> np.ndarray:
        return (0.15 + 0.85 * sums) / around.divisors

    last = around.graph.flow.iterated(around.links, 1 / around.divisors, shares, _RANK_STEPS - 1)
    return 0.15 + 0.85 * around.sum(last)


def _clustering(around: Neighbours) -> np.ndarray:
    """Each edge is turned towards its end with more neighbours. No path of two such edges passes
    through a hub, and each triangle is found once, from its lowest corner."""
    counts, links = np.diff(around.links.indptr), around.links.tocoo()
    nodes = len(counts)
    ranks = np.full(links.shape[1], -1)  # a patch's border has no part in a newcomer's triangles
    ranks[counts.argsort(kind="stable")] = np.arange(nodes)
    rising = ranks[links.row] < ranks[links.col]
    ends = links.row[rising], links.col[rising]
    up = sp.csr_array((np.ones(len(ends[0]), np.float32), ends), (nodes, nodes))
    down, triangles = up.T.tocsr(), np.zeros(nodes)
    for start in range(0, nodes, _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = up[rows]
        from_lowest, from_middle = (block @ up) * block, (down[rows] @ up) * block
        triangles[rows] += from_lowest.sum(axis=1) + from_middle.sum(axis=1)
        np.add.at(triangles, from_lowest.indices, from_lowest.data)
    return (2 * triangles / (counts * (counts - 1.0)).clip(1)).astype(np.float32)
