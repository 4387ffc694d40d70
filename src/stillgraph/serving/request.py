"""A request's tables, ids and settings. No text in it is ever taken for a file's name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from stillgraph.data.own.encoding import Column, Encoding
from stillgraph.data.own.frames import from_frame
from stillgraph.data.own.options import SOURCES, TARGETS
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.table import MOST_DECLARED, Table, check_cells, key, listing
from stillgraph.errors import StillgraphError
from stillgraph.persistence.signature import ANY_NODE, end_names, weight_name

_SCALARS = (str, int, float, type(None), np.generic)
_EXACT_UP_TO = 2**53  # a float holds every whole number below this


def is_json(given: object) -> bool:
    """Whether a server may have passed it. Anything else is a Python caller's graph or graphs."""
    if isinstance(given, list):
        return not given or isinstance(given[0], (Mapping, list, *_SCALARS))
    return isinstance(given, (Mapping, pd.DataFrame, np.ndarray, *_SCALARS))


@dataclass(frozen=True)
class Request:
    given: dict[str, Any]

    @classmethod
    def of(cls, given: object, params: Mapping[str, object], keys: Sequence[str]) -> Self:
        """`keys` are those that the model takes. A param counts as one of them."""
        takes = f"this model takes {listing(list(keys))}, as in its serving_input_example.json"
        if not isinstance(given, Mapping):
            raise StillgraphError(f"the inputs must be a JSON object; {takes}")
        if unknown := [str(name) for name in given if name not in keys]:
            raise StillgraphError(f"the request has {listing(unknown)}, but {takes}")
        # For a model with no signature, as the first release saved them, MLflow makes arrays.
        values = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in given.items()}
        values = {name: value for name, value in values.items() if value is not None}
        for name, value in params.items():
            if value is not None and values.setdefault(name, value) != value:
                raise StillgraphError(f"the inputs and the params differ in `{name}`; give it once")
        return cls(values)

    def with_any_node(self, node: str | None) -> Self:
        """With this fitted node where a new edge has the stand-in that the serving example uses."""
        edges = self.get("new_edges")
        if node is None or not isinstance(edges, list) or not all(type(e) is dict for e in edges):
            return self
        named = [
            {
                name: node if type(cell) is str and cell == ANY_NODE else cell
                for name, cell in edge.items()
            }
            for edge in edges
        ]
        return replace(self, given=self.given | {"new_edges": named})

    def has(self, *names: str) -> bool:
        return any(name in self.given for name in names)

    def get(self, name: str) -> Any:
        return self.given.get(name)

    def flag(self, name: str) -> bool:
        if not isinstance(given := self.given.get(name, False), bool | np.bool_):
            raise StillgraphError(f"`{name}` must be true or false")
        return bool(given)

    def is_whole(self) -> bool:
        """Whether it brings a graph of its own, and does not build on the fitted one."""
        if self.has("nodes", "edges") and self.has("new_nodes", "new_edges"):
            raise StillgraphError(
                "`nodes` and `edges` are a whole graph, while `new_nodes` and `new_edges` add to "
                "the fitted one; send only one of these pairs"
            )
        return self.has("nodes", "edges")

    def ids(self, name: str) -> np.ndarray | None:
        """As the tables' ids are spelt."""
        if (given := self.get(name)) is None:
            return None
        if not isinstance(given, list | tuple) or not all(isinstance(v, _SCALARS) for v in given):
            raise StillgraphError(f"`{name}` must be a list of ids")
        return filled(Table(f"`{name}`", ["id"], [_column(given)]), 0)

    def table(self, name: str, columns: Sequence[Column] = ()) -> Table | None:
        """None if it is absent or has no rows. `columns` are the model's for this table."""
        if (given := self.get(name)) is None:
            return None
        if isinstance(given, pd.DataFrame):
            return from_frame(given, f"`{name}`") if len(given) else None
        cells = _by_column(given, name)
        if not any(map(len, cells.values())):
            return None
        fitted = {key(column.name): column.categories for column in columns if column.categories}
        arrays = [_column(own, fitted.get(key(title), ())) for title, own in cells.items()]
        table = Table(f"`{name}`", [title.strip() for title in cells], arrays)
        if columns and np.isnan(columns[0].fill):  # as `request_encoding` makes them for arrays
            for row, vector in enumerate(table.columns[table.require("x")]):
                if not isinstance(vector, list | tuple) or len(vector) != len(columns):
                    raise table.error(row, f"`x` must be a list of {len(columns)} number(s)")
                for place, value in enumerate(vector):
                    if not isinstance(value, Real) or value != value:  # such a model fills no gap
                        raise table.error(row, f"`x` lacks entry {place}; give a number there")
        return table

    def tables(self, name: str) -> dict[str, Table]:
        """Those with rows, from an object that has tables under their names."""
        if not isinstance(given := self.given.get(name, {}), Mapping):
            raise StillgraphError(
                f"`{name}` must be an object with the rows under each table's name"
            )
        tables = {part: Request(dict(given)).table(part) for part in given}
        return {part: table for part, table in tables.items() if table is not None}

    def edges(self, name: str, encoding: Encoding) -> Table:
        """With the fitted names for its ends, and with all the fitted columns if it has no rows."""
        if (table := self.table(name, encoding.edge_columns)) is not None:
            return with_fitted_ends(table, encoding)
        names = [*end_names(encoding), *(column.name for column in encoding.edge_columns)]
        names = list(dict.fromkeys(names + [weight_name(encoding)] * encoding.weighted))
        return Table(f"`{name}`", names, [np.empty(0) for _ in names])


