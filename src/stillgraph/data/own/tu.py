"""A folder in the TUDataset format, as tables."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.data.own.delimited import Expected, read_delimited
from stillgraph.data.own.table import Table, Tables
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)


def from_tu(folder: Path, problem: str) -> Tables:
    found = [*folder.glob("*_A.txt")] or [*folder.glob("*/*_A.txt")]
    if len(found) != 1:
        raise StillgraphError(f"{folder} is not one TU dataset: it has {len(found)} files *_A.txt")

    def path(name: str) -> Path:
        return found[0].with_name(found[0].name.removesuffix("A.txt") + f"{name}.txt")

    if not path("graph_indicator").exists():
        raise StillgraphError(f"{path('graph_indicator')} is missing; a TU dataset needs it")
    bare = Expected(is_header=lambda _: False, is_data=lambda _: True)
    edges, owners = (read_delimited(path(name), bare) for name in ("A", "graph_indicator"))
    # TU's regression datasets keep their targets as attributes of the graphs.
    numeric = problem == "regression" and path("graph_attributes").exists()
    attributes, kinds, labels = (
        read_delimited(path(name), bare) if path(name).exists() else None
        for name in (
            "node_attributes",
            "node_labels",
            "graph_attributes" if numeric else "graph_labels",
        )
    )
    columns = {"id": np.arange(1, len(owners) + 1), "graph": owners.columns[0]}
    for table in (attributes, kinds):
        if table is not None and len(table) != len(owners):
            raise StillgraphError(
                f"{table.source} has {len(table)} rows, but {owners.source} has {len(owners)}; "
                "both need one for each node"
            )
    if attributes is not None:
        columns |= {f"attribute {i + 1}": column for i, column in enumerate(attributes.columns)}
    if kinds is not None:
        columns |= {f"kind {i + 1}": "kind " + kinds.texts(i) for i in range(len(kinds.names))}
    if any(found[0].parent.glob("*_edge_*.txt")):
        log.warning("%s: edge labels and edge attributes are not used", folder)
    main = owners if attributes is None else attributes
    nodes = Table(main.source, list(columns), list(columns.values()), main.lines)
    if labels is None:
        return Tables(edges, nodes, Table(owners.source, ["graph"], [pd.unique(owners.texts(0))]))
    several = problem != "classification" and len(labels.columns) > 1
    names = [f"label {i}" for i in range(len(labels.columns))] if several else ["label"]
    numbered = [np.arange(1, len(labels) + 1), *labels.columns[: len(names)]]
    return Tables(edges, nodes, Table(labels.source, ["graph", *names], numbered, labels.lines))
