"""What the views of nodes and of graphs share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

from stillgraph.encoders.base import Arrays, Network, prefixed, under
from stillgraph.encoders.scaling import Scaler
from stillgraph.encoders.views.kernels import Points, spreads
from stillgraph.graph.hashing import mix

_SAMPLE = 1000  # rows, for a view's bandwidth and variance


@dataclass(frozen=True)
class Options:
    units: int
    width: int  # more features than this are hashed down to it
    stable: bool
    seed: int
    device: str


class Views:
    """The views of one input, each computed when first asked for.

    `state` holds all that was drawn or measured. What it lacks is taken from this input and added,
    so the first input fits it, and a later one that is given the same state is described alike.
    """

    FAMILIES: ClassVar[dict[str, tuple[str, ...]]]  # the views in each

    def __init__(self, inputs: Any, options: Options, state: Arrays) -> None:
        self.inputs, self.options, self.state = inputs, options, state
        self._points: dict[str, Points] = {}

    def kernels(self) -> dict[str, tuple[str, ...]]:
        """The views that apply to this input, and the kernels worth trying on each."""
        raise NotImplementedError

    def __getitem__(self, view: str) -> Points:
        if view not in self._points:
            values = self._compute(view)
            if not sp.issparse(values):  # or float32 would lose small distances in large products
                centre = self._kept(f"centre.{view}", lambda: values.mean(axis=0, dtype="f8"))
                values = np.subtract(values, centre.astype(np.float32), dtype=np.float32, order="C")
            self._points[view] = Points(values)
        return self._points[view]

    def spread(self, term: str) -> np.ndarray:
        """For `view/kernel`: the mean squared distance, and the kernel's variance."""
        view, _, kernel = term.partition("/")

        def measure() -> np.ndarray:
            rows = np.random.default_rng(0).permutation(len(self[view]))[:_SAMPLE]
            return spreads(self[view].take(rows), kernel)

        return self._kept(f"spread.{term}", measure)

    def _compute(self, view: str) -> Any:
        """[rows, columns], float32"""
        raise NotImplementedError

    def _kept(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        if name not in self.state:
            self.state[name] = make()
        return self.state[name]

    def _scaler(self) -> Scaler:
        if "scaling.shift" not in self.state:
            self.state |= prefixed("scaling", Scaler.fit("standard", self.inputs).arrays)
        return Scaler("standard", under("scaling", self.state))

    def _standardised(self, view: str, values: np.ndarray) -> np.ndarray:
        def deviations() -> np.ndarray:
            found = StandardScaler().fit(values)
            # A column that only rounding moves must not be blown up.
            return np.where(found.var_ > 1e-10 * found.mean_**2, found.scale_, np.inf)

        return values / self._kept(f"deviation.{view}", deviations).astype(np.float32)

    def _embedded(self, view: str, network: Network, inputs: Any) -> np.ndarray:
        network.set_params(random_state=self.options.seed, device=self.options.device)
        if drawn := under(f"network.{view}", self.state):
            network._restore(drawn)
        else:
            self.state |= prefixed(f"network.{view}", network.fit(inputs)._arrays())
        return self._standardised(view, network.transform(inputs))

    def _narrowed(self, x: Any) -> np.ndarray:
        """Dense. Signed hashing keeps the products between rows, up to noise."""
        columns, width = np.arange(x.shape[1]), self.options.width
        if len(columns) > width:
            hashes = mix(columns.astype(np.uint64))
            signs = 1 - 2 * (hashes >> np.uint64(63)).astype(np.float32)
            places = (columns, (hashes % np.uint64(width)).astype(np.int64))
            x = x @ sp.csr_array((signs, places), shape=(len(columns), width))
        return x.toarray() if sp.issparse(x) else x
