"""The YAML file of a schema: its form, and the checks that it passes when it is loaded."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from stillgraph.errors import StillgraphError

_MOST_BYTES = 2**22

ColumnRole = Literal[
    "number", "boolean", "date", "vector", "category", "text", "tags",
    "label", "smiles", "source", "target", "weight", "direction", "ignore",
]  # fmt: skip


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TableForm(_Form):
    file: str | list[str]  # several tables of nodes are joined by their key
    key: str | None = None
    time: str | None = None
    refers: dict[str, str] = {}
    columns: dict[str, ColumnRole] = {}
    ignore: list[str] = []

    @property
    def files(self) -> list[str]:
        return [self.file] if isinstance(self.file, str) else self.file

    def having(self, role: str) -> list[str]:
        return [name for name, own in self.columns.items() if own == role]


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
    unlisted: str | None = None
    unlabelled: str | None = None
    encoding: str | None = None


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


def load_form(path: Path) -> SchemaForm:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise StillgraphError(f"{path} is no file of up to 4 MiB; check the path of the schema")
    remedy = "`stillgraph inspect` prints a schema to start from"
    try:
        with path.open("rb") as file:
            return SchemaForm.model_validate(yaml.load(file, _Loader))
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise StillgraphError(f"{path} is not valid: {cause}; {remedy}") from None
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            by_depth: dict[int, type[_Form]] = {1: SchemaForm, 2: SplitForm, 3: TableForm}
            form = by_depth[len(fault["loc"])]
            known = ", ".join(form.model_fields)
            raise StillgraphError(f"{path}: unknown key {place!r}; choose among {known}") from None
        cause = "it should be a mapping" if fault["type"] == "model_type" else fault["msg"]
        raise StillgraphError(f"{path}, at {place or 'the top'}: {cause}; {remedy}") from None
