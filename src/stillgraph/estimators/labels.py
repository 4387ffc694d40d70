"""The labels that a user passes as `y`, or that the graphs carry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from stillgraph.data.own.encoding import Encoding
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike, as_array, is_networkx


@dataclass(frozen=True)
class Given:
    values: np.ndarray  # [rows, columns], of any type
    present: np.ndarray  # [rows]: False where the graph says that a row has no label
    names: Sequence[object] | None = None  # of the columns
    problem: str | None = None  # what `read_graph` read them as, if it did

    def numbers(self) -> np.ndarray:
        """In float64, with NaN for a gap."""
        frame = pd.DataFrame(self.values)
        numbers = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, copy=True)
        self.refuse(np.isnan(numbers) & frame.notna().to_numpy(), "is not a number")
        numbers[~self.present] = np.nan
        return numbers

    def refuse(self, cells: np.ndarray, cause: str) -> None:
        """Name the first of these cells, if there is one."""
        if cells.any():
            row, column = np.argwhere(cells)[0]
            name = int(column) if self.names is None else self.names[column]
            raise StillgraphError(
                f"the label {self.values[row].tolist()[column]!r} in row {row}, column {name!r} "
                f"{cause}; correct it, or use NaN for a missing label"
            )


def node_labels(data: GraphLike, y: ArrayLike | None, count: int) -> Given:
    if y is not None and hasattr(data, "encoding") and _same(as_array(y), as_array(data.y)):
        y = None  # these are class numbers, in which -1 is a blank
    if y is not None:
        return _given(y, count, "node")
    labels, present = _carried(data, whole=False)
    return _given(labels, count, "node", present, getattr(data, "encoding", None))


def graph_labels(graphs: list[GraphLike], y: ArrayLike | None) -> Given:
    if y is not None:
        return _given(y, len(graphs), "graph")
    carried = [_carried(graph, whole=True) for graph in graphs]
    if any(label is None for label, _ in carried):
        return _given(None, len(graphs), "graph")
    rows = [as_array(label).ravel() for label, _ in carried]
    if other := next((i for i, row in enumerate(rows) if len(row) != len(rows[0])), None):
        raise StillgraphError(
            f"graph {other} has {len(rows[other])} labels, but graph 0 has {len(rows[0])}; "
            "give every graph the same number"
        )
    present = np.array([known is None or bool(known.all()) for _, known in carried])
    return _given(
        np.array(rows), len(graphs), "graph", present, getattr(graphs[0], "encoding", None)
    )


def check_classes(labels: np.ndarray, name: str, least: int = 2) -> None:
    if any(label is None or label != label for label in labels.tolist()):
        raise StillgraphError(f"the {name} labels hold NaN or None; leave unlabelled rows out")
    if type_of_target(labels) not in ("binary", "multiclass"):
        raise StillgraphError(
            f"the {name} labels are not classes; use integers or strings, or else a regressor"
        )
    if len(np.unique(labels)) < least:
        raise StillgraphError(f"the {name} labels hold only one class; give at least two")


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
    return np.array([*data.classes, ""])[codes], codes >= 0


def _given(
    y: ArrayLike | None,
    count: int,
    what: str,
    present: np.ndarray | None = None,
    encoding: Encoding | None = None,
) -> Given:
    if y is None:
        raise StillgraphError(
            f"there are no labels; pass y, or set .y, with one label for each {what}"
        )
    values = as_array(y)
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise StillgraphError(
            f"the labels have shape {list(values.shape)}; give one for each of the {count} {what}s"
        )
    names = list(y.columns) if isinstance(y, pd.DataFrame) else None
    return Given(
        values.reshape(count, -1),
        np.ones(count, bool) if present is None else present,
        (encoding.names or None) if encoding else names,
        encoding.options.problem if encoding else None,
    )
