"""What a user may say about their tables, and the column names that need no saying."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from stillgraph.checks import check_choice
from stillgraph.choices import UNLISTED
from stillgraph.data.own.table import key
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
    table: str | None = None  # the one of a database that is predicted
    outcomes: tuple[str, ...] = ()  # columns that are known only after their row's time
    horizon: str | None = None  # lengths of time, as the user wrote them
    delay: str | None = None

    @property
    def label_names(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label or ()

    @property
    def declared(self) -> list[tuple[str, str]]:
        """Each column that is listed under an option, with the role that this gives it."""
        return [(name, role) for flag, role in DECLARING.items() for name in getattr(self, flag)]

    def ignoring(self, names: Sequence[str]) -> "Options":
        """For the columns that divide or date the rows."""
        self.refuse_second_role(names)
        return replace(self, ignore=tuple(dict.fromkeys([*self.ignore, *names])))

    def refuse_second_role(self, names: Sequence[str]) -> None:
        roles = {
            "--label": self.label_names,
            "--categorical": self.categorical,
            "--weight": [self.weight] if self.weight else [],
            "--text": self.text,
            "--tags": self.tags,
            "--edge-features": self.edge_features,
            "--outcomes": self.outcomes,
        }
        for flag, columns in roles.items():
            if both := [name for name in names if key(name) in map(key, columns)]:
                raise StillgraphError(
                    f"the column {both[0]!r} decides the split, so it cannot also serve {flag}; "
                    "copy it under another name if you need both"
                )

    def refuse_durations(self) -> None:
        """For rows that have no times."""
        for flag, given in (("--horizon", self.horizon), ("--delay", self.delay)):
            if given is not None:
                raise StillgraphError(
                    f"{flag} counts from each labelled row's time, but the rows have none; name "
                    f"their times with --time-column or a schema's `time`, or leave out {flag}"
                )

    @classmethod
    def of(cls, given: Mapping[str, object]) -> "Options":
        """From keywords, a config or JSON. A column that is named 2024 may arrive as a number."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            check_choice("option", name, [option.name for option in fields(cls)])
            if name in (*DECLARING, "edge_features", "outcomes"):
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
