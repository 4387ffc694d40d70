"""Scores for any graph, never from a readout that no longer fits the states."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from stillgraph.encoders.outside import features_of
from stillgraph.errors import StillgraphError
from stillgraph.estimators import matching
from stillgraph.evaluation.validation import Labelled
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph
from stillgraph.models.untrained import Encoded, Untrained
from stillgraph.readout.ridge import RidgePath
from stillgraph.tasks import Task

_MOST_FLIPS = 0.01  # of the known nodes' predictions, for the states to count as the fitted ones
# How far a new graph's scores may spread, and their mean move, in units of the fitted spread.
_MOST_SPREAD, _MOST_SHIFT = 1.5, 0.5
_LIKE_DEGREE = 0.15


@dataclass(frozen=True)
class FittedGraph:
    """What a node estimator remembers of its graph."""

    fingerprint: str
    ids: list[str] | None
    signatures: np.ndarray
    degree: float  # the mean, weighted
    scores: np.ndarray  # [nodes, outputs]
    labels: np.ndarray  # as the task takes them; missing for all but the training nodes
    held_out: float  # `held_out_score` when it was fitted

    def __setstate__(self, state: dict[str, object]) -> None:
        """Pickles of the first release call the labels `codes`."""
        vars(self).update({"labels" if key == "codes" else key: state[key] for key in state})


@dataclass(frozen=True)
class Guard:
    fitted: FittedGraph
    model: Untrained  # with the fitted encoder and the chosen penalty
    task: Task
    path: RidgePath
    carries_over: bool

    def scores(self, graph: Graph, ids: list[str] | None) -> np.ndarray:
        fitted, rows = self.fitted, self._rows(graph, ids)
        known = rows >= 0
        whole = known.all() and len(rows) == graph.nodes
        if whole and matching.fingerprint_in_order(graph, rows) == fitted.fingerprint:
            return fitted.scores[rows.argsort()]  # computing them again could round otherwise

        states = features_of(self.model.encoder, graph)
        scores = self.path.scores(states)[:, 0]
        flips = self.task.disagree(fitted.scores[known], scores[rows[known]])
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
        task, labels = self.task, self.task.blank(self.fitted.labels, graph.nodes)
        labels[rows[rows >= 0]] = self.fitted.labels[rows >= 0]
        train, trained = np.flatnonzero(task.known(labels)), task.known(self.fitted.labels).sum()
        present = f"{len(train):,} of the {trained:,} training nodes"
        if len(train) < min(100, trained / 2) or not task.covers(labels[train], self.fitted.labels):
            return None, f"this one has only {present}, too few to refit on every {task.output}"
        states = self.model.features_to_refit(graph, states, train)
        data = Labelled(graph, labels, task)
        encoded = Encoded(self.model.encoder, states, self.model.readout)
        # Another graph may use the same ids. Its states would then say nothing about the labels.
        now, then = held_out_score(encoded, data), self.fitted.held_out
        metric = task.metric(task.skill_metric)
        later, first = (metric.shown(score) + metric.unit for score in (now, then))
        change = f"held-out {metric.title} {later}, and {first} at first"
        if now < min(then - 0.05, (then + task.chance) / 2):
            return None, f"a refit on the {present} that this one seems to have fails ({change})"
        warnings.warn(
            f"on this changed graph the stored readout changes {100 * flips.mean():.0f} % of the "
            f"known nodes' predictions; refitted it on {present} ({change})",
            stacklevel=5,
        )
        return data.fit_readout(encoded, train, self.model.penalties[0]).scores(states)[:, 0], ""

    def _check_new_graph(self, graph: Graph, scores: np.ndarray, obstacle: str) -> None:
        if not self.carries_over:
            raise StillgraphError(
                f"the model holds only on the graph that it was fitted on, and {obstacle}; fit on "
                "this graph, or fit a model that carries over (--inductive, or a radius below 1)"
            )
        units = self.task.units(self.fitted.scores)
        fitted, scores = self.fitted.scores / units, scores / units
        centre, degree = fitted.mean(axis=0), mean_degree(graph)
        spread, shift, unit = (
            np.sqrt(np.square(values - centre).mean()) + 1e-9
            for values in (scores, scores.mean(axis=0), fitted)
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
            what = "mix of classes" if self.task.output == "class" else f"mean {self.task.output}"
            warnings.warn(
                "this graph's mean scores are far from the fitted one's; unless its "
                f"{what} really is that different, do not rely on the predictions",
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


def held_out_score(model: Encoded, data: Labelled) -> float:
    """The task's skill metric on a fifth of the labelled rows, of a readout fitted on the rest."""
    fold = data.folds(np.flatnonzero(data.task.known(data.labels)))[:1]
    return data.validate(model, fold, data.task.metric(data.task.skill_metric)).score
