"""What a user may say about their tables, and the column names that need no saying."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from stillgraph.checks import check_choice
from stillgraph.errors import StillgraphError
from stillgraph.tasks import TASKS

# As `table.key` spells them, in order of preference.
NODE_IDS = ("id", "nodeid", "node", "vertexid", "vertex")
GRAPH_IDS = ("graphid", "graph")
SOURCES = ("source", "sourceid", "src", "from", "fromid", "fromnodeid", "node1", "u")
TARGETS = (
    "target",
    "targetid",
    "dst",
    "dest",
    "destination",
    "to",
    "toid",
    "tonodeid",
    "node2",
    "v",
)
WEIGHTS = ("weight", "edgeweight", "weights")
LABELS = ("label", "class")
UNLISTED = ("refuse", "keep", "drop")
# The options that declare a role for the columns that they list.
DECLARING = {
    "ignore": "ignore",
    "categorical": "category",
    "numeric": "number",
    "text": "text",
    "tags": "tags",
}


@dataclass(frozen=True)
class Options:
    label: str | tuple[str, ...] | None = None
    id: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    graph_id: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    unlabelled: str | None = None
    undirected: bool = False
    problem: str = "classification"
    unlisted: str = "refuse"  # what to do with nodes that only the edges name
    typed_labels: bool = False
    text: tuple[str, ...] = ()
    edge_features: tuple[str, ...] = ()  # by default every edge column that has no other role
    smiles: str | None = None
    encoding: str = "utf-8"  # of text files that have no byte-order mark
    numeric: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @property
    def label_names(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label or ()

    @property
    def declared(self) -> list[tuple[str, str]]:
        """Each column that is listed under an option, with the role that this gives it."""
        return [(name, role) for flag, role in DECLARING.items() for name in getattr(self, flag)]

    @classmethod
    def of(cls, given: Mapping[str, object]) -> "Options":
        """From keywords, a config or JSON. A column that is named 2024 may arrive as a number."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            check_choice("option", name, [option.name for option in fields(cls)])
            if name in (*DECLARING, "edge_features"):
                values[name] = tuple(
                    map(str, value if isinstance(value, list | tuple) else [value])
                )
            elif name == "label" and isinstance(value, list | tuple):
                names = tuple(map(str, value))
                values[name] = names[0] if len(names) == 1 else names or None
            elif name == "weight" and (value is False or str(value).lower() in ("", "none")):
                values[name] = None if value is None else "none"
            elif value is not None:
                values[name] = bool(value) if name in ("undirected", "typed_labels") else str(value)
        options = cls(**values)
        check_choice("problem", options.problem, TASKS)
        check_choice("value of unlisted", options.unlisted, UNLISTED)
        if options.problem == "classification" and len(options.label_names) > 1:
            raise StillgraphError(
                "classification takes one column of labels; for several, set `problem` to "
                "multilabel or regression"
            )
        return options
