"""Each source's best targets: a ranker's shortlist, put in the order of one system's scores."""

import numpy as np

from stillgraph.models.links.base import Scorer

_PAIRS = 1_000_000  # that are scored for a whole graph, unless that leaves too few for a node


def default_length(scorer: Scorer, k: int) -> int:
    return max(_PAIRS // scorer.links.nodes, scorer.least_length, 4 * k)


def top_k(
    scorer: Scorer,
    sources: np.ndarray,
    k: int,
    length: int,
    system: int = 0,
    times: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Targets and scores, [sources, k]. A row that runs out of targets ends in -1 and NaN.

    `system` is a place in the ranker's `systems`, and `times` has an entry for each source.
    """
    targets, scores = np.full((len(sources), k), -1), np.full((len(sources), k), np.nan)
    for rows, ends in scorer.shortlists(sources, length, times):
        pairs = np.array([sources[rows], ends])
        found = scorer.scores(pairs, None if times is None else times[rows])[:, system]
        order = np.lexsort((scorer.links.seeds[ends], -found, rows))  # seeds break ties
        rows, ends, found = rows[order], ends[order], found[order]
        ranks = np.arange(len(rows)) - rows.searchsorted(rows)
        cells = rows[ranks < k], ranks[ranks < k]
        targets[cells], scores[cells] = ends[ranks < k], found[ranks < k]
    return targets, scores
