"""Atomic writes, locks, versioned JSON, and the location of the packaged configs."""

import errno
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from stillgraph import migrations
from stillgraph.errors import StillgraphError

Json = dict[str, Any]
Record = TypeVar("Record")

PACKAGE = Path(__file__).resolve().parent

# The newest version of each stored format. docs/reference/formats.md describes them.
FORMATS = {
    "evaluation": 1,
    "files": 1,
    "links": 2,
    "manifest": 1,
    "metrics": 1,
    "model": 4,
    "outbox": 3,
    "result": 2,
    "search": 1,
    "selection": 3,
    "splits": 1,
    "study": 4,
    "tracking": 1,
}


def checkout() -> Path | None:
    """The source tree that this package runs from, or None if it was installed from a wheel."""
    return None if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1]


def conf_dir() -> Path:
    return (checkout() or PACKAGE) / "conf"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and is removed if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch(folder: Path, pattern: str) -> None:
    """Remove what `atomic` left of these files when it was killed. Nobody may be writing them."""
    for path in folder.glob(f".{pattern}.{'[0-9a-f]' * 8}.part"):
        path.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock whose file is removed afterwards. Without `wait`, a busy one raises `Timeout`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock, removed = FileLock(path), False
    lock.acquire(blocking=wait)
    try:
        yield
    finally:
        # POSIX must remove the file first, or it might remove the next holder's. Windows removes
        # no open file, so there it is safe, and only possible, after the release.
        with suppress(OSError):
            path.unlink(missing_ok=True)
            removed = True
        lock.release()
        if not removed:
            with suppress(OSError):
                path.unlink()


def check_writable(folder: Path, remedy: str) -> None:
    """Refuse a folder that could not be made or written to. The check leaves nothing behind."""
    whole = Path(os.path.normpath(folder.absolute()))
    existing = next(path for path in (whole, *whole.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryDirectory(".part", ".", existing) as scratch:
            (scratch / whole.relative_to(existing)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # the remedy for a full disk is another
            raise
        raise StillgraphError(f"cannot write to {folder}: {error.strerror}; {remedy}") from None


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def stamped_json(kind: str, content: Json, indent: int | None = 2) -> str:
    stamped = {"format": f"stillgraph-{kind}/{FORMATS[kind]}", **content}
    return json.dumps(stamped, indent=indent, allow_nan=False) + "\n"


def write_json(path: Path, kind: str, content: Json, indent: int | None = 2) -> None:
    write_text(path, stamped_json(kind, content, indent))


def read_json(path: Path, kind: str, remedy: str, needs: tuple[str, ...] = ()) -> Json:
    """Read what `write_json` wrote. `remedy` says how to make the file again."""
    try:
        content = json.loads(path.read_bytes())
        name, version = content.pop("format").split("/")
        newer = int(version) > FORMATS[kind]
        if not newer:
            content = migrations.stored_json(kind, int(version), content)
    except FileNotFoundError:
        raise StillgraphError(f"{path} does not exist; {remedy}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        name, newer = None, False
    if name == f"stillgraph-{kind}" and newer:
        raise StillgraphError(f"{path} was written by a newer stillgraph; upgrade to read it")
    if name != f"stillgraph-{kind}" or any(key not in content for key in needs):
        raise StillgraphError(f"{path} is damaged, or is not a {kind} file; {remedy}")
    return content


def save_record(path: Path, kind: str, record: Any) -> None:
    """Write a dataclass. A field that is at its default of None is left out."""
    optional = {key.name for key in fields(record) if key.default is None}
    content = asdict(record).items()
    write_json(path, kind, {k: v for k, v in content if v is not None or k not in optional})


def load_record(path: Path, kind: str, record: type[Record], remedy: str) -> Record:
    """Read what `save_record` wrote, and check the type of every field."""
    return parsed(record, read_json(path, kind, remedy), path, remedy)


def parsed(record: type[Record], content: Json, path: Path, remedy: str) -> Record:
    from pydantic import TypeAdapter, ValidationError  # slow to import, and seldom needed

    try:
        return TypeAdapter(record).validate_python(content)
    except ValidationError:
        raise StillgraphError(f"{path} is damaged; {remedy}") from None
