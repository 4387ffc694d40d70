"""The SQLite files of MLflow and Optuna: from an address to a path and back, and their damage."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL

from stillgraph.errors import StillgraphError
from stillgraph.experiments.workspace import workspace

# A question mark starts the options only if options follow it. Otherwise it is part of the path.
_ADDRESS = re.compile(r"sqlite(?:\+pysqlite)?:///(?P<path>.+?)(?P<options>\?\w+=[^/?]*)?", re.S)
_CHECKED_IN_FULL = 2**27  # bytes; every job checks its stores, so a larger file gets a brief check


def sqlite_path(address: str) -> Path | None:
    """The absolute path of the file that an address names, or None if it names no SQLite file."""
    match = _ADDRESS.fullmatch(address)
    if not match or match["path"] == ":memory:" or "uri=true" in (match["options"] or ""):
        return None
    literal, decoded = workspace() / match["path"], workspace() / unquote(match["path"])
    # `sqlite:///$PWD/mlflow.db` does not escape a folder that has %20 in its name.
    unescaped = literal.parent != decoded.parent and literal.parent.is_dir()
    return literal if unescaped and not decoded.exists() else decoded


def sqlite_address(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def absolute_address(address: str) -> str:
    """The same database from any folder, spelt so that SQLAlchemy opens `sqlite_path`."""
    path, match = sqlite_path(address), _ADDRESS.fullmatch(address)
    return sqlite_address(path) + (match["options"] or "") if path and match else address


def check_database(path: Path, owner: str, table: str) -> None:
    """Refuse a file that is damaged, or that another program made: one that lacks `table`."""
    if not path.is_file():
        raise StillgraphError(f"the {owner} store {path} is not a file; give another address")
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            verdict = "ok"
            if path.stat().st_size <= _CHECKED_IN_FULL:
                (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        verdict = str(error)
    if verdict != "ok":
        raise damaged(path, owner, verdict.splitlines()[-1])
    if "alembic_version" in tables and table not in tables:
        raise StillgraphError(
            f"{path} is not a store of {owner}; MLflow and Optuna need a database each"
        )


def check_not_read_only(path: Path, owner: str) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise StillgraphError(
            f"the {owner} store {path} is read-only; allow writing to it, or give another address"
        )


def damaged(path: Path, owner: str, cause: str) -> StillgraphError:
    return StillgraphError(
        f"the {owner} store {path} is damaged ({cause}); restore it from a copy, or move it away "
        "to start a new one"
    )
