"""NPZ files, PyG `Data` and SciPy matrices, as tables."""

import logging
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from stillgraph.data.own.content import ARCHIVE_ERRORS
from stillgraph.data.own.labels import minus_one
from stillgraph.data.own.table import MOST_DECLARED, Table, Tables, check_cells, listing
from stillgraph.data.splits import PARTS
from stillgraph.encoders.scaling import dense
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike, as_matrix, edges_of, note_unused_attributes

log = logging.getLogger(__name__)

_ARRAYS = {
    "edges": ("edge_index", "edges"),
    "weight": ("edge_weight",),
    "x": ("x", "node_features", "features", "attr_matrix"),
    "label": ("y", "node_labels", "labels"),
    "id": ("node_id", "ids"),
    "graph": ("batch",),
    **{f"{part}_mask": (f"{part}_mask", f"{part}_masks") for part in PARTS},
}
_CSR_PARTS = ("data", "indices", "indptr", "shape")
# The prefixes under which the datasets of Bojchevski, Shchur and others store CSR matrices.
_CSR_NAMES = {"adj_": "adj", "adj_matrix.": "adj", "attr_": "x", "attr_matrix.": "x"}
_READ_ERRORS = (*ARCHIVE_ERRORS, KeyError, TypeError, IndexError, SyntaxError, tokenize.TokenError)


def from_npz(path: Path, problem: str) -> Tables:
    known = {name for names in _ARRAYS.values() for name in names} | {"adj", "adj_matrix"}
    known |= {prefix + part for prefix in _CSR_NAMES for part in _CSR_PARTS}
    with _explained(path), np.load(path, allow_pickle=False) as stored:
        arrays = {name: stored[name] for name in stored if name in known}
        unused = [name for name in stored if name not in known]
        for prefix, name in _CSR_NAMES.items():
            if f"{prefix}indptr" in arrays:
                *parts, shape = (arrays[prefix + part] for part in _CSR_PARTS)
                arrays[name] = sp.csr_array(tuple(parts), shape=tuple(shape))
                arrays[name].check_format()
    if unused:
        log.warning("%s: the array(s) %s are not used", path, listing(unused))
    if (matrix := arrays.get("adj", arrays.get("adj_matrix"))) is None:
        return from_arrays(str(path), arrays, None, problem)
    return from_arrays(str(path), arrays | _links(matrix), matrix.shape[0], problem)


def is_matrix_file(path: Path) -> bool:
    """Whether an NPZ file is one sparse matrix, as `scipy.sparse.save_npz` writes it."""
    return "format.npy" in _members(path)


def read_matrix_file(path: Path) -> sp.coo_array:
    with _explained(path):
        matrix = sp.load_npz(path) if path.suffix.lower() == ".npz" else np.load(path, "r")
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    return entries_of(matrix)


def entries_of(matrix: object) -> sp.coo_array:
    entries = as_matrix(matrix)
    if entries.ndim != 2 or entries.dtype.kind not in "biuf":
        raise StillgraphError(
            f"the adjacency matrix has shape {entries.shape}; it must have rows and columns of "
            "numbers"
        )
    check_cells("the adjacency matrix", 10 * max(entries.shape), MOST_DECLARED)
    return sp.coo_array(entries, dtype=np.float64)


def square(matrix: object) -> sp.coo_array:
    entries = entries_of(matrix)
    if entries.shape[0] != entries.shape[1]:
        raise StillgraphError(f"the adjacency matrix has shape {entries.shape}; it must be square")
    return entries


def from_adjacency(matrix: object, features: object) -> Tables:
    entries = square(matrix)
    return from_arrays("the matrix", _links(entries) | {"x": features}, entries.shape[0])


def from_data(data: GraphLike, problem: str) -> Tables:
    """A PyG `Data`. Its edges are found as the estimators find them."""
    known = {name for names in _ARRAYS.values() for name in names}
    note_unused_attributes([data], known)
    edges, weights = edges_of(data)
    given = data.to_dict() | {"edge_index": edges, "edge_weight": weights}
    return from_arrays("the Data", given, data.num_nodes, problem)


def _links(matrix: object) -> dict[str, object]:
    entries = sp.csr_array(square(matrix))
    entries.eliminate_zeros()
    entries = entries.tocoo()
    weights = None if (entries.data == 1).all() else entries.data
    return {"edge_index": np.array(entries.coords), "edge_weight": weights}


def _members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except ARCHIVE_ERRORS:
        raise _damaged(path) from None
    # Features that are nearly all zero shrink a thousandfold, so only the total is limited.
    if (size := sum(member.file_size for member in members)) > (most := 8 * MOST_DECLARED):
        raise StillgraphError(f"{path} unpacks to {size:,} bytes; the limit is {most:,}")
    return [member.filename for member in members]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS:
        raise _damaged(path) from None


