"""Scores of labelled rows from ridge readouts that were not fitted on them."""

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.evaluation.trial import run_trial
from stillgraph.evaluation.validation import Labelled
from stillgraph.models.untrained import Encoded
from stillgraph.readout.ridge import RidgePath

_ENOUGH_VAL = 500  # validation rows resemble new rows best, so this many are used alone
_ENOUGH_ROWS = 2000  # folds of the training rows are added until there are this many


def held_out_scores(
    model: Encoded, path: RidgePath, data: Labelled, split: Split
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and their [rows, outputs] scores. `path` is `model` fitted on the training rows."""
    rows, scores = [split.val], [path.scores(model.features, split.val)]
    if len(split.val) < _ENOUGH_VAL and len(split.train) > 1:
        folds = data.folds(split.train)
        counts = len(split.val) + np.cumsum([len(fold.val) for fold in folds])
        folds = folds[: counts.searchsorted(_ENOUGH_ROWS) + 1]
        fitted = run_trial(model, data.inputs, data.labels, folds, data.task).fit.splits
        rows += [fold.val for fold in folds]
        scores += [own.scores(fold.val) for own, fold in zip(fitted, folds, strict=True)]
    return data.labels[np.concatenate(rows)], np.vstack(scores)[:, 0]
