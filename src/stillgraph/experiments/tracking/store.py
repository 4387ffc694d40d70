"""Where the MLflow store is, and how to open it."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import ArgumentError

from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import (
    UnusableExperiment,
    cause_of,
    missing_driver,
    status_of,
    store_errors,
)
from stillgraph.experiments.sqlite import (
    absolute_address,
    check_database,
    check_not_read_only,
    sqlite_address,
    sqlite_path,
)
from stillgraph.experiments.tracking.moving import follow_a_move
from stillgraph.files import atomic

ARTIFACTS = "mlartifacts"
_REMEDY = "use sqlite:///path/to/mlflow.db, or the address of a server"
# The longest name of an experiment that MLflow allows, and the longest that its tables hold on a
# database server.
_LONGEST_NAME, _LONGEST_ON_A_SERVER = 500, 256


def given_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def tracking_uri() -> str:
    uri = given_uri()
    if uri in ("databricks", "databricks-uc"):
        raise StillgraphError(
            f"MLFLOW_TRACKING_URI is {uri}, but stillgraph does not support Databricks; {_REMEDY}"
        )
    if "://" not in uri or uri.startswith("file:"):
        raise StillgraphError(
            f"MLFLOW_TRACKING_URI is the folder {uri}, but MLflow 3 keeps runs in a database; "
            f"{_REMEDY}"
        )
    if uri.startswith("sqlite") and sqlite_path(uri) is None:
        raise StillgraphError(f"MLFLOW_TRACKING_URI is {uri}, which names no file; {_REMEDY}")
    return absolute_address(uri)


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
    if not name.strip() or len(name) > _LONGEST_NAME:
        raise _bad_name(name, _LONGEST_NAME)
    if path := sqlite_path(tracking_uri()):
        check_not_read_only(path, "MLflow")
    with _opened() as (client, artifacts):
        experiment = client.get_experiment_by_name(name) or _create(client, name, artifacts)
    if experiment.lifecycle_stage != "active":
        raise UnusableExperiment(
            f"the MLflow experiment {name!r} was deleted; restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`"
        )
    return client, experiment.experiment_id


def store_answers() -> bool:
    """Whether the store answers a simple question, if only with a refusal."""
    try:
        _client(tracking_uri()).get_experiment_by_name("Default")
    except store_errors() as error:
        return status_of(error) in (400, 401, 403, 404)
    return True


def find_run(client: MlflowClient, run_id: str) -> Run | None:
    try:
        return client.get_run(run_id)
    except MlflowException as error:
        if status_of(error) not in (400, 404):
            raise
        return None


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
        yield _client(uri), None
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):  # two processes creating the tables at once would crash
        if not path.exists():
            _create_tables(path)
        check_database(path, "MLflow", "experiments")
        client = _client(uri)
        follow_a_move(uri, path, path.parent / ARTIFACTS)
        yield client, path.parent / ARTIFACTS


def _client(uri: str) -> MlflowClient:
    try:
        return MlflowClient(uri)
    except ImportError as error:
        raise missing_driver("MLFLOW_TRACKING_URI", error) from None
    except (ValueError, ArgumentError, MlflowException) as error:
        if isinstance(error, MlflowException) and error.error_code != "INVALID_PARAMETER_VALUE":
            raise
        raise StillgraphError(
            f"MLflow cannot use MLFLOW_TRACKING_URI: {cause_of(error)}; {_REMEDY}"
        ) from None


def _create_tables(path: Path) -> None:
    """MLflow takes seconds over it, and cannot open a store that a kill left half made."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore  # slow, and seldom needed

    for stale in path.parent.glob(f".{glob.escape(path.name)}.*.part*"):
        stale.unlink()
    with atomic(path) as scratch:
        store = SqlAlchemyStore(sqlite_address(scratch), (path.parent / ARTIFACTS).as_uri())
        store.engine.dispose()  # Windows renames no open file


def _bad_name(name: str, longest: int) -> UnusableExperiment:
    flaw = f"has {len(name)} characters" if name.strip() else "is blank"
    return UnusableExperiment(
        f"the MLflow experiment's name {flaw}; keep it between 1 and {longest} characters"
    )


def _create(client: MlflowClient, name: str, artifacts: Path | None) -> Experiment:
    # The tag makes the UI open on the run table and not on its GenAI view.
    kind = {"mlflow.experimentKind": "custom_model_development"}
    try:
        number = client.create_experiment(name, artifacts.as_uri() if artifacts else None, kind)
    except MlflowException as error:
        if found := client.get_experiment_by_name(name):  # another job was quicker
            return found
        if status_of(error) == 400 and len(name) > _LONGEST_ON_A_SERVER:
            raise _bad_name(name, _LONGEST_ON_A_SERVER) from None
        raise
    return client.get_experiment(number)
