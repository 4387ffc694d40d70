"""Several labels for each row, each of which is present, absent or not known."""

from dataclasses import dataclass

import numpy as np

from stillgraph.tasks.regression import Regression

THRESHOLD = 0.5


@dataclass(frozen=True)
class Multilabel(Regression):
    """Regression on labels of 0 and 1. A score above one half predicts that a label is present."""

    problem = "multilabel"
    output = "label"
    default_metric = "roc_auc"
    baseline = "majority"
    skill_metric = "roc_auc"

    @property
    def chance(self) -> float:
        return 0.5

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return (scores > THRESHOLD).astype(np.int64)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Each row's rarest label, so that every fold gets its share of the rare ones."""
        present = labels == 1
        counts = np.where(present, present.sum(axis=0), np.inf)
        return np.where(present.any(axis=1), counts.argmin(axis=1), -1)
