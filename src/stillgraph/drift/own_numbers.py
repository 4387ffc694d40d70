"""Which of a database's predicted rows have numbers in other units than the fitted rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stillgraph.drift.profile import Scale
from stillgraph.graph.database import Database, Entities
from stillgraph.graph.hashing import row_hashes
from stillgraph.graph.links import places

_MOST_TREND = 0.5  # a column's rank correlation with the time
_MOST_ROWS = 20_000  # on which that is measured


@dataclass(frozen=True)
class OwnNumbers:
    """The numeric columns of the predicted table, but for those that grow or shrink with time."""

    fills: dict[str, float]  # each column's median
    scale: Scale
    hashes: np.ndarray  # of the fitted rows

    @classmethod
    def of(cls, database: Database) -> Self | None:
        table = database.tables[database.target]
        fills = {
            field.name: float(np.nanmedian(field.values))
            for field in table.fields
            if field.kind == "number" and not field.outcome and _is_steady(field.values, table)
        }
        if not fills:
            return None
        rows = np.arange(table.count)
        x = _numbers(table, rows, fills)
        return cls(fills, Scale.of(x), np.unique(_hashes(x, table, rows)))

    def off_scale(self, database: Database) -> np.ndarray:
        """A mask of the predicted table's `own_rows`. The new ones are judged together, as a
        graph's are."""
        table, rows = database.tables[database.target], database.own_rows(database.target)
        x = _numbers(table, rows, self.fills)
        found = places(self.hashes, _hashes(x, table, rows)) < 0
        if found.any():
            found[found] = self.scale.outside(x[found])
        return found


def _hashes(x: np.ndarray, table: Entities, rows: np.ndarray) -> np.ndarray:
    """With each row's time or number. By their values alone, only the rare rows would seem new."""
    marks = rows if table.times is None else np.nan_to_num(table.times[rows])
    return row_hashes(np.column_stack([x, marks.astype(np.float32)]))


def _is_steady(values: np.ndarray, table: Entities) -> bool:
    """Whether the column varies, and does not follow the time."""
    step = 1 + len(values) // _MOST_ROWS
    sample = pd.DataFrame({"values": values[::step]})
    if sample["values"].nunique() < 2:
        return False
    if table.times is None:
        return True
    trend = sample.assign(times=table.times[::step]).corr("spearman").to_numpy()[0, 1]
    return not abs(trend) > _MOST_TREND


def _numbers(table: Entities, rows: np.ndarray, fills: dict[str, float]) -> np.ndarray:
    columns = [np.nan_to_num(table.field(name).values[rows], nan=fills[name]) for name in fills]
    return np.column_stack(columns).astype(np.float32)
