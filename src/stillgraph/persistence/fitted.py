"""The fitted model: a predictor with all that it takes to use it. It is what is saved."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from stillgraph.data.own.encoding import Encoding
from stillgraph.encoders.arrays import Arrays
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Predictor
from stillgraph.persistence import saving


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel(ABC):
    level: ClassVar[str]  # what its rows are
    learns_from: ClassVar[str] = "label"
    predictor: Predictor
    settings: Json  # the arguments of an estimator that would fit it again
    encoding: Encoding | None = None  # of the tables that it was fitted on
    request: Json | None = None  # see `request_form`; the earliest models have none
    evaluation: Json | None = None  # if `fit` tested it

    @property
    @abstractmethod
    def problem(self) -> str: ...

    @property
    def params(self) -> Json:
        """What MLflow records of how it was built."""
        return self.settings

    @property
    def metrics(self) -> dict[str, float | None]:
        """What MLflow records beside its evaluation."""
        return {}

    def scores(self, inputs: Inputs) -> np.ndarray:
        """[rows, outputs], for a dataset's inputs."""
        return self.predictor.scores(inputs)

    def save(self, folder: Path) -> list[Path]:
        """Returns the files, relative to the folder."""
        return saving.write_model(folder, *self.stored())

    def stored(self) -> tuple[Json, Arrays]:
        """The content of model.json, and the arrays beside it."""
        content, arrays = self.predictor.state()
        return {
            "task": self.level,
            "problem": self.problem,
            "params": self.settings,
            "encoding": self.encoding and asdict(self.encoding),
            "request": self.request,
            "evaluation_": self.evaluation,
            "predictor": self.predictor.kind,
            **content,
        }, arrays

    @staticmethod
    def common_fields(content: Json) -> Json:
        """The inverse of `stored`, but for the predictor."""
        return {
            "settings": dict(content["params"]),
            "encoding": content["encoding"] and Encoding.from_json(content["encoding"]),
            "request": content["request"],
            "evaluation": content["evaluation_"],
        }
