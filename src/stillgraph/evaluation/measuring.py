"""The measures of a fitted model, as results record them."""

import math
from collections.abc import Collection
from dataclasses import asdict

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.encoders import Network
from stillgraph.encoders.pooled_esn import PooledESN
from stillgraph.evaluation.trial import Trial
from stillgraph.files import Json
from stillgraph.measures import MOST_ROWS
from stillgraph.measures.entropy import renyi_entropy
from stillgraph.measures.interpolation import interpolation_threshold
from stillgraph.measures.smoothing import smoothing_profile
from stillgraph.measures.spectrum import uncoupled_features
from stillgraph.readout.ridge import RidgePath
from stillgraph.tasks import Classification
from stillgraph.user_code import Function
from stillgraph.user_functions import MEASURE, checked_array, is_function

# Functions of the features alone, as the user's are.
_OF_FEATURES = {function.__name__: function for function in (renyi_entropy, uncoupled_features)}
MEASURES = (
    *_OF_FEATURES,
    "gram_condition",
    "interpolation_threshold",
    "convergence",
    "smoothing_profile",
)
_PROFILED_GRAPHS = 200

Measured = dict[str, float | None]


def measure(names: Collection[str], trial: Trial, dataset: Dataset) -> list[Measured]:
    """For each split, with None where a measure has no value. Only training labels are read."""
    encoder, features, train = trial.fit.encoder, trial.fit.features, trial.splits[0].train
    if encoder is None or features is None:  # each split has features of its own
        return [{} for _ in trial.splits]
    common = of_features(names, features)
    units = encoder.units if isinstance(encoder, Network) else features.shape[1]
    defined = isinstance(trial.task, Classification) and features.shape[1] % units == 0
    if "interpolation_threshold" in names and defined and len(train) <= MOST_ROWS:
        common |= _threshold(units, features[train], trial.labels[train])
    if "convergence" in names and isinstance(encoder, PooledESN):
        found = encoder.convergence(dataset.inputs)
        common |= {
            "convergence_iterations": found.iterations,
            "convergence_residual": found.residual,
        }
    return [common | _condition(fitted.path) for fitted in trial.fit.splits]


def of_features(names: Collection[str], features: np.ndarray) -> Measured:
    """Those of these measures that are functions of the features alone."""
    functions = [Function(MEASURE.setting, n, f) for n, f in _OF_FEATURES.items() if n in names]
    functions += [MEASURE.function(name) for name in names if is_function(name)]
    return {function.path: _value(function, _sample(features)) for function in functions}


def _value(function: Function, features: np.ndarray) -> float:
    """A count stays whole."""
    value = checked_array(function, function(features), (), "one number")
    if not np.isfinite(value):
        raise function.refusal(f"{value} on {len(features):,} rows", "return a finite number")
    return float(value) if value.dtype.kind == "f" else int(value)


def profile(trial: Trial, dataset: Dataset) -> list[Json]:
    encoder, inputs = trial.fit.encoder, dataset.inputs
    if not isinstance(encoder, Network):
        return []
    if isinstance(inputs, list):
        inputs = inputs[:: math.ceil(len(inputs) / _PROFILED_GRAPHS)]
    return [asdict(step) for step in smoothing_profile(encoder, inputs)]


def _sample(features: np.ndarray) -> np.ndarray:
    """A copy, which a measure may change."""
    if len(features) <= MOST_ROWS:
        return np.array(features[:])
    return features[np.random.default_rng(0).choice(len(features), MOST_ROWS, replace=False)]


def _threshold(units: int, features: np.ndarray, labels: np.ndarray) -> Measured:
    """In units. A unit of a layered encoder has a column in each layer and pooling."""
    rows = len(features)
    by_unit = features.reshape(rows, -1, units).transpose(0, 2, 1)
    found = interpolation_threshold(by_unit.reshape(rows, -1), labels)
    width = None if found.width is None else math.ceil(found.width / by_unit.shape[2])
    return {"interpolation_threshold": width, "interpolation_ceiling": found.ceiling}


def _condition(path: RidgePath | None) -> Measured:
    if path is None or (found := path.condition) is None:
        return {}
    return {"gram_condition": found.value if found.rank else None, "gram_rank": found.rank}
