"""From a predictor's scores to what people ask for: decisions, probabilities, sets, intervals."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from stillgraph.calibration import conformal
from stillgraph.calibration.fitting import Calibration, calibrate
from stillgraph.calibration.thresholds import Threshold, parse_threshold
from stillgraph.checks import check_choice, check_number
from stillgraph.data.own.spelling import meaning
from stillgraph.errors import StillgraphError
from stillgraph.tasks import TASKS, Classification, Task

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

    def seeking(self, positive: Hashable, threshold: Threshold, labels: np.ndarray) -> Self:
        """With the positive class settled. `labels` are those of the training rows."""
        if threshold is not None:
            parse_threshold(threshold)
        if isinstance(self.task, Classification) and len(self.names) == 2:
            code = _positive(positive, self.names.tolist(), np.bincount(labels, minlength=2))
            return replace(self, task=replace(self.task, positive=code))
        for name, given in {"threshold": threshold, "positive": positive}.items():
            if given is not None:
                found = "are multilabel" if labels.ndim == 2 else f"have {len(self.names)}"
                raise StillgraphError(
                    f"{name} needs two classes, but these labels {found}; leave it out"
                )
        return self

    def calibrated(
        self, labels: np.ndarray, scores: np.ndarray, threshold: Threshold, shifted: bool
    ) -> Self:
        """From held-out scores. The arguments are those of `calibrate`."""
        return replace(self, calibration=calibrate(self.task, labels, scores, threshold, shifted))

    def following(self, labels: np.ndarray, scores: np.ndarray) -> Self:
        """With sets and intervals that follow the errors on these held-out rows."""
        calibration = self._needed_for("sets or intervals")
        return replace(self, calibration=calibration.following(self.task, labels, scores))

    def deciding_by_scores(self) -> Self:
        """With the same probabilities, but with predictions that follow from the scores alone."""
        calibration = self._needed_for("probabilities")
        return replace(self, calibration=replace(calibration, threshold=None, decides=False))

    @property
    def positive(self) -> int | None:
        """Of two classes, the number of the one that is sought."""
        binary = isinstance(self.task, Classification) and self.task.outputs == 2
        return cast(Classification, self.task).positive if binary else None

    @property
    def threshold(self) -> float | None:
        return self.calibration.threshold if self.calibration else None

    @property
    def by_probability(self) -> tuple[int, ...]:
        """The classes or labels that are predicted by their probability, and not by their score."""
        if self.threshold is not None and self.positive is not None:
            return (self.positive,)
        return self.calibration.rare if self.calibration and self.calibration.decides else ()

    def decided(self, scores: np.ndarray) -> np.ndarray:
        """Predictions as the task has them, after any threshold."""
        if not self.by_probability:
            return self.task.decode(scores)
        probabilities = self.probabilities(scores)
        if self.threshold is None or self.positive is None:
            return self.task.decode(probabilities)
        flagged = probabilities[:, self.positive] >= self.threshold
        return np.where(flagged, self.positive, 1 - self.positive)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._needed_for("probabilities").probabilities(self.task, scores)

    def sets(self, scores: np.ndarray, coverage: float) -> np.ndarray:
        if self.task.problem == "multilabel":
            raise StillgraphError(
                "a coverage needs one class for each row, but this model is multilabel; "
                "use each label's probability instead"
            )
        own = self._needed_for("sets")
        return conformal.sets(self.probabilities(scores), own.errors, coverage, own.tolerant)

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


def _positive(given: Hashable, classes: list[Hashable], counts: np.ndarray) -> int:
    """The class that is named, or else 1, true or yes, or else the rarer, or else the second."""
    if given is not None and str(given) in map(str, classes):
        return list(map(str, classes)).index(str(given))
    meanings = [_plain(label) for label in classes]
    if given is not None and meanings.count(_plain(given)) != 1:
        raise StillgraphError(
            f"the positive class cannot be {given!r}; give {classes[0]!r} or {classes[1]!r}"
        )
    if meanings.count(wanted := "1" if given is None else _plain(given)) == 1:
        return meanings.index(wanted)
    return int(counts[1] <= counts[0])


def _plain(label: Hashable) -> str:
    text = meaning(str(label).strip().removeprefix("+")).lower()
    return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text)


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
