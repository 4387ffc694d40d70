"""How long a command takes to start and to end: with a tiny run, or only with its help."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stillgraph.cli.parsers import all_parsers

RUN = "run dataset=wisconsin model.units=64"
OWN_STORES = ("MLFLOW_TRACKING_URI", "STILLGRAPH_STORAGE")


def tiny_run(seed: int) -> dict:
    """From the start of the process to its exit. An untimed run fetches the data and makes the
    MLflow store first. PYTHONPATH may select another version of the code."""
    command = [sys.executable, "-m", "stillgraph", *RUN.split(), f"seed={seed}"]
    environment = own_environment()
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            started = time.perf_counter()
            subprocess.run(
                command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True
            )
            seconds = time.perf_counter() - started
    return {"laps": {"run": seconds}}


def slowest_help(seed: int) -> dict:
    """Of every command's `--help`, each from the start of its process to the exit."""
    seconds = {}
    for command in ("", *all_parsers()):
        line = [sys.executable, "-m", "stillgraph", *command.split(), "--help"]
        started = time.perf_counter()
        subprocess.run(line, stdout=subprocess.DEVNULL, check=True)
        seconds[command] = time.perf_counter() - started
    return {"laps": {"help": max(seconds.values())}}


def own_environment() -> dict[str, str]:
    """This process's, without the user's own stores, and with paths that hold in any folder."""
    found = {key: value for key, value in os.environ.items() if key not in OWN_STORES}
    for key in ("PYTHONPATH", "STILLGRAPH_MIRROR"):
        if found.get(key) and "://" not in found[key]:
            paths = (Path(path).expanduser().absolute() for path in found[key].split(os.pathsep))
            found[key] = os.pathsep.join(map(str, paths))
    return found
