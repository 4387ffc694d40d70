"""What `stillgraph predict` would print beside its predictions, for a client that sees no log."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[str] = []
        self.warnings: list[Warning | str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.texts.append(record.getMessage())


@contextmanager
def collected_notes() -> Iterator[Notes]:
    """The readers' log records and the guard's warnings. They are complete after the block."""
    notes, log = Notes(), logging.getLogger("stillgraph")
    log.addHandler(notes)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield notes
    finally:
        log.removeHandler(notes)
    notes.warnings = [warning.message for warning in caught]
    notes.texts += [str(w.message) for w in caught if issubclass(w.category, UserWarning)]
