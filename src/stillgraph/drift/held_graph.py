"""The fitted graph held still, so that a few newcomers are scored from their surroundings alone."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from stillgraph.drift.changes import Changes
from stillgraph.drift.guard import MOST_FLIPS, Guard, without_path
from stillgraph.drift.newcomers import MOST_NEW, Newcomers, are_few
from stillgraph.drift.refitting import refit
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.flow import Recording, Replay
from stillgraph.graph.hashing import mix, row_hashes
from stillgraph.graph.structure import Graph
from stillgraph.models.base import Predictor

_CHECKED = 1000  # nodes, whose stored scores must come out again


@dataclass(frozen=True)
class Scored:
    scores: np.ndarray
    causes: dict[int, str]  # of the rows not to be trusted


@dataclass(frozen=True)
class _Run:
    """Of a predictor on the fitted graph."""

    predictor: Predictor
    first: Predictor  # its first stage, kept for what that caches
    tape: list


@dataclass(frozen=True, eq=False)
class HeldGraph:
    """The first newcomers cost one run on the whole graph. Nothing later grows with its size."""

    guard: Guard
    graph: Graph

    def scored(self, newcomers: Newcomers) -> Scored | None:
        """For the nodes of their graph. None if they are too many or off scale, and so need the
        guard on the whole graph."""
        if not self._are_few(newcomers) or self._are_off_scale(newcomers) or self._run is None:
            return None
        patch = self._patch(newcomers, self._run.tape)
        rows = np.arange(patch.nodes)
        predictor = self._run.predictor.only(newcomers.neighbours)
        predictor = predictor.placed(rows[newcomers.count :], patch.nodes)
        scores = predictor.finish(patch, self._run.first.first_scores(patch, rows))
        if self.guard.carries_over or not len(apart := _apart(newcomers)):
            return Scored(scores, {})
        doubt = without_path(apart)
        warnings.warn(doubt.warning, stacklevel=5)
        return Scored(scores, dict.fromkeys(apart.tolist(), doubt.cause))

    def _are_few(self, newcomers: Newcomers) -> bool:
        edges, fitted_edges = newcomers.graph.edges.shape[1], adjacency(self.graph, "out").nnz
        return are_few(newcomers.count, self.graph.nodes) and edges <= MOST_NEW * fitted_edges

    def _are_off_scale(self, newcomers: Newcomers) -> bool:
        x, profile, usual = newcomers.graph.x, self.guard.fitted.profile, self._feature_hashes
        hashes = row_hashes(x)
        new = np.flatnonzero(usual.take(usual.searchsorted(hashes), mode="clip") != hashes)
        return profile is None or bool(len(new) and profile.scale.outside(x[new]).any())

    @cached_property
    def _feature_hashes(self) -> np.ndarray:
        return np.sort(self.guard.fitted.signatures[0])

    @cached_property
    def _run(self) -> _Run | None:
        """Chaotic states come out differently on another machine. The readout is then refitted."""
        guard, flow = self.guard, Recording()
        fitted, predictor, graph = guard.fitted, guard.predictor, replace(self.graph, flow=flow)
        rows = np.sort(np.random.default_rng(0).permutation(graph.nodes)[:_CHECKED])
        scores, first = fitted.scores, predictor.first_stage
        if guard.task.disagree(scores[rows], first.first_scores(graph, rows)).mean() > MOST_FLIPS:
            changes, states = Changes(fitted, self.graph, fitted.ids), first.features(self.graph)
            again = refit(changes, states, first, guard.task, guard.names)
            if again.predictor is None or again.scores is None or again.weaker or again.loss:
                return None
            first, scores = again.predictor, again.scores
            predictor = predictor.after(first)
        predictor.finish(graph, scores)
        return _Run(predictor, first, flow.tape)

    def _patch(self, newcomers: Newcomers, tape: list) -> Graph:
        """The newcomers' graph, with all the fitted edges of their neighbours."""
        added, neighbours, count = newcomers.graph, newcomers.neighbours, newcomers.count
        out, into = (adjacency(self.graph, way)[neighbours].tocoo() for way in ("out", "in"))
        outside = ~np.isin(into.col, neighbours)  # the others are among `out`
        sources = np.r_[neighbours[out.row], into.col[outside]]
        targets = np.r_[out.col, neighbours[into.row[outside]]]
        border = np.setdiff1d(np.r_[sources, targets], neighbours)
        nodes = np.r_[neighbours, border]
        order = nodes.argsort()
        ends = count + order[nodes.searchsorted([sources, targets], sorter=order)]
        weights = None
        if added.weights is not None or self.graph.weights is not None:
            new = np.ones(added.edges.shape[1]) if added.weights is None else added.weights
            weights = np.r_[new, out.data, into.data[outside]]
        flow = Replay(tape, _keys(newcomers), neighbours, border)
        return Graph(added.x, np.hstack([added.edges, ends]), weights, flow=flow)


def _keys(newcomers: Newcomers) -> np.ndarray:
    """A hash of each one's features and fitted neighbours, whatever else comes with it."""
    graph, count = newcomers.graph, newcomers.count
    hashes = np.r_[np.zeros(count, np.uint64), mix(newcomers.neighbours.astype(np.uint64))]
    keys = row_hashes(graph.x)
    for own, other in (graph.edges, graph.edges[::-1]):
        np.add.at(keys, own, hashes[other])
    return keys[:count]


def _apart(newcomers: Newcomers) -> np.ndarray:
    """Those with no path to a fitted node."""
    graph = newcomers.graph
    links = sp.coo_array((np.ones(graph.edges.shape[1]), graph.edges), (graph.nodes, graph.nodes))
    _, part = connected_components(links, directed=False)
    return np.flatnonzero(~np.isin(part, part[newcomers.count :]))
