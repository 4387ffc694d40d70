"""The MLflow UI on this workspace's runs."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import requests

from stillgraph.errors import StillgraphError
from stillgraph.experiments.tracking.browsing import HOST, VIEW, server_address
from stillgraph.experiments.tracking.store import open_experiment, open_store, tracking_uri

_METRICS = ("val_score", "test_score", "test_std", "test_accuracy", "seconds")
_PARAMS = ("dataset", "metric", "model", "model.reservoir", "model.units")
_PATIENCE = 120  # seconds for the server to answer


def serve(experiment: str, port: int) -> None:
    """Serve on loopback until interrupted, and print the link once the server answers."""
    uri = tracking_uri()
    open_store()
    table = _run_table(experiment)
    if public := server_address():
        print(f"Your tracking server has its own UI: {public}{table}")
        return

    _require_free(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    # The address may hold a password, which a command line would show to every user. Background
    # jobs serve only MLflow's GenAI features, and start half a dozen processes.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    settings["PYTHONWARNINGS"] = os.environ.get("PYTHONWARNINGS", "ignore")
    server = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL)
    try:
        with suppress(KeyboardInterrupt):
            _wait_until_up(server, f"http://{HOST}:{port}/health")
            print(f"Runs: http://{HOST}:{port}{table}\nPress Ctrl+C to stop.", flush=True)
            if server.wait():
                raise StillgraphError("the MLflow server stopped; its own message is above")
    finally:
        _stop(server)


def _run_table(experiment: str) -> str:
    """The route of the run table, in a saved view: MLflow's own shows no score or parameter."""
    client, number = open_experiment(experiment)
    columns = [f"metrics.`{name}`" for name in _METRICS] + [f"params.`{name}`" for name in _PARAMS]
    view = {"selectedColumns": columns}
    client.set_experiment_tag(number, "mlflow.sharedViewState.stillgraph", json.dumps(view))
    return f"/#/experiments/{number}/runs?{VIEW}&viewStateShareKey=stillgraph"


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise StillgraphError(
            f"cannot use port {port} ({cause}); pick another with --port"
        ) from None


def _wait_until_up(server: subprocess.Popen[bytes], address: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    with requests.Session() as session:
        session.trust_env = False  # no proxy for loopback
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                if session.get(address, timeout=2).ok:
                    return
            time.sleep(0.2)
    raise StillgraphError("the MLflow server did not start; its own message is above")


def _stop(server: subprocess.Popen[bytes]) -> None:
    """`mlflow server` serves from a child process, which would outlive it."""
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(server.pid).children(recursive=True):
            child.terminate()
    server.terminate()
    server.wait()
