"""Recommended and scored links, as tables with the user's own ids."""

import numpy as np
import pandas as pd

from stillgraph.data.own.link_queries import PairTimes
from stillgraph.data.own.table import listing
from stillgraph.errors import StillgraphError
from stillgraph.graph.links import Links
from stillgraph.models.links.base import Scorer
from stillgraph.persistence.link_model import LinkModel


def top_table(
    model: LinkModel, scorer: Scorer, ids: np.ndarray, k: int, sources: np.ndarray | None
) -> pd.DataFrame:
    """`source`, `target`, `score` and `rank`, for the nodes in these rows or else for all."""
    if sources is not None:
        _refuse_items(scorer.links, ids, sources)
    targets, scores = model.top_k(scorer, min(k, len(ids)), sources)
    rows, places = np.nonzero(targets >= 0)
    starts = rows if sources is None else sources[rows]
    columns = {"source": ids[starts], "target": ids[targets[rows, places]]}
    return pd.DataFrame(columns | {"score": scores[rows, places], "rank": places + 1})


def pair_table(
    model: LinkModel, scorer: Scorer, ids: np.ndarray, pairs: np.ndarray, dated: PairTimes | None
) -> pd.DataFrame:
    """`source`, `target`, `score`, and `linked`, which says whether the graph has the link.

    Both are as of a pair's time. It is repeated as `time`, and a blank one stands for now.
    """
    links, linked = scorer.links, scorer.links.contains(pairs)
    columns, times = {"source": ids[pairs[0]], "target": ids[pairs[1]]}, None
    if dated is not None and links.rows.times is not None:
        now = np.nextafter(links.latest, np.inf)
        times = np.where(np.isnan(dated.values), now, dated.values)
        linked = links.met_before(pairs, times)
        columns["time"] = dated.written
    return pd.DataFrame(
        columns | {"score": model.scores_of(scorer, pairs, times), "linked": linked}
    )


def _refuse_items(links: Links, ids: np.ndarray, sources: np.ndarray) -> None:
    if links.directed and len(items := sources[links.side_of(sources) == 1]):
        raise StillgraphError(
            f"items get no lists, and the graph has {listing(ids[items].tolist())} only as a "
            "target; ask for users, which are the sources of the edges"
        )
