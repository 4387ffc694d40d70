"""From a predictor's scores to what people ask for: decisions, probabilities, sets, intervals."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stillgraph.calibration import conformal
from stillgraph.calibration.fitting import Calibration, calibrate
from stillgraph.calibration.thresholds import Threshold, parse_threshold
from stillgraph.checks import check_choice, check_number
from stillgraph.errors import StillgraphError
from stillgraph.tasks import TASKS, Classification, Task

log = logging.getLogger(__name__)

ClassWeight = str | Mapping[Hashable, float] | None


@dataclass(frozen=True, eq=False)
class Outputs:
    task: Task
    names: np.ndarray  # of the classes, targets or labels
    calibration: Calibration | None = None  # until it is `calibrated`, and in the earliest models

    @classmethod
    def of(cls, problem: str, names: np.ndarray, class_weight: ClassWeight = None) -> Self:
        if problem == "classification":
            return cls(Classification(len(names), _weights(class_weight, names.tolist())), names)
        if class_weight is not None:
            raise StillgraphError("class_weight needs one class for each row; leave it out")
        return cls(TASKS[problem](len(names)), names)

    def check_threshold(self, threshold: Threshold, labels: np.ndarray) -> None:
        """`labels` are those of the training rows."""
        if threshold is None:
            return
        name = parse_threshold(threshold)[0]
        if self.task.problem != "classification" or len(self.names) != 2:
            found = "are multilabel" if labels.ndim == 2 else f"have {len(self.names)}"
            raise StillgraphError(
                f"threshold needs two classes, but these labels {found}; leave it out"
            )
        # With classes such as "fraud" and "ok", the second is hardly the one that is meant.
        if name in ("f1", "precision", "recall") and labels.mean() > 2 / 3:
            rare, common = self.names.tolist()
            log.warning(
                "The threshold is chosen for the %s of %r, the second class, which most rows have; "
                "if you mean %r, rename the classes so that it sorts last",
                *(name, common, rare),
            )

    def calibrated(
        self, labels: np.ndarray, scores: np.ndarray, threshold: Threshold, shifted: bool
    ) -> Self:
        """From held-out scores. The arguments are those of `calibrate`."""
        return replace(self, calibration=calibrate(self.task, labels, scores, threshold, shifted))

    @property
    def threshold(self) -> float | None:
        return self.calibration.threshold if self.calibration else None

    def decided(self, scores: np.ndarray) -> np.ndarray:
        """Predictions as the task has them, after any threshold."""
        if self.threshold is None:
            return self.task.decode(scores)
        return (self.probabilities(scores)[:, 1] >= self.threshold).astype(np.int64)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._needed_for("probabilities").probabilities(self.task, scores)

    def sets(self, scores: np.ndarray, coverage: float) -> np.ndarray:
        if self.task.problem == "multilabel":
            raise StillgraphError(
                "a coverage needs one class for each row, but this model is multilabel; "
                "use each label's probability instead"
            )
        errors = self._needed_for("sets").errors
        return conformal.sets(self.probabilities(scores), errors, coverage)

    def intervals(self, scores: np.ndarray, coverage: float) -> np.ndarray:
        """[rows, targets, 2]"""
        errors = self._needed_for("intervals").errors
        return conformal.intervals(scores, errors, coverage, self.names)

    def _needed_for(self, wanted: str) -> Calibration:
        if self.calibration is None:
            raise StillgraphError(
                f"this model was fitted by an earlier version of stillgraph, which kept no "
                f"held-out scores, so it cannot give {wanted}; fit it again"
            )
        return self.calibration


def _weights(given: ClassWeight, classes: list[Hashable]) -> str | tuple[float, ...] | None:
    if not isinstance(given, Mapping):
        if given is not None:
            check_choice("class_weight", given, ["balanced"])
        return given
    for label, weight in given.items():
        if label not in classes:
            raise StillgraphError(f"class_weight names {label!r}, which is not a training class")
        check_number(f"the weight of class {label!r}", weight, allow_zero=False)
    return tuple(float(given.get(label, 1)) for label in classes)
