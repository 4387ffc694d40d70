"""The times and columns of edges that come as arrays, as in PyG's `Data` and `TemporalData`."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Field
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike, as_array

ATTRIBUTES = ("time", "msg", "interactions")


def shaped_like_data(data: GraphLike) -> GraphLike:
    """A `TemporalData` names its attributes in its own way."""
    if not all(hasattr(data, name) for name in ("src", "dst", "t")):
        return data
    edges = np.array([as_array(data.src), as_array(data.dst)])
    others = {name: getattr(data, name, None) for name in ("x", "msg", "bipartite", "node_id")}
    return SimpleNamespace(edge_index=edges, time=data.t, num_nodes=int(edges.max()) + 1, **others)


def interactions_of(data: GraphLike, graph: Graph, times: ArrayLike | None) -> Interactions | None:
    """The edges with these `times` or with their own, or else the rows of the graph's table."""
    count = graph.edges.shape[1]
    if times is None and np.shape(own := getattr(data, "time", ())) == (count,):
        times = own
    if times is None:
        return getattr(data, "interactions", None)
    values, dates = as_times(times, count, "edge")
    fields = []
    if (messages := getattr(data, "msg", None)) is not None:
        columns = enumerate(as_array(messages).reshape(count, -1).T.astype(np.float64))
        fields = [Field(f"msg {number}", "number", column) for number, column in columns]
    weights = graph.weights
    fields += [] if weights is None else [Field("weight", "number", weights.astype(np.float64))]
    denied = np.zeros(count, bool) if weights is None else weights == 0
    rows = Interactions(graph.edges, denied, values, dates, None, tuple(fields), weights)
    return rows.only(graph.edges[0] != graph.edges[1])


def as_times(given: ArrayLike, count: int, noun: str) -> tuple[np.ndarray, bool]:
    """Numbers as they are, or dates as days since 1970; and whether they were dates."""
    values = as_array(given)
    if values.shape not in ((), (count,)):
        raise StillgraphError(
            f"times has shape {list(values.shape)}; give one for each of the {count} {noun}s"
        )
    values = np.broadcast_to(values, count)
    if dates := values.dtype.kind not in "iuf":
        moments = pd.to_datetime(values, errors="coerce", utc=True, format="ISO8601")
        values = ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy()
    if not np.isfinite(values).all():
        raise StillgraphError("times must be finite numbers, or dates such as 2024-12-31")
    return values.astype(np.float64), dates
