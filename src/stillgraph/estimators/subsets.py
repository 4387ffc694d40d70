"""The nodes that a user names as `train`, `val` or `nodes`, by number or with a mask."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike, as_array


def node_split(
    train: np.ndarray | None, val: np.ndarray, labelled: np.ndarray, blanks: str
) -> Split:
    """`train` defaults to the labelled nodes outside `val`. `blanks` says what marks no label."""
    train = np.setdiff1d(labelled, val) if train is None else train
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
    return np.unique(chosen)


def warn_of_unused_masks(data: GraphLike, train: np.ndarray, count: int) -> None:
    """Warn if these training nodes include some that the graph's own masks hold out."""
    used, column = [], ""
    for name in ("val_mask", "test_mask"):
        mask = as_array(getattr(data, name, ()))
        if mask.ndim and len(mask) == count and mask[train].any():
            used.append(f"data.{name}")
            column = "[:, 0]" if mask.ndim > 1 else ""
    if used:
        warnings.warn(
            f"fit trains on every labelled node, including those of {' and '.join(used)}, so "
            f"scores on them will be too high; pass train=data.train_mask{column}, or name all the "
            "labelled nodes under train if that is what you want",
            stacklevel=3,
        )


def _is_mask(chosen: np.ndarray, count: int) -> bool:
    if chosen.dtype == bool:
        return True
    if chosen.dtype.kind not in "iuf" or not np.isin(chosen, (0, 1)).all():
        return False
    # Up to two such integers may be the nodes 0 and 1, unless they are torch's older uint8 masks.
    marked = chosen.dtype == np.uint8 or chosen.dtype.kind == "f"
    return len(chosen) > 2 or (marked and len(chosen) == count)
