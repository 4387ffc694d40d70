"""The base class of all encoders."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stillgraph.checks import check_integer
from stillgraph.encoders.arrays import Arrays
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Inputs, feature_count
from stillgraph.graph.validation import DataLike, as_graph, as_graphs


class Encoder(TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn transformer that describes nodes or graphs, and never reads their labels.

    A subclass defines `fit` and `transform`, which the estimators call with a PyG `Data`, or with
    a list of them. A model that uses it can be saved, and is loaded once the subclass is imported.
    As in scikit-learn, `fit` keeps all that it draws in attributes whose names end in `_`.

    Attributes
    ----------
    level : str
        `"node"` for one graph in and a row for each node out, or `"graph"` for a row a graph.
    carries_over : bool
        Whether a readout on its features also holds on other graphs.

    Examples
    --------
    >>> import numpy as np
    >>> from stillgraph import Encoder, NodeClassifier, load, load_dataset
    >>> class RandomProjection(Encoder):
    ...     def fit(self, data, y=None):
    ...         self.weights_ = np.random.default_rng(0).normal(size=(data.num_features, 64))
    ...         return self
    ...
    ...     def transform(self, data):
    ...         return data.x.numpy() @ self.weights_
    >>> data = load_dataset("digits_knn")
    >>> NodeClassifier(RandomProjection()).fit(data, train=range(1000)).save("model")
    >>> load("model").score(data, nodes=range(1000, 1797)) > 0.85
    True
    """

    level = "node"
    reads_ranks: ClassVar[bool] = False  # whether it replaces heavy-tailed columns by their ranks
    compares_values: ClassVar[bool] = True  # whether it may test columns of 0 and 1 for equality

    @abstractmethod
    def fit(self, data: DataLike, y: object = None) -> Self:
        """Draw the weights, and return the encoder. `y` is not read."""

    @abstractmethod
    def transform(self, data: DataLike) -> np.ndarray:
        """Return the features, [nodes, columns] or [graphs, columns]."""

    def fit_transform(self, data: DataLike, y: object = None) -> np.ndarray:
        self.fit(data)
        return self.transform(data)

    @property
    def carries_over(self) -> bool:
        return True

    @property
    def reads_edges(self) -> bool:
        return True

    def state(self) -> Arrays:
        """Return all that `fit` drew or measured, as named arrays.

        By default these are the attributes whose names end in an underscore, which must be arrays
        or numbers. A draw is stored and not repeated, since another CPU might round it differently.
        """
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        if others := sorted(vars(self).keys() - fitted.keys() - self.get_params(deep=False).keys()):
            raise StillgraphError(
                f"{type(self).__name__}.{others[0]} would not be saved; set it in `fit`, under a "
                "name that ends in an underscore, or define `state` and `load_state`"
            )
        for name, value in fitted.items():
            if not isinstance(value, np.ndarray | np.number | int | float) or (
                np.asarray(value).dtype.kind not in "biuf"
            ):
                raise StillgraphError(
                    f"{type(self).__name__}.{name} is neither a number nor a NumPy array of "
                    "numbers; define `state` and `load_state` to save it, or use pickle"
                )
        return {name: np.asarray(value) for name, value in fitted.items()}

    def load_state(self, arrays: Arrays) -> None:
        """Become fitted, from what `state` returned."""
        for name, array in arrays.items():
            setattr(self, name, array if array.ndim else array.item())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class BuiltinEncoder(Encoder):
    """stillgraph's own encoders. They take any kind of graph, and check it and their settings.

    Each is a dataclass of its settings, and leaves `==` and `repr` to scikit-learn.
    """

    streams: ClassVar[bool] = False  # whether its `rows` are computed only when they are indexed
    random_state: int | np.random.RandomState | None
    n_features_in_: int

    def fit_transform(self, data: DataLike, y: object = None) -> np.ndarray:
        inputs = self._inputs(data)
        return self.fit(inputs).transform(inputs)

    def transform(self, data: DataLike, out: np.ndarray | None = None) -> np.ndarray:
        """Describe each node of a PyG `Data`, or each graph of a sequence.

        Parameters
        ----------
        data : Data or sequence of Data
            It must have as many features as the data given to `fit`.
        out : ndarray, optional
            An array of the result's shape to copy the result into.

        Returns
        -------
        ndarray of float32, [nodes, columns] or [graphs, columns]
        """
        features = self._transform(self._fitted_inputs(data))
        if out is None:
            return features
        if out.shape != features.shape:
            raise StillgraphError(f"out has shape {out.shape}, but the result has {features.shape}")
        out[:] = features
        return out

    def rows(self, inputs: Inputs, *, fit: bool = False) -> Any:
        """`transform`, or with `fit`, `fit_transform`: an array, or what is indexed like one."""
        return self.fit_transform(inputs) if fit else self.transform(inputs)

    def check_params(self) -> None:
        """Refuse settings that it cannot be fitted with."""

    @abstractmethod
    def _transform(self, inputs: Inputs) -> np.ndarray: ...

    def _inputs(self, data: DataLike) -> Inputs:
        return as_graph(data) if self.level == "node" else as_graphs(data)

    def _seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**63))
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        check_integer("random_state", self.random_state, least=0)
        return int(self.random_state)

    def _fitted_inputs(self, data: DataLike) -> Inputs:
        inputs = self._inputs(data)
        check_is_fitted(self)
        if (features := feature_count(inputs)) != self.n_features_in_:
            raise StillgraphError(
                f"the input has {features} features, but the encoder was fitted on "
                f"{self.n_features_in_}; pass the same columns, or fit again"
            )
        return inputs


class TrainedEncoder(BuiltinEncoder):
    """What a model learnt from labels, saved and loaded as an encoder. It gives the scores."""

    task: str

    @property
    def level(self) -> str:  # type: ignore[override]
        return self.task

    def fit(self, data: DataLike, y: object = None) -> Self:
        raise StillgraphError(
            "a trained model cannot be fitted again here; use `stillgraph search` and then "
            "`stillgraph export`"
        )
