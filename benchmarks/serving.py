"""The latency of a real MLflow server for one new node, and its agreement with predict."""

import argparse
import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import requests
from tabulate import tabulate

from stillgraph import load_dataset

FLAGS = ("--model gesn --inductive", "--inductive", "")
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


class Tables:
    """A dataset as a user's tables. Some random nodes are held back, to be sent one at a time."""

    def __init__(self, dataset: str, root: Path, held: int) -> None:
        data = load_dataset(dataset, root)
        self.nodes = pd.DataFrame(data.x.numpy()).add_prefix("word_")
        self.nodes.insert(0, "id", self.nodes.index)
        self.nodes["label"] = data.y.numpy()
        pairs = np.unique(np.sort(data.edge_index.numpy(), axis=0), axis=1)
        self.edges = pd.DataFrame(pairs.T, columns=["source", "target"])
        self.held = np.random.default_rng(0).permutation(len(self.nodes))[:held]

    def of(self, node: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A held node's row, and its edges to the fitted graph."""
        own = (self.edges == node).any(axis=1) & (self.edges.isin(self.held).sum(axis=1) == 1)
        return self.nodes.loc[[node]].drop(columns="label"), self.edges[own]

    def write(self, folder: Path, new: int | None = None) -> str:
        """The fitted graph, with any one held node. Returns the flags that name the files."""
        fitted = self.nodes.drop(self.held), self.edges[~self.edges.isin(self.held).any(axis=1)]
        parts = [fitted] if new is None else [fitted, self.of(new)]
        for name, tables in zip(("nodes", "edges"), zip(*parts, strict=True), strict=True):
            pd.concat(tables, ignore_index=True).to_parquet(folder / f"{name}.parquet")
        return "--nodes nodes.parquet --edges edges.parquet"


def stillgraph(line: str, folder: Path) -> None:
    command = [sys.executable, "-m", "stillgraph", *shlex.split(line)]
    subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)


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


def measure(tables: Tables, flags: str, folder: Path, seconds: float, checks: int) -> list[object]:
    """A model that an earlier call left in the folder is used again."""
    model = folder / ("model" + flags.replace("--", "").replace("model", "").replace(" ", "-"))
    if not model.exists():
        stillgraph(f"fit {tables.write(folder)} --undirected {flags} --out {model.name}", folder)
    wall, cpu, answers = [], [], []
    with server(model) as (address, process), requests.Session() as session:
        for node in tables.held:
            nodes, edges = (table.to_dict("records") for table in tables.of(node))
            before, started = sum(process.cpu_times()[:2]), time.perf_counter()
            reply = session.post(address, json={"inputs": {"new_nodes": nodes, "new_edges": edges}})
            wall.append(1000 * (time.perf_counter() - started))
            cpu.append(1000 * (sum(process.cpu_times()[:2]) - before))
            reply.raise_for_status()
            answers.append(pd.DataFrame(reply.json()["predictions"]).filter(like="probability_"))
            if len(wall) > 3 and sum(wall[1:]) > 1000 * seconds:
                break
        memory = process.memory_info().rss / 2**30
    gaps = []
    for node, answer in zip(tables.held[:checks], answers, strict=False):
        stillgraph(f"predict {model.name} {tables.write(folder, node)}", folder)
        expected = pd.read_csv(folder / "predictions.csv")[answer.columns].iloc[-1]
        gaps.append((answer.iloc[0] - expected).abs().max())
    later = np.array(wall[1:])
    times = [wall[0], *np.percentile(later, [50, 90]), np.median(cpu[1:])]
    shown = [*map(round, times), f"{(later < 100).mean():.0%}", f"{memory:.1f}"]
    return [flags or "none", len(later), *shown, f"{max(gaps):.0e}" if gaps else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flags", action="append", help="of fit, as in --flags='--model gesn'")
    parser.add_argument("--dataset", default="pubmed")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--out", type=Path, default=Path("results/serving"))
    parser.add_argument("--requests", type=int, default=100, help="at most, after the first")
    parser.add_argument("--seconds", type=float, default=60, help="of requests to each model")
    parser.add_argument("--checks", type=int, default=3, help="answers to compare with predict")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    tables = Tables(given.dataset, given.data_dir, given.requests + 1)
    rows = [
        measure(tables, flags, given.out, given.seconds, given.checks)
        for flags in given.flags or FLAGS
    ]
    headers = ["fit's flags", "requests", "first, ms", "median", "90 %", "median CPU"]
    headers += ["under 100 ms", "GiB", "largest gap to predict"]
    print(tabulate(rows, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
