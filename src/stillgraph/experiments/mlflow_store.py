"""Where the MLflow store is, and how to open it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from optuna.exceptions import StorageInternalError
from sqlalchemy.exc import SQLAlchemyError

from stillgraph.errors import StillgraphError

_SQLITE = "sqlite:///"


def tracking_uri() -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    if "://" not in uri or uri.startswith("file:"):
        raise StillgraphError(
            f"MLFLOW_TRACKING_URI is the folder {uri}, but MLflow 3 keeps runs in a database; "
            "use sqlite:///path/to/mlflow.db, or the address of a server"
        )
    path = sqlite_path(uri)
    return uri if path is None else f"{_SQLITE}{path}"


def sqlite_path(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)).absolute() if uri.startswith(_SQLITE) else None


def open_experiment(name: str) -> tuple[MlflowClient, str]:
    """A client and the experiment's id. The store and the experiment are made if they are new."""
    uri = tracking_uri()
    path = sqlite_path(uri)
    if path is None:
        client = MlflowClient(uri)
        return client, _experiment_id(client, name, None)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):  # two processes creating the tables at once would crash
        client = MlflowClient(uri)
        return client, _experiment_id(client, name, (path.parent / "mlartifacts").as_uri())


def _experiment_id(client: MlflowClient, name: str, artifacts: str | None) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        # The tag makes the UI open on the run table and not on its GenAI view.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(name, artifacts, kind)
    if experiment.lifecycle_stage != "active":
        raise StillgraphError(
            f"the MLflow experiment {name!r} was deleted; restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`, or set mlflow_experiment to another name"
        )
    return experiment.experiment_id


@contextmanager
def explained_store_errors() -> Iterator[None]:
    """Report a store that cannot be reached or read in one line, without any password."""
    try:
        yield
    except (MlflowException, StorageInternalError, SQLAlchemyError) as error:
        cause = re.sub(r"://[^/@\s]*@", "://", str(error).strip().partition("\n")[0])
        cause = re.sub(r" with (timeout )?exception .*", ": no answer", cause)[:300]
        raise StillgraphError(
            f"the MLflow or Optuna store failed: {cause}; check MLFLOW_TRACKING_URI and "
            "hydra.sweeper.storage, and that the disk is not full"
        ) from None  # Hydra would write the original, address and all, to the job's log
