"""Means over a node's neighbourhoods, and a random layer on them, computed for rows on demand."""

from dataclasses import KW_ONLY, dataclass
from typing import Self, cast

import numpy as np
import scipy.sparse as sp
import torch
from scipy.linalg.blas import sgemm

from stillgraph.checks import check_flag, check_integer
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.products import CsrMatrix
from stillgraph.encoders.scaling import dense
from stillgraph.encoders.spilling import allocate
from stillgraph.encoders.views.rescaling import measure_scales, rescaled
from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import compact_adjacency
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.graph.validation import DataLike
from stillgraph.resources import require_memory

_SAMPLE, _SAMPLE_VALUES = 50_000, 2**25  # the most rows that are measured, and values in them
_STRIP_ROWS = 2**15
_INPUTS = (1, 2, 4, 16, None)  # how many columns a unit reads; the units take these in turn
_GAIN = 1.5


@dataclass(eq=False, repr=False)
class HopMeans(BuiltinEncoder):
    """A node's features, their means over its neighbours, the means of those, and so on; its log
    degree; and a random tanh layer that reads all of these.

    Only the means are held, on disk if need be. The layer is computed for the rows that are asked
    for, so its width costs no memory.

    Parameters
    ----------
    units : int
        The width of the random layer, which may be 0.
    hops : int
        How many means are taken in a row, ignoring the edges' direction. With 0 no edge is read.
    directed : bool
        Also take one mean along the edges and one against them, each with its own degree.
    width : int
        More features than this are reduced to so many principal components.
    random_state : int, RandomState or None
        The seed of the layer.

    References
    ----------
    Frasca, Rossi, Eynard, Chamberlain, Bronstein and Monti, "SIGN", 2020.
    """

    reads_ranks = True
    streams = True

    units: int = 256
    _: KW_ONLY
    hops: int = 3
    directed: bool = False
    width: int = 128
    random_state: int | np.random.RandomState | None = None

    @property
    def reads_edges(self) -> bool:
        return self.hops > 0

    @property
    def follows_flow(self) -> bool:
        """Whether it reads other nodes only through the graph's `flow`."""
        return type(self) is HopMeans

    def fit(self, data: DataLike, y: object = None) -> Self:
        self.rows(self._inputs(data), fit=True)
        return self

    def rows(self, inputs: Inputs, *, fit: bool = False) -> "Rows":
        graph = cast(Graph, inputs if fit else self._fitted_inputs(inputs))
        if not fit:
            return self.on(self._parts(graph))
        self.check_params()
        count = min(graph.nodes, _SAMPLE, max(1000, _SAMPLE_VALUES // graph.features))
        sample = np.sort(np.random.default_rng(0).choice(graph.nodes, count, replace=False))
        x = _nodes_alone(dense(graph.x[sample]))
        self._scales, self.n_features_in_ = measure_scales(x), graph.features
        self._arrays = _components(cast(Graph, rescaled(x, self._scales)).x, self.width)
        if graph.weights is not None and graph.weights.any():
            self._arrays["weight"] = np.median(graph.weights[graph.weights > 0], keepdims=True)
        parts = self._parts(graph)
        self._arrays |= _standardiser(np.hstack([part[sample] for part in parts]))
        self._arrays |= _layer(len(self._arrays["shift"]), self.units, self._seed())
        return self.on(parts)

    def on(self, parts: list[np.ndarray]) -> "Rows":
        """From the `parts` of earlier rows. `units` may have been lowered since the fit."""
        arrays, units = self._arrays, slice(self.units)
        layer = np.asfortranarray(arrays["layer"][units]), arrays["bias"][units]
        return Rows(parts, arrays["shift"], arrays["factor"], *layer)

    def state(self) -> Arrays:
        features = {"features": np.array([self.n_features_in_])}
        return prefixed("own", self._arrays) | prefixed("scales", self._scales) | features

    def load_state(self, arrays: Arrays) -> None:
        self._arrays, self._scales = under("own", arrays), under("scales", arrays)
        self.n_features_in_ = int(arrays["features"][0])

    def _transform(self, inputs: Inputs) -> np.ndarray:
        return self.rows(inputs)[:]

    def _parts(self, graph: Graph) -> list[np.ndarray]:
        """Each has a row for every node: the features, each of the means, and the degrees."""
        ways = ["undirected"] * self.hops + ["out", "in"] * bool(self.directed and self.hops)
        plain = not self._scales and "components" not in self._arrays and not sp.issparse(graph.x)
        width = min(graph.features, self.width)
        parts = list(allocate((len(ways) + (not plain), graph.nodes, width)))
        if plain:
            parts.insert(0, graph.x)
        else:
            self._reduce(graph, parts[0])
        degrees, unit = {}, self._arrays.get("weight", 1)
        for number, way in enumerate(ways, 1):
            links = compact_adjacency(graph, way)
            sent = graph.flow.sent(parts[number - 1 if way == "undirected" else 0])
            sums = _means(links, sent, parts[number])
            sums /= unit
            degrees[way] = np.log1p(sums, out=sums).astype(np.float32)[:, None]
            del links, sums  # before the next ones are made
        return parts + list(degrees.values())

    def _reduce(self, graph: Graph, out: np.ndarray) -> None:
        step = max(1, _SAMPLE_VALUES // 8 // graph.features)
        for start in range(0, graph.nodes, step):
            strip = _nodes_alone(dense(graph.x[start : start + step]))
            x = cast(Graph, rescaled(strip, self._scales)).x
            if "components" in self._arrays:
                x = (x - self._arrays["centre"]) @ self._arrays["components"]
            out[start : start + step] = x

    def check_params(self) -> None:
        check_integer("units", self.units, least=0)
        check_integer("hops", self.hops, least=0)
        check_integer("width", self.width)
        check_flag("directed", self.directed)


@dataclass(frozen=True)
class Rows:
    """A matrix of features whose rows are computed when they are indexed."""

    parts: list[np.ndarray]
    shift: np.ndarray
    factor: np.ndarray
    layer: np.ndarray  # [units, columns of the parts], in Fortran order
    bias: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.shift) + len(self.bias)

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        from stillgraph.encoders.fused import tanh_in_place  # Numba is slow to import

        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        if len(rows) > _STRIP_ROWS:
            work = f"holding {self.shape[1]:,} features of {len(rows):,} nodes"
            require_memory(8 * len(rows) * self.shape[1], work, "only predictions fit at this size")
        x = np.hstack([part.take(rows, axis=0) for part in self.parts])
        x -= self.shift
        x *= self.factor
        if not np.isfinite(x).all():
            largest = np.abs(self.parts[0]).max(axis=1).argmax()  # the others only average it
            raise StillgraphError(
                f"the features of node {largest}, counting from 0, are too large to compute with; "
                "correct them"
            )
        if not len(self.bias) or not len(rows):
            return x.reshape(len(rows), self.shape[1])
        hidden = sgemm(1, self.layer, x.T).T
        hidden += self.bias
        tanh_in_place(hidden.reshape(-1))
        return np.hstack([x, hidden])


def _nodes_alone(x: np.ndarray) -> Graph:
    return Graph(x, np.empty((2, 0), np.int64))


def _means(links: sp.csr_array, x: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write each node's weighted mean of x to `out`, and return the sums of the weights."""
    sums, source = np.empty(len(out)), torch.from_numpy(np.require(x, requirements="W"))
    for start in range(0, len(out), _STRIP_ROWS):
        rows = slice(start, start + _STRIP_ROWS)
        strip = links[rows].astype(np.float64)
        sums[rows] = strip.sum(axis=1)
        strip.data = strip.data / sums[rows].repeat(np.diff(strip.indptr))
        out[rows] = (CsrMatrix(strip, source.device) @ source).numpy()
    return sums


def _components(x: np.ndarray, width: int) -> Arrays:
    if x.shape[1] <= width:
        return {}
    from sklearn.utils.extmath import randomized_svd  # slow to import

    centre = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    components = randomized_svd(x - centre, width, random_state=0)[2]
    missing = width - len(components)  # there may be fewer rows than that
    return {"centre": centre, "components": np.pad(components.T, ((0, 0), (0, missing)))}


def _standardiser(x: np.ndarray) -> Arrays:
    """A column that only rounding moves in the sample is not magnified. It may be a rare flag."""
    mean, deviation = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    factor = 1 / np.where(deviation > 1e-5 * np.abs(mean), deviation, np.abs(mean) + 1)
    return {"shift": mean.astype(np.float32), "factor": factor.astype(np.float32)}


def _layer(columns: int, units: int, seed: int) -> Arrays:
    """Units that read few columns follow a bend in one of them, or a product of two. Fewer units
    are a prefix of more."""
    layer, bias = np.zeros((units, columns), np.float32), np.zeros(units, np.float32)
    rng = np.random.default_rng(seed)
    for unit in range(units):
        count = min(_INPUTS[unit % len(_INPUTS)] or columns, columns)
        weights = rng.standard_normal(count)
        layer[unit, rng.permutation(columns)[:count]] = _GAIN * weights / np.linalg.norm(weights)
        bias[unit] = _GAIN * rng.standard_normal()
    return {"layer": layer, "bias": bias}
