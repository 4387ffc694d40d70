"""Recommended and scored links, as tables with the user's own ids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stillgraph.checks import check_integer
from stillgraph.data.own.link_queries import read_pairs, read_sources
from stillgraph.data.own.link_reading import read_links
from stillgraph.data.own.options import Options
from stillgraph.data.own.sources import Source
from stillgraph.errors import StillgraphError
from stillgraph.estimators.links import LinkPredictor
from stillgraph.graph.validation import GraphLike

TOP = 10


def link_table(
    model: LinkPredictor,
    edges: Source,
    nodes: Source = None,
    *,
    top: int | None = None,
    sources: Sequence[object] | None = None,
    pairs: Source = None,
) -> pd.DataFrame:
    """The `pair_table` of a table of `pairs`, or else the `top_table` of these ids or of all.

    The tables are paths, DataFrames or dicts of columns. They are read as the fitted ones were.
    """
    if model.encoding_ is None:
        raise StillgraphError("this model was not fitted on tables, so it knows no columns")
    if pairs is not None and (top is not None or sources is not None):
        raise StillgraphError("`pairs` are scored as they are; leave out `top` and `sources`")
    top = TOP if top is None else top
    check_integer("top", top)
    reading = read_links(edges, nodes, Options(), model.encoding_)
    if pairs is not None:
        return pair_table(model, reading.inputs(), reading.ids, read_pairs(reading, pairs))
    rows = None if sources is None else read_sources(reading, sources)
    return top_table(model, reading.inputs(), reading.ids, top, rows)


def top_table(
    model: LinkPredictor, data: GraphLike, ids: np.ndarray, k: int, sources: np.ndarray | None
) -> pd.DataFrame:
    """`source`, `target`, `score` and `rank`, for the nodes in these rows or else for all."""
    targets, scores = model.top_k(data, min(k, len(ids)), sources)
    rows, places = np.nonzero(targets >= 0)
    starts = rows if sources is None else sources[rows]
    columns = {"source": ids[starts], "target": ids[targets[rows, places]]}
    return pd.DataFrame(columns | {"score": scores[rows, places], "rank": places + 1})


def pair_table(
    model: LinkPredictor, data: GraphLike, ids: np.ndarray, pairs: np.ndarray
) -> pd.DataFrame:
    """`source`, `target`, `score`, and `linked`, which says whether the graph has the link."""
    scores, linked = model.decision_function(data, pairs), model._read(data).contains(pairs)
    columns = {"source": ids[pairs[0]], "target": ids[pairs[1]]}
    return pd.DataFrame(columns | {"score": scores, "linked": linked})
