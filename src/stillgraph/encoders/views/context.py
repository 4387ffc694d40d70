"""What views are computed from: one input, the model's settings, and its fitted state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse as sp
import torch

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.network import Network
from stillgraph.encoders.products import CsrMatrix, tensor
from stillgraph.encoders.scaling import Scaler, binary_columns, dense, unit_rows
from stillgraph.encoders.views import rescaling
from stillgraph.errors import StillgraphError
from stillgraph.graph.hashing import mix
from stillgraph.graph.structure import Graph, Inputs, Matrix, feature_count, have_edge_types

_BESIDE = 0.1  # the squared length of those others, where the counts have 1

Value = TypeVar("Value")


@dataclass(eq=False)
class Context:
    """`state` holds all that was drawn or measured. What it lacks is taken from this input and
    added, so the first input fits it, and a later input with the same state is described alike."""

    given: Inputs
    state: Arrays
    units: int
    width: int  # more features than this are hashed down to it
    stable: bool
    seed: int
    device: str
    _shared: dict[object, Any] = field(default_factory=dict, init=False)
    _drawn: dict[object, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not self.state:  # the state of a released model has no scales, and must get none
            self.state |= prefixed("rescaling", rescaling.measure_scales(self.given))
            if self.level == "graph" and have_edge_types(cast(list[Graph], self.given)):
                self.state["edge_types"] = np.array([True])

    @cached_property
    def inputs(self) -> Inputs:
        """With heavy tails turned into normal scores, and the weights divided by their median."""
        return rescaling.rescaled(self.given, under("rescaling", self.state))

    @property
    def level(self) -> str:
        return "node" if isinstance(self.given, Graph) else "graph"

    @property
    def graph(self) -> Graph:
        """The input of a view of nodes."""
        return cast(Graph, self.inputs)

    @property
    def graphs(self) -> list[Graph]:
        """The input of a view of graphs."""
        return cast(list[Graph], self.inputs)

    @cached_property
    def counts(self) -> bool:
        """Whether the nodes' features are counts, as of words, which are compared by angle."""

        def decide() -> np.ndarray:
            x = self.graph.compact_x
            sparse = (x != 0).sum() < rescaling.COUNTS_BELOW * x.shape[0] * x.shape[1]
            counts = sparse and x.min() >= 0
            if not counts and not (words := rescaling.word_columns(x)).all():
                # Standardising would blow up rare words. It leaves columns of 0 and 1 alone.
                many = (words & ~binary_columns(x)).sum() >= rescaling.LEAST_WORDS
                self.state |= {"words": words} if many else {}
            return np.array([counts])

        return bool(self.fitted("counts", decide)[0])

    @cached_property
    def x(self) -> np.ndarray:
        """The nodes' features: counts as rows of length 1, and others standardised."""
        if self.counts:
            return unit_rows(self.hashed(self.graph.compact_x))
        if not self.has_words:
            return self.hashed(self._scaler().features(self.graph.x))
        words, others = self.words(), self.beside_words()
        return self.hashed(np.hstack([words, others * (_BESIDE / others.shape[1]) ** 0.5]))

    @property
    def has_words(self) -> bool:
        """Whether the nodes have many counts, as of words, beside features of another kind."""
        return not self.counts and "words" in self.state

    def words(self) -> np.ndarray:
        return unit_rows(dense(self.graph.x).compress(self._words(), axis=1))

    def beside_words(self) -> np.ndarray:
        """The other features, standardised."""
        others = ~self._words()
        arrays = {name: values[others] for name, values in self._scaler().arrays.items()}
        return Scaler("standard", arrays).features(dense(self.graph.x).compress(others, axis=1))

    @cached_property
    def scaled_graphs(self) -> list[Graph]:
        return cast(list[Graph], self._scaler()(self.inputs))

    def feature_columns(self) -> int:
        return min(feature_count(self.inputs), self.width)

    def fitted(self, name: str, measure: Callable[[], np.ndarray]) -> np.ndarray:
        """A statistic of the first input, which is saved with the model."""
        if name not in self.state:
            self.state[name] = measure()
        return self.state[name]

    def shared(self, compute: Callable[["Context"], Value]) -> Value:
        """A result that several views need, computed once for this input."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    def drawn(self, compute: Callable[["Context"], Value]) -> Value:
        """As `shared`, for a result that depends on the seed."""
        if compute not in self._drawn:
            self._drawn[compute] = compute(self)
        return self._drawn[compute]

    def reseed(self, seed: int) -> None:
        """Forget all that was drawn: networks' weights, and the seeds in the state."""
        self.seed, self._drawn = seed, {}
        for name in [n for n in self.state if n.startswith("network.") or n.endswith("_seed")]:
            del self.state[name]

    def embedded(self, view: str, network: Network, inputs: Inputs) -> np.ndarray:
        """The network's features. Its weights are drawn once, and saved under the view's name."""
        network.set_params(random_state=self.seed, device=self.device)
        if drawn := under(f"network.{view}", self.state):
            network.load_state(drawn)
        else:
            self.state |= prefixed(f"network.{view}", network.fit(inputs).state())
        return network.transform(inputs)

    def propagated(self, matrix: sp.csr_array, steps: int, *, summed: bool = False) -> np.ndarray:
        """`x` after this many products with the matrix, or its sum over 0 to that many."""
        matrix, cpu = matrix.astype(np.float32), torch.device("cpu")

        def ahead(count: int) -> np.ndarray:
            links, values = CsrMatrix(matrix, cpu), tensor(self.x, cpu)
            total = values.clone() if summed else None
            for _ in range(count):
                values = links @ values
                if total is not None:
                    total += values
            return (values if total is None else total).numpy()

        def step(_: int, sums: np.ndarray) -> np.ndarray:
            return sums + self.x if summed else sums

        result = self.graph.flow.iterated(matrix, self.x, step, steps, ahead)
        return unit_rows(result) if self.counts else result

    def hashed(self, x: Matrix) -> np.ndarray:
        """Dense, in at most `width` columns. Signed hashing keeps rows' products, up to noise."""
        columns = np.arange(x.shape[1])
        if len(columns) > self.width:
            hashes = mix(columns.astype(np.uint64))
            signs = 1 - 2 * (hashes >> np.uint64(63)).astype(np.float32)
            places = (columns, (hashes % np.uint64(self.width)).astype(np.int64))
            x = x @ sp.csr_array((signs, places), shape=(len(columns), self.width))
        return dense(x)

    def _words(self) -> np.ndarray:
        if not self.has_words:
            raise StillgraphError("these features have no words beside others; choose other views")
        return self.state["words"]

    def _scaler(self) -> Scaler:
        if "scaling.shift" not in self.state:
            self.state |= prefixed("scaling", Scaler.fit("standard", self.inputs).arrays)
        return Scaler("standard", under("scaling", self.state))
