"""Where a browser finds the MLflow UI, and a run in it."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from stillgraph.choices import PORT
from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import store_errors
from stillgraph.experiments.tracking.store import find_run, open_store, tracking_uri

HOST = "127.0.0.1"  # of `stillgraph ui`
VIEW = "workflowType=machine_learning"  # without it, the UI opens on its GenAI view


def server_address() -> str | None:
    """The tracking server's own UI, without a user or password. None for a database."""
    parts = urlsplit(tracking_uri())
    if parts.scheme not in ("http", "https"):
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def run_addresses(runs: Iterable[str]) -> dict[str, str]:
    """By id, those that the store holds. A report needs no store, so without one there are none."""
    try:
        client, base = open_store(), server_address() or f"http://{HOST}:{PORT}"
        found = [find_run(client, run) for run in dict.fromkeys(runs) if run]
    except StillgraphError:  # there is no store
        return {}
    except store_errors():  # it is away
        return {}
    infos = [run.info for run in found if run is not None]
    return {
        info.run_id: f"{base}/#/experiments/{info.experiment_id}/runs/{info.run_id}?{VIEW}"
        for info in infos
    }