def with_fitted_ends(table: Table, encoding: Encoding) -> Table:
    """A request may call the ends `source` and `target`, whatever the fitted table called them."""
    fitted, usual = end_names(encoding), (table.find(None, SOURCES), table.find(None, TARGETS))
    if all(table.find(None, [key(name)]) is not None for name in fitted):
        return table
    if None in usual:
        if not encoding.ends:  # the first release did not store them, so the reader has to guess
            return table
        raise StillgraphError(
            f"{table.source} needs the columns {listing(list(fitted))}, but has "
            f"{listing(table.names)}"
        )
    renamed = dict(zip(usual, fitted, strict=True))
    return replace(table, names=[renamed.get(i, name) for i, name in enumerate(table.names)])


def by_name(encoding: Encoding) -> Encoding:
    """The encoding with its ends named, since the order of a JSON object's keys means nothing."""
    if not encoding.ends:
        return encoding
    source, target = encoding.ends
    return replace(encoding, options=replace(encoding.options, source=source, target=target))


def _by_column(given: object, name: str) -> dict[str, Sequence[object]]:
    if isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given):
        titles = dict.fromkeys(title for row in given for title in row)
        if given and not titles:
            raise StillgraphError(f"the rows of `{name}` are empty; give each its columns")
        check_cells(f"`{name}`", len(titles) * len(given), MOST_DECLARED)
        return {str(title): [row.get(title) for row in given] for title in titles}
    if not isinstance(given, Mapping):
        raise StillgraphError(
            f"`{name}` is no table; give tables as lists of rows, as objects of columns, or in "
            "Python as DataFrames"
        )
    try:
        frame = pd.DataFrame({str(title): own for title, own in given.items()}, dtype=object)
    except (ValueError, TypeError):
        raise StillgraphError(
            f"the columns of `{name}` must be lists of one length; for single rows, give a list of "
            "objects"
        ) from None
    return {title: own.tolist() for title, own in frame.items()}


def _column(cells: Sequence[Any], categories: tuple[str, ...] = ()) -> np.ndarray:
    """Floats if they lose nothing. `true` and `false` take the spelling of the categories."""
    if all(
        c is None or type(c) is float or (type(c) is int and abs(c) < _EXACT_UP_TO) for c in cells
    ):
        return np.array(cells, np.float64)
    spelt = {name.lower(): name for name in categories}
    flags = {flag: spelt.get(str(flag).lower(), str(flag)) for flag in (False, True)}
    return np.fromiter((flags[c] if type(c) is bool else c for c in cells), object, len(cells))
