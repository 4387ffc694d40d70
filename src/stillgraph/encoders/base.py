"""What all encoders share."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from stillgraph.checks import check_choice, check_integer
from stillgraph.encoders.scaling import SCALINGS, Scaler
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import as_graph, as_graphs
from stillgraph.resources import pick_device

Arrays = dict[str, np.ndarray]


class Encoder(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that draws its weights in `fit` and never reads labels."""

    _task: str  # "node": one graph in, a row a node out. "graph": a row a graph out.
    _standardise: ClassVar[bool] = True  # whether the readout should standardise the columns
    random_state: int | np.random.RandomState | None
    n_features_in_: int

    def fit_transform(self, data: Any, y: Any = None) -> np.ndarray:
        inputs = self._inputs(data)
        return self.fit(inputs).transform(inputs)

    def _inputs(self, data: Any) -> Any:
        return as_graph(data) if self._task == "node" else as_graphs(data)

    def _check_params(self) -> None:
        raise NotImplementedError

    def _width(self) -> int:
        """The number of output columns. Before `fit`, less any that copy the input's."""
        raise NotImplementedError

    def _members(self) -> int:
        """The columns fall into this many equal parts, each of which gets a readout of its own."""
        return 1

    def _shared_columns(self, other: "Encoder") -> int:
        """How many leading output columns equal the other encoder's, on any input."""
        return 0

    def _transform_after(self, data: Any, head: np.ndarray) -> np.ndarray:
        """`transform`, given the columns that `_shared_columns` counts."""
        raise NotImplementedError

    def _arrays(self) -> Arrays:
        """All that `fit` drew. Another CPU might round a fresh draw differently."""
        raise NotImplementedError

    def _restore(self, arrays: Arrays) -> None:
        """Become fitted, from `_arrays`."""
        raise NotImplementedError

    def _seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**63))
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        check_integer("random_state", self.random_state, least=0)
        return int(self.random_state)

    def _fitted_inputs(self, data: Any) -> Any:
        inputs = self._inputs(data)
        check_is_fitted(self)
        if (features := feature_count(inputs)) != self.n_features_in_:
            raise StillgraphError(
                f"the input has {features} features, but the encoder was fitted on "
                f"{self.n_features_in_}; pass the same columns, or fit again"
            )
        return inputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class Network(Encoder):
    """An untrained network. This class adds feature scaling and seed ensembles to any of them."""

    # Pickles and subclasses from before these options existed get them from here.
    scaling: str = "none"
    ensemble: int = 1
    _scaler = Scaler("none", {})
    device: str

    def fit(self, data: Any, y: Any = None) -> Self:
        """Draw the weights for a PyG `Data`. Labels are not read."""
        self._check_params()
        inputs, seed = self._inputs(data), self._seed()
        if self.ensemble > 1:
            seeds = [seed, *(derived_seed(seed, 4, i) for i in range(1, self.ensemble))]
            self.members_ = [self._member(one).fit(inputs) for one in seeds]
        else:
            self._scaler = Scaler.fit(self.scaling, inputs)
            self._draw(inputs, seed)
        self.n_features_in_ = feature_count(inputs)
        return self

    def transform(self, data: Any) -> np.ndarray:
        """A float32 row for each node of a PyG `Data`, or for each graph of a sequence."""
        inputs = self._fitted_inputs(data)
        if self.ensemble > 1:
            return np.hstack([member.transform(inputs) for member in self.members_])
        return self._embed(self._scaler(inputs))

    def _steps(self, data: Any) -> Iterator[tuple[str, Any]]:
        """Each layer's or iteration's name and node states. An ensemble gives its first's."""
        inputs = self._fitted_inputs(data)
        first = self.members_[0] if self.ensemble > 1 else self
        return first._trace(first._scaler(inputs))

    def _check_params(self) -> None:
        self._check_own_params()
        check_choice("scaling", self.scaling, SCALINGS)
        check_integer("ensemble", self.ensemble)
        pick_device(self.device)

    def _width(self) -> int:
        return self._columns() * self._members()

    def _members(self) -> int:
        return int(self.ensemble)

    def _arrays(self) -> Arrays:
        if self.ensemble > 1:
            return joined("member", [member._arrays() for member in self.members_])
        return self._weights() | prefixed("scaling", self._scaler.arrays)

    def _restore(self, arrays: Arrays) -> None:
        if self.ensemble > 1:
            self.members_ = [self._member(None) for _ in range(self.ensemble)]
            for i, member in enumerate(self.members_):
                member._restore(under(f"member.{i}", arrays))
            self.n_features_in_ = self.members_[0].n_features_in_
        else:
            self._scaler = Scaler(self.scaling, under("scaling", arrays))
            self.n_features_in_ = self._set_weights(arrays)

    def _member(self, seed: int | None) -> Self:
        return clone(self).set_params(ensemble=1, random_state=seed)

    def _check_own_params(self) -> None:
        raise NotImplementedError

    def _columns(self) -> int:
        """The width of one member."""
        raise NotImplementedError

    def _draw(self, inputs: Any, seed: int) -> None:
        raise NotImplementedError

    def _embed(self, inputs: Any) -> np.ndarray:
        raise NotImplementedError

    def _trace(self, inputs: Any) -> Iterator[tuple[str, Any]]:
        raise NotImplementedError

    def _weights(self) -> Arrays:
        raise NotImplementedError

    def _set_weights(self, arrays: Arrays) -> int:
        """Returns the number of input features."""
        raise NotImplementedError


def feature_count(inputs: Graph | list[Graph]) -> int:
    return (inputs if isinstance(inputs, Graph) else inputs[0]).features


def derived_seed(*keys: int) -> int:
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def joined(prefix: str, parts: list[Arrays]) -> Arrays:
    return {f"{prefix}.{i}.{k}": v for i, part in enumerate(parts) for k, v in part.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {k.removeprefix(start): v for k, v in arrays.items() if k.startswith(start)}


def uniform(shape: tuple[int, ...], bound: float, rng: np.random.Generator) -> np.ndarray:
    """Draw float32 from U(-bound, bound), row by row, so that fewer rows are a prefix of more."""
    values = rng.random(shape, np.float32)
    values -= np.float32(0.5)
    values *= np.float32(2 * bound)
    return values


def check_finite(states: np.ndarray, remedy: str) -> None:
    if not np.isfinite([states.min(), states.max()]).all():
        raise StillgraphError(f"the states overflowed float32; {remedy}")
