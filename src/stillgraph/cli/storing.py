"""Saving the model of a `fit` or an `export`."""

import filecmp
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stillgraph.experiments.sqlite import sqlite_path
from stillgraph.experiments.tracking.registry import model_uri
from stillgraph.experiments.tracking.store import ARTIFACTS, tracking_uri
from stillgraph.experiments.workspace import workspace
from stillgraph.persistence import saving
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.folders import copy_whole

REPLACED = "replaced-models"


@contextmanager
def saved(model: FittedModel, folder: Path, page: str = "") -> Iterator[list[Path]]:
    """Yields the model's files. No other process replaces them until MLflow has recorded them."""
    stored = model.stored()  # a model that cannot be saved leaves no folder
    with saving.sole_writer(folder):
        saving.check_target(folder)
        files = saving.model_files(folder, *stored, page)
        if files[saving.INDEX] != saving.read_index(folder):
            _keep_a_copy(folder)
        saving.replace_model(folder, files)
        yield list(map(Path, files))


def for_mlflow(files: list[Path], upload_model: bool) -> list[Path]:
    """A model holds ids, labels, features and edges, so it leaves this machine only on request."""
    if upload_model or sqlite_path(tracking_uri()):
        return files
    return [file for file in files if file.name == saving.PAGE]


def print_uri(run: str | None, sent: list[Path]) -> None:
    """A record that waits in the outbox has no run yet."""
    if Path(saving.INDEX) not in sent:
        print("MLflow's store is remote, so it gets no model; to send one, add --upload-model")
    elif run is not None:
        print(f"In MLflow: {model_uri(run)}")


def _keep_a_copy(folder: Path) -> None:
    """Of the model that is about to be replaced, unless the local MLflow store has one."""
    if not (index := saving.read_index(folder)):
        return
    names = saving.own_files(folder)
    needed = [name for name in names if name == saving.INDEX or name.endswith(".safetensors")]
    store, copies = sqlite_path(tracking_uri()), []
    if store is not None:
        copies = list((store.parent / ARTIFACTS).glob("*/artifacts/model"))
    for copy in copies:
        if not copy.samefile(folder) and filecmp.cmpfiles(folder, copy, needed, False)[0] == needed:
            print(f"The earlier model in {folder} stays in MLflow, at {copy}")
            return
    name = f"{folder.resolve().name}-{hashlib.sha256(index).hexdigest()[:12]}"
    if not (target := workspace() / REPLACED / name).exists():
        copy_whole(folder, names, target)
    print(f"The earlier model in {folder} had no other copy, so it is kept in {target}")
