"""Whatever goes to MLflow is written to disk first, and stays there until it has arrived.

Each job has a folder, and holds its lock for as long as it lives. So a folder whose lock is free
belongs to a job that has ended, and any later job may send on what is left in it.
"""

import logging
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from stillgraph.experiments.failures import cause_of, status_of, store_errors
from stillgraph.experiments.sqlite import sqlite_path
from stillgraph.experiments.tracking import records
from stillgraph.experiments.tracking.delivery import Courier
from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.leftovers import send_leftovers
from stillgraph.experiments.tracking.records import IF_KILLED, OUTBOX, REFUSED
from stillgraph.experiments.tracking.store import all_runs, tracking_uri
from stillgraph.experiments.workspace import workspace
from stillgraph.files import locked

log = logging.getLogger(__name__)

_PAUSE = 5.0  # seconds, at least, before a store that failed is asked again


class Outbox:
    """One job's entries. Use it in a `with` block."""

    def __init__(self, experiment: str) -> None:
        self.courier, self.driver = Courier(), f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
        self.experiment, self._folder = experiment, workspace() / OUTBOX / self.driver
        self._refused: list[Path] = []
        self._waiting: list[tuple[Path, bool]] = []  # and whether its run is surely new
        self._posted, self._retry_at, self._caught_up = 0, 0.0, False

    def __enter__(self) -> Self:
        try:
            self.courier.connect(self.experiment)
        except store_errors() as error:  # a store that is away may come back; a refusal will stand
            if sqlite_path(tracking_uri()) or status_of(error) in (401, 403, 404):
                raise
            self._postpone(error, time.monotonic())
        with ExitStack() as stack:
            stack.enter_context(locked(records.lock_path(self._folder)))
            self._flush()
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._flush(at_once=True)
            self._retry_refused()
            if self._refused:
                log.warning(
                    "%d record(s) that MLflow did not take are kept in %s; `stillgraph sync` "
                    "sends them again",
                    *(len(self._refused), REFUSED),
                )
            if self._waiting:
                log.warning(
                    "%d record(s) for MLflow wait in %s; the next job here sends them, and so "
                    "does `stillgraph sync`",
                    *(len(self._waiting), OUTBOX),
                )
            elif not (self._folder / IF_KILLED).exists():
                shutil.rmtree(self._folder, ignore_errors=True)

    def post(
        self, entry: Entry, files: Mapping[str, Path | str] | None = None, *, new: bool = False
    ) -> str | None:
        """Returns the run's id if the entry arrived at once. Each file is a path, or a text."""
        self._posted += 1
        folder = self._folder / f"{self._posted:08d}"
        records.write_record(folder, entry, files or {})
        # While the record waits, another worker of its study may make the run.
        self._waiting.append((folder, new and self.reachable))
        return self._flush()

    def mark_open(self, entry: Entry) -> None:
        """Record the open run, so that a later job can mark it as killed if this process dies."""
        records.write_entry(self._folder / IF_KILLED, entry)

    def mark_closed(self) -> None:
        (self._folder / IF_KILLED).unlink()

    def is_finished(self, entry: Entry) -> bool:
        """While MLflow is away, the outbox is trusted to hold the run."""
        if self.reachable:
            with self.tolerating_an_outage():
                found = self.courier.find(entry)
                return found is not None and found.info.status == "FINISHED"
        return True

    def logged_trials(self, parent: str, kind: str) -> set[int]:
        """The numbers of the trials of the run `parent` that are known to be recorded in full."""
        with self.tolerating_an_outage():
            store = self.courier.connect(self.experiment)
            children = all_runs(*store, {"mlflow.parentRunId": parent, "kind": kind})
            return {int(c.data.tags["trial"]) for c in children if c.info.status != "RUNNING"}
        return set()

    @contextmanager
    def tolerating_an_outage(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except store_errors() as error:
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
                run = self._send(folder, new)
                del self._waiting[0]
                if not self.reachable:
                    log.warning("MLflow answers again")
                    self._retry_at = 0.0
            return run
        return None

    def _send(self, folder: Path, new: bool) -> str | None:
        try:
            return records.send(self.courier, folder, new=new)
        except records.Refused as refusal:
            if not self._refused:
                log.warning("MLflow did not take a record (%s); the work goes on", refusal)
            self._refused.append(records.refused_path(folder))
            return None

    def _retry_refused(self) -> None:
        """The cause may have passed."""
        with self.tolerating_an_outage():
            for folder in list(self._refused) if self.reachable else ():
                with suppress(records.Refused):
                    records.send(self.courier, folder, late=True)
                    self._refused.remove(folder)

    def _postpone(self, error: Exception, started: float) -> None:
        if self.reachable:
            log.warning("MLflow is away (%s); the work goes on, and is kept", cause_of(error))
        now = time.monotonic()  # a server that hangs may take a tenth of the time
        self._retry_at = now + max(_PAUSE, 10 * (now - started))
