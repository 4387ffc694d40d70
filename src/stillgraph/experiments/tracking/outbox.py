"""Whatever goes to MLflow is written to disk first, and stays there until it has arrived.

Each job has a folder, and holds its lock for as long as it lives. So a folder whose lock is free
belongs to a job that has ended, and any later job may send on what is left in it.
"""

import logging
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from mlflow.exceptions import MlflowException

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError
from stillgraph.experiments.tracking.delivery import Courier, Entry
from stillgraph.experiments.tracking.store import (
    STORE_ERRORS,
    cause_of,
    given_uri,
    sqlite_path,
    tracking_uri,
)
from stillgraph.files import read_json, write_json

log = logging.getLogger(__name__)

ROOT = Path(".stillgraph/outbox")
_ENTRY, _IF_KILLED = "entry.json", "if-killed.json"
_PAUSE = 5.0  # seconds, at least, before a store that failed is asked again


@dataclass
class Sent:
    entries: int = 0
    closed: int = 0  # runs whose job had died
    stuck: int = 0  # folders that could not be sent
    elsewhere: set[str] = field(default_factory=set)  # other stores that entries wait for


class Outbox:
    """One job's entries. Use it in a `with` block."""

    def __init__(self, experiment: str) -> None:
        self.courier, self.driver = Courier(), f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
        self.experiment, self._folder = experiment, ROOT.absolute() / self.driver
        self._lock = _lock_of(self._folder)
        self._waiting: list[tuple[Path, bool]] = []  # and whether its run is surely new
        self._posted, self._retry_at, self._caught_up = 0, 0.0, False

    def __enter__(self) -> Self:
        try:
            self.courier.connect(self.experiment)
        except STORE_ERRORS as error:  # a store that is away may come back; a refusal will stand
            if sqlite_path(tracking_uri()) or _status(error) in (401, 403, 404):
                raise
            self._postpone(error, time.monotonic())
        self._lock.acquire()
        self._flush()
        return self

    def __exit__(self, *_: Any) -> None:
        try:
            self._flush(at_once=True)
            if self._waiting:
                log.warning(
                    "%d record(s) for MLflow wait in %s; the next job here sends them, and so "
                    "does `stillgraph sync`",
                    *(len(self._waiting), ROOT),
                )
            elif not (self._folder / _IF_KILLED).exists():
                _remove(self._folder)
        finally:
            self._lock.release()

    def post(
        self, entry: Entry, files: Mapping[str, Path | str] | None = None, *, new: bool = False
    ) -> str | None:
        """Returns the run's id if the entry arrived at once. Each file is a path, or a text."""
        self._posted += 1
        folder = self._folder / f"{self._posted:08d}"
        for name, source in (files or {}).items():
            _place(source, folder / "files" / name)
        _write(folder / _ENTRY, entry)  # last, so that it vouches for the files
        self._waiting.append((folder, new))
        return self._flush()

    def mark_open(self, entry: Entry) -> None:
        """Record the open run, so that a later job can mark it as killed if this process dies."""
        _write(self._folder / _IF_KILLED, entry)

    def mark_closed(self) -> None:
        (self._folder / _IF_KILLED).unlink()

    @contextmanager
    def tolerating_an_outage(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except STORE_ERRORS as error:
            self._postpone(error, started)

    @property
    def reachable(self) -> bool:
        return not self._retry_at

    def _flush(self, at_once: bool = False) -> str | None:
        if time.monotonic() < self._retry_at and not at_once:
            return None
        with self.tolerating_an_outage():
            if not self._caught_up:
                send_leftovers(self.courier)
                self._caught_up = True
            run = None
            while self._waiting:
                folder, new = self._waiting[0]
                self._waiting[0] = (folder, False)  # an attempt that fails may still make the run
                run = _send(self.courier, folder, new=new)
                del self._waiting[0]
                if not self.reachable:
                    log.warning("MLflow answers again")
                    self._retry_at = 0.0
            return run
        return None

    def _postpone(self, error: Exception, started: float) -> None:
        if self.reachable:
            log.warning("MLflow is away (%s); the work goes on, and is kept", cause_of(error))
        now = time.monotonic()  # a server that hangs may take a tenth of the time
        self._retry_at = now + max(_PAUSE, 10 * (now - started))


def send_leftovers(courier: Courier, any_store: bool = False) -> Sent:
    """Send what ended jobs left in this workspace, and close the runs of those that died."""
    sent = Sent()
    for folder in sorted(path for path in ROOT.absolute().glob("*") if path.is_dir()):
        try:
            with _lock_of(folder).acquire(blocking=False):
                _adopt(courier, folder, any_store, sent)
        except Timeout:
            continue
        except StillgraphError as error:  # another job's trouble must not stop this one
            log.warning("Records in %s were not sent: %s", folder, error)
            sent.stuck += 1
    return sent


def _adopt(courier: Courier, folder: Path, any_store: bool, sent: Sent) -> None:
    entries, last = sorted(folder.glob(f"*/{_ENTRY}")), list(folder.glob(_IF_KILLED))
    stores = {_read(path)[0] for path in [*entries[:1], *last]} - {_store()}
    if stores and not any_store:
        sent.elsewhere |= stores
        return
    for path in entries:
        sent.entries += _send(courier, path.parent, late=True) is not None
    for path in last:
        sent.closed += courier.close_dead(_read(path)[1])
    _remove(folder)


def _send(courier: Courier, folder: Path, **how: bool) -> str | None:
    try:
        run = courier.deliver(_read(folder / _ENTRY)[1], folder / "files", **how)
    except MlflowException as error:
        if _status(error) != 400:
            raise
        # It would be refused for ever, as for a run that the user has deleted, and block the rest.
        aside = folder.parents[2] / "refused" / f"{folder.parent.name}-{folder.name}"
        shutil.move(folder, aside)
        log.warning("MLflow refused a record (%s); it is kept in %s", cause_of(error), aside)
        return None
    (folder / _ENTRY).unlink()
    shutil.rmtree(folder)
    return run


def _place(source: Path | str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, str):
        target.write_text(source, encoding="utf-8")
        return
    try:
        os.link(source, target)  # safe, since results are replaced and never rewritten
    except OSError:
        shutil.copyfile(source, target)


def _write(path: Path, entry: Entry) -> None:
    write_json(path, "outbox", {"store": _store(), "entry": asdict(entry)})


def _read(path: Path) -> tuple[str, Entry]:
    stored = read_json(path, "outbox", "delete its folder")
    try:
        return stored["store"], Entry.from_json(stored["entry"])
    except (KeyError, TypeError):
        raise StillgraphError(f"{path} is damaged; delete its folder") from None


def _store() -> str:
    return without_passwords(given_uri())


def _status(error: Exception) -> int | None:
    return error.get_http_status_code() if isinstance(error, MlflowException) else None


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
