"""The labels that a user passes as `y`, or that the graphs carry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.labels import minus_one, typed
from stillgraph.encoders.scaling import dense
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database
from stillgraph.graph.validation import GraphLike, as_array, as_matrix, is_networkx

_NUMBERS = ("integer", "floating", "mixed-integer-float", "boolean")


@dataclass(frozen=True)
class Labels:
    values: np.ndarray  # [rows, columns], of any type
    present: np.ndarray  # [rows]: False where the graph says that a row has no label
    names: Sequence[object] | None = None  # of the columns
    problem: str | None = None  # what `read_graph` read them as, if it did
    carried: bool = False  # they are a graph's `y`, whose integers can mark a gap only by -1

    def numbers(self) -> np.ndarray:
        """In float64, with NaN for a gap."""
        frame = pd.DataFrame(self.values)
        numbers = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, copy=True)
        self.refuse(np.isnan(numbers) & frame.notna().to_numpy(), "is not a number")
        numbers[~self.present] = np.nan
        return numbers

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The first column, and the rows that have a label. The others repeat one of theirs."""
        labels = self.values[:, 0]
        if not len(rows := np.flatnonzero(known := self.present & ~pd.isna(labels))):
            return labels, rows
        labels = np.where(known, labels, labels[rows[:1]])
        # Numbers are held as objects if None was among them.
        if labels.dtype == object and pd.api.types.infer_dtype(labels) in _NUMBERS:
            labels = np.array(labels.tolist())
        return labels, rows

    def minus_ones(self) -> np.ndarray:
        """The cells in which -1 may mean no label, as it does in an NPZ file.

        `read_graph` has settled that already, and a table of several labels has NaN for its gaps.
        """
        if self.problem or (self.names is not None and len(self.names) > 1):
            return np.zeros(self.values.shape, bool)
        return self._equal(-1)

    def check_minus_one(self, rows: np.ndarray | None) -> None:
        """Refuse if these rows, or else any, hold a -1 that may be a class or a gap."""
        chosen = slice(None) if rows is None else rows
        if self.values.shape[1] > 1 or not self.minus_ones()[chosen].any():
            return
        if minus_one(self._distinct(None)) == "either":
            raise StillgraphError(
                "among the labels -1, 0 and 1, -1 may be a class or mean no label; if it is a "
                "class, pass the labels as text, and if not, use NaN or leave those rows out"
            )

    def _distinct(self, rows: np.ndarray | None) -> np.ndarray:
        chosen = slice(None) if rows is None else rows
        values = self.values[chosen][self.present[chosen]].ravel()
        return pd.unique(values[~pd.isna(values)])

    def has_signs(self, rows: np.ndarray | None) -> bool:
        """Whether -1 is a label like any other, judging by these rows or else by all."""
        chosen = slice(None) if rows is None else rows
        return bool(self.minus_ones()[chosen].any()) and minus_one(self._distinct(rows)) == "class"

    def without(self, cells: np.ndarray) -> "Labels":
        if self.values.shape[1] == 1:
            return replace(self, present=self.present & ~cells[:, 0])
        return replace(self, values=np.where(cells, np.nan, self.values)) if cells.any() else self

    def in_order_of(self, fitted: list[object]) -> "Labels":
        """With its columns matched to the fitted ones by name, if both have names."""
        if self.names is None or len(self.names) != len(fitted) or len(fitted) == 1:
            return self
        if not all(isinstance(name, str) for name in (*self.names, *fitted)):
            return self
        if set(names := list(self.names)) != set(fitted):
            raise StillgraphError(
                f"the labels are named {names}, but the model was fitted on {fitted}; give the "
                "same ones"
            )
        order = list(map(names.index, fitted)) if names != fitted else slice(None)
        return replace(self, values=self.values[:, order], names=fitted)

    def _equal(self, number: int) -> np.ndarray:
        cells = pd.DataFrame(self.values).isin([number]).to_numpy()
        return cells & self.present[:, None]

    def refuse(self, cells: np.ndarray, cause: str) -> None:
        """Name the first of these cells, if there is one."""
        if cells.any():
            row, column = np.argwhere(cells)[0]
            name = int(column) if self.names is None else self.names[column]
            raise StillgraphError(
                f"the label {self.values[row].tolist()[column]!r} in row {row}, column {name!r} "
                f"{cause}; correct it, or use NaN for a missing label"
            )


