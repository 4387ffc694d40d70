"""Optuna's storage (SQLite, a journal file or a server), and who may drive a study in it."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock, Timeout
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError
from stillgraph.experiments.tracking.store import sqlite_path
from stillgraph.files import atomic

KEY = "hydra.sweeper.storage"
_JOURNAL = "journal:///"
_LOCKS = ".stillgraph"

# Hydra dumps its config beside every job, so it is given only the address without its password.
_full_addresses: dict[str, str] = {}


def hide_password(address: str) -> str:
    """An address that opens the same storage in this process, and is safe to show."""
    public = without_passwords(address)
    if public != address:
        _full_addresses[public] = address
    return public


def hide_in_override(argument: str) -> str:
    if match := re.fullmatch(rf"(\+*{re.escape(KEY)})=(['\"]?)(.*)\2", argument):
        public = hide_password(match[3])
        return argument if public == match[3] else f"{match[1]}='{public}'"
    return argument


@contextmanager
def claimed(address: str | None, study: str) -> Iterator[BaseStorage]:
    """Open a storage, and keep other drivers off the study. A kill ends the claim."""
    address = _full_addresses.get(address or "", address)
    if address is None:
        yield InMemoryStorage()
    elif address.startswith(_JOURNAL):
        path = Path(address.removeprefix(_JOURNAL)).absolute()
        with _file_claim(path.parent, study):
            yield JournalStorage(_Journal(path))
    elif address.startswith("postgresql"):
        with _server_claim(address, study) as storage:
            yield storage
    elif "://" not in address:
        raise StillgraphError(
            f"{KEY} must be sqlite:///FILE, {_JOURNAL}FILE or postgresql://USER@HOST/DATABASE"
        )
    else:
        file = sqlite_path(address.partition("?")[0])
        folder = file.parent if file else Path.cwd()
        with _file_claim(folder, study):
            with FileLock(folder / _LOCKS / "optuna.lock"):  # two creating the tables would crash
                if file and not file.exists() and file.name != ":memory:":
                    with atomic(file) as scratch:  # a kill must not leave half of them
                        RDBStorage(f"sqlite:///{scratch}").engine.dispose()
                database = _database(address, {"connect_args": {"timeout": 60}} if file else {})
            yield database


def _database(address: str, options: dict[str, Any]) -> RDBStorage:
    try:
        return RDBStorage(address, options)
    except ImportError as error:
        raise StillgraphError(f"{KEY} needs a driver: {error.__cause__ or error}") from None


def _busy(study: str) -> StillgraphError:
    return StillgraphError(
        f"another process is running the study {study}; wait for it, or stop it first"
    )


@contextmanager
def _file_claim(folder: Path, study: str) -> Iterator[None]:
    with ExitStack() as stack:
        lock = FileLock(folder / _LOCKS / f"study-{study.rpartition('-')[2]}.lock")
        try:
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            raise _busy(study) from None
        yield


@contextmanager
def _server_claim(address: str, study: str) -> Iterator[RDBStorage]:
    """PostgreSQL frees an advisory lock when its connection ends."""
    address = re.sub(r"^postgresql://", "postgresql+psycopg://", address)
    engine = sqlalchemy.create_engine(
        address, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:

        def ask(function: str, name: str) -> Any:
            key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
            return connection.scalar(sqlalchemy.text(f"SELECT {function}(:key)"), {"key": key})

        # A machine that vanishes sends no goodbye, and the server's default is to wait for hours.
        for setting, value in {"idle": 30, "interval": 10, "count": 3}.items():
            connection.exec_driver_sql(f"SET tcp_keepalives_{setting} = {value}")
        if not ask("pg_try_advisory_lock", f"stillgraph study {study}"):
            raise _busy(study)
        ask("pg_advisory_lock", "stillgraph tables")
        storage = _database(address, {"pool_pre_ping": True})
        ask("pg_advisory_unlock", "stillgraph tables")
        try:
            yield storage
        finally:
            storage.engine.dispose()


class _Journal(JournalFileBackend):
    """Optuna's journal, made to survive a writer that dies or runs out of disk in mid-line."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), _MendingLock(path))  # type: ignore[arg-type]


class _MendingLock:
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
