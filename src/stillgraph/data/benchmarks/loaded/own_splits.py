"""The splits that a loader's dataset brings along, as masks or from `get_idx_split()`."""

import logging
from collections.abc import Mapping

import numpy as np
from torch_geometric.data import Data

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.loaded.calling import Loaded
from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import PARTS, Split, flaw
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import as_array

log = logging.getLogger(__name__)

_OR_OURS = "or set dataset.splits=stratified"


def own_splits(loaded: Loaded, dataset: Dataset, spec: DatasetSpec) -> list[Split]:
    """The dataset's test rows are always kept. If it has none, and the config leaves the choice
    open, there is no split. Says which it is."""
    if loaded.index_split is None:
        parts = _from_masks(loaded.graphs, spec)
    else:
        parts = _from_indices(loaded.index_split, spec.name)
    missing = [part for part in PARTS if not any(map(len, parts.get(part, [])))]
    lack = f"no {' or '.join(missing)} rows" if len(missing) < len(PARTS) else "no splits"
    if missing and spec.splits == "published":
        remedy = _OR_OURS if "test" in missing else "or set dataset.splits=default to draw them"
        raise StillgraphError(f"{spec.name} has {lack} of its own; give it masks, {remedy}")
    if "test" in missing:
        log.info("%s has %s of its own, so stratified splits are drawn", spec.name, lack)
        return []
    parts = {part: columns for part, columns in parts.items() if part not in missing}
    count = max(map(len, parts.values()))
    if any(len(columns) not in (1, count) for columns in parts.values()):
        sizes = ", ".join(str(len(columns)) for columns in parts.values())
        raise StillgraphError(
            f"the masks of {spec.name} have {sizes} columns; give each one or {count}, {_OR_OURS}"
        )
    splits = []
    for number in range(count):
        given = {part: columns[number % len(columns)] for part, columns in parts.items()}
        splits.append(_completed(given, dataset, spec, number))
    if missing:
        log.info("%s has %s of its own, so they are chosen outside its test rows", spec.name, lack)
    if cause := flaw(splits, len(dataset.labels)):
        raise StillgraphError(
            f"the own splits of {spec.name} are unusable: {cause}; mend them, {_OR_OURS}"
        )
    log.info("%s: using %d of its own %d split(s)", spec.name, min(count, spec.n_splits), count)
    return _labelled_only(splits, dataset.labelled, spec.name)


def _completed(
    given: dict[str, np.ndarray], dataset: Dataset, spec: DatasetSpec, number: int
) -> Split:
    """Training rows default to all other labelled rows, and validation rows to a stratified
    quarter of the training rows. No test row's label is read."""
    labelled = dataset.labelled
    train = given.get("train")
    if train is None:
        train = labelled[
            ~np.isin(labelled, given["test"]) & ~np.isin(labelled, given.get("val", []))
        ]
    if "val" in given:
        return Split(train, given["val"], given["test"])
    pool = labelled[np.isin(labelled, train)]
    if len(pool) < 2:
        raise StillgraphError(
            f"split {number} of {spec.name} has {len(pool)} labelled training row(s), too few to "
            f"draw validation rows from; give it more, {_OR_OURS}"
        )
    rng = np.random.default_rng([spec.split_seed, number])
    val = np.sort(dataset.task.shuffled(dataset.labels, pool, rng)[1::4])
    return Split(train[~np.isin(train, val)], val, given["test"])


def _from_masks(graphs: list[Data], spec: DatasetSpec) -> dict[str, list[np.ndarray]]:
    """For each part that has a mask, the row numbers of each of its columns."""
    parts = {}
    for part in PARTS:
        key = f"{part}_mask"
        if any(key in graph for graph in graphs):
            blocks = [_mask(graph, key, spec) for graph in graphs]
            if len({block.shape[1] for block in blocks}) > 1:
                raise StillgraphError(
                    f"the graphs of {spec.name} differ in the columns of {key}; give all the "
                    f"same number, {_OR_OURS}"
                )
            parts[part] = [np.flatnonzero(column) for column in np.vstack(blocks).T]
    return parts


def _mask(graph: Data, key: str, spec: DatasetSpec) -> np.ndarray:
    """[rows, splits], for the graph's nodes or for the graph itself."""
    if key not in graph:
        raise StillgraphError(
            f"only some graphs of {spec.name} have a {key}; give all of them one, {_OR_OURS}"
        )
    mask = np.atleast_1d(as_array(graph[key]))
    rows = graph.num_nodes if spec.task == "node" else 1
    if spec.task == "graph" and mask.ndim == 1:
        mask = mask[None]
    if len(mask) != rows or mask.ndim > 2 or not np.isin(mask, (0, 1)).all():
        raise StillgraphError(
            f"{key} of {spec.name} has shape {list(mask.shape)} and type {mask.dtype}; give "
            f"booleans as [{rows}] or [{rows}, splits], {_OR_OURS}"
        )
    return mask.reshape(rows, -1)


def _from_indices(given: object, name: str) -> dict[str, list[np.ndarray]]:
    if not isinstance(given, Mapping):
        raise StillgraphError(
            f"get_idx_split() of {name} gave a {type(given).__name__}; return a dict of row "
            f"numbers under train, valid and test, {_OR_OURS}"
        )
    named = {"val" if key in ("valid", "validation") else key: rows for key, rows in given.items()}
    return {part: [np.atleast_1d(as_array(named[part]))] for part in PARTS if part in named}


def _labelled_only(splits: list[Split], labelled: np.ndarray, name: str) -> list[Split]:
    listed = np.concatenate([rows for split in splits for rows in split.parts.values()])
    if count := len(np.setdiff1d(listed, labelled)):
        log.warning("%s: %d row(s) of its splits have no label, and are left out", name, count)
    kept = [Split(*(np.intersect1d(rows, labelled) for rows in s.parts.values())) for s in splits]
    if not all(len(rows) for split in kept for rows in split.parts.values()):
        raise StillgraphError(
            f"a part of the own splits of {name} has no labelled row; label it, {_OR_OURS}"
        )
    return kept
