"""The measures that every trial of a study can afford."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.measuring import Measured, of_features
from stillgraph.measures import TRIAL_ROWS


def trial_measures(names: Iterable[str], features: np.ndarray | None) -> dict[str, float]:
    """Those that are functions of the features alone, on a sample that all trials share.

    A measure that fails is left out, since a failed trial would change what the study selects.
    The final fits report that error.
    """
    if features is None:
        return {}
    rows = np.random.default_rng(0).permutation(len(features))[:TRIAL_ROWS]
    sample = features[np.sort(rows)]
    found: Measured = {}
    for name in names:
        with suppress(StillgraphError):
            found |= of_features([name], sample)
    return {name: value for name, value in found.items() if value is not None}
