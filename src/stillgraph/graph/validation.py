"""Turn what users pass into a `Graph`, or say what is wrong with it."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
import scipy.sparse as sp

from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database
from stillgraph.graph.ids import IntegerIds
from stillgraph.graph.structure import Graph, Matrix, have_edge_types

if TYPE_CHECKING:  # all are slow to import
    import networkx
    from torch import Tensor
    from torch_geometric.data import Data

# A `Graph`, or any object with the attributes of a `Data`, serves as well.
GraphLike: TypeAlias = "Data | networkx.Graph | sp.sparray"
# One graph, or else a sequence of graphs, a PyG dataset or a PyG `Batch`.
DataLike: TypeAlias = "GraphLike | Iterable[GraphLike]"


log = logging.getLogger(__name__)

# The attributes that are read, or that are about the split or the bookkeeping of a batch.
_KNOWN = {"x", "y", "edge_index", "edge_weight", "adj_t", "adj", "weight", "num_nodes", "batch"}
_KNOWN |= {"node_id", "graph_id", "classes", "targets", "encoding", "ptr", "n_id", "e_id"}
_KNOWN |= {"edge_rows"}


def as_array(value: object) -> np.ndarray:
    """A NumPy view of a tensor on any device, or of anything array-like."""
    if hasattr(value, "detach"):
        tensor = value.detach().cpu().to_dense()
        half = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if half else tensor).numpy()
    return np.asarray(value)


def as_matrix(value: object) -> Matrix:
    """Like `as_array`, but whatever is sparse becomes a SciPy matrix."""
    if _is_sparse_tensor(value):
        entries = cast("Tensor", value).detach().cpu().to_sparse_coo().coalesce()
        if entries.dense_dim():
            return as_array(value)
        cells = (as_array(entries.values()), tuple(entries.indices().numpy()))
        return sp.coo_array(cells, shape=entries.shape)
    if hasattr(value, "to_scipy"):  # torch_sparse's matrices
        return value.to_scipy(layout="coo")
    return value if sp.issparse(value) else as_array(value)


def is_matrix(value: object) -> bool:
    """A dense or sparse array or tensor."""
    return isinstance(value, np.ndarray) or sp.issparse(value) or hasattr(value, "layout")


def edges_of(data: GraphLike) -> tuple[object, object]:
    """The edges and any weights of a `Data`, wherever PyG's transforms and converters put them."""
    edges, weights = getattr(data, "edge_index", None), getattr(data, "edge_weight", None)
    matrix = edges if _is_sparse_tensor(edges) or sp.issparse(edges) else None
    if edges is None:
        matrix = getattr(data, "adj", None)
        if (transposed := getattr(data, "adj_t", None)) is not None:
            matrix = as_matrix(transposed).T
    if matrix is not None:
        if weights is not None:
            raise StillgraphError(
                "the graph has a sparse adjacency and also edge_weight; make the weights its values"
            )
        if (matrix := as_matrix(matrix)).ndim != 2:
            raise StillgraphError("adj_t holds several values for each edge; keep at most a weight")
        entries = sp.coo_array(matrix)
        return np.array(entries.coords), None if (entries.data == 1).all() else entries.data
    if weights is None and _has_edge_weight(data):
        weights = as_array(data.weight).ravel()
    return np.empty((2, 0), np.int64) if edges is None else edges, weights


def note_unused_attributes(graphs: Iterable[GraphLike], also_read: Collection[str] = ()) -> None:
    """One note for all that the graphs hold, and that no encoder reads."""
    unused: dict[str, None] = {}
    for graph in graphs:
        if is_networkx(graph):
            names = {name for _, own in graph.nodes(data=True) for name in own} - {"x", "y"}
            names |= {name for *_, own in graph.edges(data=True) for name in own} - {"weight"}
        elif hasattr(graph, "to_dict") and hasattr(graph, "edge_index"):
            names = {name for name in graph.keys() if not name.endswith("_mask")} - _KNOWN  # noqa: SIM118
            if "weight" in graph and (graph.edge_weight is not None or not _has_edge_weight(graph)):
                names.add("weight")
        else:
            continue
        unused |= dict.fromkeys(sorted(map(str, names - set(also_read))))
    if unused:
        log.warning(
            "The attribute(s) %s are not used. Features are read from x, and weights from "
            "edge_weight or weight; read_graph makes features of NetworkX nodes' attributes",
            ", ".join(map(repr, unused)),
        )


