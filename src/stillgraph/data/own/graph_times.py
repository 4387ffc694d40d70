"""Whole graphs that have a time: each keeps only the edges that it had by then."""

import logging

import numpy as np

from stillgraph.data.own.durations import duration
from stillgraph.data.own.options import Options
from stillgraph.data.own.table import Tables, key
from stillgraph.data.own.times import Times, edge_times

log = logging.getLogger(__name__)


def late_edges(
    tables: Tables, columns: tuple[str, ...], owners: np.ndarray, options: Options
) -> np.ndarray:
    """Whether each edge came after its graph's time and the delay.

    `columns` are those of the graphs' and the edges' times, and `owners` each edge's graph.
    """
    graphs, edges = tables.graphs, tables.edges
    of_graphs = None if graphs is None else graphs.find(None, [key(columns[0])])
    of_edges = edges.find(None, [key(columns[1])])
    if graphs is None or of_graphs is None or of_edges is None:
        log.warning("%s: with no %r and %r to compare, all edges count", edges.source, *columns)
        return np.zeros(len(edges), bool)
    times = Times.of(graphs, of_graphs)
    limits = times.values + duration("--delay", options.delay, times.per_day)
    limits = np.r_[limits, np.nan][np.minimum(owners, len(graphs))]  # some graphs have no row
    late = ~(edge_times(edges, of_edges, times) <= limits) & ~np.isnan(limits)
    if late.any():
        log.warning(
            "%s: left out %d edge(s) from after their graph's time", edges.source, late.sum()
        )
    return late
