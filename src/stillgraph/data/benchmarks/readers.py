"""Readers of the upstream file formats. Each takes a dataset's verified files."""

import io
import json
import pickle
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from stillgraph.data.benchmarks import digits
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.counties import counties
from stillgraph.data.benchmarks.molecules import molecules
from stillgraph.data.dataset import Dataset, assemble
from stillgraph.errors import StillgraphError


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
    with zipfile.ZipFile(_named(files, ".zip")) as archive:
        members = {Path(name): name for name in archive.namelist()}

        def table(part: str, dtype: type = np.int64) -> np.ndarray:
            member = members[_named(list(members), f"_{part}.txt")]
            text = io.TextIOWrapper(archive.open(member), "utf-8-sig")
            return np.loadtxt(text, dtype, delimiter=",", ndmin=2)

        def has(part: str) -> bool:
            return any(path.name.endswith(f"_{part}.txt") for path in members)

        edges, owner = table("A").T - 1, table("graph_indicator")[:, 0] - 1
        columns = []
        if has("node_attributes") and spec.options.get("node_attributes", True):
            columns.append(table("node_attributes", np.float32))
        if has("node_labels"):
            kinds = table("node_labels")[:, 0]
            columns.append(kinds[:, None] == np.arange(kinds.min(), kinds.max() + 1))
        x = np.hstack(columns) if columns else np.ones((len(owner), 1))
        labels = np.unique(table("graph_labels")[:, 0], return_inverse=True)[1]
    if len(owner) != len(x) or (np.diff(owner) < 0).any() or len(np.unique(owner)) != len(labels):
        raise StillgraphError("its tables disagree on the nodes and graphs")
    starts = np.searchsorted(owner, np.arange(len(labels) + 1))
    return assemble(x, edges[:, edges[0] != edges[1]], labels, starts)


READERS: dict[str, Callable[[list[Path], DatasetSpec], Dataset]] = {
    "geom_gcn": geom_gcn,
    "planetoid": planetoid,
    "heterophilous": heterophilous,
    "tu": tu,
    "molecules": molecules,
    "counties": counties,
    "digits_knn": lambda *_: digits.neighbour_graph(),
    "digits_pixels": lambda *_: digits.pixel_graphs(),
}
# The optional keys of a dataset's file that each reader looks at.
KEYS = {"tu": ("options.node_attributes",), "molecules": ("label",), "counties": ("label",)}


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


def _unpickle(path: Path) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they name modules that NumPy and SciPy have since moved
        return pickle.loads(path.read_bytes(), encoding="latin1")
