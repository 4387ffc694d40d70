"""A linear model of how the scores respond when values are replaced by typical ones at random.

It takes a few runs of the model, however many nodes and words there are. With D the replaced
deviations and M the mean over a node's neighbours, it fits

    change of the scores ≈ D own + M D near.

The replacements are random, so a feature gets no credit for being correlated with a cause.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import Ridge

from stillgraph.explain.columns import Columns
from stillgraph.explain.scoring import Scorer
from stillgraph.graph.adjacency import adjacency, is_symmetric, normalised, without_loops
from stillgraph.graph.hashing import mix
from stillgraph.graph.structure import Graph
from stillgraph.models.base import Predictor

_TURNS = 4  # within so many runs, each value is replaced once
_MOST_VALUES = 4_000_000  # in the regression's matrix, for each kind of term
_GUESSED_VALUES = 600_000
_PENALTY = 1.0  # where a feature's deviations have size 1


@dataclass(frozen=True)
class Run:
    replaced: sp.csr_array  # [nodes, features], the deviations that were taken off, as read
    hidden: np.ndarray  # [nodes], whether the node's label was hidden
    effect: np.ndarray  # [rows, outputs]
    telling: np.ndarray  # [nodes], whether the node's effect counts


@dataclass(frozen=True)
class Slopes:
    """The last axis is the outputs'."""

    own: np.ndarray  # [features, outputs]
    near: list[np.ndarray]  # likewise, for each of `Response.means`
    labels: list[np.ndarray]  # [outputs, outputs], of the neighbours' labels, for each of those
    own_shares: np.ndarray  # [measured columns, 2, outputs]; see `Response.slopes`


