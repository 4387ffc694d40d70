"""`stillgraph predict` with reasons for a few nodes, beside a plain one, as real processes."""

import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.large import command
from benchmarks.serving import Tables

_FILES = "--nodes nodes.parquet --edges edges.parquet --undirected"
_NODES, _PAIRS = 20, 3


def few_nodes(seed: int, dataset: str) -> dict[str, Any]:
    """With the default model. The two commands take turns, so that a drift falls on both."""
    tables = Tables(dataset, 0, seed)
    ids = np.random.default_rng(seed).choice(tables.nodes["id"], _NODES, replace=False)
    asked = f"--explain reasons.csv --ids {' '.join(map(str, ids))}"
    with tempfile.TemporaryDirectory() as name:
        tables.write_fitted(folder := Path(name))
        command(folder, f"fit {_FILES} --seed {seed}")
        lines = [f"predict model {_FILES}", f"predict model {_FILES} {asked}"]
        runs = np.array([[command(folder, line) for line in lines] for _ in range(_PAIRS)])
    plain, explained = (median(seconds) for seconds in runs[..., 0].T)
    return {"laps": {"explain": explained}, "plain": plain, "peak_gib": runs[:, 1, 1].max()}
