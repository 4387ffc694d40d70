"""Optuna's storage (SQLite, a journal file or a server), and who may drive a study in it."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy
from filelock import FileLock, Timeout
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from stillgraph.addresses import revealed
from stillgraph.errors import StillgraphError
from stillgraph.experiments import sqlite
from stillgraph.experiments.failures import cause_of, missing_driver
from stillgraph.experiments.overrides import STORAGE
from stillgraph.experiments.study.advisory import AdvisoryLock
from stillgraph.experiments.workspace import in_a_copy, workspace
from stillgraph.files import Json, atomic

_JOURNAL = "journal:///"
_LOCKS = ".stillgraph"
_FORMS = f"sqlite:///FILE, {_JOURNAL}FILE or postgresql://USER@HOST/DATABASE"


@dataclass(frozen=True)
class Claim:
    storage: BaseStorage
    lock: AdvisoryLock | None = None  # only a server's lock can be lost while its holder lives


@contextmanager
def claimed(address: str | None, study: str) -> Iterator[Claim]:
    """Open a storage, and keep other drivers off the study. A kill ends the claim."""
    address = address and revealed(address)
    if address is None:
        yield Claim(InMemoryStorage())
    elif address.startswith(_JOURNAL):
        path = workspace() / address.removeprefix(_JOURNAL)
        with _file_claim(path.parent, study):
            yield Claim(_journal(path))
    elif address.startswith("postgres"):
        with _server_claim(address, study) as claim:
            yield claim
    elif "://" not in address:
        raise StillgraphError(f"{STORAGE} must be {_FORMS}")
    else:
        file = sqlite.sqlite_path(address)
        folder = file.parent if file else workspace()
        with _file_claim(folder, study):
            with FileLock(folder / _LOCKS / "optuna.lock"):  # two creating the tables would crash
                database = _sqlite(address, file) if file else _database(address, {})
            yield Claim(database)


def _journal(path: Path) -> JournalStorage:
    try:
        return JournalStorage(JournalFileBackend(str(path), _MendingLock(path)))  # type: ignore[arg-type]
    except (ValueError, KeyError, TypeError) as error:
        raise sqlite.damaged(path, "Optuna", cause_of(error)) from None


def _sqlite(address: str, file: Path) -> RDBStorage:
    if not file.exists():
        with atomic(file) as scratch:  # a kill must not leave half of the tables
            RDBStorage(sqlite.sqlite_address(scratch)).engine.dispose()
    sqlite.check_database(file, "Optuna", "studies")
    sqlite.check_not_read_only(file, "Optuna")
    patience = {} if "timeout=" in address else {"timeout": 60}
    return _database(sqlite.absolute_address(address), {"connect_args": patience})


def _database(address: str, options: Json) -> RDBStorage:
    with _explained_address():
        return RDBStorage(address, options)


@contextmanager
def _explained_address() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_driver(STORAGE, error) from None
    except (ValueError, RuntimeError) as error:  # a bad port or option, or another version's tables
        raise StillgraphError(
            f"Optuna cannot use {STORAGE}: {cause_of(error)}; use {_FORMS}"
        ) from None


def _busy(study: str) -> StillgraphError:
    return StillgraphError(
        f"another process is running the study {study}; wait for it, or stop it first"
    )


@contextmanager
def _file_claim(folder: Path, study: str) -> Iterator[None]:
    """Queued DVC experiments often have a study in common, so they wait for each other."""
    with ExitStack() as stack:
        lock = FileLock(folder / _LOCKS / f"study-{study.rpartition('-')[2]}.lock")
        try:
            stack.enter_context(lock.acquire(blocking=in_a_copy()))
        except Timeout:
            raise _busy(study) from None
        yield


@contextmanager
def _server_claim(address: str, study: str) -> Iterator[Claim]:
    address = re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", address)
    # Behind PgBouncer, a prepared statement may not be there for the next transaction.
    options = {"prepare_threshold": None} if "+psycopg://" in address else {}
    with _explained_address():
        engine = sqlalchemy.create_engine(
            address,
            poolclass=sqlalchemy.NullPool,
            isolation_level="READ COMMITTED",
            connect_args=options,
        )
    with ExitStack() as stack:
        lock = AdvisoryLock(engine, f"stillgraph study {study}")
        stack.callback(lock.release)
        if not lock.acquire():
            raise _busy(study)
        with lock.also("stillgraph tables"):  # two creating the tables would crash
            storage = _database(address, {"pool_pre_ping": True, "connect_args": options})
        stack.callback(storage.engine.dispose)
        yield Claim(storage, lock)


class _MendingLock:
    """Lets Optuna's journal survive a writer that dies or runs out of disk in mid-line."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._lock = FileLock(journal.parent / _LOCKS / f"{journal.name}.lock")

    def acquire(self) -> bool:
        """Drops an unfinished last line. Readers skip it, but not once more is appended to it."""
        self._lock.acquire()
        with self._journal.open("rb+") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read(1) not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock.release()