def _damaged(path: Path) -> StillgraphError:
    return StillgraphError(
        f"{path} is damaged, or holds pickled objects; save plain arrays with numpy.savez"
    )


def from_arrays(
    source: str, given: dict[str, Any], count: int | None = None, problem: str = "classification"
) -> Tables:
    arrays = {}
    for role, names in _ARRAYS.items():
        if name := next((name for name in names if given.get(name) is not None), None):
            check_cells(source, int(np.prod(np.shape(given[name]), dtype=float)), MOST_DECLARED)
            array = dense(as_matrix(given[name]))
            array = array.astype(
                {"b": np.uint8, "U": object, "S": object}.get(array.dtype.kind, array.dtype)
            )
            array = array.T if name == "edges" or name.endswith("masks") else array
            arrays[role] = array[:, 0] if "mask" in role and array.ndim == 2 else array
    # Of several splits, the first is followed. The masks belong to whatever has the labels.
    masks = {role: arrays.pop(role) for role in list(arrays) if "mask" in role}
    edges = arrays.pop("edges", np.empty(0))
    edges = edges.T if edges.ndim == 2 and len(edges) != 2 else edges
    weights = arrays.pop("weight", None)
    if (
        edges.ndim != 2
        or len(edges) != 2
        or (weights is not None and weights.shape != edges.shape[1:])
    ):
        raise StillgraphError(
            f"{source} needs edge_index as [2, edges] or edges as [edges, 2], and any edge_weight "
            "as [edges]"
        )
    labelled = _label_columns(source, arrays.pop("label"), problem) if "label" in arrays else {}
    labels = next(iter(labelled.values()), None)
    rows = () if labels is None else labels.shape
    masks = {role: mask for role, mask in masks.items() if mask.shape == rows}  # not of edges
    per_node = [*arrays.values(), *([] if labels is None or "graph" in arrays else [labels])]
    sizes = {len(np.atleast_1d(array)) for array in per_node} | ({count} if count else set())
    if len(sizes) > 1 or any(array.ndim != 1 + (role == "x") for role, array in arrays.items()):
        raise StillgraphError(f"{source} needs x as [nodes, features], and one label and id a node")
    if edges.dtype.kind in "iuf":
        count = sizes.pop() if sizes else int(np.nanmax(edges, initial=0)) + 1
        check_cells(source, count, MOST_DECLARED)
        arrays.setdefault("id", np.arange(count))
        if edges.dtype.kind != "f" and ((edges >= 0) & (edges < count)).all():
            edges = arrays["id"][edges]
    x = arrays.pop("x", np.empty((0, 0)))
    columns = {"id": arrays.get("id", np.unique(edges))} | arrays
    columns |= {f"x{i}": column for i, column in enumerate(x.T)}
    links = dict(zip(("source", "target"), edges, strict=True))
    links |= {} if weights is None else {"weight": weights}
    if "graph" not in arrays:
        return Tables(_table(source, links), _table(source, columns | labelled | masks))
    numbers = np.unique(arrays["graph"]) if labels is None else np.arange(len(labels))
    graphs = _table(source, {"graph": numbers} | labelled | masks)
    return Tables(_table(source, links), _table(source, columns), graphs)


def _label_columns(source: str, labels: np.ndarray, problem: str) -> dict[str, np.ndarray]:
    if problem != "regression" and labels.dtype.kind in "if":
        found = np.unique(labels[~np.isnan(labels)])
        if -1 not in found or minus_one(found) != "class":  # integers cannot mark a gap otherwise
            if problem == "multilabel" and (negative := (labels < 0).sum()):
                log.warning("%s: %d negative label(s) count as unknown", source, negative)
            labels = np.where(labels < 0, np.nan, labels)
        elif problem == "multilabel":
            labels = labels.clip(0)
    if (
        labels.ndim < 2
        or labels.size == len(labels)
        or (problem == "classification" and 1 in labels.shape)
    ):
        return {"label": labels.ravel()}
    if problem == "classification":
        raise StillgraphError(
            f"the labels of {source} have shape {list(labels.shape)}; give one for each row, or "
            "set `problem` to multilabel or regression"
        )
    return {f"label {i}": column for i, column in enumerate(labels.reshape(len(labels), -1).T)}


def _table(source: str, columns: dict[str, np.ndarray]) -> Table:
    if len({len(column) for column in columns.values()}) > 1:
        raise StillgraphError(f"the arrays of {source} differ in their number of rows")
    return Table(source, list(columns), list(columns.values()))
