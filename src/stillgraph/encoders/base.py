"""What all encoders share."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from stillgraph.checks import check_integer
from stillgraph.errors import StillgraphError


class Encoder(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that draws its weights in `fit` and never reads labels."""

    _task: ClassVar[str]  # "node": one graph in, a row a node out. "graph": a row a graph out.
    random_state: int | np.random.RandomState | None
    n_features_in_: int

    def _check_params(self) -> None:
        raise NotImplementedError

    def _width(self) -> int:
        """The number of output columns."""
        raise NotImplementedError

    def _shared_columns(self, other: "Encoder") -> int:
        """How many leading output columns equal the other encoder's, on any input."""
        return 0

    def _transform_after(self, data: Any, head: np.ndarray) -> np.ndarray:
        """`transform`, given the columns that `_shared_columns` counts."""
        raise NotImplementedError

    def _arrays(self) -> dict[str, np.ndarray]:
        """All that `fit` drew. Another CPU might round a fresh draw differently."""
        raise NotImplementedError

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        """Become fitted, from `_arrays`."""
        raise NotImplementedError

    def _seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**63))
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        check_integer("random_state", self.random_state, least=0)
        return int(self.random_state)

    def _check_fitted_on(self, features: int) -> None:
        check_is_fitted(self)
        if features != self.n_features_in_:
            raise StillgraphError(
                f"the input has {features} features, but the encoder was fitted on "
                f"{self.n_features_in_}; pass the same columns, or fit again"
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def uniform(shape: tuple[int, ...], bound: float, rng: np.random.Generator) -> np.ndarray:
    """Draw float32 from U(-bound, bound), row by row, so that fewer rows are a prefix of more."""
    values = rng.random(shape, np.float32)
    values -= np.float32(0.5)
    values *= np.float32(2 * bound)
    return values


def check_finite(states: np.ndarray, remedy: str) -> None:
    if np.isnan(states.min()):  # tanh bounds everything else
        raise StillgraphError(f"the states overflowed float32; {remedy}")
