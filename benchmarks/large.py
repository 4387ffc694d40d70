"""`stillgraph fit` and `predict` on Parquet files of a generated graph, as real processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

_CHUNK_ROWS = 100_000
_FILES = "--nodes nodes.parquet --edges edges.parquet"


def write_graph(folder: Path, seed: int, nodes: int, features: int, classes: int) -> float:
    """Five edges a node, half of them within its class, and features around its class's centre.

    Returns the test accuracy of ridge on each node's features and two hops' means of them.
    """
    rng = np.random.default_rng(seed)
    labels = np.arange(nodes) % classes
    sources, targets = rng.integers(nodes - nodes % classes, size=(2, 5 * nodes))
    within = rng.random(len(sources)) < 0.5
    targets[within] += labels[sources[within]] - labels[targets[within]]
    centres = rng.standard_normal((classes, features), np.float32) * np.float32(1.5 / features**0.5)
    x = rng.standard_normal((nodes, features), np.float32) + centres[labels]
    ids, tested = rng.permutation(nodes), rng.random(nodes) < 0.2
    table = pd.DataFrame(x).add_prefix("x").assign(id=ids, label=labels)
    table["split"] = pd.Categorical.from_codes(tested.astype(int), ["train", "test"])
    table.to_parquet(folder / "nodes.parquet")
    ends = {"source": ids[sources], "target": ids[targets]}
    pd.DataFrame(ends).to_parquet(folder / "edges.parquet")
    links = sp.csr_array((np.ones(len(sources), np.float32), (sources, targets)), (nodes, nodes))
    return _ridge_on_hops(x, (links + links.T).sign(), labels, tested)


def _ridge_on_hops(x: np.ndarray, links: sp.csr_array, y: np.ndarray, tested: np.ndarray) -> float:
    degrees = np.maximum(links.sum(axis=1), 1)[:, None]
    near = links @ x / degrees
    design = np.hstack([x, near, links @ near / degrees, np.ones_like(degrees)])
    gram, rhs, one_hot = np.eye(design.shape[1]), 0, np.eye(y.max() + 1)
    for rows in np.array_split(np.flatnonzero(~tested), 1 + len(y) // _CHUNK_ROWS):
        part = design[rows].astype(np.float64)
        gram, rhs = gram + part.T @ part, rhs + part.T @ one_hot[y[rows]]
    return float(((design[tested] @ np.linalg.solve(gram, rhs)).argmax(axis=1) == y[tested]).mean())


def command(folder: Path, line: str) -> tuple[float, float]:
    """Its seconds, and its peak resident memory in GiB."""
    started = time.perf_counter()
    arguments = [sys.executable, "-m", "stillgraph", *line.split()]
    with subprocess.Popen(arguments, cwd=folder, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"stillgraph {line} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 2**30


def fit_and_predict(
    seed: int, nodes: int, features: int, classes: int, budget: int
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            ridge = pool.submit(write_graph, folder, seed, nodes, features, classes).result()
        fit = command(folder, f"fit {_FILES} --budget {budget} --split-column split --seed {seed}")
        predict = command(folder, f"predict model {_FILES} --out predictions.parquet")
        evaluation = json.loads((folder / "model" / "evaluation.json").read_text())
    return {
        "laps": {"fit": fit[0], "predict": predict[0]},
        "peak_gib": max(fit[1], predict[1]),
        "test": evaluation["test"]["model"]["accuracy"],
        "ridge": ridge,
    }
