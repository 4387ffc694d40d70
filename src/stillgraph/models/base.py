"""A model is fitted, and gives a predictor. All that follows takes only the predictor."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self, TypedDict

import numpy as np
from sklearn.base import TransformerMixin

from stillgraph.data.splits import Split
from stillgraph.encoders.arrays import Arrays
from stillgraph.encoders.outside import features_of
from stillgraph.encoders.views.view import View
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.tasks import Task
from stillgraph.tasks.details import Details

WHOLE = "whole"  # the one part of a predictor that is no mixture of views
Rows = np.ndarray | slice
ALL = slice(None)


@dataclass(frozen=True)
class Breakdown:
    """A predictor's scores on one input are `finish` of the sum of the parts and the intercept.

    `finish` takes that sum for all rows, and the rows to score. A predictor with a `ridge` also
    gives any rows' `features`, and their rough squared `distances` to all rows.
    """

    parts: dict[str, np.ndarray]  # each [rows, outputs]
    intercept: np.ndarray | float = 0.0
    finish: Callable[[np.ndarray, Rows], np.ndarray] = lambda first, rows: first[rows]
    features: Callable[[np.ndarray], np.ndarray] | None = None
    distances: Callable[[np.ndarray], np.ndarray] | None = None


class Predictor(ABC):
    """Scores the rows of an input. The defaults suit one stage that reads no label.

    A predictor with two stages has a `first_stage` that reads no label, and `finish`es its scores.
    """

    kind: ClassVar[str]  # its name in a saved model
    refits: ClassVar[bool] = False  # whether it has a `refitter`
    reads_features: ClassVar[bool] = True
    encoder: TransformerMixin  # fitted

    def scores(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """[rows, outputs], with no check. One that `reads_labels` must be `placed` on the input."""
        scores = self.finish(inputs, self.read(self.features(inputs)))
        return scores if rows is None else scores[rows]

    def features(self, inputs: Inputs) -> np.ndarray:
        return features_of(self.encoder, inputs)

    def read(self, features: np.ndarray) -> np.ndarray:
        """The first stage's scores."""
        return features

    def state(self) -> tuple[Json, Arrays]:
        """All that it holds beside its encoder."""
        return {}, {}

    @classmethod
    @abstractmethod
    def restored(cls, encoder: TransformerMixin, content: Json, arrays: Arrays) -> "Predictor":
        """From a saved model, whose content and arrays include its `state`."""

    @property
    def penalty(self) -> float:
        return 1.0

    @property
    def reads_edges(self) -> bool:
        return getattr(self.encoder, "reads_edges", True)

    @property
    def reads_labels(self) -> bool:
        """Whether it holds training labels, and so must know where their nodes are."""
        return False

    @property
    def carries_over(self) -> bool:
        """Whether it is built to hold on other graphs."""
        return getattr(self.encoder, "carries_over", True)

    @property
    def streams(self) -> bool:
        """Whether it is for very large graphs. It then has no recurrence, and holds no features."""
        return getattr(self.encoder, "streams", False)

    # Stages

    @property
    def first_stage(self) -> "Predictor":
        return self

    def after(self, first_stage: "Predictor") -> "Predictor":
        """With another first stage."""
        return first_stage

    def finish(self, inputs: Inputs, first: np.ndarray) -> np.ndarray:
        """The final scores, from the first stage's."""
        return first

    def finish_fitted(self, first: np.ndarray) -> np.ndarray:
        """`finish` on the fitted input, which need not be at hand."""
        return first

    # Changed graphs

    def placed(self, places: np.ndarray, nodes: int) -> "Predictor":
        """For a graph of `nodes` in which node i is `places[i]`, or is absent if that is -1."""
        return self

    def refitter(self, graph: Graph, features: np.ndarray, train: np.ndarray) -> "Model":
        """A model that fits the first stage again, on a changed graph that has these features."""
        raise NotImplementedError

    # Newcomers

    @property
    def follows_flow(self) -> bool:
        """Whether it reads other nodes only through the graph's `flow`, as a patch needs."""
        return getattr(self.encoder, "follows_flow", False)

    def first_scores(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        """The first stage's scores of a few rows."""
        return self.read(self.features(graph)[rows])

    def only(self, rows: np.ndarray) -> "Predictor":
        """For the graph of just these fitted nodes, at a cost that ignores all others."""
        return self

    # Reasons

    def breakdown(
        self, inputs: Inputs, without: Collection[str] = (), rows: Rows = ALL
    ) -> Breakdown:
        """These rows have a part for each of the `views`, or else one for the whole."""
        return Breakdown({WHOLE: self.scores(inputs)[rows]})

    @property
    def views(self) -> Sequence[View]:
        return ()

    @property
    def blend(self) -> Mapping[str, float]:
        """The share of each part of a second stage."""
        return {}

    def label_inputs(self, nodes: int) -> np.ndarray | None:
        """[nodes, outputs]: the centred labels that it reads, and elsewhere 0."""
        return None

    @property
    def ridge(self) -> tuple[Ridge, RidgePath] | None:
        """Its readout, which tells how far each training row moves a score."""
        return None

    @property
    def landmark_rows(self) -> np.ndarray:
        """Just after fitting, the rows of the fitted input whose features it keeps."""
        return np.arange(0)

    @property
    def landmark_features(self) -> np.ndarray | None:
        return None


@dataclass(frozen=True, eq=False)
class Direct(Predictor):
    """An encoder that was trained to give the scores themselves."""

    kind = "direct"
    encoder: TransformerMixin

    @classmethod
    def restored(cls, encoder: TransformerMixin, content: Json, arrays: Arrays) -> Self:
        return cls(encoder)


class Curve(TypedDict):
    """A network's training on one split, with a value for each epoch."""

    loss: list[float]  # on the training rows
    val: list[float]  # the metric on the validation rows
    pruned: bool  # whether it was stopped for lagging behind earlier trials


@dataclass(frozen=True)
class Fitted:
    """A model that was fitted on one split's training rows, in a variant for each penalty."""

    scores: Callable[[np.ndarray], np.ndarray]  # of rows of the split: [rows, penalties, outputs]
    predictor: Callable[[int], Predictor]  # of one variant
    chosen: Json = field(default_factory=dict)  # the settings that it chose for this split
    path: RidgePath | None = None  # its readout, if that takes the features of `Fit`
    curve: Curve | None = None  # if it was trained by epochs

    @classmethod
    def of(cls, predictor: Predictor, scores: np.ndarray, curve: Curve | None = None) -> "Fitted":
        """With one variant, whose scores of all rows are known."""
        return cls(scores[:, None].__getitem__, lambda _: predictor, curve=curve)

    def only(self, variant: int) -> "Fitted":
        return replace(
            self,
            scores=lambda rows: self.scores(rows)[:, [variant]],
            predictor=lambda _: self.predictor(variant),
            path=self.path and self.path.only(variant),
        )


@dataclass(frozen=True)
class HeldOut:
    """Scores of labelled rows, none of which rests on the row's own label."""

    rows: np.ndarray  # any validation rows come last
    scores: np.ndarray  # [rows, outputs]
    parts: Mapping[str, float] = field(default_factory=dict)  # the metric of each part alone


@dataclass(frozen=True)
class Fit:
    splits: list[Fitted]  # only the first few, if a search pruned the whole trial
    seconds: dict[str, float]  # by step
    # If one embedding serves all splits: the fitted encoder and its features.
    encoder: TransformerMixin | None = None
    features: np.ndarray | None = None


class Model(ABC):
    """The defaults suit a model with one variant, which is fitted from scratch each time."""

    tunes_itself: ClassVar[bool] = False  # whether `prepared` chose settings by held-out scores
    shifts_scores: bool = False  # whether they favour small classes, for the sake of a metric
    held_out: HeldOut | None = None  # of the `completed` predictor, if preparing it gave any

    @property
    def variants(self) -> int:
        """How many penalties one fit tries."""
        return 1

    @property
    def cheap(self) -> bool:
        """Whether further fits, as on folds, cost little once it is `prepared`."""
        return False

    @property
    def level(self) -> str | None:
        """`node`, `graph` or `link`, or None if it takes nodes and graphs."""
        return None

    @abstractmethod
    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        """Fit all splits at once, so that they can share an embedding and a scatter matrix.

        `targets` is [rows, outputs]. It is NaN in every row that no split trains or validates on,
        and a split may read only its own training and validation rows.
        """

    def prepared(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> "Model":
        """With all that further fits on this input can share, such as the embedding."""
        return self

    def only(self, variant: int) -> "Model":
        return self

    def features_of(self, predictor: Predictor, inputs: Inputs) -> np.ndarray:
        """The features that one of its predictors gives the fitted input."""
        return predictor.features(inputs)

    def completed(self, predictor: Predictor) -> Predictor:
        """Its predictor for the split that it was `prepared` on, with any second stage."""
        return predictor

    def details(self, fitted: Fitted, inputs: Inputs, split: Split) -> Details | None:
        """They read the test rows, so they are for a model that has been chosen."""
        return None


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, step: str) -> None:
        """Add the time since the last lap to this step's."""
        now = time.perf_counter()
        self.seconds[step], self._last = self.seconds.get(step, 0) + now - self._last, now
