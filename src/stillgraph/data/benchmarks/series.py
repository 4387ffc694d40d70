"""The packaged series, and a user's, as datasets with their one split."""

import json
from pathlib import Path
from typing import cast

import numpy as np

from stillgraph.checks import check_integer
from stillgraph.data.benchmarks.catalog import BadSetting, DatasetSpec
from stillgraph.data.dataset import Dataset
from stillgraph.data.series_dataset import (
    CHANNEL,
    TEST_PERCENT,
    last_percent,
    series_dataset,
    split_by_time,
)
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.series import Series

KEYS = ("options.horizon", "options.test_percent")


def signal_json(files: list[Path], spec: DatasetSpec) -> Dataset:
    """As PyTorch Geometric Temporal keeps a signal on a fixed graph."""
    content = json.loads(files[0].read_bytes())
    ids = sorted(content["node_ids"], key=content["node_ids"].get)
    return _dataset(np.array(content["FX"]), ids, np.array(content["edges"]).T, None, spec)


def speed_tables(files: list[Path], spec: DatasetSpec) -> Dataset:
    """A weighted adjacency matrix, and then a table with a column for each node."""
    matrix, (header, *lines) = np.loadtxt(files[0], delimiter=","), files[1].read_text().split()
    values, edges = np.loadtxt(lines, delimiter=","), np.array(matrix.nonzero())
    return _dataset(values, header.split(","), edges, matrix[matrix != 0], spec)


def packaged_split(dataset: Dataset, spec: DatasetSpec) -> Split:
    percent = spec.options.get("test_percent", TEST_PERCENT)
    check_integer("dataset.options.test_percent", percent)
    return split_by_time(dataset, last_percent(cast(Series, dataset.whole), percent))


def _dataset(
    values: np.ndarray,
    ids: list[str],
    edges: np.ndarray,
    weights: np.ndarray | None,
    spec: DatasetSpec,
) -> Dataset:
    x, horizon = np.ones((len(ids), 1), np.float32), spec.options.get("horizon", 1)
    try:
        check_integer("dataset.options.horizon", horizon)
        series = Series(x, edges, weights, values=values[..., None], horizon=horizon, ids=(*ids,))
        return series_dataset(series, [CHANNEL])
    except StillgraphError as error:
        raise BadSetting(str(error)) from None
