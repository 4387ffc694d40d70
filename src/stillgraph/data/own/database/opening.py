"""A schema's tables, from wherever each is kept."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from stillgraph.data.own.database_layout import DatabaseLayout
from stillgraph.data.own.joining import joined
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.options import LABELS, Options
from stillgraph.data.own.schema_file import TableForm
from stillgraph.data.own.sources import open_table
from stillgraph.data.own.table import Cells, Table, is_numbers, key, keys
from stillgraph.errors import StillgraphError

_NULL = "\\N"  # as MySQL and PostgreSQL dump it


@dataclass(frozen=True, eq=False, repr=False)
class DatabaseSchema:
    """It stands where other inputs have their edges."""

    source: str  # for messages
    forms: Mapping[str, TableForm]
    folder: Path = Path()
    of_edge_files: bool = False

    def __repr__(self) -> str:
        return self.source

    @property
    def paths(self) -> list[Path]:
        return [path for form in self.forms.values() for path in form.paths(self.folder)]

    def open(self, name: str, options: Options, known: Iterable[str] = ()) -> Table:
        """`known` names further columns by which its header can be told."""
        form = self.forms[name]
        named = [*form.named_columns, *self.referring_columns(name), *known]
        wanted = {*map(key, [*named, *options.label_names]), *LABELS, "id"}
        expected = Expected(lambda row: any(keys(cell.strip()) & wanted for cell in row))
        tables = [
            with_nulls_blank(open_table(source, form.table or name, expected, options.encoding))
            for source in form.sources(self.folder)
        ]
        return joined(tables, tables[0].find(form.key, ["id"]) or 0, Options())

    def open_like(self, layout: DatabaseLayout, options: Options) -> dict[str, Table]:
        if absent := [name for name in layout.names if name not in self.forms]:
            raise StillgraphError(
                f"{self.source} has no table {absent[0]!r}, which the model was fitted with; add it"
            )
        return {own.name: self.open(own.name, options, own.single_columns) for own in layout.tables}

    def referring_columns(self, name: str) -> list[str]:
        every = (pair for form in self.forms.values() for pair in form.refers.items())
        return [column for column, other in every if other == name]


def with_nulls_blank(table: Table) -> Table:
    return replace(table, columns=[_blanked(cells) for cells in table.columns])


def _blanked(cells: Cells) -> Cells:
    if is_numbers(cells):
        return cells
    if isinstance(cells, np.ndarray):
        nulls = np.array([isinstance(cell, str) and cell == _NULL for cell in cells], bool)
        return np.where(nulls, "", cells) if nulls.any() else cells
    found = pc.equal(cells, _NULL)
    return pc.if_else(found, "", cells) if pc.any(found).as_py() else cells
