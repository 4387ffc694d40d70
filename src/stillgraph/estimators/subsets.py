"""The nodes that a user names as `train`, `val` or `nodes`, and those that masks hold out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stillgraph.data.splits import PARTS, Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike, as_array


def node_split(train: np.ndarray, val: np.ndarray, labelled: np.ndarray, blanks: str) -> Split:
    """`blanks` says what marks no label."""
    if not len(train):
        raise StillgraphError(
            f"no node{' outside val' * bool(len(val))} has a label ({blanks}); label some"
        )
    if len(both := np.intersect1d(train, val)):
        raise StillgraphError(
            f"train and val share {len(both)} node(s), such as {both[0]}; keep them apart"
        )
    if len(blank := np.setdiff1d(np.union1d(train, val), labelled)):
        raise StillgraphError(
            f"node {blank[0]} has no label ({blanks}); leave it out of train and val"
        )
    return Split(train, val)


def node_numbers(nodes: ArrayLike, count: int, name: str) -> np.ndarray:
    return np.unique(_numbers(nodes, count, name))


def asked_rows(rows: ArrayLike, count: int) -> np.ndarray:
    """Each once, in the given order."""
    return pd.unique(_numbers(rows, count, "rows"))


def _numbers(nodes: ArrayLike, count: int, name: str) -> np.ndarray:
    chosen = as_array(nodes)
    if chosen.ndim != 1:
        raise StillgraphError(
            f"{name} has shape {list(chosen.shape)}; give a list of nodes or one mask, "
            "such as data.train_mask[:, 0]"
        )
    if _is_mask(chosen, count):
        if len(chosen) != count:
            raise StillgraphError(f"the mask {name} has {len(chosen)} entries for {count} nodes")
        chosen = np.flatnonzero(chosen)
    if not len(chosen):
        raise StillgraphError(f"{name} holds no node; give at least one")
    if chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= count:
        raise StillgraphError(
            f"{name} must be a mask of 0 and 1, or node numbers from 0 to {count - 1}"
        )
    return chosen


def masked_nodes(data: GraphLike, part: str, count: int) -> np.ndarray | None:
    """The nodes in the graph's own mask of that part, or of several splits, in the first."""
    mask = getattr(data, f"{part}_mask", None)
    if mask is None:
        return None
    mask = as_array(mask)
    mask = mask[:, 0] if mask.ndim == 2 else mask
    return node_numbers(mask, count, f"data.{part}_mask") if mask.any() else np.arange(0)


def own_nodes(data: GraphLike, val: np.ndarray | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that may train and validate, by the graph's own masks. No test node is either."""
    train, masked, test = (masked_nodes(data, part, count) for part in PARTS)
    nothing = np.arange(0)
    test = nothing if test is None else test
    masked = nothing if masked is None else masked
    val = np.setdiff1d(masked, test) if val is None else val
    train = np.setdiff1d(np.arange(count), masked) if train is None else train
    return np.setdiff1d(train, np.union1d(val, test)), val


def untested_graphs(graphs: Sequence[GraphLike]) -> np.ndarray:
    """Those that no `test_mask` holds out. A mask of several splits holds out none."""
    masks = [as_array(getattr(graph, "test_mask", False)) for graph in graphs]
    return np.flatnonzero([not (mask.size == 1 and mask.any()) for mask in masks])


def _is_mask(chosen: np.ndarray, count: int) -> bool:
    if chosen.dtype == bool:
        return True
    if chosen.dtype.kind not in "iuf" or not np.isin(chosen, (0, 1)).all():
        return False
    # Up to two such integers may be the nodes 0 and 1, unless they are torch's older uint8 masks.
    marked = chosen.dtype == np.uint8 or chosen.dtype.kind == "f"
    return len(chosen) > 2 or (marked and len(chosen) == count)
