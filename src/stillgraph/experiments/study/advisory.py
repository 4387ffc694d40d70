"""The lock on a study in PostgreSQL."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

_SETTINGS = {
    # The lock's transaction is idle for as long as a trial takes.
    "idle_in_transaction_session_timeout": 0,
    "transaction_timeout": 0,
    # A machine that vanishes sends no goodbye, and the server's default is to wait for hours.
    "tcp_keepalives_idle": 30,
    "tcp_keepalives_interval": 10,
    "tcp_keepalives_count": 3,
}


class AdvisoryLock:
    """A lock that belongs to an open transaction, and ends with it or with its connection.

    A session's lock would not do. `idle_session_timeout` ends an idle session, and PgBouncer in
    transaction mode lends the session, with its locks, to the next client. Neither touches an open
    transaction. This one writes nothing, so it does not hold up vacuuming.
    """

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._name = engine, name
        self._connection: Connection | None = None

    def acquire(self) -> bool:
        """Returns whether the lock was free."""
        self.release()
        self._connection = self._engine.connect()
        for setting, value in _SETTINGS.items():  # an older server lacks some
            self._ask(
                f"set_config(name, '{value}', true) FROM pg_settings WHERE name = '{setting}'"
            )
        return self._ask(f"pg_try_advisory_xact_lock({_key(self._name)})")

    def is_held(self) -> bool:
        try:
            return self._ask(
                "count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
            )
        except DBAPIError:
            return False

    def release(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(DBAPIError), connection:  # a lost connection has released it already
                connection.rollback()

    @contextmanager
    def also(self, name: str) -> Iterator[None]:
        """Wait for a second lock, and hold it for the block."""
        assert self._connection is not None
        savepoint = self._connection.begin_nested()
        self._ask(f"pg_advisory_xact_lock({_key(name)})")
        try:
            yield
        finally:
            savepoint.rollback()

    def _ask(self, query: str) -> bool:
        assert self._connection is not None
        return bool(self._connection.exec_driver_sql(f"SELECT {query}").scalar())


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
