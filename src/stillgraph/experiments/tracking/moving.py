"""Point an SQLite store at the artifacts beside it, after its workspace has moved.

MLflow keeps absolute locations for experiments, runs and model versions. Its client reads them, but
has no call that changes one, so those changes are SQL on its tables.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.request import url2pathname

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType

_LONGEST_PAGE = 50_000  # of MLflow's searches


def follow_a_move(uri: str, store: Path, artifacts: Path) -> None:
    client = MlflowClient(uri, registry_uri=uri)  # whatever MLFLOW_REGISTRY_URI says
    experiments = client.search_experiments(ViewType.ALL, _LONGEST_PAGE)
    versions = client.search_model_versions("source_path LIKE 'file://%'", _LONGEST_PAGE)
    with closing(sqlite3.connect(store, timeout=60)) as database, database:
        for experiment in experiments:
            _move_experiment(database, experiment, artifacts)
        for version in versions:
            _move_model(database, str(version.source), artifacts)


def _move_experiment(database: sqlite3.Connection, experiment: Experiment, artifacts: Path) -> None:
    old, here = experiment.artifact_location, artifacts.as_uri()
    if old == here or not (old.startswith("file://") and old.endswith(f"/{artifacts.name}")):
        return
    number = experiment.experiment_id
    came_along = database.executemany(
        "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ? AND experiment_id = ?",
        [(f"{here}/{run.name}/artifacts", run.name, number) for run in artifacts.glob("*")],
    ).rowcount
    if not came_along and Path(url2pathname(old.removeprefix("file://"))).is_dir():
        return  # the database moved alone, or the user keeps the artifacts apart
    database.execute(
        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (here, number)
    )


def _move_model(database: sqlite3.Connection, old: str, artifacts: Path) -> None:
    """`mlflow.register_model` stores the place of a run's files, and not the run's own URI."""
    _, found, inside = old.rpartition(f"/{artifacts.name}/")
    new = f"{artifacts.as_uri()}/{inside}"
    if found and new != old and (artifacts / url2pathname(inside)).is_dir():
        for column in ("source", "storage_location"):
            update = f"UPDATE model_versions SET {column} = ? WHERE {column} = ?"
            database.execute(update, (new, old))
