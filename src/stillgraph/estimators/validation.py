"""Fit readouts on folds of labelled rows, and choose the penalty."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stillgraph.checks import check_choice, check_number
from stillgraph.data.splits import shuffled_by_class
from stillgraph.encoders import Encoder, Mixture
from stillgraph.errors import StillgraphError
from stillgraph.estimators.metrics import METRICS, accuracy
from stillgraph.readout.ridge import RidgePath, averaged, fit_paths
from stillgraph.readout.weighted import fit_weighted_path

Fold = tuple[np.ndarray, np.ndarray]  # training rows and validation rows


@dataclass(frozen=True)
class Validated:
    index: int  # of the best penalty
    score: float
    accuracy: float
    first: RidgePath  # the first fold's, with that penalty alone


@dataclass(frozen=True)
class Readout:
    """How to fit a readout. Its labels are class numbers below `classes`."""

    classes: int
    per_sample: bool
    class_weight: str | Sequence[float] | None = None  # "balanced", or one for each class
    standardise: bool = True
    members: int = 1  # of an ensemble
    prior_shift: float = 0.0  # class weights take its place

    def suiting(self, encoder: Any) -> "Readout":
        if isinstance(encoder, Mixture):  # its weights have set the scale
            return replace(
                self, per_sample=False, standardise=False, prior_shift=encoder.prior_shift
            )
        return replace(self, members=encoder._members() if isinstance(encoder, Encoder) else 1)

    def paths(
        self, features: np.ndarray, codes: np.ndarray, trains: list[np.ndarray], penalties: Any
    ) -> list[RidgePath]:
        how = {"per_sample": self.per_sample, "standardise": self.standardise}

        def fit(part: np.ndarray) -> list[RidgePath]:
            if self.class_weight is None:
                paths = zip(fit_paths(part, codes, trains, penalties, **how), trains, strict=True)
                return [path.shifted(self.prior_shift, codes[rows]) for path, rows in paths]
            return [
                fit_weighted_path(
                    part[rows], codes[rows], self._weights(codes[rows]), penalties, **how
                )
                for rows in trains
            ]

        return averaged(fit, features, self.members)

    def scores(self, path: RidgePath, features: np.ndarray) -> np.ndarray:
        """[rows, penalties, classes]. A class that the fit never saw scores lowest."""
        seen = path.scores(features)
        scores = np.full((*seen.shape[:2], self.classes), seen.min() - 1)
        scores[:, :, path.classes] = seen
        return scores

    def validate(
        self,
        features: np.ndarray,
        codes: np.ndarray,
        folds: list[Fold],
        penalties: Any,
        metric: str,
    ) -> Validated:
        """By the metric over all folds' validation rows together."""
        paths = self.paths(features, codes, [train for train, _ in folds], penalties)
        held = [val for _, val in folds]
        scores = np.vstack(
            [self.scores(p, features[val]) for p, val in zip(paths, held, strict=True)]
        )
        truth = codes[np.concatenate(held)]
        values = [METRICS[metric](truth, scores[:, i]) for i in range(scores.shape[1])]
        best = int(np.argmax(values))
        return Validated(best, values[best], accuracy(truth, scores[:, best]), paths[0].only(best))

    def _weights(self, codes: np.ndarray) -> np.ndarray:
        if isinstance(self.class_weight, str):
            counts = np.bincount(codes)
            return len(codes) / (np.count_nonzero(counts) * counts[codes])
        return np.array(self.class_weight, float)[codes]


def weights_by_class(class_weight: Any, classes: np.ndarray) -> str | list[float] | None:
    if not isinstance(class_weight, Mapping):
        if class_weight is not None:
            check_choice("class_weight", class_weight, ["balanced"])
        return class_weight
    for label, weight in class_weight.items():
        if label not in classes.tolist():
            raise StillgraphError(f"class_weight names {label!r}, which is not a training class")
        check_number(f"the weight of class {label!r}", weight, allow_zero=False)
    return [float(class_weight.get(label, 1)) for label in classes.tolist()]


def dealt_folds(codes: np.ndarray, rows: np.ndarray, seed: int = 0) -> list[Fold]:
    """Up to five stratified folds of `rows`."""
    # Dealing rows out by class works for classes of any size, unlike `StratifiedKFold`.
    dealt = shuffled_by_class(codes, rows, np.random.default_rng(seed))
    count = min(5, len(rows))
    return [(np.setdiff1d(rows, dealt[i::count]), dealt[i::count]) for i in range(count)]
