"""Where the MLflow store is, and how to open it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.request import url2pathname

import requests
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from mlflow.exceptions import MlflowException
from optuna.exceptions import StorageInternalError
from sqlalchemy.exc import SQLAlchemyError

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError
from stillgraph.files import atomic

_SQLITE = "sqlite:///"
ARTIFACTS = "mlartifacts"
STORE_ERRORS = (
    MlflowException,
    StorageInternalError,
    SQLAlchemyError,
    sqlite3.Error,
    requests.RequestException,
)


def given_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"


def tracking_uri() -> str:
    uri = given_uri()
    if "://" not in uri or uri.startswith("file:"):
        raise StillgraphError(
            f"MLFLOW_TRACKING_URI is the folder {uri}, but MLflow 3 keeps runs in a database; "
            "use sqlite:///path/to/mlflow.db, or the address of a server"
        )
    path = sqlite_path(uri)
    return uri if path is None else f"{_SQLITE}{path}"


def sqlite_path(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)).absolute() if uri.startswith(_SQLITE) else None


def open_store() -> MlflowClient:
    """A client of a store that must exist."""
    path = sqlite_path(tracking_uri())
    if path is not None and not path.exists():
        raise StillgraphError(
            f"there are no runs yet: {path} does not exist; start from the folder that holds "
            "mlflow.db, or make some with `stillgraph run`"
        )
    with _opened() as (client, _):
        return client


def open_local_store() -> None:
    """If the store is a file that exists, let it catch up with a move of its workspace."""
    path = sqlite_path(tracking_uri())
    if path is not None and path.exists():
        open_store()


def open_experiment(name: str) -> tuple[MlflowClient, str]:
    """A client and the experiment's id. The store and the experiment are made if they are new."""
    with _opened() as (client, artifacts):
        experiment = client.get_experiment_by_name(name) or _create(client, name, artifacts)
    if experiment.lifecycle_stage != "active":
        raise StillgraphError(
            f"the MLflow experiment {name!r} was deleted; restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`, or set mlflow_experiment to another name"
        )
    return client, experiment.experiment_id


def all_runs(client: MlflowClient, experiment: str, tags: dict[str, str]) -> Iterator[Run]:
    """The runs that have these tags, newest first."""
    query, token = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items()), None
    while True:
        page = client.search_runs([experiment], query, page_token=token)
        yield from page
        if not (token := page.token):
            return


@contextmanager
def _opened() -> Iterator[tuple[MlflowClient, Path | None]]:
    uri = tracking_uri()
    path = sqlite_path(uri)
    if path is None:
        yield MlflowClient(uri), None
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):  # two processes creating the tables at once would crash
        if not path.exists():
            _create_tables(path)
        client = MlflowClient(uri)
        _follow_a_move(path)
        yield client, path.parent / ARTIFACTS


def _create_tables(path: Path) -> None:
    """MLflow takes seconds over it, and cannot open a store that a kill left half made."""
    for stale in path.parent.glob(f".{path.name}.*.part*"):
        stale.unlink()
    with atomic(path) as scratch:
        MlflowClient(f"{_SQLITE}{scratch}")


def _create(client: MlflowClient, name: str, artifacts: Path | None) -> Experiment:
    # The tag makes the UI open on the run table and not on its GenAI view.
    kind = {"mlflow.experimentKind": "custom_model_development"}
    try:
        number = client.create_experiment(name, artifacts.as_uri() if artifacts else None, kind)
    except MlflowException:
        if found := client.get_experiment_by_name(name):  # another job was quicker
            return found
        raise
    return client.get_experiment(number)


def _follow_a_move(path: Path) -> None:
    """Point the store at the artifacts beside it. MLflow keeps absolute paths, and has no call
    that changes them."""
    folder = path.parent / ARTIFACTS
    here = folder.as_uri()
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        moved = database.execute(
            "SELECT experiment_id, artifact_location FROM experiments "
            "WHERE artifact_location LIKE ? AND artifact_location != ?",
            (f"file://%/{ARTIFACTS}", here),
        )
        for experiment, old in moved.fetchall():
            query = "SELECT run_uuid FROM runs WHERE experiment_id = ?"
            runs = [run for (run,) in database.execute(query, (experiment,))]
            came_along = [run for run in runs if (folder / run).is_dir()]
            if not came_along and Path(url2pathname(old.removeprefix("file://"))).is_dir():
                continue  # the database moved alone, or the user keeps the artifacts apart
            database.executemany(
                "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?",
                [(f"{here}/{run}/artifacts", run) for run in came_along],
            )
            database.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                (here, experiment),
            )


def cause_of(error: BaseException) -> str:
    """One line, without any password."""
    if isinstance(error, StorageInternalError):  # Optuna's own text only guesses
        error = error.__cause__ or error
    cause = without_passwords(str(error).strip().partition("\n")[0])
    return re.sub(r" with (timeout )?exception .*", ": no answer", cause)[:300]


@contextmanager
def explained_store_errors() -> Iterator[None]:
    """Report a store that cannot be reached or read in one line."""
    try:
        yield
    except STORE_ERRORS as error:
        raise StillgraphError(
            f"the MLflow or Optuna store failed: {cause_of(error)}; check MLFLOW_TRACKING_URI and "
            "hydra.sweeper.storage, and that the disk is not full"
        ) from None  # Hydra would write the original, address and all, to the job's log
