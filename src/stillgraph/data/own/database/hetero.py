"""PyG's `HeteroData` as a schema: a table for each type of node, and one for each type of edge."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own.arrays import from_arrays
from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.options import Options
from stillgraph.data.own.schema_file import TableForm
from stillgraph.data.own.table import Table, listing
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import as_array, as_matrix

_SOURCE = "the HeteroData"
_LEAST_TAGS = 32  # so many columns of 0 and 1 are a bag, as of words


def is_hetero(source: object) -> bool:
    return hasattr(type(source), "node_types") and hasattr(type(source), "edge_types")


def hetero_schema(data: Any, options: Options, like: Encoding | None) -> DatabaseSchema:
    labelled = [name for name in data.node_types if "y" in data[name]]
    if options.table is None and len(labelled) != 1:
        raise StillgraphError(
            f"{len(labelled)} node types of {_SOURCE} have labels in `y`; give them to one of "
            f"{listing(data.node_types)}, or name the one to predict under `table`"
        )
    target, forms, ids = options.table or labelled[0], {}, {}
    for name in data.node_types:
        stored = {k: v for k, v in data[name].items() if k != "y" or name == target}
        bag = _is_bag(stored.get("x"), name, like)
        nodes = _nodes(name, stored, data[name].num_nodes, bag, options.problem)
        forms[name] = TableForm(file=nodes, key="id", time="time" if "time" in stored else "none")
        ids[name] = nodes.columns[0]
    # A later graph keeps the fitted types, whichever of them happen to mirror each other in it.
    for kind in data.edge_types if like else _without_reverses(data):
        forms["__".join(kind)] = _edges(kind, data[kind], ids)
    return DatabaseSchema(_SOURCE, forms)


def _is_bag(x: object, name: str, like: Encoding | None) -> bool:
    if x is None:
        return False
    if like and like.database and name in like.database.names:
        return any(field.role == "tags" for field in like.database.table(name).fields)
    matrix = as_matrix(x)
    wide = matrix.ndim == 2 and matrix.shape[1] >= _LEAST_TAGS
    return wide and bool(np.isin(matrix.data if sp.issparse(matrix) else matrix, (0, 1)).all())


def _nodes(name: str, stored: dict[str, Any], count: int | None, bag: bool, problem: str) -> Table:
    source = f"the {name!r} nodes"
    if count is None:
        raise StillgraphError(f"{source} have no number; give them `x` or `num_nodes`")
    others = {"time": as_array(stored["time"]).ravel()} if "time" in stored else {}
    if bag:
        flags = sp.csr_array(as_matrix(stored.pop("x")))
        flags.eliminate_zeros()
        tags = np.array([f"x{i}" for i in range(flags.shape[1])], object)[flags.indices]
        lists = (tuple(tags[start:end]) for start, end in pairwise(flags.indptr))
        others["x"] = np.fromiter(lists, object, flags.shape[0])
    no_edges = {"edge_index": np.empty((2, 0), np.int64)}
    nodes = from_arrays(source, stored | no_edges, count, problem).nodes
    return _with_columns(nodes, others)


def _edges(kind: tuple[str, str, str], stored: Any, ids: dict[str, Any]) -> TableForm:
    source, ends = f"the {kind} edges", []
    if "edge_index" not in stored:
        raise StillgraphError(f"{source} have no `edge_index`; add it")
    for name, rows in zip(kind[::2], as_array(stored["edge_index"]), strict=True):
        if name not in ids or ((rows < 0) | (rows >= len(ids[name]))).any():
            raise StillgraphError(f"{source} name {name!r} nodes that do not exist; add those")
        ends.append(ids[name][rows])
    named = {"time": "time", "edge_time": "time", "edge_weight": "weight"}
    others = {named[name]: as_array(stored[name]).ravel() for name in named if name in stored}
    if "edge_attr" in stored:
        attributes = np.atleast_2d(as_array(stored["edge_attr"]).T).astype(np.float64)
        others |= {f"edge_attr{i}": column for i, column in enumerate(attributes)}
    return TableForm(
        file=_with_columns(Table(source, ["source", "target"], ends), others),
        refers={"source": kind[0], "target": kind[2]},
        time="time" if "time" in others else None,
    )


def _without_reverses(data: Any) -> list[tuple[str, str, str]]:
    kept: list[tuple[str, str, str]] = []
    for kind in sorted(data.edge_types, key=lambda kind: kind[1].startswith("rev_")):
        opposite = [other for other in kept if (other[2], other[0]) == (kind[0], kind[2])]
        if not any(_reverses(data[kind], data[other]) for other in opposite):
            kept.append(kind)
    return kept


def _reverses(one: Any, other: Any) -> bool:
    if "edge_index" not in one or not set(one.keys()) <= set(other.keys()):
        return False
    first, second = as_array(one["edge_index"]), as_array(other["edge_index"])[::-1]
    orders = np.lexsort(first), np.lexsort(second)
    alike = (
        np.array_equal(as_array(one[name])[orders[0]], as_array(other[name])[orders[1]])
        for name in ("time", "edge_time", "edge_weight", "edge_attr")
        if name in one
    )
    return np.array_equal(first[:, orders[0]], second[:, orders[1]]) and all(alike)


def _with_columns(table: Table, others: dict[str, np.ndarray]) -> Table:
    if uneven := [name for name, column in others.items() if len(column) != len(table)]:
        raise StillgraphError(f"{table.source} need one row of {uneven[0]!r} each; correct it")
    return replace(table, names=[*table.names, *others], columns=[*table.columns, *others.values()])
