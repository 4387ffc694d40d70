"""Scores beyond the chosen metric, of a model and of baselines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillgraph.files import Json


@dataclass(frozen=True)
class Details:
    """What a model's own test of one split finds, for itself and for its own baselines."""

    scores: dict[str, dict[str, dict[str, float]]]  # by part, system and metric
    rows: dict[str, np.ndarray]  # the columns of a table from which they follow


def mean_scores(tests: Sequence[Json]) -> dict[str, float]:
    """The means of scores that are by part, system and metric.

    The model's get names such as `val_mrr`, and a baseline's test scores `adamic_adar_mrr`.
    """
    found = defaultdict(list)
    for by_part in tests:
        named = {part: by_system["model"] for part, by_system in by_part.items()}
        named |= {system: own for system, own in by_part["test"].items() if system != "model"}
        for name, own in named.items():
            for metric, score in own.items():
                found[f"{name}_{metric}"].append(score)
    return {name: float(np.mean(scores)) for name, scores in found.items()}
