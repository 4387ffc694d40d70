"""Scores for any graph, never from a readout that no longer fits the states."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from stillgraph.drift.changes import Changes, FittedGraph
from stillgraph.drift.profile import mean_degree
from stillgraph.drift.refitting import Refit, refit
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Graph
from stillgraph.models.base import Predictor
from stillgraph.tasks import Task

# Shares of the known nodes' predictions: up to the first the states count as the fitted ones, and
# up to the second the stored readout has not collapsed, whatever a refit on few nodes suggests.
MOST_FLIPS, _FEW_FLIPS = 0.01, 0.1
_MANY_NODES = 100  # on fewer, a collapse may happen to change no prediction
_MOST_MISPLACED = 0.1  # of the nodes, for a warning in place of a refusal
_LEAST_SIMILARITY = 0.5  # of the fitted similarity of neighbours
# How far a new graph's scores may spread, and their mean move, in units of the fitted spread.
_MOST_SPREAD, _MOST_SHIFT = 1.5, 0.5
_LIKE_DEGREE = 0.15
_CHECK_ORDER = "check that each row of features belongs to its node"
_UNLIKE_NEIGHBOURS = "neighbours' features are not related as they were in the fitted graph"


@dataclass(frozen=True)
class Doubt:
    """What to warn of, and the rows whose predictions it makes worthless, if that is sure."""

    warning: str
    rows: np.ndarray = field(default_factory=lambda: np.arange(0))
    cause: str = ""  # as it stands beside each of those rows
    nearby: str = ""  # and beside the nodes around them, if they harm those


@dataclass(frozen=True)
class Guarded:
    predictor: Predictor  # the one that gave the scores, placed on this graph
    scores: np.ndarray
    changes: Changes
    causes: dict[int, str] = field(default_factory=dict)  # of the rows not to be trusted


@dataclass(frozen=True)
class Guard:
    fitted: FittedGraph
    predictor: Predictor
    task: Task
    names: np.ndarray  # of the outputs
    carries_over: bool

    def predict(self, changes: Changes) -> Guarded:
        graph = changes.graph
        placed = self.predictor.placed(changes.rows, graph.nodes)
        if changes.unchanged:  # computing the scores again could round otherwise
            scores = self.predictor.finish_fitted(self.fitted.scores)
            return Guarded(placed, scores[changes.rows.argsort()], changes)
        doubts = list(_check_misplaced(changes))
        first, scores, more, same = self._checked(placed.first_stage, changes, doubted=bool(doubts))
        doubts += more
        used = placed.after(first)
        if used is not first and used.reads_labels and not (same and _mostly_known(changes)):
            used = first
            warning = (
                "this graph is too new for the parts of the model that read the training labels, "
                "so only its kernel model predicts, which may be less accurate and less well "
                "calibrated; for new graphs, fit with --inductive, or with stable=True"
            )
            doubts.append(Doubt(warning))
        if not self.carries_over and len(apart := changes.apart()):
            doubts.append(without_path(apart))
        for doubt in doubts:
            warnings.warn(doubt.warning, stacklevel=5)
        causes = self._causes(doubts, changes, scores)
        return Guarded(used, used.finish(graph, scores), changes, causes)

    def _causes(self, doubts: list[Doubt], changes: Changes, scores: np.ndarray) -> dict[int, str]:
        """A row's own cause comes before a neighbour's, and an earlier one before a later."""
        causes: dict[int, str] = {}
        for doubt in doubts:
            causes = dict.fromkeys(doubt.rows.tolist(), doubt.cause) | causes
        for doubt in doubts:
            if doubt.nearby and self.predictor.reads_edges:
                harmed = self._harmed_by(doubt.rows, changes, scores).tolist()
                causes = dict.fromkeys(harmed, doubt.nearby) | causes
        return causes

    def _harmed_by(self, rows: np.ndarray, changes: Changes, scores: np.ndarray) -> np.ndarray:
        """Their new neighbours, and the known nodes within two hops whose predictions changed."""
        near, known = changes.around(rows), changes.rows[changes.known]
        flipped = known[self.task.disagree(self.fitted.scores[changes.known], scores[known])]
        return np.union1d(np.setdiff1d(near, known), np.intersect1d(changes.around(near), flipped))

    def _checked(
        self, first: Predictor, changes: Changes, doubted: bool
    ) -> tuple[Predictor, np.ndarray, list[Doubt], bool]:
        """The stored first stage or else a refitted one, its scores, what to warn of, and whether
        the known nodes are really the fitted ones."""
        states = first.features(changes.graph)
        scores, known = first.read(states), changes.known
        flips = self.task.disagree(self.fitted.scores[known], scores[changes.rows[known]])
        flipped = float(flips.mean()) if known.any() else 1.0
        alike = _mostly_known(changes) and flipped <= MOST_FLIPS
        if alike and (known.sum() >= _MANY_NODES or not any(self._missing_surroundings(changes))):
            return first, scores, list(self._off_scale(changes, None)), True

        again = refit(changes, states, first, self.task, self.names)
        # Where the stored readout still holds, it is better than one that lacks an output.
        holds = self.carries_over and flipped <= _FEW_FLIPS
        holds = holds and not self._range(changes.graph, scores)[0]
        if again.predictor is None or again.scores is None or (again.loss and holds):
            notes = list(self._check_stored_readout(changes, scores, again, flipped))
            return first, scores, notes, flipped <= _FEW_FLIPS
        # A refit that scores as well as the first fit vouches for the known nodes.
        vouched = np.arange(0) if again.weaker else changes.rows[known]
        doubts = [*self._off_scale(changes, again.train), *_unlike_neighbours(changes, vouched)]
        # Good scores on the training nodes say nothing of the nodes that are in doubt.
        figures = "" if doubted or doubts else f" ({again.figures})"
        if again.weaker:
            figures = f", but it is now far worse ({again.figures}); check the graph, or fit on it"
        if (
            self.predictor.reads_edges
            and 2 * (degree := mean_degree(changes.graph)) < self.fitted.degree
        ):
            warning = (
                f"this graph's mean degree is {degree:.3g}, and the fitted one's was "
                f"{self.fitted.degree:.3g}; check that it has all its edges"
            )
            doubts.append(Doubt(warning))
        note = (
            f"on this changed graph the stored readout changes {100 * flipped:.0f} % of the known "
            f"nodes' predictions; refitted it on {again.account}{figures}"
        )
        doubts += [Doubt(warning) for warning in (note, again.loss) if warning]
        return again.predictor, again.scores, doubts, True

    def _check_stored_readout(
        self, changes: Changes, scores: np.ndarray, again: Refit, flipped: float
    ) -> Iterator[Doubt]:
        """Refuse a graph that is not refitted on, or else yield the warnings for it."""
        graph, missing = changes.graph, list(self._missing_surroundings(changes))
        if not self.carries_over:
            raise StillgraphError(
                f"the model holds only on the graph that it was fitted on, and {again.account}; "
                + ("send the whole graph, " if missing and not again.failed else "")
                + "fit on this graph, or fit a model that carries over (--inductive, or a radius "
                "below 1)"
            )
        out_of_range, shifted = self._range(graph, scores)
        if out_of_range:
            raise StillgraphError(
                "this graph's degrees or features are unlike the fitted one's (mean degree "
                f"{mean_degree(graph):.3g} against {self.fitted.degree:.3g}), which puts its "
                f"scores out of range, and {again.account}; "
                + ("send the whole graph, or " if missing and not again.failed else "")
                + "fit on this graph"
            )
        if again.failed and flipped > _FEW_FLIPS:
            yield from _check_failed_refit(changes, again)
        elif not shifted:  # in a graph of one class, neighbours are as alike as any two nodes
            yield from _unlike_neighbours(changes)
        yield from (causes := [*missing, *self._off_scale(changes, None)])
        if shifted and not causes:
            what = "mix of classes" if self.task.output == "class" else f"mean {self.task.output}"
            yield Doubt(
                "this graph's mean scores are far from the fitted one's; unless its "
                f"{what} really is that different, do not rely on the predictions"
            )

    def _range(self, graph: Graph, scores: np.ndarray) -> tuple[bool, bool]:
        """Whether the scores are out of the fitted range, and whether their mean has moved."""
        units = self.task.units(self.fitted.scores)
        fitted, scores = self.fitted.scores / units, scores / units
        centre, degree = fitted.mean(axis=0), mean_degree(graph)
        spread, shift, unit = (
            np.sqrt(np.square(values - centre).mean()) + 1e-9
            for values in (scores, scores.mean(axis=0), fitted)
        )
        shifted = shift > unit * max(_MOST_SHIFT, 2 / np.sqrt(graph.nodes))
        other_degree = abs(degree - self.fitted.degree) > _LIKE_DEGREE * self.fitted.degree
        return spread > _MOST_SPREAD * unit or (shifted and other_degree), shifted

    def _off_scale(self, changes: Changes, learnt_from: np.ndarray | None) -> Iterator[Doubt]:
        rows = changes.off_scale(learnt_from)
        if not self.carries_over:  # those get a warning of their own
            rows = np.setdiff1d(rows, changes.apart())
        if len(rows):
            warning = (
                f"{changes.named(rows)} have features far off the scale that the model learnt "
                "from; do not rely on their predictions or their neighbours', and check the "
                "features' units"
            )
            cause = "its features are far off the fitted scale; check their units"
            yield Doubt(
                warning, rows, cause, "a node near it has features far off the fitted scale"
            )

    def _missing_surroundings(self, changes: Changes) -> Iterator[Doubt]:
        if not self.predictor.reads_edges:
            return
        remedy = (
            "the model reads several hops around each node, so do not rely on these predictions, "
            "and send the whole graph"
        )
        # Ids or features that another graph happens to have too say nothing about lost neighbours.
        same = 4 * changes.known.sum() >= changes.graph.nodes and changes.recognised()
        cause = "the graph around it is cut off; send the whole graph"
        if same and len(cut := changes.cut_off()):
            warning = f"{changes.named(cut)} lack neighbours that they had when fitted; {remedy}"
            yield Doubt(warning, cut, cause, cause)
        elif len(stars := changes.stars()):
            warning = f"this graph's nodes come with no more than their direct neighbours; {remedy}"
            yield Doubt(warning, stars, cause)


def without_path(rows: np.ndarray) -> Doubt:
    warning = (
        f"{len(rows):,} new node(s) have no path to the fitted graph, and this model does not "
        "carry over to new graphs; do not rely on their predictions"
    )
    cause = "it has no path to the fitted graph; for such nodes, fit with --inductive"
    return Doubt(warning, rows, cause)


def _mostly_known(changes: Changes) -> bool:
    return bool(2 * changes.known.sum() >= changes.graph.nodes)


def _check_misplaced(changes: Changes) -> Iterator[Doubt]:
    if len(rows := changes.misplaced()):
        cause = f"{changes.named(rows)} have the features that another node had when fitted"
        if len(rows) > _MOST_MISPLACED * changes.graph.nodes:
            raise StillgraphError(f"{cause}; {_CHECK_ORDER}, or fit on this graph")
        warning = f"{cause}; {_CHECK_ORDER}, or do not rely on their predictions"
        yield Doubt(warning, rows, "it has the features that another node had when fitted")


def _check_failed_refit(changes: Changes, again: Refit) -> Iterator[Doubt]:
    """The graph is either the fitted one with its parts mismatched, or a new one with old ids."""
    if any(_unlike_neighbours(changes)):
        raise StillgraphError(
            f"in this graph {_UNLIKE_NEIGHBOURS}, and {again.account}; {_CHECK_ORDER}, or fit on "
            "this graph"
        )
    if changes.recognised() or (changes.by_ids and changes.similarity_kept is None):
        yield Doubt(
            f"this graph is treated as a new one, because {again.account}; unless it is new, do "
            f"not rely on the predictions, and {_CHECK_ORDER}"
        )


def _unlike_neighbours(changes: Changes, vouched: ArrayLike = ()) -> Iterator[Doubt]:
    """It concerns all rows but the `vouched` ones."""
    if changes.similarity_kept is not None and changes.similarity_kept < _LEAST_SIMILARITY:
        warning = f"{_UNLIKE_NEIGHBOURS}; do not rely on the predictions, and {_CHECK_ORDER}"
        rows = np.setdiff1d(np.arange(changes.graph.nodes), vouched)
        yield Doubt(warning, rows, f"{_UNLIKE_NEIGHBOURS}; {_CHECK_ORDER}")
