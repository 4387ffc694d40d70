"""Optuna's storage (SQLite, a journal file or a server), for several processes at once."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from sqlalchemy.exc import IntegrityError, ProgrammingError

from stillgraph.addresses import revealed
from stillgraph.errors import StillgraphError
from stillgraph.experiments import sqlite
from stillgraph.experiments.failures import cause_of, missing_driver
from stillgraph.experiments.overrides import STORAGE
from stillgraph.experiments.workspace import workspace
from stillgraph.files import Json, atomic

_JOURNAL = "journal:///"
_LOCKS = ".stillgraph"
_FORMS = f"sqlite:///FILE, {_JOURNAL}FILE or postgresql://USER@HOST/DATABASE"
_RACES = 3  # for the tables, for Alembic's table, and for its row


@contextmanager
def open_storage(address: str | None) -> Iterator[BaseStorage]:
    address = address and revealed(address)
    if address is None:
        yield InMemoryStorage()
    elif address.startswith(_JOURNAL):
        yield _journal(workspace() / address.removeprefix(_JOURNAL))
    elif "://" not in address:
        raise StillgraphError(f"{STORAGE} must be {_FORMS}")
    else:
        file = sqlite.sqlite_path(address)
        database = _sqlite(address, file) if file else _server(address)
        try:
            yield database
        finally:
            database.engine.dispose()


def _journal(path: Path) -> JournalStorage:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return JournalStorage(JournalFileBackend(str(path), _MendingLock(path)))  # type: ignore[arg-type]
    except (ValueError, KeyError, TypeError) as error:
        raise sqlite.damaged(path, "Optuna", cause_of(error)) from None


def _sqlite(address: str, file: Path) -> RDBStorage:
    with FileLock(file.parent / _LOCKS / "optuna.lock"):  # or one new file would replace another
        if not file.exists():
            with atomic(file) as scratch:  # a kill must not leave half of the tables
                RDBStorage(sqlite.sqlite_address(scratch)).engine.dispose()
    sqlite.check_database(file, "Optuna", "studies")
    sqlite.check_not_read_only(file, "Optuna")
    patience = {} if "timeout=" in address else {"timeout": 60}
    return _database(sqlite.absolute_address(address), {"connect_args": patience})


def _server(address: str) -> RDBStorage:
    address = re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", address)
    for _ in range(_RACES):
        with suppress(IntegrityError, ProgrammingError):  # another worker has just made the tables
            return _database(address, {"pool_pre_ping": True})
    return _database(address, {"pool_pre_ping": True})


def _database(address: str, options: Json) -> RDBStorage:
    try:
        return RDBStorage(address, options)
    except ImportError as error:
        raise missing_driver(STORAGE, error) from None
    except (ValueError, RuntimeError) as error:  # a bad port or option, or another version's tables
        raise StillgraphError(
            f"Optuna cannot use {STORAGE}: {cause_of(error)}; use {_FORMS}"
        ) from None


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
