"""How fast and how well a real MLflow server answers for one new node, with the default model."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import requests
from numpy.typing import ArrayLike

from benchmarks.large import command
from stillgraph import load, load_dataset, read_graph
from stillgraph.drift.changes import Changes
from stillgraph.graph.validation import as_graph

QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


class Tables:
    """A dataset as a user's tables. Some random nodes are held back, to be sent one at a time."""

    def __init__(self, dataset: str, held: int, seed: int) -> None:
        data = load_dataset(dataset)
        self.nodes = pd.DataFrame(data.x.numpy()).add_prefix("word_")
        self.nodes.insert(0, "id", self.nodes.index)
        self.nodes["label"] = data.y.numpy()
        self.held = np.random.default_rng(seed).permutation(len(self.nodes))[:held]
        pairs = np.unique(np.sort(data.edge_index.numpy(), axis=0), axis=1)
        edges = pd.DataFrame(pairs.T, columns=["source", "target"])
        self.edges = edges[~edges.isin(self.held).all(axis=1)]

    def write_fitted(self, folder: Path) -> None:
        self.nodes.drop(self.held).to_parquet(folder / "nodes.parquet", index=False)
        edges = self.edges[~self.edges.isin(self.held).any(axis=1)]
        edges.to_parquet(folder / "edges.parquet", index=False)

    def request(self, node: int) -> dict[str, Any]:
        nodes = self.nodes.loc[[node]].drop(columns="label").to_dict("records")
        edges = self.edges[(self.edges == node).any(axis=1)].to_dict("records")
        return {"inputs": {"new_nodes": nodes, "new_edges": edges}}

    def accuracy(self, predictions: ArrayLike) -> float:
        """Of the held nodes. A blank counts as wrong."""
        labels = self.nodes["label"].to_numpy()[self.held]
        return float((labels.astype(str) == np.array(predictions, str)).mean())


@contextmanager
def server(model: Path) -> Iterator[tuple[str, psutil.Process]]:
    """Yields the address, and the process that answers."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    line = f"-m mlflow models serve --env-manager local --timeout 600 --port {port} -m"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    started = psutil.Popen(
        [sys.executable, *line.split(), model],
        env=os.environ | QUIET | {"PATH": path},
        stdout=subprocess.DEVNULL,
    )
    try:
        while started.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations", started.children()[0]
    finally:
        for process in [*started.children(recursive=True), started]:
            process.kill()


def on_the_whole_graph(folder: Path, tables: Tables) -> np.ndarray:
    """The held nodes' classes, when all are added at once and every state is computed again."""
    estimator = load(folder)
    data, model = read_graph(tables.edges, tables.nodes, like=estimator), estimator.model_
    scores = model.guard.predict(Changes(model.graph, as_graph(data), data.node_id)).scores
    return model.outputs.names[model.outputs.decided(scores[tables.held])]


def new_nodes(seed: int, dataset: str, held: int) -> dict[str, Any]:
    tables, seconds, predictions = Tables(dataset, held, seed), [], []
    with tempfile.TemporaryDirectory() as name:
        tables.write_fitted(folder := Path(name))
        command(folder, "fit --nodes nodes.parquet --edges edges.parquet --undirected")
        with server(folder / "model") as (address, process), requests.Session() as session:
            for request in map(tables.request, tables.held):
                started = time.perf_counter()
                reply = session.post(address, json=request)
                seconds.append(time.perf_counter() - started)
                reply.raise_for_status()
                predictions.append(reply.json()["predictions"][0]["prediction"])
            memory = process.memory_info().rss / 2**30
        whole = on_the_whole_graph(folder / "model", tables)
    median, slow = 1000 * np.percentile(seconds[1:], [50, 90])
    return {
        "laps": {"first request": seconds[0], "later requests": sum(seconds[1:])},
        "median_ms": median,
        "p90_ms": slow,
        "peak_gib": memory,
        "test": tables.accuracy(predictions),
        "whole_graph": tables.accuracy(whole),
    }
