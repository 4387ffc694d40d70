"""The columns that the trees get without any label: features, structure, and their aggregates."""

import numpy as np

from stillgraph.encoders.scaling import dense
from stillgraph.encoders.views.context import Context
from stillgraph.models.auto.prior import components, featureless
from stillgraph.models.auto.stacking.neighbours import Neighbours, by_direction, either_way

_MOST_AGGREGATED = 48  # with more features, their principal components are aggregated
_MOST_OWN, _MOST_IN_TABLE = 400, 128
_MOST_WEDGES = 2e8  # paths of two edges, which counting the triangles has to visit
_BLOCK_ROWS = 1024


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
        return np.sort(np.argsort(-(x != 0).sum(axis=0), kind="stable")[:_MOST_IN_TABLE])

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
    around, rank = context.shared(either_way), np.ones((context.graph.nodes, 1), np.float32)
    for _ in range(20):
        rank = 0.15 + 0.85 * around.sum(rank / np.where(around.degrees > 0, around.degrees, 1))
    columns = [*(np.log1p(each.degrees) for each in context.shared(by_direction)), rank]
    wedges = np.square(np.diff(around.links.indptr), dtype=np.float64).sum()
    if context.fitted("triangles", lambda: np.array([wedges <= _MOST_WEDGES]))[0]:
        columns.append(_clustering(around)[:, None])
    return np.hstack(columns)


def _clustering(around: Neighbours) -> np.ndarray:
    links = around.links.astype(bool).astype(np.float32)
    blocks = (links[i : i + _BLOCK_ROWS] for i in range(0, links.shape[0], _BLOCK_ROWS))
    closed = np.concatenate([((block @ links) * block).sum(axis=1) for block in blocks])
    counts = links.sum(axis=1)
    return closed / (counts * (counts - 1)).clip(1)
