"""What every model takes and gives."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
from sklearn.base import TransformerMixin

from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.readout.ridge import RidgePath
from stillgraph.tasks import Task


class Curve(TypedDict):
    """A network's training on one split, with a value for each epoch."""

    loss: list[float]  # on the training rows
    val: list[float]  # the metric on the validation rows
    pruned: bool  # whether it was stopped for lagging behind earlier trials


@dataclass(frozen=True)
class Fitted:
    """A model that was fitted on one split's training rows, in a variant for each penalty."""

    scores: Callable[[np.ndarray], np.ndarray]  # of rows of the split: [rows, penalties, outputs]
    chosen: Json = field(default_factory=dict)  # the settings that it chose for this split
    path: RidgePath | None = None  # its readout, if that takes the features of `Fit`
    curve: Curve | None = None  # if it was trained by epochs
    network: Encoder | None = None  # likewise; its `transform` gives the scores


@dataclass(frozen=True)
class Fit:
    splits: list[Fitted]  # only the first few, if a search pruned the whole trial
    seconds: dict[str, float]  # by step
    # If one embedding serves all splits: the fitted encoder and its features.
    encoder: TransformerMixin | None = None
    features: np.ndarray | None = None


class Model(ABC):
    @property
    def level(self) -> str | None:
        """`node` or `graph`, or None if it takes either."""
        return None

    @abstractmethod
    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        """Fit all splits at once, so that they can share an embedding and a scatter matrix.

        `targets` is [rows, outputs]. It is NaN in every row that no split trains or validates on,
        and a split may read only its own training and validation rows.
        """


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, step: str) -> None:
        """Add the time since the last lap to this step's."""
        now = time.perf_counter()
        self.seconds[step], self._last = self.seconds.get(step, 0) + now - self._last, now