def _has_edge_weight(data: GraphLike) -> bool:
    """`from_networkx` names the edges' weights `weight`, but so it would a node's attribute."""
    weight, edges = getattr(data, "weight", None), getattr(data, "edge_index", None)
    if weight is None or edges is None or np.ndim(edges) != 2:
        return False
    return np.shape(weight) in ((np.shape(edges)[1],), (np.shape(edges)[1], 1))


def _is_sparse_tensor(value: object) -> bool:
    return "sparse" in str(getattr(value, "layout", ""))


def is_networkx(data: object) -> bool:
    return hasattr(type(data), "is_multigraph")


def as_graph(data: GraphLike, name: str = "the graph", also_read: Collection[str] = ()) -> Graph:
    """Read `x`, `edge_index` and `edge_weight` from a PyG `Data`, or anything shaped like one.

    A NetworkX graph gives its nodes' `x` and its edges' `weight`. A sparse matrix is an adjacency.
    """
    note_unused_attributes([data], also_read)
    return _checked(data, name)


def _checked(data: GraphLike, name: str) -> Graph:
    if isinstance(data, Database):
        raise StillgraphError(
            f"{name} is a database, or has nodes with times, which only a model from "
            "stillgraph.fit(...) on such tables takes; use that, or read a graph with "
            'time_column="none"'
        )
    if isinstance(data, Graph):
        return data
    if is_networkx(data) or sp.issparse(data) or _is_sparse_tensor(data):
        data = _shaped_like_data(data if is_networkx(data) else as_matrix(data), name)
    if not hasattr(data, "edge_index"):
        raise StillgraphError(
            f"{name} is a {type(data).__name__}; pass a torch_geometric.data.Data "
            "with x and edge_index, a NetworkX graph or a SciPy sparse matrix"
        )
    x, (edge_index, edge_weight) = _features(data, name), edges_of(data)
    edges = _edges(edge_index, x.shape[0], name)
    return Graph(x, edges, _weights(edge_weight, edges.shape[1], name))


def node_ids(data: GraphLike, count: int) -> Sequence[str] | None:
    given = list(data) if is_networkx(data) else getattr(data, "node_id", None)
    if given is None or (isinstance(given, IntegerIds) and len(given) == count):
        return given  # the reader has checked that they differ
    ids = [str(name) for name in (given if isinstance(given, list) else as_array(given).tolist())]
    if len(ids) != count or len(set(ids)) != count:
        raise StillgraphError(f"node_id must hold a different id for each of the {count} nodes")
    return ids


def listed(graphs: DataLike) -> list[GraphLike]:
    """The members of a sequence of graphs, a PyG dataset, a `Batch` or a loader.

    A loader's graphs come in the order of its dataset, even if it shuffles them.
    """
    if hasattr(graphs, "batch_sampler") and hasattr(getattr(graphs, "dataset", 0), "__getitem__"):
        loader: Any = graphs
        return [loader.dataset[i] for i in sorted(set(map(int, loader.sampler)))]
    if hasattr(graphs, "to_data_list"):
        return graphs.to_data_list()
    # These are iterable too, over attributes, nodes or rows.
    single = hasattr(graphs, "to_heterogeneous") or is_networkx(graphs) or sp.issparse(graphs)
    if single or not (isinstance(graphs, Iterable) or hasattr(graphs, "__getitem__")):
        raise StillgraphError(
            f"expected a sequence of graphs, not a {type(graphs).__name__}; "
            "put a single graph in a list"
        )
    members = [one.to_data_list() if hasattr(one, "to_data_list") else [one] for one in graphs]
    return list(chain(*members))


def as_graphs(graphs: DataLike) -> list[Graph]:
    graphs = listed(graphs)
    checked = [_typed(_checked(graph, f"graph {i}"), graph) for i, graph in enumerate(graphs)]
    note_unused_attributes(graphs, ["edge_type"] * have_edge_types(checked))
    if not checked:
        raise StillgraphError("the sequence of graphs is empty; pass at least one")
    for i, graph in enumerate(checked):
        if graph.features != checked[0].features:
            raise StillgraphError(
                f"graph {i} has {graph.features} features, but graph 0 has "
                f"{checked[0].features}; give every graph the same columns"
            )
    return checked


