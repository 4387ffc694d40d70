"""Every kind of input, as tables of edges, nodes and graphs."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import scipy.sparse as sp
from numpy.typing import ArrayLike

from stillgraph.data.own.arrays import from_adjacency, from_arrays, from_npz
from stillgraph.data.own.delimited import Expected, read_delimited
from stillgraph.data.own.table import Table, Tables, check_cells, from_frame
from stillgraph.data.own.tu import from_tu
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike, as_array, is_networkx

# A path, a table, a whole graph, or the matrix of features that goes with an adjacency matrix.
Source: TypeAlias = "str | Path | pd.DataFrame | Mapping | GraphLike | np.ndarray | None"


def open_table(source: Source, what: str, expected: Expected) -> Table:
    """From a path, a pandas `DataFrame` or a mapping of columns."""
    if isinstance(source, pd.DataFrame | Mapping):
        return from_frame(pd.DataFrame(source), f"the table of {what}")
    if not isinstance(source, str | Path):
        raise StillgraphError(f"{what} is a {type(source).__name__}; give a path or a DataFrame")
    path = Path(source)
    if not path.is_file():
        raise StillgraphError(f"{path} is not a file; check the path of the {what}")
    if path.suffix.lower() not in (".parquet", ".pq"):
        return read_delimited(path, expected)
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_cells(str(path), file.metadata.num_rows * file.metadata.num_columns)
            return from_frame(file.read().to_pandas(integer_object_nulls=True), str(path))
    except (pyarrow.ArrowException, OSError):
        raise StillgraphError(f"{path} is damaged, or is not Parquet; export it again") from None


def whole_graph(source: Source, features: Source, graphs: Source, problem: str) -> Tables | None:
    """The tables of an input that holds more than edges, or None if it is an edge table."""
    path = Path(source) if isinstance(source, str | Path) else None
    if sp.issparse(source):
        tables, features = from_adjacency(source, features), None
    elif path and path.is_dir():
        tables = from_tu(path, problem)
    elif path and path.suffix.lower() == ".npz":
        tables = from_npz(path, problem)
    elif is_networkx(source):
        tables = _from_networkx(source)
    elif hasattr(source, "to_dict") and hasattr(source, "edge_index"):
        data: GraphLike = source
        tables = from_arrays("the Data", data.to_dict(), data.num_nodes, problem)
    else:
        return None
    if features is not None or graphs is not None:
        raise StillgraphError(
            f"{tables.edges.source} holds its own nodes and labels; give no other table"
        )
    return tables


def _from_networkx(graph: GraphLike) -> Tables:
    def spread(attributes: dict[object, ArrayLike]) -> dict[str, object]:
        cells: dict[str, object] = {}
        for name, value in attributes.items():
            if np.ndim(value):
                cells |= {f"{name} {i}": item for i, item in enumerate(as_array(value).flat)}
            else:
                cells["id attribute" if name == "id" else str(name)] = value
        return cells

    nodes = pd.DataFrame([{"id": str(n)} | spread(d) for n, d in graph.nodes(data=True)])
    links = [(str(u), str(v), weight) for u, v, weight in graph.edges(data="weight", default=1)]
    if not graph.is_directed():
        links += [(v, u, weight) for u, v, weight in links if u != v]
    edges = pd.DataFrame(links, columns=["source", "target", "weight"])
    edges = edges.drop(columns="weight") if (edges["weight"] == 1).all() else edges
    return Tables(from_frame(edges, "the NetworkX edges"), from_frame(nodes, "the NetworkX nodes"))
