"""The YAML file of a schema: its form, and the checks that it passes when it is loaded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import yaml
from pydantic import BaseModel, ConfigDict, InstanceOf, ValidationError

from stillgraph.data.own.frames import from_frame
from stillgraph.data.own.sqlite import SqliteTable, is_sqlite
from stillgraph.data.own.table import Table, listing
from stillgraph.errors import StillgraphError

_MOST_BYTES = 2**22
_REMEDY = "`stillgraph inspect` prints a schema to start from"

ColumnRole = Literal[
    "number", "boolean", "date", "vector", "category", "text", "tags",
    "label", "smiles", "source", "target", "weight", "direction", "ignore",
]  # fmt: skip


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TableForm(_Form):
    # Several files are joined by their key. In Python, a table may stand in for its file.
    file: str | list[str] | InstanceOf[Path] | InstanceOf[pd.DataFrame] | InstanceOf[Table]
    table: str | None = None  # within a SQLite database or a workbook; by default its name
    key: str | None = None
    time: str | None = None
    time_from: str | None = None
    refers: dict[str, str] = {}
    outcomes: list[str] = []
    columns: dict[str, ColumnRole] = {}
    ignore: list[str] = []

    @property
    def linking_columns(self) -> list[str]:
        """Its key, its time and its references."""
        return [name for name in (self.key, self.time, *self.refers) if name is not None]

    @property
    def named_columns(self) -> list[str]:
        return [*self.linking_columns, *self.outcomes, *self.columns, *self.ignore]

    def having(self, role: str) -> list[str]:
        return [name for name, own in self.columns.items() if own == role]

    def paths(self, folder: Path) -> list[Path]:
        if isinstance(self.file, pd.DataFrame | Table):
            return []
        return [folder / own for own in (self.file if isinstance(self.file, list) else [self.file])]

    def sources(self, folder: Path) -> list[Path | SqliteTable | Table]:
        if isinstance(self.file, Table):
            return [self.file]
        if isinstance(self.file, pd.DataFrame):
            return [from_frame(self.file, f"the table {self.table!r}")]
        paths = self.paths(folder)
        if absent := [path for path in paths if not path.exists()]:
            raise StillgraphError(
                f"{absent[0]} does not exist; a schema's paths are relative to it"
            )
        return [SqliteTable(own, str(self.table)) if is_sqlite(own) else own for own in paths]


class SplitForm(_Form):
    by: Literal["column", "time", "group", "random", "copies", "scaffold", "molecule"]
    column: str | None = None
    default: bool = False  # whether `fit` finds it with no flag


class SchemaForm(_Form):
    """Its last keys are the flags of those names."""

    tables: dict[str, TableForm]
    split: SplitForm | None = None
    problem: str | None = None
    undirected: bool = False
    bipartite: bool | None = None
    split_per_source: bool = False
    unlisted: str | None = None
    unlabelled: str | None = None
    encoding: str | None = None
    table: str | None = None
    horizon: str | int | float | None = None
    delay: str | int | float | None = None


class _Loader(yaml.BaseLoader):
    """It builds only text, lists and mappings, so that a column may be named `no` or `007`."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few of them can stand for gigabytes
            raise yaml.YAMLError("it has an alias (*); write the value out")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for name, _ in node.value:
            if name.value in seen:
                raise yaml.YAMLError(
                    f"it repeats {name.value!r} on line {name.start_mark.line + 1}"
                )
            seen.add(name.value)
        return mapping


def schema_files(path: Path) -> list[Path]:
    """The schema's own file, and each that it names."""
    tables = load_form(path).tables.values()
    return list(
        dict.fromkeys([path, *(own for table in tables for own in table.paths(path.parent))])
    )


def load_form(path: Path) -> SchemaForm:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise StillgraphError(f"{path} is no file of up to 4 MiB; check the path of the schema")
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise StillgraphError(f"{path} is not valid: {cause}; {_REMEDY}") from None
    return checked_form(content, str(path))


def checked_form(content: Mapping[str, object], source: str) -> SchemaForm:
    form = _validated(content, source)
    if not form.tables:
        raise StillgraphError(f"{source} has no tables; {_REMEDY}")
    for name, table in form.tables.items():
        if unknown := [other for other in table.refers.values() if other not in form.tables]:
            raise StillgraphError(
                f"{source}: {name!r} refers to {unknown[0]!r}, which is no table; add it, or name "
                f"one of {listing(list(form.tables))}"
            )
        if isinstance(table.file, list) and not table.file:
            raise StillgraphError(f"{source}: {name!r} has no file; name one")
    named = {
        name: table.model_copy(update={"table": table.table or name})
        for name, table in form.tables.items()
    }
    return form.model_copy(update={"tables": named})


def _validated(content: Mapping[str, object], source: str) -> SchemaForm:
    try:
        return SchemaForm.model_validate(content)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            by_depth: dict[int, type[_Form]] = {1: SchemaForm, 2: SplitForm, 3: TableForm}
            form = by_depth[len(fault["loc"])]
            known = ", ".join(form.model_fields)
            raise StillgraphError(
                f"{source}: unknown key {place!r}; choose among {known}"
            ) from None
        cause = "it should be a mapping" if fault["type"] == "model_type" else fault["msg"]
        raise StillgraphError(f"{source}, at {place or 'the top'}: {cause}; {_REMEDY}") from None
