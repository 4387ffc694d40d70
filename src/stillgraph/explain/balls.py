"""A few nodes' scores after changes to them or their neighbours, without a run on the whole graph.

A node's ball holds the node, its neighbours, and any further rings of nodes that keep it small. One
run on the whole graph records what reaches the balls from outside. The model then runs on altered
copies of the balls alone, while all other nodes keep sending what they sent.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.drift.changes import Changes
from stillgraph.encoders.scaling import dense
from stillgraph.explain.ball_flows import BallRecording
from stillgraph.explain.scoring import is_erratic, share_of, wild_views
from stillgraph.explain.subject import Subject
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph
from stillgraph.models.base import ALL, Predictor

_LEAST_NODES = 1000  # a smaller graph is quickly run as a whole
_MOST_BALLS = 500
_MOST_MEMBERS = 8000  # of all balls, since each step of the model is recorded for them
_SMALL_NODES, _SMALL_CELLS = 64, 4000  # up to which a ball takes in a further ring
_SAMPLE = 500  # nodes, for the share of the wild views
_BATCH_CELLS = 2**22  # of the features and edges in one run


@dataclass(frozen=True)
class Trial:
    """A copy of one ball. Its members are numbered from the centre, which is 0."""

    ball: int
    x: np.ndarray  # [members, features]
    hidden: int | None = None  # the member that loses its label


class Balls:
    """The predictor must be placed on the graph of the `changes`, and follow its flow."""

    def __init__(self, predictor: Predictor, changes: Changes, members: list[np.ndarray]) -> None:
        self.predictor, self.members, self.graph = predictor, members, changes.graph
        self.centres, self.held = np.array([ball[0] for ball in members]), wild_views(predictor)
        self._inner = np.unique(np.concatenate(members))
        self._reached = changes.around(self._inner)
        self._edges = [self._edges_of(ball) for ball in members]
        self._fitted = np.full(self.graph.nodes, -1)  # each node's row in the fitted graph
        self._fitted[changes.rows[changes.known]] = np.flatnonzero(changes.known)

        sample = np.random.default_rng(0).permutation(self.graph.nodes)[:_SAMPLE]
        rows, first = np.r_[self._inner, sample], _first_scores(predictor, changes)
        self._recording = BallRecording(self._inner, self._reached)
        self.whole = predictor.breakdown(replace(self.graph, flow=self._recording), self.held, rows)
        self.whole.finish(first, self.centres)
        self._recording.stop()
        rest = first[rows] - sum(self.whole.parts.values())  # the intercept and the held views
        self._rest, sampled_rest = np.split(rest, [len(self._inner)])
        self._sampled = sampled_rest, first[sample]

    @classmethod
    def around(
        cls, subject: Subject, rows: np.ndarray, carries_over: bool, units: np.ndarray | float
    ) -> Self | None:
        """None if the model must run on the whole input, or if that costs little more."""
        predictor, changes = subject.predictor, subject.changes
        if (
            changes is None
            or changes.graph.nodes < _LEAST_NODES
            or not 0 < len(rows) <= _MOST_BALLS
        ):
            return None
        suits = predictor.follows_flow and predictor.reads_features
        if not suits or is_erratic(predictor, carries_over, wild_share=0):
            return None
        degrees = np.diff(adjacency(changes.graph, "undirected").indptr)
        members, nodes, edges = [], min(_MOST_MEMBERS, changes.graph.nodes), degrees.sum()
        for row in rows:
            members.append(_ball(changes, row) if predictor.reads_edges else np.array([row]))
            nodes -= len(members[-1])
            edges -= degrees[members[-1]].sum()
            if nodes <= 0 or edges < 0:
                return None
        balls = cls(predictor, changes, members)
        wild_share = share_of(*balls._sampled, units) if balls.held else 0
        return None if is_erratic(predictor, carries_over, wild_share) else balls

    def neighbours(self, ball: int) -> np.ndarray:
        """The members that are linked to the centre."""
        linked = adjacency(self.graph, "undirected")[self.centres[[ball]]].indices
        return 1 + np.flatnonzero(np.isin(self.members[ball][1:], linked))

    def features(self, ball: int) -> np.ndarray:
        return dense(self.graph.x[self.members[ball]])

    def scores(self, trials: Iterable[Trial]) -> np.ndarray:
        """[trials, outputs], of each one's centre."""
        return np.vstack([self._run(batch) for batch in self._batches(trials)])

    def _edges_of(self, ball: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends and weights of all edges that touch the ball. A member has its number in the
        ball, and any other node has -1 less its place among those that are reached."""
        out, into = (adjacency(self.graph, way)[ball].tocoo() for way in ("out", "in"))
        outside = ~np.isin(into.col, ball)  # the others are among `out`
        sources = np.r_[ball[out.row], into.col[outside]]
        targets = np.r_[out.col, ball[into.row[outside]]]
        numbers = -1 - np.arange(len(self._reached))
        numbers[self._reached.searchsorted(ball)] = np.arange(len(ball))
        ends = numbers[self._reached.searchsorted([sources, targets])]
        return ends, np.r_[out.data, into.data[outside]]

    def _batches(self, trials: Iterable[Trial]) -> Iterator[list[Trial]]:
        batch, cells = list[Trial](), 0
        for trial in trials:
            if cells > _BATCH_CELLS:
                yield batch
                batch, cells = [], 0
            batch.append(trial)
            cells += trial.x.size + self._edges[trial.ball][0].size
        yield batch

    def _run(self, trials: list[Trial]) -> np.ndarray:
        """The copies lie side by side in one patch."""
        nodes = np.concatenate([self.members[trial.ball] for trial in trials])
        starts = np.cumsum([0, *(len(trial.x) for trial in trials[:-1])])
        labelled, edges, weights = self._fitted[nodes] >= 0, [], []
        for trial, start in zip(trials, starts, strict=True):
            ends, own_weights = self._edges[trial.ball]
            edges.append(np.where(ends < 0, len(nodes) - 1 - ends, start + ends))
            weights.append(own_weights)
            if trial.hidden is not None:
                labelled[start + trial.hidden] = False
        x, places = np.vstack([trial.x for trial in trials]), self._inner.searchsorted(nodes)
        patch = Graph(
            sp.csr_array(x) if sp.issparse(self.graph.x) else x,
            np.hstack(edges),
            None if self.graph.weights is None else np.concatenate(weights),
            flow=self._recording.replay(places),
        )
        predictor = self.predictor.only(self._fitted[nodes[labelled]])
        predictor = predictor.placed(np.flatnonzero(labelled), len(nodes))
        found = predictor.breakdown(patch, self.held, ALL)
        return found.finish(sum(found.parts.values(), self._rest[places]), starts)


def _ball(changes: Changes, centre: int) -> np.ndarray:
    """Its members, with the centre first."""
    most = min(_SMALL_NODES, _SMALL_CELLS // changes.graph.features)
    members = changes.around(np.array([centre]))
    while len(members) < len(larger := changes.around(members)) <= most:
        members = larger
    return np.r_[centre, members[members != centre]]


def _first_scores(predictor: Predictor, changes: Changes) -> np.ndarray:
    if changes.unchanged:
        return changes.fitted.scores[changes.rows.argsort()]
    found = predictor.breakdown(changes.graph)
    return sum(found.parts.values(), np.asarray(found.intercept))
