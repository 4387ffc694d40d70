"""Readers of the upstream file formats. Each takes a dataset's verified files."""

import json
import pickle
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from stillgraph.data.benchmarks import digits, series
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.counties import counties
from stillgraph.data.benchmarks.events import dyglib_events
from stillgraph.data.benchmarks.molecules import molecules
from stillgraph.data.dataset import Dataset, assemble
from stillgraph.errors import StillgraphError

if TYPE_CHECKING:
    from stillgraph.data.own.table import Table


def geom_gcn(files: list[Path], spec: DatasetSpec) -> Dataset:
    """Tab-separated nodes and edges. Actor lists the indices of its features, not their values."""
    header, *lines = _named(files, "node_feature_label.txt").read_text().splitlines()
    ids, columns, labels = zip(*(line.split("\t") for line in lines), strict=True)
    if "feature_amount" in header:
        indices = [[int(index) for index in row.split(",")] for row in columns]
        x = np.zeros((len(ids), max(map(max, indices)) + 1), np.float32)
        for node, present in enumerate(indices):
            x[node, present] = 1
    else:
        x = np.loadtxt(columns, np.float32, delimiter=",")
    order = np.argsort(np.array(ids, np.int64))
    edges = np.loadtxt(_named(files, "graph_edges.txt"), np.int64, skiprows=1).T
    return assemble(x[order], edges, np.array(labels, np.int64)[order])


def planetoid(files: list[Path], spec: DatasetSpec) -> Dataset:
    """Pickled matrices, with the test nodes apart. Citeseer has no row for some isolated nodes."""
    allx, ally, tx, ty, neighbours = (
        _unpickle(_named(files, f".{part}")) for part in ("allx", "ally", "tx", "ty", "graph")
    )
    test = np.loadtxt(_named(files, ".test.index"), np.int64)
    x = np.zeros((test.max() + 1, allx.shape[1]), np.float32)
    labels = np.zeros(len(x), np.int64)
    for rows, features, one_hot in ((np.arange(len(ally)), allx, ally), (test, tx, ty)):
        x[rows], labels[rows] = features.toarray(), one_hot.argmax(axis=1)
    edges = [
        (node, other) for node, others in neighbours.items() for other in others if node != other
    ]
    return assemble(x, np.array(edges).T, labels)


def heterophilous(files: list[Path], spec: DatasetSpec) -> Dataset:
    """One NPZ file, which lists each undirected edge once."""
    with np.load(files[0]) as arrays:
        edges = arrays["edges"].T
        return assemble(
            arrays["node_features"], np.hstack([edges, edges[::-1]]), arrays["node_labels"]
        )


def tu(files: list[Path], spec: DatasetSpec) -> Dataset:
    """A TUDataset archive. The features are the node attributes, then the one-hot node labels.

    With neither, each node has the one feature 1.
    """
    from stillgraph.data.own.numbers import numbers  # pandas is slow to import
    from stillgraph.data.own.tu import read_tu

    def array(table: "Table", dtype: type = np.int64) -> np.ndarray:
        columns = [numbers(table, i, dtype=np.float64) for i in range(len(table.names))]
        return np.column_stack(columns).astype(dtype)

    found, columns = read_tu(_named(files, ".zip")), []
    if found.labels is None:
        raise StillgraphError("its graphs have no labels")
    edges, owner = array(found.edges).T - 1, array(found.owners)[:, 0] - 1
    if found.attributes is not None and spec.options.get("node_attributes", True):
        columns.append(array(found.attributes, np.float32))
    for kinds in () if found.kinds is None else array(found.kinds).T:
        columns.append(kinds[:, None] == np.arange(kinds.min(), kinds.max() + 1))
    x = np.hstack(columns) if columns else np.ones((len(owner), 1))
    labels = np.unique(array(found.labels)[:, 0], return_inverse=True)[1]
    if (np.diff(owner) < 0).any() or len(np.unique(owner)) != len(labels):
        raise StillgraphError("its tables disagree on the nodes and graphs")
    starts = np.searchsorted(owner, np.arange(len(labels) + 1))
    return assemble(x, edges, labels, starts)


READERS: dict[str, Callable[[list[Path], DatasetSpec], Dataset]] = {
    "geom_gcn": geom_gcn,
    "planetoid": planetoid,
    "heterophilous": heterophilous,
    "tu": tu,
    "molecules": molecules,
    "counties": counties,
    "signal_json": series.signal_json,
    "speed_tables": series.speed_tables,
    "dyglib_events": dyglib_events,
    "digits_knn": lambda *_: digits.neighbour_graph(),
    "digits_pixels": lambda *_: digits.pixel_graphs(),
}
# The optional keys of a dataset's file that each reader looks at.
KEYS = {
    "tu": ("options.node_attributes",),
    "molecules": ("label",),
    "counties": ("label",),
    "signal_json": series.KEYS,
    "speed_tables": series.KEYS,
}


def published_splits(files: list[Path]) -> list[list[np.ndarray]]:
    """The training, validation and test rows of every split that the files hold, in their order."""
    splits = []
    for path in files:
        if path.suffix == ".json":
            for fold in json.loads(path.read_bytes()):
                (inner,) = fold["model_selection"]
                splits.append(
                    [np.sort(inner["train"]), np.sort(inner["validation"]), np.sort(fold["test"])]
                )
        elif path.suffix == ".npz":
            with np.load(path) as arrays:
                suffix = "mask" if "train_mask" in arrays else "masks"
                parts = [
                    np.atleast_2d(arrays[f"{part}_{suffix}"]) for part in ("train", "val", "test")
                ]
            splits += [
                [np.flatnonzero(mask) for mask in masks] for masks in zip(*parts, strict=True)
            ]
    return splits


def _named(files: list[Path], ending: str) -> Path:
    for path in files:
        if path.name.endswith(ending):
            return path
    raise StillgraphError(f"no file's name ends in {ending}")


class _PlanetoidUnpickler(pickle.Unpickler):
    """It builds only what these files hold, and needs none of the modules that they name, which
    NumPy and SciPy have since moved."""

    def find_class(self, module: str, name: str) -> object:
        allowed = {
            "csr_matrix": sp.csr_matrix,
            "_reconstruct": np.empty(0).__reduce__()[0],
            "ndarray": np.ndarray,
            "dtype": np.dtype,
            "defaultdict": defaultdict,
            "list": list,
        }
        if name not in allowed:
            raise StillgraphError(f"a pickle asks for {module}.{name}, which is not allowed")
        return allowed[name]


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy objects to how old versions of it stored a dtype
        return _PlanetoidUnpickler(file, encoding="latin1").load()
