"""The table of predictions that `stillgraph predict` writes and a served model returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stillgraph.calibration.outputs import Outputs
from stillgraph.data.own.reading import Reading
from stillgraph.persistence.label_models import Prediction

_Columns = dict[str, np.ndarray]
_NULLABLE = {"i": "Int64", "u": "UInt64", "b": "boolean", "O": "string"}  # by NumPy's kind


@dataclass(frozen=True)
class Lines:
    """What the table is made from, with an entry for each of its lines."""

    ids: np.ndarray
    scores: np.ndarray
    causes: np.ndarray | None = None  # why each line is left blank, or ""; None if none is
    columns: pd.DataFrame | None = None  # to follow the ids

    @classmethod
    def trusted(cls, ids: ArrayLike, scores: np.ndarray) -> Self:
        return cls(np.array(ids, object), scores)

    @classmethod
    def of(cls, prediction: Prediction, reading: Reading | None = None) -> Self:
        """A row of the `reading` that could not be read keeps its place."""
        ids, scores = np.fromiter(prediction.ids, object), prediction.scores
        causes = np.full(len(ids), "", object)
        causes[list(prediction.causes)] = list(prediction.causes.values())
        if reading and reading.unread:
            places, ids = (
                pd.Index(ids).get_indexer(reading.listed),
                np.array(reading.listed, object),
            )
            scores, causes = scores[places], causes[places]
            causes[places < 0] = [reading.unread[name] for name in ids[places < 0]]
        return cls(ids, scores, causes if any(causes) else None, prediction.columns)

    def only(self, rows: slice | np.ndarray) -> Self:
        causes = None if self.causes is None else self.causes[rows]
        columns = None if self.columns is None else self.columns.iloc[rows]
        return type(self)(self.ids[rows], self.scores[rows], causes, columns)


def prediction_table(outputs: Outputs, lines: Lines, coverage: float | None = None) -> pd.DataFrame:
    """`id`, `prediction`, each output's columns, those that `coverage` adds, and any `cause`."""
    if outputs.task.problem == "regression":
        table = pd.DataFrame(_of_numbers(outputs, lines.scores, coverage))
    else:
        table = pd.DataFrame(_of_classes(outputs, lines.scores, coverage))
    if lines.causes is not None:
        kinds = {name: _NULLABLE.get(own.kind, own) for name, own in table.dtypes.items()}
        table = table.astype(kinds)
        table.loc[lines.causes != ""] = None
        table["cause"] = pd.Series(lines.causes, dtype="string").replace("", None)
    table.insert(0, "id", lines.ids.tolist())
    for place, (name, cells) in enumerate(() if lines.columns is None else lines.columns.items()):
        taken = name in table or name in ("cause", "notes")
        table.insert(1 + place, f"row_{name}" if taken else name, cells.array)
    return table


def check_coverage_of(outputs: Outputs, coverage: float | None) -> None:
    """Refuse a coverage that the model cannot give, before any work is done."""
    if coverage is not None:
        prediction_table(outputs, Lines.trusted([], np.empty((0, outputs.task.outputs))), coverage)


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
    texts = np.array([_quoted(str(name)) for name in names])
    return np.array([";".join(texts[row]) for row in chosen])


def _quoted(name: str) -> str:
    """As in CSV, so that the one class `a;b` is not taken for two."""
    if ";" in name or name.startswith('"'):
        return '"' + name.replace('"', '""') + '"'
    return name
