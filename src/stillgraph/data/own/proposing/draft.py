"""One table of a schema that is being proposed."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.data.own.spelling import meaning
from stillgraph.data.own.table import Table
from stillgraph.errors import StillgraphError


@dataclass(eq=False)
class Draft:
    name: str
    file: Path
    table: Table
    within: str | None = None  # its name in a SQLite database or a workbook
    key: str | None = None
    refers: dict[str, str] = field(default_factory=dict)
    time: str | None = None
    time_from: str | None = None
    outcomes: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def free_columns(self) -> list[str]:
        """Those that have no role yet, and a name that a schema can address."""
        taken = {self.key, self.time, *self.refers, *self.outcomes, *self.columns, *self.ignore}
        names = self.table.names
        return [name for name in names if name and name not in taken and names.count(name) == 1]

    def ids(self, column: str) -> pd.Series:
        """Each row's value in one spelling, with None for a blank."""
        try:
            texts, codes = self.table.distinct(self.table.require(column))
        except StillgraphError:  # nested values
            return pd.Series([None] * len(self.table), dtype=object)
        values = [meaning(text) or None for text in texts]
        return pd.Series(np.array(values, object)[codes], dtype=object)

    def is_unique(self, column: str) -> bool:
        """Whether every row has a value of its own."""
        return self.ids(column).nunique() == len(self.table)