def node_labels(
    data: GraphLike, y: ArrayLike | None, count: int, fitted: Encoding | None = None
) -> Labels:
    """A database needs the encoding of the `fitted` tables, since it carries none."""
    if isinstance(data, Database) and y is None:
        return _of_database(data, fitted)
    own = getattr(data, "y", None)
    if y is own or (
        hasattr(data, "encoding") and y is not None and _same(as_array(y), as_array(own))
    ):
        y = None  # these are class numbers, in which -1 is a blank
    if y is not None:
        return _given(y, count, "node")
    labels, present = _carried(data, whole=False)
    return _given(labels, count, "node", present, getattr(data, "encoding", None), carried=True)


def graph_labels(graphs: list[GraphLike], y: ArrayLike | None) -> Labels:
    if y is not None:
        return _given(y, len(graphs), "graph")
    carried = [_carried(graph, whole=True) for graph in graphs]
    rows = {i: as_array(y).ravel() for i, (y, _) in enumerate(carried) if y is not None}
    if not rows:
        return _given(None, len(graphs), "graph")
    first = next((i for i, row in rows.items() if not pd.isna(row).all()), min(rows))
    rows = {i: row for i, row in rows.items() if i == first or not pd.isna(row).all()}
    if other := [i for i, row in rows.items() if len(row) != len(rows[first])]:
        raise StillgraphError(
            f"graph {other[0]} has {len(rows[other[0]])} labels, but graph {first} has "
            f"{len(rows[first])}; give every graph the same number"
        )
    present = [i in rows and (known is None or known.all()) for i, (_, known) in enumerate(carried)]
    values = np.array([rows.get(i, rows[first]) for i in range(len(graphs))])
    encoding = getattr(graphs[0], "encoding", None)
    return _given(values, len(graphs), "graph", np.array(present), encoding, carried=True)


def check_classes(labels: np.ndarray, name: str, least: int = 2) -> None:
    if type_of_target(labels) not in ("binary", "multiclass"):
        raise StillgraphError(
            f"the {name} labels are not classes; use integers or strings, or else a regressor"
        )
    if len(np.unique(labels)) < least:
        raise StillgraphError(f"the {name} labels hold only one class; give at least two")


def _of_database(database: Database, encoding: Encoding | None) -> Labels:
    assert encoding is not None
    labels, present = database.labels, ~np.isnan(database.labels).all(axis=1)
    if encoding.options.problem == "classification":
        names = list(database.label_names)
        classes = np.array(typed(names) if encoding.options.typed_labels else names)
        labels = classes[np.nan_to_num(labels).argmax(axis=1)]
    return _given(labels, database.nodes, "row", present, encoding, carried=True)


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(one, other, equal_nan=one.dtype.kind == other.dtype.kind == "f")


def _carried(data: GraphLike, whole: bool) -> tuple[ArrayLike | None, np.ndarray | None]:
    """The graph's own label if `whole`, or else its nodes', and which are known if not all are."""
    if is_networkx(data):
        labels = [data.graph.get("y")] if whole else [label for _, label in data.nodes(data="y")]
        known = np.array([label is not None for label in labels])
        filler = next((label for label in labels if label is not None), None)
        return None if filler is None else [filler if y is None else y for y in labels], known
    given, encoding = getattr(data, "y", None), getattr(data, "encoding", None)
    if given is None or encoding is None or encoding.options.problem != "classification":
        return given, None
    codes = as_array(given)
    return np.array(list(data.classes) or [""])[codes.clip(0)], codes >= 0


def _given(
    y: ArrayLike | None,
    count: int,
    what: str,
    present: np.ndarray | None = None,
    encoding: Encoding | None = None,
    carried: bool = False,
) -> Labels:
    if y is None:
        raise StillgraphError(
            f"there are no labels; pass y, or set .y, with one label for each {what}"
        )
    try:
        values = dense(as_matrix(y))
    except ValueError:
        raise StillgraphError(
            "the rows of y differ in length; for several labels, give a column of 0 and 1 for "
            "each, as scikit-learn's MultiLabelBinarizer does"
        ) from None
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        objects = np.array(y, object)  # NumPy turns a NaN among texts into the text "nan"
        values = objects if pd.isna(objects).any() else values
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise StillgraphError(
            f"the labels have shape {list(values.shape)}; give one for each of the {count} {what}s"
        )
    names = list(y.columns) if isinstance(y, pd.DataFrame) else None
    return Labels(
        values.reshape(count, -1),
        np.ones(count, bool) if present is None else present,
        (encoding.names or None) if encoding else names,
        encoding.options.problem if encoding else None,
        carried,
    )
