"""A reservoir's scores for a few nodes, from the part of an enlarged graph that can move them.

The states are h_T, where h_t = F(h_(t-1)) = tanh(drive + W A h_(t-1)) and h_0 = 0. Take any other
states z, and for each node the lengths r = |F(z) - z| and e_t = |h_t - z|. Since tanh never
stretches, e_t <= g A e_(t-1) + r, where g is the norm of W. So

    e_T <= (g A)^T |z| + sum over k < T of (g A)^k r.

Here z is the fitted states, solved again on a set of nodes that grows until this bound is small at
the asked nodes. If it does not get small, the caller embeds the whole graph.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from stillgraph.drift.guard import surely_alike
from stillgraph.encoders.esn import PlainReservoir
from stillgraph.encoders.layers import Layer
from stillgraph.encoders.scaling import dense
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.structure import Graph, Matrix
from stillgraph.persistence.label_models import NodeModel
from stillgraph.serving.enlarged import Enlarged

TOLERANCE = 1e-4  # for the bound, against the length of a node's state
_MOST_SOLVED, _MOST_ROUNDS, _STRIP_ROWS = 2000, 6, 2048
_SETTLED = 1e-6  # the largest change in a step, against the largest state


@dataclass(frozen=True, eq=False)
class Nearby:
    model: NodeModel
    reservoir: PlainReservoir
    x: Matrix  # these four have a row for each fitted node
    states: np.ndarray
    lengths: np.ndarray
    residuals: np.ndarray

    @classmethod
    def of(cls, model: NodeModel) -> Self | None:
        """None unless the model is one plain reservoir that carries over."""
        reservoir, kept = model.predictor.plain_reservoir, model.stored_graph
        if reservoir is None or kept is None or not model.carries_over:
            return None
        graph = kept.rows.merged(kept.features())
        states, x = model.predictor.features(graph), reservoir.scaler.features(kept.compact_x)
        links, layer = _links(graph, reservoir), reservoir.layer
        residuals = [
            _lengths(_step(layer, _drive(layer, x[rows]), links[rows] @ states) - states[rows])
            for rows in _strips(graph.nodes)
        ]
        return cls(model, reservoir, x, states, _lengths(states), np.concatenate(residuals))

    def scores(self, enlarged: Enlarged, asked: np.ndarray) -> np.ndarray | None:
        """None if the bound fails, or if the guard might warn or refit."""
        if not len(asked) or (solved := self._solve(enlarged, asked)) is None:
            return None
        (rows, states), model = solved, self.model
        scores, known = model.predictor.read(states), rows < enlarged.fitted_nodes
        flips = model.task.disagree(model.graph.scores[rows[known]], scores[known]).sum()
        if not surely_alike(model.graph, enlarged.nodes, enlarged.touched_x, int(flips)):
            return None
        return scores[rows.searchsorted(asked)]

    def _solve(self, enlarged: Enlarged, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Some rows, among them the asked ones, and their states."""
        reservoir, count = self.reservoir, enlarged.fitted_nodes
        links = _links(enlarged.rows.merged(np.empty((enlarged.nodes, 0))), reservoir)
        layer = reservoir.layer
        reach = links * (abs(layer.gain) if layer.blocks else 0.0)  # the blocks are orthogonal
        # The bounds of all asked nodes, summed, are `influence` @ r + `start` @ |z|.
        influence, start = np.zeros(enlarged.nodes), np.bincount(asked, minlength=enlarged.nodes)
        for _ in range(reservoir.iterations):
            influence, start = influence + start, start @ reach
        rows, new = np.union1d(enlarged.touched, asked), np.zeros(enlarged.nodes - count)
        for _ in range(_MOST_ROUNDS):
            if len(rows) > _MOST_SOLVED:
                break
            states, residuals, moved = self._settle(enlarged, links, rows)
            lengths, errors = np.r_[self.lengths, new], np.r_[self.residuals, new]
            errors += reach[:, rows] @ moved
            lengths[rows], errors[rows] = _lengths(states), residuals
            allowed = TOLERANCE * lengths[asked].sum() / len(asked) ** 0.5 - start @ lengths
            if (shares := influence * errors).sum() <= allowed:
                return rows, states
            if (allowed := allowed - shares[rows].sum()) <= 0:
                break
            shares[rows] = 0
            order = np.flatnonzero(shares)[np.argsort(shares[shares != 0])]
            rows = np.union1d(rows, order[shares[order].cumsum() > allowed / 4])
        return None

    def _settle(
        self, enlarged: Enlarged, links: sp.csr_array, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """These rows' states while all others stay, their residuals, and how far they moved."""
        reservoir, count = self.reservoir, enlarged.fitted_nodes
        layer, known, own = reservoir.layer, rows[rows < count], links[rows]
        x = np.zeros((len(rows), self.x.shape[1]), np.float32)
        x[: len(known)] = dense(self.x[known])
        x[rows.searchsorted(enlarged.touched)] = reservoir.scaler.features(enlarged.touched_x)
        before = np.zeros((len(rows), self.states.shape[1]), np.float32)
        before[: len(known)] = self.states[known]
        drive, inner, summed = _drive(layer, x), own[:, rows], own[:, :count] @ self.states
        following = _step(layer, drive, summed)
        for _ in range(reservoir.iterations):
            states = following
            following = _step(layer, drive, summed + inner @ (states - before))
            if np.abs(following - states).max() <= _SETTLED * np.abs(states).max():
                break
        return states, _lengths(following - states), _lengths(states - before)


def _links(graph: Graph, reservoir: PlainReservoir) -> sp.csr_array:
    return adjacency(graph, reservoir.direction).astype(np.float32)


def _drive(layer: Layer, x: Matrix) -> np.ndarray:
    return x @ layer.input_weights.T + layer.bias


def _step(layer: Layer, drive: np.ndarray, summed: np.ndarray) -> np.ndarray:
    total, start = drive.copy(), 0
    for block in layer.blocks:
        units = slice(start, start := start + len(block))
        total[:, units] += np.float32(layer.gain) * (summed[:, units] @ block.T)
    return np.tanh(total, out=total)


def _lengths(states: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ru,ru->r", states, states), dtype=np.float64)


def _strips(count: int) -> Iterator[slice]:
    return (slice(start, start + _STRIP_ROWS) for start in range(0, count, _STRIP_ROWS))
