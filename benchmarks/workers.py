"""One study, shared by processes that have one thread and one folder each."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.startup import own_environment

SEARCH = "search dataset=chameleon n_seeds=1 measures=[] threads=1 hydra.sweep.dir=out"
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}


def shared_study(seed: int, workers: int, units: int = 1024, trials: int = 96) -> dict:
    """From the start of the processes to the exit of the last. An untimed study of one tiny trial
    fetches the data and makes the stores first."""
    with tempfile.TemporaryDirectory() as root:
        line = [*SEARCH.split(), f"seed={seed}", f"data_dir='{root}/data'"]
        _search(Path(root), 1, [*line, "model.units=8", "hydra.sweeper.n_trials=1"])
        line += [f"model.units={units}", f"hydra.sweeper.n_trials={trials}"]
        line += [f"model.budgets.quick.blind_trials={trials // 2}"]
        started = time.perf_counter()
        _search(Path(root), workers, line)
        seconds = time.perf_counter() - started
        metrics = json.loads(Path(root, "0/out/metrics.json").read_text())
    return {"laps": {"search": seconds}, "val": metrics["val_score"], "test": metrics["test_score"]}


def _search(root: Path, workers: int, line: list[str]) -> None:
    stores = {
        "MLFLOW_TRACKING_URI": f"sqlite:///{root}/mlflow.db",
        "STILLGRAPH_STORAGE": f"journal:///{root}/optuna.journal",
    }
    command, processes = [sys.executable, "-m", "stillgraph", *line], []
    environment = own_environment() | stores | _ONE_THREAD
    for worker in range(workers):
        (folder := root / str(worker)).mkdir(exist_ok=True)
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr))
    statuses = [process.wait() for process in processes]
    if any(statuses):
        raise RuntimeError(f"the workers exited with {statuses}")
