"""A loader's graphs and labels as a `Dataset`, held to the config's task and problem."""

import logging

import numpy as np
from torch_geometric.data import Data

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.dataset import Dataset, assemble
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Graph, stacked_features
from stillgraph.graph.validation import as_array, as_graph, as_graphs

log = logging.getLogger(__name__)

# More classes than this, with under two rows each, are taken for the values of a target.
_MANY_CLASSES = 20


def as_dataset(given: list[Data], spec: DatasetSpec) -> Dataset:
    """Several graphs with a label for each node become one graph of several components."""
    graphs = as_graphs(given) if len(given) > 1 else [as_graph(given[0], spec.name)]
    labels = _labels(_label_rows(given, graphs, spec), spec)
    starts = np.cumsum([0] + [graph.nodes for graph in graphs])
    edges = np.hstack([graph.edges + start for graph, start in zip(graphs, starts, strict=False)])
    names = tuple(map(str, range(labels.shape[1]))) if labels.ndim == 2 else ()
    bounds = starts if spec.task == "graph" else None
    x, weights = stacked_features(graphs), _weights(graphs)
    return assemble(x, edges, labels, bounds, spec.problem, names, weights)


def _weights(graphs: list[Graph]) -> np.ndarray | None:
    if all(graph.weights is None for graph in graphs):
        return None
    return np.hstack(
        [np.ones(g.edges.shape[1]) if g.weights is None else g.weights for g in graphs]
    )


def _label_rows(given: list[Data], graphs: list[Graph], spec: DatasetSpec) -> np.ndarray:
    """[rows, columns] of all the graphs' `y`. A graph without one gets NaN."""
    ys = {i: np.atleast_1d(as_array(data.y)) for i, data in enumerate(given) if data.y is not None}
    if not any(y.size for y in ys.values()):
        raise StillgraphError(f"{spec.name} has no labels; give its graphs a y")
    if any(y.dtype.kind not in "biuf" for y in ys.values()):
        raise StillgraphError(f"y of {spec.name} does not hold numbers; number its classes from 0")
    _check_task(ys, graphs, spec)
    counts = [graph.nodes if spec.task == "node" else 1 for graph in graphs]
    blocks = {i: y.reshape(counts[i], -1) for i, y in ys.items()}
    width, *others = sorted({block.shape[1] for block in blocks.values()})
    if others:
        raise StillgraphError(
            f"y of {spec.name} has {width} column(s) in one graph and {others[0]} in another; "
            "give all the same, with NaN for a gap"
        )
    return np.vstack(
        [blocks[i] if i in blocks else np.full((n, width), np.nan) for i, n in enumerate(counts)]
    )


def _check_task(ys: dict[int, np.ndarray], graphs: list[Graph], spec: DatasetSpec) -> None:
    misfits = [i for i, y in ys.items() if len(y) != graphs[i].nodes]
    one_each = all(len(y) == 1 or y.ndim == 1 for y in ys.values())
    one_each = one_each and len({y.size for y in ys.values()}) == 1 and len(graphs) > 1
    if spec.task == "graph" and not misfits and any(len(y) > 1 for y in ys.values()):
        raise StillgraphError(
            f"{spec.name} has a label for each node; set dataset.task=node, with a model for nodes"
        )
    if spec.task == "graph" and len(graphs) == 1:
        raise StillgraphError(f"{spec.name} is a single graph; dataset.task=graph needs many")
    if spec.task == "node" and misfits and one_each:
        raise StillgraphError(
            f"{spec.name} has a label for each graph; set dataset.task=graph, with a model for "
            "graphs such as model=ugcn"
        )
    if spec.task == "node" and misfits:
        raise StillgraphError(
            f"y of {spec.name} has {len(ys[misfits[0]])} row(s) for {graphs[misfits[0]].nodes} "
            "nodes; give one for each node, and set num_nodes if there is no x"
        )


def _labels(y: np.ndarray, spec: DatasetSpec) -> np.ndarray:
    values = y.astype(np.float64)
    if np.isinf(values).any():
        raise StillgraphError(f"y of {spec.name} holds an infinite value; write NaN for no label")
    if spec.problem != "regression":
        values[values == -1] = np.nan
    known = values[~np.isnan(values)]
    if len(distinct := np.unique(known)) < 2:
        raise StillgraphError(
            f"{spec.name} has {'only one label value' if len(known) else 'no labels'}; give y at "
            "least two, and note that NaN means no label, as does -1 among classes"
        )
    if mismatch := _mismatch(y, known, spec.problem):
        raise StillgraphError(f"y of {spec.name} {mismatch}")
    if spec.problem != "classification":
        return values
    if distinct[-1] >= len(distinct):
        shown = ", ".join(f"{value:.0f}" for value in distinct)
        log.warning("%s: the classes %s are renumbered from 0, in that order", spec.name, shown)
    return np.where(np.isnan(values), -1, np.searchsorted(distinct, values))[:, 0]


def _mismatch(y: np.ndarray, known: np.ndarray, problem: str) -> str | None:
    """Why these labels are not of this problem, and the remedy."""
    distinct, columns = np.unique(known), y.shape[1]
    binary, whole = np.isin(distinct, (0, 1)).all(), (distinct % 1 == 0).all()
    if problem == "regression":
        codes = distinct[distinct != -1]
        if y.dtype.kind == "f" or not np.array_equal(codes, np.arange(len(codes))):
            return None
        other = "multilabel" if columns > 1 else "classification"
        return f"holds integers from 0; set dataset.problem={other}, or make the targets floats"
    if problem == "multilabel":
        other = "classification" if whole and columns == 1 else "regression"
        return None if binary else f"holds more than 0 and 1; set dataset.problem={other}"
    if columns > 1:
        other = "multilabel, or take the argmax of one-hot classes" if binary else "regression"
        return f"has {columns} columns; set dataset.problem={other}"
    if not whole:
        return "holds fractions; set dataset.problem=regression"
    if distinct[0] < 0:
        return f"holds {distinct[0]:.0f}; write -1 for no label, or set dataset.problem=regression"
    if len(distinct) > max(_MANY_CLASSES, len(known) / 2):
        return f"has {len(distinct)} values in {len(known)} rows; set dataset.problem=regression"
    return None
