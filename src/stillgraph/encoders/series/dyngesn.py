"""The dynamic graph echo state network."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from stillgraph.checks import check_flag, check_integer, check_number
from stillgraph.encoders.arrays import uniform
from stillgraph.encoders.reservoirs import DESIGNS, dense_matrix
from stillgraph.encoders.series.base import Description, SeriesEncoder
from stillgraph.encoders.series.past import Past
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.series import Series
from stillgraph.graph.spectrum import spectral_radius
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import as_graphs
from stillgraph.resources import require_memory
from stillgraph.user_functions import RESERVOIR, NameOrFunction

_MOST_SNAPSHOTS = 64  # whose norms are measured


@dataclass(eq=False, repr=False)
class DynGESN(SeriesEncoder):
    """The dynamic graph echo state network (Micheli and Tortorella 2022), for graphs in time.

    At each step, a node's state moves towards the tanh of its input and of the last states of the
    nodes that point to it. It takes a list of snapshots, each a PyG `Data` with the same nodes, and
    gives a row for each step and node, step after step.

    Parameters
    ----------
    units : int
    radius : float
        The spectral radius of the recurrent weights, times the geometric mean of the snapshots'
        spectral norms.
    leak : float
        The share of the state that a step replaces, above 0 and at most 1.
    input_scale : float
        The input weights are uniform between minus and plus this number.
    lasting : bool
        For a table of edges with times: whether an edge stays, or each time has all of its edges.
    random_state : int, RandomState or None
    reservoir : str or function
        The design of the recurrent weights, as for `GraphESN`.

    Examples
    --------
    >>> import torch
    >>> from torch_geometric.data import Data
    >>> from stillgraph import DynGESN
    >>> edges = torch.tensor([[0, 1, 2], [1, 2, 0]])
    >>> snapshots = [Data(torch.rand(3, 2), edges) for _ in range(10)]
    >>> DynGESN(16, random_state=0).fit_transform(snapshots).reshape(10, 3, -1).shape
    (10, 3, 16)
    """

    units: int = 128
    radius: float = 0.9
    leak: float = 0.9
    input_scale: float = 0.1
    lasting: bool = False
    random_state: int | np.random.RandomState | None = None
    reservoir: NameOrFunction = "orthogonal"

    def check_params(self) -> None:
        check_integer("units", self.units)
        RESERVOIR.check(self.reservoir, DESIGNS)
        check_flag("lasting", self.lasting)
        check_number("radius", self.radius)
        check_number("input_scale", self.input_scale, allow_zero=False)
        check_number("leak", self.leak, allow_zero=False)
        if self.leak > 1:
            raise StillgraphError(f"leak must be at most 1, not {self.leak!r}")

    def fit(self, data: Any, y: object = None) -> Self:
        """Draw the weights, and scale them to these snapshots."""
        self.check_params()
        series, rng = self._inputs(data), np.random.default_rng(self._seed())
        self.n_features_in_ = series.values.shape[2]
        width = self.n_features_in_ * (1 if isinstance(series, _Snapshots) else 2)
        self.input_weights_ = uniform((width, self.units), self.input_scale, rng)
        gain = self.radius / _mean_norm(series, self.lasting)
        self.recurrent_weights_ = dense_matrix(self.reservoir, self.units, rng) * np.float32(gain)
        return self

    def describe(self, series: Series) -> Description:
        past = Past.of(series.values)
        return Description(series, past, self.states(series, past, self.leak))

    def states(self, series: Series, past: Past, leaks: np.ndarray | float) -> np.ndarray:
        """[steps, nodes, units]. Each unit may have a leak of its own."""
        shape = (series.steps, series.nodes, self.units)
        work = "{:,} steps of {:,} nodes with {:,} units".format(*shape)
        require_memory(4 * int(np.prod(shape)), work, "lower units, or use fewer steps")
        inputs = series.values if isinstance(series, _Snapshots) else np.nan_to_num(past.signals)
        states = inputs.astype(np.float32) @ self.input_weights_
        state, leaks = np.zeros(shape[1:], np.float32), np.asarray(leaks, np.float32)
        begun = past.age[:, :, None] >= 0  # a node passes nothing on before its first value
        for step, matrix in enumerate(series.snapshots("in", self.lasting)):
            around = (matrix @ state).astype(np.float32) @ self.recurrent_weights_
            state += leaks * (np.tanh(states[step] + around) * begun[step] - state)
            states[step] = state
        return states

    def _inputs(self, data: Any) -> Series:
        return data if isinstance(data, Series) else _Snapshots.of(as_graphs(data))

    def _fitted_inputs(self, data: Any) -> Series:
        series = self._inputs(data)
        check_is_fitted(self)
        if series.values.shape[2] != self.n_features_in_:
            raise StillgraphError(
                f"the snapshots have {series.values.shape[2]} features, but the encoder was fitted "
                f"on {self.n_features_in_}; pass the same columns, or fit again"
            )
        return series


@dataclass(frozen=True, eq=False, kw_only=True)
class _Snapshots(Series):
    """Graphs that a caller gave. Their features are the inputs as they are."""

    graphs: list[Graph]

    @classmethod
    def of(cls, graphs: list[Graph]) -> Self:
        if len({graph.nodes for graph in graphs}) > 1:
            raise StillgraphError("the snapshots differ in size; give each the same nodes")
        values = np.stack([g.x if isinstance(g.x, np.ndarray) else g.x.toarray() for g in graphs])
        return cls(graphs[0].x, graphs[0].edges, values=values, graphs=graphs)

    def snapshots(self, direction: str, lasting: bool) -> Any:
        return (adjacency(graph, direction) for graph in self.graphs)


def _mean_norm(series: Series, lasting: bool) -> float:
    """The geometric mean of the spectral norms of the snapshots that have edges, or else 1."""
    stride = -(-series.steps // _MOST_SNAPSHOTS)
    norms: list[float] = []
    measured = None
    for matrix in islice(series.snapshots("in", lasting), 0, None, stride):
        norms.append(norms[-1] if matrix is measured else _spectral_norm(matrix))
        measured = matrix
    logs = np.log([norm for norm in norms if norm > 0])
    return float(np.exp(logs.mean())) if len(logs) else 1.0


def _spectral_norm(matrix: sp.csr_array) -> float:
    """It is the spectral radius of the bipartite graph between the rows and the columns."""
    both = sp.block_array([[None, matrix], [matrix.T, None]], format="coo")
    nodes = np.ones((both.shape[0], 1), np.float32)
    return spectral_radius(Graph(nodes, np.array(both.coords, np.int64), both.data))
