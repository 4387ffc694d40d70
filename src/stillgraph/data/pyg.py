"""The benchmark datasets, and users' own, as PyTorch Geometric objects."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import prepare
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.link_reading import LEVEL, LinkReading, read_links
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.reading import Reading, read
from stillgraph.data.own.schema import with_schema, without_split
from stillgraph.data.own.sources import Source
from stillgraph.data.splits import PARTS
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.graph.structure import Graph
from stillgraph.tasks.forecast import FORECAST


def load_dataset(
    name: str, root: str | Path = "data", *, splits: str | None = None
) -> Data | list[Data]:
    """Load a benchmark dataset, fetching it into `root` if it is not there yet.

    Parameters
    ----------
    name : str
        A packaged dataset, or one in `conf/dataset/` of the current folder.
    root : str or Path
    splits : "published", "stratified" or "random", optional
        The default is the kind that the dataset's file names.

    Returns
    -------
    Data, or list of Data
        A node dataset is one `Data` whose `train_mask`, `val_mask` and `test_mask` are boolean
        [nodes, splits]. A graph dataset is a list of `Data`, each with masks of shape [1, splits],
        so that a `Batch` of them has [graphs, splits].

    Examples
    --------
    >>> from stillgraph import load_dataset
    >>> load_dataset("digits_knn").train_mask.shape
    torch.Size([1797, 10])
    """
    spec = find_spec(name) if splits is None else find_spec(name, splits=splits)
    if spec.problem == FORECAST:
        raise StillgraphError(
            f"{name} is a series, and no `Data`; use `stillgraph run dataset={name}`"
        )
    benchmark = prepare(spec, Path(root))
    labels, inputs = torch.from_numpy(benchmark.dataset.labels), benchmark.dataset.inputs
    if labels.is_floating_point():
        labels = labels.float().squeeze(1) if spec.problem == "regression" else labels.float()
    masks = torch.zeros(len(PARTS), len(labels), len(benchmark.splits), dtype=torch.bool)
    for number, split in enumerate(benchmark.splits):
        for mask, part in zip(masks, PARTS, strict=True):
            mask[getattr(split, part), number] = True

    def convert(graph: Graph, rows: slice) -> Data:
        x, weights = graph.x, graph.weights
        return Data(
            x=torch.from_numpy(x if isinstance(x, np.ndarray) else x.toarray()),
            edge_index=torch.from_numpy(graph.edges),
            edge_weight=None if weights is None else torch.from_numpy(weights).float(),
            y=labels[rows].clone(),
            **{f"{part}_mask": mask[rows].clone() for part, mask in zip(PARTS, masks, strict=True)},
        )

    if isinstance(inputs, Graph):
        return convert(inputs, slice(None))
    return [convert(graph, slice(i, i + 1)) for i, graph in enumerate(inputs)]


def read_graph(
    edges: Source = None,
    nodes: Source = None,
    *,
    graphs: Source = None,
    like: object = None,
    schema: str | Path | Mapping[str, object] | None = None,
    **options: object,
) -> Data | list[Data] | Database:
    """Read your own graph as a `Data`, or your own graphs as a list of them.

    `y` holds each label's place in `classes`, or -1 for a blank. For the other problems it holds
    numbers, with NaN for a blank. `node_id` or `graph_id` holds your ids. The estimators skip the
    blanks, and classifiers predict your label names.

    Parameters
    ----------
    edges : path, DataFrame or graph
        The edges, as a table, an adjacency list or an adjacency matrix. Or a whole dataset: a
        GraphML, GML, GEXF or NPZ file, a TU folder or zip archive, a NetworkX graph or a `Data`.
    nodes : path, DataFrame, a list of those, or matrix, optional
        The table of nodes; several are joined by id. With an adjacency matrix, it may be the
        matrix of features.
    graphs : path or DataFrame, optional
        A table of graph ids and labels, to predict for whole graphs.
    like : fitted estimator, optional
        Its options, categories and scaling then hold for these files too.
    schema : path or mapping, optional
        The files and their columns' roles, as `stillgraph inspect` prints them. In a mapping, a
        data frame may stand in for a file.
    **options
        `label`, `id`, `source`, `target`, `weight` and `graph_id` each name a column; `ignore`,
        `categorical`, `numeric`, `text`, `tags` and `edge_features` list columns; `smiles` names a
        column of molecules in `graphs`, which then need no edges;
        `unlabelled` is a label that means none; `undirected=True` makes
        every edge run both ways; `weight="none"` ignores weights; `unlisted` is `"refuse"`,
        `"keep"` or `"drop"`, for nodes that only the edges name; `typed_labels=True` gives integer
        or boolean classes in place of text; and with `problem="regression"` or `"multilabel"`,
        `label` may list several columns. `problem="links"` reads no labels, and takes
        `bipartite=True` if the sources and the targets each have ids of their own. For a database,
        `table` is the one to predict, and `outcomes`, `horizon` and `delay` say when things become
        known.

    Returns
    -------
    Data, list of Data, or Database
        Tables that refer to each other, a `HeteroData` and nodes with times give a `Database`.

    Examples
    --------
    >>> from stillgraph import read_graph
    >>> edges = {"source": ["a", "b"], "target": ["b", "c"]}
    >>> nodes = {"id": ["a", "b", "c"], "price": [1.5, None, 4]}
    >>> read_graph(edges, nodes, label="price", problem="regression").y.tolist()
    [1.5, nan, 4.0]
    """
    encoding = getattr(like, "encoding_", None)
    if like is not None and (encoding is None or options.keys() - {"encoding"}):
        raise StillgraphError(
            "`like` takes an estimator that was fitted on tables, and no options but `encoding`"
        )
    files = {"edges": edges, "nodes": nodes, "graphs": graphs}
    given = with_schema(files | options | {"schema": schema}, fitted=like is not None)
    given = without_split(given)
    if (declared := given.pop("schema")) is not None:
        given |= declared.files_for(encoding)
    encoding = encoding and encoding.for_text_in(given.get("encoding"))
    reading = _read(given.pop("edges"), given.pop("nodes"), given.pop("graphs"), given, encoding)
    if declared is not None:
        declared.check(reading.encoding, fitted=like is not None)
    return reading.inputs(_data)


def _read(
    edges: Source, nodes: Source, graphs: Source, options: Json, encoding: Encoding | None
) -> Reading | LinkReading:
    times = {name: options.pop(name, None) for name in ("time_column", "edge_time_column")}
    if options.get("problem") == FORECAST or (encoding and encoding.options.problem == FORECAST):
        raise StillgraphError("a series is no `Data`; give its tables to `fit` and `predict`")
    if options.get("problem") == "links" or (encoding and encoding.task == LEVEL):
        if graphs is not None:
            raise StillgraphError("links are predicted in one graph; leave out `graphs`")
        options.pop("problem", None)
        bipartite = None if (flag := options.pop("bipartite", None)) is None else bool(flag)
        by = SplitBy(time_column=times["time_column"])
        return read_links(edges, nodes, Options.of(options), encoding, bipartite=bipartite, by=by)
    options = {} if encoding else options
    return read(edges, nodes, graphs, Options.of(options), encoding, by=SplitBy(**times))


def _data(**attributes: Any) -> Data:
    if attributes["edge_weight"] is not None:
        attributes["edge_weight"] = attributes["edge_weight"].astype(np.float32)
    if "node_id" in attributes:
        attributes["node_id"] = list(attributes["node_id"])
    return Data(
        **{
            k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v
            for k, v in attributes.items()
        }
    )
