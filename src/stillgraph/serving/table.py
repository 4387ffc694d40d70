"""The table of predictions that `stillgraph predict` writes and a served model returns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stillgraph.calibration.outputs import Outputs

_Columns = dict[str, np.ndarray]


def prediction_table(
    outputs: Outputs,
    ids: Iterable[object],
    scores: np.ndarray,
    coverage: float | None = None,
) -> pd.DataFrame:
    """`id`, `prediction` and the columns of each output, and last those that `coverage` adds."""
    if outputs.task.problem == "regression":
        columns = _of_numbers(outputs, scores, coverage)
    else:
        columns = _of_classes(outputs, scores, coverage)
    return pd.DataFrame({"id": list(ids), **columns})


def _of_classes(outputs: Outputs, scores: np.ndarray, coverage: float | None) -> _Columns:
    names, decided = outputs.names, outputs.decided(scores)
    if outputs.task.problem == "multilabel":
        columns = {"prediction": _listed(names, decided == 1)} | _each("prediction", names, decided)
    else:
        columns = {"prediction": names[decided]}
    columns |= _each("score", names, scores)
    if outputs.calibration is not None:
        columns |= _each("probability", names, outputs.probabilities(scores))
    if coverage is not None:
        columns["set"] = _listed(names, outputs.sets(scores, coverage))
    return columns


def _of_numbers(outputs: Outputs, scores: np.ndarray, coverage: float | None) -> _Columns:
    tables = {"prediction": scores}
    if coverage is not None:
        intervals = outputs.intervals(scores, coverage)
        tables |= {"lower": intervals[..., 0], "upper": intervals[..., 1]}
    columns: _Columns = {}
    for prefix, values in tables.items():
        columns[prefix] = values[:, 0]
        if len(outputs.names) > 1:
            columns |= _each(prefix, outputs.names, values)
    return columns


def _each(prefix: str, names: np.ndarray, values: np.ndarray) -> _Columns:
    return {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}


def _listed(names: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.array([";".join(map(str, names[row])) for row in chosen])
