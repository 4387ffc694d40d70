"""Scores for any graph, never from a readout that no longer fits the states."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from stillgraph.encoders import Mixture
from stillgraph.errors import StillgraphError
from stillgraph.estimators import matching
from stillgraph.estimators.validation import Readout, dealt_folds
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph
from stillgraph.readout.ridge import RidgePath

_MOST_FLIPS = 0.01  # of the known nodes' predictions, for the states to count as the fitted ones
# How far a new graph's scores may spread, and their mean move, in units of the fitted spread.
_MOST_SPREAD, _MOST_SHIFT = 1.5, 0.5
_LIKE_DEGREE = 0.15


@dataclass(frozen=True)
class FittedGraph:
    """What a node classifier remembers of its graph."""

    fingerprint: str
    ids: list[str] | None
    signatures: np.ndarray
    degree: float  # the mean, weighted
    scores: np.ndarray  # [nodes, classes]
    codes: np.ndarray  # [nodes]: each training node's class number, and -1 for the others
    held_out: float  # `held_out_score` when it was fitted


@dataclass(frozen=True)
class Guard:
    fitted: FittedGraph
    encoder: Any
    readout: Readout
    path: RidgePath
    carries_over: bool

    def scores(self, graph: Graph, ids: list[str] | None) -> np.ndarray:
        fitted, rows = self.fitted, self._rows(graph, ids)
        known = rows >= 0
        whole = known.all() and len(rows) == graph.nodes
        if whole and matching.fingerprint_in_order(graph, rows) == fitted.fingerprint:
            return fitted.scores[rows.argsort()]  # computing them again could round otherwise

        states = self.encoder.transform(graph)
        scores = self.path.scores(states)[:, 0]
        flips = fitted.scores[known].argmax(axis=1) != scores[rows[known]].argmax(axis=1)
        if 2 * known.sum() < graph.nodes or flips.mean() > _MOST_FLIPS:
            refitted, obstacle = self._refit(graph, states, rows, flips)
            if refitted is None:
                self._check_new_graph(graph, scores, obstacle)
                return scores
            scores = refitted
        self._warn_of_unknown_parts(graph, rows[known])
        return scores

    def _rows(self, graph: Graph, ids: list[str] | None) -> np.ndarray:
        if ids is not None and self.fitted.ids is not None:
            return matching.match_ids(self.fitted.ids, ids)
        return matching.match_signatures(self.fitted.signatures, matching.signatures(graph))

    def _refit(
        self, graph: Graph, states: np.ndarray, rows: np.ndarray, flips: np.ndarray
    ) -> tuple[np.ndarray | None, str]:
        """Scores from the stored training labels, or else why there are none."""
        trained, codes = self.fitted.codes >= 0, np.full(len(states), -1)
        codes[rows[rows >= 0]] = self.fitted.codes[rows >= 0]
        train, penalty = np.flatnonzero(codes >= 0), self.path.penalties[0]
        present = f"{len(train):,} of the {trained.sum():,} training nodes"
        enough = len(train) >= min(100, trained.sum() / 2)
        if not enough or len(np.unique(codes[train])) < self.readout.classes:
            return None, f"this one has only {present}, too few to refit on every class"
        if isinstance(self.encoder, Mixture):
            states = self.encoder.anchored_again(graph, train)
        # Another graph may use the same ids. Its states would then say nothing about the labels.
        now, then = held_out_score(self.readout, states, codes, penalty), self.fitted.held_out
        change = f"held-out balanced accuracy {100 * now:.0f} %, and {100 * then:.0f} % at first"
        if now < min(then - 0.05, (then + 1 / self.readout.classes) / 2):
            return None, f"a refit on the {present} that this one seems to have fails ({change})"
        warnings.warn(
            f"on this changed graph the stored readout flips {100 * flips.mean():.0f} % of the "
            f"known nodes' predictions; refitted it on {present} ({change})",
            stacklevel=5,
        )
        (path,) = self.readout.paths(states, codes, [train], penalty)
        return path.scores(states)[:, 0], ""

    def _check_new_graph(self, graph: Graph, scores: np.ndarray, obstacle: str) -> None:
        if not self.carries_over:
            raise StillgraphError(
                f"the model holds only on the graph that it was fitted on, and {obstacle}; fit on "
                "this graph, or fit a model that carries over (--inductive, or a radius below 1)"
            )
        centre, degree = self.fitted.scores.mean(axis=0), mean_degree(graph)
        spread, shift, unit = (
            np.sqrt(np.square(values - centre).mean()) + 1e-9
            for values in (scores, scores.mean(axis=0), self.fitted.scores)
        )
        shifted = shift > unit * max(_MOST_SHIFT, 2 / np.sqrt(graph.nodes))
        other_degree = abs(degree - self.fitted.degree) > _LIKE_DEGREE * self.fitted.degree
        if spread > _MOST_SPREAD * unit or (shifted and other_degree):
            raise StillgraphError(
                "this graph's degrees or features are unlike the fitted one's (mean degree "
                f"{degree:.3g} against {self.fitted.degree:.3g}), which puts its scores out of "
                f"range, and {obstacle}; fit on this graph"
            )
        if shifted:
            warnings.warn(
                "this graph's mean scores are far from the fitted one's; unless its mix of classes "
                "really is that different, do not rely on the predictions",
                stacklevel=5,
            )

    def _warn_of_unknown_parts(self, graph: Graph, known: np.ndarray) -> None:
        if not self.carries_over:
            _, part = connected_components(adjacency(graph, "out"), directed=False)
            if apart := int((~np.isin(part, part[known])).sum()):
                warnings.warn(
                    f"{apart:,} new node(s) have no path to the fitted graph, and this model does "
                    "not carry over to new graphs; do not rely on their predictions",
                    stacklevel=5,
                )


def mean_degree(graph: Graph) -> float:
    return float(adjacency(graph, "out").sum() / graph.nodes)


def held_out_score(
    readout: Readout, states: np.ndarray, codes: np.ndarray, penalty: float
) -> float:
    """The balanced accuracy on a fifth of the labelled rows, of a readout fitted on the rest."""
    fold = dealt_folds(codes, np.flatnonzero(codes >= 0))[:1]
    return readout.validate(states, codes, fold, penalty, "balanced_accuracy").score
