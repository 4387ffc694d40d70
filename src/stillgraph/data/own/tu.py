"""A folder or zip archive in the TUDataset format. The benchmarks are read through this too."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.data.own.content import read_text, zip_members
from stillgraph.data.own.delimited import NO_HEADER, parse_table
from stillgraph.data.own.frames import is_parquet
from stillgraph.data.own.table import Cells, Table, Tables
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

_PARTS = ("A", "graph_indicator", "node_attributes", "node_labels", "graph_labels")


@dataclass(frozen=True)
class TuDataset:
    """Its files as tables. Nodes and graphs are numbered from 1."""

    edges: Table  # without loops, as PyTorch Geometric reads them
    owners: Table  # each node's graph
    attributes: Table | None  # of the nodes
    kinds: Table | None  # the nodes' labels
    labels: Table | None  # of the graphs
    loops: int
    edge_data: dict[str, Cells]  # the labels and attributes of `edges`


def is_tu(path: Path) -> bool:
    if path.suffix.lower() == ".zip" and path.is_file():
        return any(name.endswith("_A.txt") for name in zip_members(path))
    return path.is_dir() and not is_parquet(path)


def read_tu(path: Path, problem: str = "classification", with_edge_data: bool = False) -> TuDataset:
    if path.is_dir():
        files = [str(file) for file in [*path.glob("*_*.txt"), *path.glob("*/*_*.txt")]]
        files = [name for name in files if not Path(name).name.startswith(".")]
    else:
        files = zip_members(path)
    found = [name for name in files if name.endswith("_A.txt")]
    if path.is_dir():  # the folder's own dataset comes before those in its subfolders
        found = [name for name in found if Path(name).parent == path] or found
    if len(found) != 1:
        raise StillgraphError(f"{path} is not one TU dataset: it has {len(found)} files *_A.txt")
    prefix = found[0].removesuffix("A.txt")

    def table(part: str) -> Table | None:
        if (name := f"{prefix}{part}.txt") not in files:
            return None
        if path.is_dir():
            return parse_table(read_text(Path(name)), name, NO_HEADER)
        return parse_table(read_text(path, member=name), f"{Path(name).name} in {path}", NO_HEADER)

    edges, owners, attributes, kinds, labels = map(table, _PARTS)
    if problem == "regression":  # such datasets keep their targets as attributes of the graphs
        labels = table("graph_attributes") or labels
    if edges is None or owners is None:
        raise StillgraphError(f"{prefix}graph_indicator.txt is missing; a TU dataset needs it")
    if len(edges.names) != 2:
        raise StillgraphError(f"{edges.source} must have two numbers on each line")
    for other in (attributes, kinds):
        if other is not None and len(other) != len(owners):
            raise StillgraphError(
                f"{other.source} has {len(other)} rows, but {owners.source} has {len(owners)}; "
                "both need one for each node"
            )
    sources, targets = edges.floats(0), edges.floats(1)
    loops = np.zeros(len(edges), bool) if sources is None else sources == targets
    edges = edges.with_rows(np.flatnonzero(~loops)) if loops.any() else edges
    edge_data: dict[str, Cells] = {}
    for part in ("edge_labels", "edge_attributes") if with_edge_data else ():
        if (other := table(part)) is None:
            continue
        if len(other) != len(loops):
            log.warning("%s is not used, since it has not one row for each edge", other.source)
            continue
        other = other.with_rows(np.flatnonzero(~loops))
        for i, column in enumerate(other.columns):
            cells = "kind " + other.texts(i) if part == "edge_labels" else column
            edge_data[f"{part.replace('_', ' ')[:-1]} {i + 1}"] = cells
    return TuDataset(edges, owners, attributes, kinds, labels, int(loops.sum()), edge_data)


def from_tu(path: Path, problem: str) -> Tables:
    tu = read_tu(path, problem, with_edge_data=True)
    owners, attributes, kinds, labels = tu.owners, tu.attributes, tu.kinds, tu.labels
    if tu.loops:
        log.warning("%s: left out %d edge(s) from a node to itself", path, tu.loops)
    edges = tu.edges
    if tu.edge_data:
        names, cells = ["source", "target", *tu.edge_data], [*edges.columns, *tu.edge_data.values()]
        edges = replace(edges, names=names, columns=cells, bare=False)
    columns = {"id": np.arange(1, len(owners) + 1), "graph": owners.columns[0]}
    if attributes is not None:
        columns |= {f"attribute {i + 1}": column for i, column in enumerate(attributes.columns)}
    if kinds is not None:
        columns |= {f"kind {i + 1}": "kind " + kinds.texts(i) for i in range(len(kinds.names))}
    main = owners if attributes is None else attributes
    nodes = Table(main.source, list(columns), list(columns.values()), main.lines)
    if labels is None:
        return Tables(edges, nodes, Table(owners.source, ["graph"], [pd.unique(owners.texts(0))]))
    several = problem != "classification" and len(labels.columns) > 1
    names = [f"label {i}" for i in range(len(labels.columns))] if several else ["label"]
    if len(labels.columns) > len(names):
        log.warning("%s: only the first of its columns is used", labels.source)
    numbered = [np.arange(1, len(labels) + 1), *labels.columns[: len(names)]]
    return Tables(edges, nodes, Table(labels.source, ["graph", *names], numbered, labels.lines))
