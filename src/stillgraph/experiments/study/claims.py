"""Which worker does which of a study's tasks, as they tell each other in Optuna's storage.

Optuna's queue of waiting trials cannot say that. Two workers may enqueue one point twice, and on
SQLite both may be given the same trial. Only its SQL storages have heartbeats, and a retried trial
gets a new number. So each worker keeps one attribute of the study, with its tasks and a heartbeat.
"""

import logging
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import optuna
from filelock import Timeout

from stillgraph.experiments.failures import store_errors
from stillgraph.experiments.workspace import workspace
from stillgraph.files import Json, locked

log = logging.getLogger(__name__)

BEAT_SECONDS = 3.0
MISSED_BEATS = 10  # after which a worker counts as dead
_WORKER = "worker/"
_PAUSE_SECONDS = (0.1, 0.4)  # drawn at random, so that two who want one task do not meet again
_SHORT_PAUSES = 20  # which grow to that length, since most waits are brief
_SILENT_PAUSES = 30


class Claims:
    """One worker's tasks. `claiming` makes it."""

    def __init__(self, study: optuna.Study, worker: str) -> None:
        self._study, self._worker = study, worker
        self._tasks: set[str] = set()
        self._beats, self._pauses = 0, 0
        self._writing = threading.Lock()

    def taken(self) -> set[str]:
        """The tasks of the other workers."""
        tasks = set()
        for worker, entry in self._others().items():
            if _has_ended_here(worker):
                self._dismiss(worker)
            else:
                tasks.update(entry["tasks"])
        return tasks

    def take(self, task: str) -> bool:
        """Whether this worker got the task. Another may have just finished it, so look again.

        Each worker writes before it reads. Of two that try at once, at least one therefore sees
        the other, and gives way.
        """
        self._tasks = self._tasks | {task}
        self._announce()
        if task not in self.taken():
            self._pauses = 0
            return True
        self.release(task)
        return False

    def release(self, *tasks: str) -> None:
        self._tasks = self._tasks.difference(tasks)
        self._announce()

    @contextmanager
    def holding(self, task: str) -> Iterator[None]:
        """Wait for the task, and keep it for the block."""
        while task in self.taken() or not self.take(task):
            self.pause()
        yield
        self.release(task)  # after an error, `claiming` does that

    def pause(self) -> None:
        """Wait a moment for the other workers."""
        self._pauses += 1
        if self._pauses == _SILENT_PAUSES:
            log.info("Waiting for other workers")
        share = min(1, self._pauses / _SHORT_PAUSES)
        time.sleep(share * random.SystemRandom().uniform(*_PAUSE_SECONDS))

    def beat_until(self, stopped: threading.Event) -> None:
        """Show that this worker lives, and free the tasks of those that have stopped doing so.

        Their silence is counted in our own beats. So no two clocks need to agree, and nobody is
        given up because the storage was away or the machine asleep.
        """
        last: dict[str, Json] = {}
        missed: dict[str, int] = {}
        while not stopped.wait(BEAT_SECONDS):
            try:
                if self._tasks:
                    self._announce()
                now = self._others()
                missed = {w: missed[w] + 1 if last.get(w) == now[w] else 0 for w in now}
                last = now
                for worker in now:
                    if missed[worker] >= MISSED_BEATS:
                        self._dismiss(worker)
            except Exception as error:  # one that lasts also stops the main thread
                log.debug("A heartbeat failed: %s", type(error).__name__)

    def leave(self) -> None:
        if self._tasks:
            with suppress(OSError, *store_errors()):  # the error that ended the work is to be shown
                self.release(*self._tasks)

    def _announce(self) -> None:
        with self._writing:
            self._beats += 1
            entry = {"tasks": sorted(self._tasks), "beats": self._beats}
            self._study.set_user_attr(_WORKER + self._worker, entry)

    def _others(self) -> dict[str, Json]:
        """The entries of the other workers that have tasks."""
        return {
            key.removeprefix(_WORKER): entry
            for key, entry in self._study.user_attrs.items()
            if key.startswith(_WORKER) and key != _WORKER + self._worker and entry["tasks"]
        }

    def _dismiss(self, worker: str) -> None:
        log.info("A worker has died, and its work is taken over")
        self._study.set_user_attr(_WORKER + worker, {"tasks": []})


@contextmanager
def claiming(study: optuna.Study) -> Iterator[Claims]:
    """Join the study's workers. Whatever this one still has at the end of the block is freed."""
    worker, stopped = uuid.uuid4().hex, threading.Event()
    claims = Claims(study, worker)
    heart = threading.Thread(target=claims.beat_until, args=(stopped,), daemon=True)
    with locked(_sign_of_life(worker)):
        heart.start()
        try:
            yield claims
        finally:
            stopped.set()
            heart.join()
            claims.leave()


def _sign_of_life(worker: str) -> Path:
    return workspace() / ".stillgraph" / f"worker-{worker}.lock"


def _has_ended_here(worker: str) -> bool:
    """A killed worker leaves its file unlocked, so a rerun in its folder need not count beats."""
    if _sign_of_life(worker).exists():
        with suppress(Timeout, PermissionError), locked(_sign_of_life(worker), wait=False):
            return True
    return False
