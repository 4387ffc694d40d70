"""A second process that holds a job's outbox, so that the job itself need not import MLflow.

MLflow takes about as long to import as torch, and this way the two load at the same time. The job
calls the outbox through a pipe and waits for each answer, so all happens in the same order as in
one process. The helper ends when that pipe closes, which it also does if the job is killed.
"""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from subprocess import PIPE
from typing import IO, TYPE_CHECKING, Any, Self, TypeAlias

from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.tracking.entry import Entry

if TYPE_CHECKING:
    from stillgraph.experiments.tracking.outbox import Outbox

AnyOutbox: TypeAlias = "Outbox | RemoteOutbox"

_unused: list[subprocess.Popen[bytes]] = []


@contextmanager
def started() -> Iterator[None]:
    """Start a helper for the first `open_outbox` in the block. Until then it only imports."""
    # -P keeps the current folder off the helper's path, unless it is on ours.
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # In a session of its own it gets no Ctrl-C, and can still record that the job was interrupted.
    process = subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True
    )
    _unused.append(process)
    try:
        yield
    finally:
        _unused.clear()
        process.kill()
        process.communicate()


def open_outbox(experiment: str) -> AnyOutbox:
    """The outbox of a helper that was `started`, or else one in this process."""
    if _unused:
        return RemoteOutbox(_unused.pop(), experiment)
    from stillgraph.experiments.tracking.outbox import Outbox  # it imports MLflow

    return Outbox(experiment)


class RemoteOutbox:
    """The methods of `Outbox` that a run needs, carried out by the helper."""

    def __init__(self, process: subprocess.Popen[bytes], experiment: str) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self._requests, self._answers = process.stdin, process.stdout
        self.experiment, self._calls = experiment, 0

    def __enter__(self) -> Self:
        # `hydra.job.env_set` may have changed the store's address since the helper started.
        self.driver: str = self._call("open", self.experiment, dict(os.environ))
        return self

    def __exit__(self, *_: object) -> None:
        self._call("__exit__")

    def post(
        self, entry: Entry, files: Mapping[str, Path | str] | None = None, *, new: bool = False
    ) -> str | None:
        return self._call("post", entry, files, new=new)

    def mark_open(self, entry: Entry) -> None:
        self._call("mark_open", entry)

    def mark_closed(self) -> None:
        self._call("mark_closed")

    def is_finished(self, entry: Entry) -> bool:
        return self._call("is_finished", entry)

    def logged_trials(self, parent: str, kind: str) -> set[int]:
        return self._call("logged_trials", parent, kind)

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        self._calls += 1
        try:
            _send(self._requests, (self._calls, method, arguments, options))
            call = None
            while call != self._calls:  # Ctrl-C may have left an earlier answer unread
                call, answer = pickle.load(self._answers)
                if isinstance(answer, logging.LogRecord):
                    logger = logging.getLogger(answer.name)
                    logger.log(answer.levelno, "%s", answer.getMessage())
        except (OSError, EOFError, pickle.UnpicklingError):
            raise StillgraphError(
                "the process that writes to MLflow has died, perhaps for lack of memory; "
                "run this again"
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    """The helper's side. Each answer is the call's number and its value or its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it must record that the job was stopped
    # The pipes get descriptors of their own, so that no library reads from them or prints to them.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests = SimpleQueue[tuple[int, str, tuple[Any, ...], dict[str, Any]]]()
    threading.Thread(target=_listen, args=(calls, requests.put), daemon=True).start()
    gc.disable()  # the helper does too little to gather much garbage
    from stillgraph.experiments.tracking.outbox import Outbox
    from stillgraph.experiments.tracking.store import import_database_code

    import_database_code()
    logging.root.addHandler(_ToTheJob(answers))
    while True:
        call, method, arguments, options = requests.get()
        try:
            with explained_store_errors("mlflow_experiment"):
                if method == "open":
                    os.environ.update(arguments[1])
                    outbox = Outbox(arguments[0]).__enter__()
                    answer: object = outbox.driver
                else:
                    answer = getattr(outbox, method)(*arguments, **options)
        except (StillgraphError, OSError) as error:
            answer = error
        except Exception:  # a library's own error may not survive pickling
            answer = RuntimeError(traceback.format_exc())
        _send(answers, (call, answer))


def _listen(calls: IO[bytes], put: Callable[[Any], None]) -> None:
    """End the helper as soon as the job has gone, even while a store keeps it waiting."""
    try:
        while True:
            put(pickle.load(calls))
    finally:
        os._exit(0)


class _ToTheJob(logging.Handler):
    """Warnings belong in the job's own log."""

    def __init__(self, answers: IO[bytes]) -> None:
        super().__init__()
        self._answers = answers

    def emit(self, record: logging.LogRecord) -> None:
        plain = {"name": record.name, "levelno": record.levelno, "msg": self.format(record)}
        _send(self._answers, (None, logging.makeLogRecord(plain)))


if __name__ == "__main__":
    _serve()
