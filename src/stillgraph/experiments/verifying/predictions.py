"""A result's predictions.csv, read back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.errors import StillgraphError
from stillgraph.tasks import TASKS, Classification
from stillgraph.tasks.metric import Metric

_PLACE = ["split", "seed", "row"]


@dataclass(frozen=True)
class Predictions:
    """Some lines of the file. The table's index holds their numbers."""

    path: Path
    table: pd.DataFrame

    def of(self, split: int, seed: int) -> "Predictions":
        own = (self.table["split"] == split) & (self.table["seed"] == seed)
        return Predictions(self.path, self.table[own])

    @property
    def rows(self) -> np.ndarray:
        return self.table["row"].to_numpy(np.int64)

    def columns(self, kind: str) -> np.ndarray:
        """The columns of `label`, `prediction` or `score`, as [rows, columns]."""
        return self.table.filter(regex=f"^{kind}(_|$)").to_numpy()

    def score(self, metric: Metric, problem: str, positive: int) -> float:
        labels, predicted, scores = map(self.columns, ("label", "prediction", "score"))
        if problem == "classification":
            labels = labels[:, 0].astype(np.int64)
            if not metric.ranking:
                return metric(problem, labels, predicted[:, 0].astype(np.int64))
            return Classification(scores.shape[1], positive=positive).score(metric, labels, scores)
        scores = scores if scores.size else predicted
        return TASKS[problem](scores.shape[1]).score(metric, labels, scores)

    def refuse(self, marked: np.ndarray, cause: str) -> None:
        """Name the first line that is marked, if there is one."""
        if marked.any():
            first = marked.reshape(len(marked), -1).any(axis=1).argmax()
            place = ", ".join(f"{key} {self.table[key].iloc[first]:.0f}" for key in _PLACE)
            raise StillgraphError(f"{self.path}, line {self.table.index[first]} ({place}): {cause}")


def read_predictions(path: Path) -> Predictions:
    if not path.is_file():
        raise StillgraphError(f"{path} is missing")
    try:
        # As text, since the parser of pandas may miss a float's last bit.
        cells = pd.read_csv(path, dtype=object, skip_blank_lines=False)
    except ValueError as error:
        raise StillgraphError(f"{path} is no table: {str(error).strip()}") from None
    if list(cells)[:3] != _PLACE or not isinstance(cells.index, pd.RangeIndex):
        raise StillgraphError(f"{path}, line 1: the header does not fit the lines below it")
    cells.index += 2
    numbers = np.vectorize(_number, otypes=[float])(cells.to_numpy())
    table = pd.DataFrame(numbers, cells.index, cells.columns)
    gaps = cells.isna().to_numpy() & cells.columns.str.startswith("label")
    bad = ~np.isfinite(table.to_numpy()) & ~gaps
    bad[:, :3] |= (table[_PLACE] % 1 != 0).to_numpy()
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise StillgraphError(
            f"{path}, line {cells.index[row]}: {cells.columns[column]} is not a valid number"
        )
    return Predictions(path, table)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
