"""Recommended and scored links, as tables with the user's own ids."""

import numpy as np
import pandas as pd

from stillgraph.graph.meetings import Meetings
from stillgraph.graph.validation import GraphLike
from stillgraph.persistence.link_model import LinkModel

TOP = 10


def top_table(
    model: LinkModel, data: GraphLike, ids: np.ndarray, k: int, sources: np.ndarray | None
) -> pd.DataFrame:
    """`source`, `target`, `score` and `rank`, for the nodes in these rows or else for all."""
    targets, scores = model.top_k(model.scorer(data), min(k, len(ids)), sources)
    rows, places = np.nonzero(targets >= 0)
    starts = rows if sources is None else sources[rows]
    columns = {"source": ids[starts], "target": ids[targets[rows, places]]}
    return pd.DataFrame(columns | {"score": scores[rows, places], "rank": places + 1})


def pair_table(
    model: LinkModel, data: GraphLike, ids: np.ndarray, pairs: np.ndarray, times: np.ndarray | None
) -> pd.DataFrame:
    """`source`, `target`, `score`, and `linked`, which says whether the graph has the link.

    Both are as of a pair's time. One of NaN stands for now.
    """
    scorer = model.scorer(data)
    links, linked = scorer.links, scorer.links.contains(pairs)
    if times is not None and links.rows.times is not None:
        now = np.nextafter(links.rows.times.max(initial=-np.inf), np.inf)
        times = np.where(np.isnan(times), now, times)
        linked = Meetings(links).before(pairs, times)
    columns = {"source": ids[pairs[0]], "target": ids[pairs[1]]}
    return pd.DataFrame(
        columns | {"score": model.scores_of(scorer, pairs, times), "linked": linked}
    )
