"""What the untrained networks share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Generic, Self, TypeVar, cast

import numpy as np
from sklearn.base import clone
from torch import Tensor

from stillgraph.checks import check_choice, check_integer
from stillgraph.encoders.arrays import Arrays, derived_seed, joined, prefixed, under
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.scaling import SCALINGS, Scaler
from stillgraph.graph.structure import Inputs, feature_count
from stillgraph.graph.validation import DataLike
from stillgraph.resources import pick_device

In = TypeVar("In", bound=Inputs)


class Network(BuiltinEncoder, Generic[In]):
    """An untrained network. This class adds feature scaling and seed ensembles to any of them."""

    compares_values = False
    scaling: str
    ensemble: int
    _scaler = Scaler("none", {})
    device: str
    units: int

    def fit(self, data: DataLike, y: object = None) -> Self:
        """Draw the weights for a PyG `Data`, or for a sequence of them. Labels are not read."""
        self.check_params()
        inputs, seed = self._inputs(data), self._seed()
        if self.ensemble > 1:
            seeds = [seed, *(derived_seed(seed, 4, i) for i in range(1, self.ensemble))]
            self.members_ = [self._member(one).fit(inputs) for one in seeds]
        else:
            self._scaler = Scaler.fit(self.scaling, inputs)
            self._draw(cast(In, inputs), seed)
        self.n_features_in_ = feature_count(inputs)
        return self

    def _transform(self, inputs: Inputs) -> np.ndarray:
        if self.ensemble > 1:
            return np.hstack([member.transform(inputs) for member in self.members_])
        return self._embed(self._scaled(inputs))

    def steps(self, data: DataLike) -> Iterator[tuple[str, Tensor]]:
        """Each layer's or iteration's name and node states. An ensemble gives its first's."""
        inputs = self._fitted_inputs(data)
        first = self.members_[0] if self.ensemble > 1 else self
        return first._trace(first._scaled(inputs))

    def check_params(self) -> None:
        check_integer("units", self.units)
        check_choice("scaling", self.scaling, SCALINGS)
        check_integer("ensemble", self.ensemble)
        pick_device(self.device)

    def output_width(self) -> int:
        """The number of output columns. Before `fit`, less any that copy the input's."""
        return self._columns() * int(self.ensemble)

    def state(self) -> Arrays:
        if self.ensemble > 1:
            return joined("member", [member.state() for member in self.members_])
        return self._weights() | prefixed("scaling", self._scaler.arrays)

    def load_state(self, arrays: Arrays) -> None:
        if self.ensemble > 1:
            self.members_ = [self._member(None) for _ in range(self.ensemble)]
            for i, member in enumerate(self.members_):
                member.load_state(under(f"member.{i}", arrays))
            self.n_features_in_ = self.members_[0].n_features_in_
        else:
            self._scaler = Scaler(self.scaling, under("scaling", arrays))
            self.n_features_in_ = self._set_weights(arrays)

    def _member(self, seed: int | None) -> Self:
        return clone(self).set_params(ensemble=1, random_state=seed)

    def _scaled(self, inputs: Inputs) -> In:
        return cast(In, self._scaler(inputs))

    def shared_columns(self, other: "Network") -> int:
        """How many leading output columns equal the other network's, on any input."""
        return 0

    def transform_after(self, inputs: Inputs, head: np.ndarray) -> np.ndarray:
        """`transform`, given the leading columns that `shared_columns` counts."""
        return self.transform(inputs)

    @abstractmethod
    def _columns(self) -> int:
        """The width of one member of an ensemble."""

    @abstractmethod
    def _draw(self, inputs: In, seed: int) -> None: ...

    @abstractmethod
    def _embed(self, inputs: In) -> np.ndarray: ...

    @abstractmethod
    def _trace(self, inputs: In) -> Iterator[tuple[str, Tensor]]: ...

    @abstractmethod
    def _weights(self) -> Arrays: ...

    @abstractmethod
    def _set_weights(self, arrays: Arrays) -> int:
        """Returns the number of input features."""
