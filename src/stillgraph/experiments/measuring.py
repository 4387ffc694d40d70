"""The measures of a fitted model, as results record them."""

import math
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.encoders import Encoder, PooledESN
from stillgraph.measures.entropy import renyi_entropy
from stillgraph.measures.interpolation import interpolation_threshold
from stillgraph.measures.smoothing import smoothing_profile
from stillgraph.measures.spectrum import condition_of, uncoupled_features
from stillgraph.readout.ridge import RidgePath

MEASURES = (
    "renyi_entropy",
    "uncoupled_features",
    "gram_condition",
    "interpolation_threshold",
    "convergence",
    "smoothing_profile",
)
# The entropy's cost is quadratic in the rows, so more than these are sampled.
MOST_ROWS = 20_000
_PROFILED_GRAPHS = 200

Measured = dict[str, float | None]


def measure(
    names: Collection[str],
    encoder: Encoder,
    dataset: Dataset,
    features: np.ndarray,
    trains: list[np.ndarray],
    paths: list[RidgePath],
) -> list[Measured]:
    """For each split, with None where a measure has no value. Only training labels are read."""
    common: Measured = {}
    if "renyi_entropy" in names:
        common["renyi_entropy"] = renyi_entropy(_sample(features))
    if "uncoupled_features" in names:
        common["uncoupled_features"] = uncoupled_features(_sample(features))
    in_units = features.shape[1] % encoder.get_params()["units"] == 0
    if "interpolation_threshold" in names and in_units and len(trains[0]) <= MOST_ROWS:
        common |= _threshold(encoder, features[trains[0]], dataset.labels[trains[0]])
    if "convergence" in names and isinstance(encoder, PooledESN):
        found = encoder.convergence(dataset.inputs)
        common |= {
            "convergence_iterations": found.iterations,
            "convergence_residual": found.residual,
        }
    return [common | _condition(path) for path in paths]


def profile(encoder: Encoder, dataset: Dataset) -> list[dict[str, Any]]:
    inputs = dataset.inputs
    if isinstance(inputs, list):
        inputs = inputs[:: math.ceil(len(inputs) / _PROFILED_GRAPHS)]
    return [asdict(step) for step in smoothing_profile(encoder, inputs)]


def _sample(features: np.ndarray) -> np.ndarray:
    if len(features) <= MOST_ROWS:
        return features
    return features[np.random.default_rng(0).choice(len(features), MOST_ROWS, replace=False)]


def _threshold(encoder: Encoder, features: np.ndarray, labels: np.ndarray) -> Measured:
    """In units. A unit of a layered encoder has a column in each layer and pooling."""
    rows, units = len(features), encoder.get_params()["units"]
    by_unit = features.reshape(rows, -1, units).transpose(0, 2, 1)
    found = interpolation_threshold(by_unit.reshape(rows, -1), labels)
    width = None if found.width is None else math.ceil(found.width / by_unit.shape[2])
    return {"interpolation_threshold": width, "interpolation_ceiling": found.ceiling}


def _condition(path: RidgePath) -> Measured:
    if path.eigenvalues is None:
        return {}
    found = condition_of(path.eigenvalues)
    return {"gram_condition": found.value if found.rank else None, "gram_rank": found.rank}