class Response:
    def __init__(self, predictor: Predictor, scores: np.ndarray, columns: Columns) -> None:
        self.predictor, self.scores, self.columns = predictor, scores, columns
        self.runs, self._most_values = list[Run](), _MOST_VALUES

    def extend(self, scorer: Scorer, count: int) -> Self:
        """Run the model this many more times."""
        self.runs += [self._run(scorer, len(self.runs) + i) for i in range(count)]
        return self

    def guessed(self) -> Self:
        """With no run, since nodes that were all typical would all score about the same.

        Correlated features then share the credit, so this only says what is worth measuring.
        """
        every = np.ones(self.columns.x.shape[0], bool)
        self.runs = [Run(self.columns.as_read, every, self.scores, every)]
        self._most_values = _GUESSED_VALUES
        return self

    @cached_property
    def pooling(self) -> sp.csr_array:
        """[rows, nodes]: the mean over a graph's nodes, or a node itself."""
        inputs = self.columns.inputs
        sizes = [1] * inputs.nodes if isinstance(inputs, Graph) else [g.nodes for g in inputs]
        shares = np.repeat(1 / np.array(sizes, np.float32), sizes)
        return sp.csr_array((shares, np.arange(len(shares)), np.cumsum([0, *sizes])))

    @cached_property
    def means(self) -> list[sp.csr_array]:
        """Over each node's neighbours: along the edges, and if they are directed, against them."""
        graph = self.columns.inputs
        if not isinstance(graph, Graph) or not self.predictor.reads_edges:
            return []
        links = without_loops(adjacency(graph, "out")).astype(np.float32)
        ways = [links] if is_symmetric(links) else [links, sp.csr_array(links.T)]
        return [normalised(way, "mean") for way in ways]

    @cached_property
    def labels(self) -> np.ndarray:
        """[nodes, outputs]: the centred labels that the predictor reads, and elsewhere 0."""
        labels = self.predictor.label_inputs(nodes := self.columns.x.shape[0])
        return np.zeros((nodes, self.scores.shape[1])) if labels is None else labels

    def slopes(self, measured: dict[int, np.ndarray]) -> Slopes:
        """`measured` holds some columns' whole effects, [rows, outputs], by their numbers.

        Each gives a slope and an intercept where a node's own value was replaced. The slope is near
        1 for a column that acts on the node itself, even if it does so in no linear way. A third
        term holds for every node, and takes up what the replaced neighbours did.
        """
        features, outputs = self.columns.x.shape[1], self.scores.shape[1]
        rows, sizes = self._sample(), self._sizes()
        shared = sp.vstack([self._terms(run, rows, sizes) for run in self.runs], format="csr")
        numbers = list(measured)
        changed = [(abs(run.replaced[rows]) @ self.columns.membership) for run in self.runs]
        changed_own = np.vstack([each[:, numbers].toarray() > 0 for each in changed])
        kept = np.concatenate([run.telling[rows] for run in self.runs])
        effects = np.vstack([run.effect[rows] for run in self.runs])
        units = np.where((spread := self.scores.std(axis=0)) > 0, spread, 1)
        found = np.zeros((shared.shape[1] + 3 * len(numbers), outputs))
        for output, unit in enumerate(units):
            wholes = np.array([measured[number][rows, output] for number in numbers]).T
            wholes = wholes - [measured[number][:, output].mean() for number in numbers]
            wholes = np.tile(wholes.reshape(len(rows), -1), (len(self.runs), 1)) / unit
            further = np.hstack([changed_own * wholes, changed_own, wholes])
            terms = sp.hstack([shared, sp.csr_array(further)], format="csr")
            model = Ridge(_PENALTY, solver="lsqr", tol=1e-3, max_iter=100)
            found[:, output] = model.fit(terms[kept], effects[kept, output] / unit).coef_
        slope, intercept, _ = found[shared.shape[1] :].reshape(3, len(numbers), outputs)
        ways, shares = len(self.means), np.stack([slope, intercept * units], axis=1)
        own, *near = found[: (1 + ways) * features].reshape(-1, features, outputs) * units
        start = (1 + ways) * features
        labels = found[start : start + ways * outputs].reshape(-1, outputs, outputs) * units
        return Slopes(own / sizes[:, None], [n / sizes[:, None] for n in near], [*labels], shares)

    def _run(self, scorer: Scorer, number: int) -> Run:
        """The features of a column are replaced together, except for the words of a text."""
        cells, units = self.columns.deviations.tocoo(), np.arange(1, self.columns.x.shape[1] + 1)
        for source in self.columns.sources:
            if not source.is_text:
                units[source.features] = units[source.features[0]]

        def drawn(nodes: np.ndarray, units: np.ndarray) -> np.ndarray:
            keys = mix(mix(nodes.astype(np.uint64) + (number // _TURNS << 40)) + units.astype("u8"))
            return keys % _TURNS == number % _TURNS

        chosen = drawn(cells.row, units[cells.col])
        places = cells.row[chosen], cells.col[chosen]
        replaced = sp.csr_array((cells.data[chosen], places), cells.shape)
        hidden = drawn(np.arange(cells.shape[0]), np.zeros(1)) & self.labels.any(axis=1)
        effect = scorer.effect(self.columns.less(replaced), hidden if hidden.any() else None)
        as_read = sp.csr_array(self.columns.as_read * (replaced != 0))
        # A node that loses its own label leaves its fold, which says nothing about its features.
        return Run(as_read, hidden, effect - effect.mean(axis=0), ~hidden)

    def _sizes(self) -> np.ndarray:
        """For each feature, the root mean square of its column's deviations that are not 0."""
        deviations, membership = self.columns.as_read, self.columns.membership
        squares = (deviations**2).sum(axis=0) @ membership
        counts = (deviations != 0).sum(axis=0) @ membership
        sizes = membership @ np.sqrt(squares / counts.clip(1))
        return np.where(sizes > 0, sizes, 1)

    def _sample(self) -> np.ndarray:
        """The rows to fit on."""
        (rows, nodes), replaced = self.pooling.shape, self.runs[0].replaced
        reach = max([nodes / rows, *(mean.nnz / nodes for mean in self.means)])
        values = min(replaced.shape[1], reach * replaced.nnz / nodes) + 1
        most = max(200, int(self._most_values / values / len(self.runs)))
        return np.sort(np.random.default_rng(0).permutation(rows)[:most])

    def _terms(self, run: Run, rows: np.ndarray, sizes: np.ndarray) -> sp.csr_array:
        replaced = sp.csr_array(run.replaced * (1 / sizes).astype(np.float32))
        labels = sp.csr_array(self.labels * run.hidden[:, None])
        terms = [self.pooling[rows] @ replaced]
        terms += [mean[rows] @ values for values in (replaced, labels) for mean in self.means]
        return sp.hstack(terms, format="csr", dtype=np.float64)
