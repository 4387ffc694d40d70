"""A record for MLflow on disk: a folder with an entry and its files, and one attempt to send it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mlflow.exceptions import MlflowException

from stillgraph.addresses import without_passwords
from stillgraph.experiments.failures import cause_of, is_disk_full, store_errors
from stillgraph.experiments.sqlite import sqlite_path
from stillgraph.experiments.tracking.delivery import Courier
from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.store import given_uri, store_answers
from stillgraph.files import load_record, save_record

# Both are relative to the workspace.
OUTBOX = Path(".stillgraph/outbox")  # holds <job>/<number>/, and <job>.lock while the job lives
REFUSED = Path(".stillgraph/refused")  # holds <job>-<number>/
ENTRY, IF_KILLED = "entry.json", "if-killed.json"


class Refused(Exception):
    """The store is there, but this record did not get in. Others still may."""


@dataclass(frozen=True)
class StoredEntry:
    store: str  # the one that it is meant for
    entry: Entry


def write_record(folder: Path, entry: Entry, files: Mapping[str, Path | str]) -> None:
    """Each file is a path, or a text."""
    for name, source in files.items():
        _place(source, folder / "files" / name)
    write_entry(folder / ENTRY, entry)  # last, so that it vouches for the files


def write_entry(path: Path, entry: Entry) -> None:
    save_record(path, "outbox", StoredEntry(current_store(), entry))


def read_entry(path: Path) -> StoredEntry:
    return load_record(path, "outbox", StoredEntry, "delete its folder")


def current_store() -> str:
    return without_passwords(given_uri())


def send(courier: Courier, folder: Path, *, new: bool = False, late: bool = False) -> str:
    """Deliver a record, delete it, and return its run's id.

    A record that is `Refused` moves to `REFUSED`. One that meets an outage stays where it is.
    """
    try:
        run = courier.deliver(
            read_entry(folder / ENTRY).entry, folder / "files", new=new, late=late
        )
    except Exception as error:  # each of MLflow's artifact stores raises errors of its own
        if affects_all_records(error):
            raise
        if folder.parent.name != REFUSED.name:
            refused_path(folder).parent.mkdir(exist_ok=True)
            folder.rename(refused_path(folder))
        raise Refused(cause_of(error)) from None
    (folder / ENTRY).unlink()
    shutil.rmtree(folder)
    return run


def affects_all_records(error: Exception) -> bool:
    """Whether the cause is an outage or a full disk, and not one record.

    The status cannot tell: MLflow gives 400 for a passing database error, and 500 for an artifact
    folder that it may never write to. So the store is asked whether it still answers.
    """
    if is_disk_full(error):
        return True
    if isinstance(error, MlflowException) and sqlite_path(given_uri()):
        return error.error_code == "TEMPORARILY_UNAVAILABLE"  # the file is busy, or cannot grow
    return isinstance(error, store_errors()) and not store_answers()


def refused_path(folder: Path) -> Path:
    return folder.parents[2] / REFUSED.name / f"{folder.parent.name}-{folder.name}"


def lock_path(job: Path) -> Path:
    return job.with_name(f"{job.name}.lock")


def _place(source: Path | str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, str):
        target.write_text(source, encoding="utf-8")
        return
    try:
        os.link(source, target)  # safe, since results are replaced and never rewritten
    except OSError:
        shutil.copyfile(source, target)