def _typed(graph: Graph, data: GraphLike) -> Graph:
    """With the `edge_type`, if that is an integer for each edge."""
    if (given := getattr(data, "edge_type", None)) is None:
        return graph
    types = as_array(given)
    fits = types.shape == graph.edges.shape[1:] and types.dtype.kind in "iub"
    return replace(graph, types=types.astype(np.int64)) if fits else graph


def _shaped_like_data(data: GraphLike, name: str) -> SimpleNamespace:
    if sp.issparse(data):
        if data.shape[0] != data.shape[-1] or data.ndim != 2:
            raise StillgraphError(f"{name} has shape {list(data.shape)}; an adjacency is square")
        entries, nodes, x = sp.coo_array(data), data.shape[0], None
        edges, weights = np.array(entries.coords), entries.data
    else:
        rows, nodes = {node: row for row, node in enumerate(data)}, len(data)
        links = list(
            (data if data.is_directed() else data.to_directed(as_view=True)).edges(
                data="weight", default=1
            )
        )
        edges = np.array([(rows[u], rows[v]) for u, v, _ in links]).T
        weights = np.array([weight for *_, weight in links])
        vectors = [None if v is None else as_array(v).ravel() for _, v in data.nodes(data="x")]
        if len(sizes := {None if v is None else len(v) for v in vectors}) > 1:
            raise StillgraphError(f"give every node of {name} an x of the same length, or none")
        x = None if sizes <= {None} else np.array(vectors)
    plain = weights.dtype.kind in "biuf" and (weights == 1).all()
    return SimpleNamespace(
        x=x, edge_index=edges, edge_weight=None if plain else weights, num_nodes=nodes
    )


def _features(data: GraphLike, name: str) -> Matrix:
    x: Any = getattr(data, "x", None)
    if x is None:
        x = np.ones((getattr(data, "num_nodes", None) or 0, 1))
    x = as_matrix(x)
    if x.ndim != 2 or 0 in x.shape or x.dtype.kind not in "biuf":
        raise StillgraphError(
            f"x of {name} has shape {list(x.shape)} and type {x.dtype}; "
            "give numbers as [nodes, features], with at least one of each"
        )
    with np.errstate(over="ignore"):  # reported below, as an infinite value
        if sp.issparse(x):
            x = sp.csr_array(x, dtype=np.float32, copy=True)
            x.sum_duplicates()
            values = x.data
        else:
            values = x = np.require(x, np.float32, ["C", "W"])
    if not np.isfinite(values).all():
        entries = sp.coo_array(x)
        bad = np.flatnonzero(~np.isfinite(entries.data))
        raise StillgraphError(
            f"x of {name} holds {len(bad)} NaN or infinite value(s), the first at node "
            f"{entries.row[bad[0]]}, feature {entries.col[bad[0]]}; impute or remove them"
        )
    return x


def _edges(edge_index: object, nodes: int, name: str) -> np.ndarray:
    edges = as_array(edge_index)
    if edges.size == 0:
        return np.empty((2, 0), np.int64)
    if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iu":
        raise StillgraphError(
            f"edge_index of {name} has shape {list(edges.shape)} and type {edges.dtype}; "
            "give integers as [2, edges]"
        )
    if edges.min() < 0 or edges.max() >= nodes:
        first = int(((edges < 0) | (edges >= nodes)).any(axis=0).argmax())
        raise StillgraphError(
            f"edge {first} of {name} ({edges[0, first]} -> {edges[1, first]}) is out of range; "
            f"number the nodes from 0 to {nodes - 1}, one for each row of x"
        )
    return edges.astype(np.int64, copy=False)


def _weights(edge_weight: object, edges: int, name: str) -> np.ndarray | None:
    if edge_weight is None:
        return None
    weights = as_array(edge_weight)
    usable = weights.shape == (edges,) and weights.dtype.kind in "biuf"
    if not (usable and np.isfinite(weights).all() and (weights >= 0).all()):
        raise StillgraphError(
            f"edge_weight of {name} must hold one finite number, zero or more, "
            f"for each of its {edges} edges"
        )
    return weights.astype(np.float64, copy=False)
