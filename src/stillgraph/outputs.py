"""A command replaces and removes only files that stillgraph wrote.

A file is ours if it is empty, if it opens with one of our stamps, or if the ledger in the output
folder holds its SHA-256.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stillgraph import migrations
from stillgraph.errors import StillgraphError
from stillgraph.files import atomic, load_record, locked, save_record, write_bytes

LEDGER = ".stillgraph-files.json"
ANOTHER_FOLDER = "choose another folder"
ANOTHER_OUT = "choose another folder with --out"

_PREDICT = "predict"
_OPENING_BYTES, _HEADER_BYTES = 1024, 2**20
_JSON_STAMP = re.compile(rb'\{\s*"format":\s*"stillgraph-\w+/\d+"')
_CSV_HEADERS = {
    "pairs.csv": b"split,part,source,target,linked,",
    "predictions.csv": b"split,seed,row,",
    "trials.csv": b"trial,state,val_score",
}
# A folder with no ledger is known by its main file: how that opens, and what usually lies by it.
_MAIN_FILES = {
    "comparison.txt": (
        rb"\AScores and CPU time\n",
        "comparison.txt scores.* overview_*.* differences.* ranks*.* critical_difference*.* "
        "score_against_time.*",
    ),
    "report.html": (
        rb"<title>stillgraph report</title>",
        "report.html summary.* accuracy.csv links.* tables/* figures/p[nd][gf]/* "
        "metrics/test.json plots/main/**/*.png",
    ),
    "trials.csv": (rb"\Atrial,state,val_score", "plots/*.png"),
}


@dataclass(frozen=True)
class _Entry:
    command: str | None  # None if the file was found beside a main file: it is never removed
    sha256: list[str]  # during a write, both the old content's and the new one's


@dataclass(frozen=True)
class _Ledger:
    files: dict[str, _Entry]


def check_replaceable(folder: Path, names: Iterable[str], remedy: str = ANOTHER_FOLDER) -> None:
    """Refuse if writing these files, which are named relative to the folder, would harm others."""
    in_the_way = [name for name in names if not _is_free_or_stamped(folder, name)]
    ledger = _read_ledger(folder) if in_the_way else {}
    for name in in_the_way:
        if not _is_listed(folder, name, ledger.get(name)):
            raise StillgraphError(
                f"{_obstacle(folder, name)} is in the way: stillgraph did not write it, or it has "
                f"been changed since; move it, or {remedy}"
            )


def write_files(
    folder: Path, files: Mapping[str, bytes], command: str, remedy: str = ANOTHER_FOLDER
) -> None:
    """Write the files, and remove those that only an earlier call of this `command` wrote."""
    with locked(folder / f"{LEDGER}.lock"):
        check_replaceable(folder, files, remedy)
        old = _read_ledger(folder)
        new = {
            name: _Entry(command, [hashlib.sha256(content).hexdigest()])
            for name, content in files.items()
            if not _has_stamp(name, content[:_OPENING_BYTES])
        }
        # The ledger comes first and claims both versions, so that a kill leaves nothing unclaimed.
        both = {
            name: _Entry(command, sorted({*entry.sha256, *old.get(name, entry).sha256}))
            for name, entry in new.items()
        }
        _write_ledger(folder, old | both)
        for name, content in files.items():
            write_bytes(folder / name, content)
        earlier = {name for name, entry in old.items() if entry.command == command}
        for name in earlier - files.keys():
            if _is_listed(folder, name, old[name]):
                (folder / name).unlink()
        _write_ledger(folder, {name: old[name] for name in old.keys() - earlier} | new)


def check_prediction_file(path: Path) -> None:
    """`predict` replaces only its own files, since it could not make a study's results again."""
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        return
    entry = _read_ledger(path.parent).get(path.name)
    if entry is None and path.is_file():
        with path.open("rb") as file:
            if migrations.is_predict_header(file.readline(_HEADER_BYTES)):
                return
    if not (entry and entry.command == _PREDICT and _is_listed(path.parent, path.name, entry)):
        raise StillgraphError(
            f"{path} is in the way: `predict` has no record of writing it, or it has been changed "
            "since; move it, or choose another name"
        )


@contextmanager
def prediction_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces the file, and is entered in its folder's ledger."""
    with atomic(path) as scratch:
        yield scratch
        with locked(path.with_name(f"{LEDGER}.lock")):
            check_prediction_file(path)
            # The ledger comes first and claims both versions, as in `write_files`.
            entry = _Entry(_PREDICT, [_sha256(file) for file in (path, scratch) if file.exists()])
            _write_ledger(path.parent, _read_ledger(path.parent) | {path.name: entry})


def is_ours(path: Path) -> bool:
    """Whether the ledger beside the file says that stillgraph wrote it."""
    return _is_listed(path.parent, path.name, _read_ledger(path.parent).get(path.name))


def _obstacle(folder: Path, name: str) -> Path:
    """The file's own path, unless the way to it leads through a file or out of the folder."""
    for path in (folder / parent for parent in reversed(Path(name).parents)):
        if os.path.lexists(path) and not (path.is_dir() and _is_inside(folder, path)):
            return path
    return folder / name


def _is_free_or_stamped(folder: Path, name: str) -> bool:
    path = _obstacle(folder, name)
    if not os.path.lexists(path):
        return True
    if path != folder / name or not path.is_file():
        return False
    return not path.stat().st_size or _has_stamp(name, _opening(path))


def _has_stamp(name: str, opening: bytes) -> bool:
    if name in _CSV_HEADERS:
        return opening.startswith(_CSV_HEADERS[name])
    return bool(_JSON_STAMP.match(opening))


def _is_listed(folder: Path, name: str, entry: _Entry | None) -> bool:
    """A ledger may come from anyone, and a name may lead outside through `..` or a link."""
    path = folder / name
    if entry is None or not _is_inside(folder, path.parent):
        return False
    return path.is_file() and _sha256(path) in entry.sha256


def _is_inside(folder: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_ledger(folder: Path) -> dict[str, _Entry]:
    path = folder / LEDGER
    if not os.path.lexists(path):
        return _beside_main_files(folder)
    ledger = load_record(path, "files", _Ledger, "delete it").files
    if any("\0" in name for name in ledger):
        raise StillgraphError(f"{path} is damaged; delete it")
    return ledger


def _beside_main_files(folder: Path) -> dict[str, _Entry]:
    patterns = [
        pattern
        for name, (opening, usual) in _MAIN_FILES.items()
        if (folder / name).is_file() and re.search(opening, _opening(folder / name))
        for pattern in usual.split()
    ]
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): _Entry(None, [_sha256(path)]) for path in paths}


def _write_ledger(folder: Path, ledger: Mapping[str, _Entry]) -> None:
    if ledger or (folder / LEDGER).exists():  # stamped files need none
        save_record(folder / LEDGER, "files", _Ledger(dict(sorted(ledger.items()))))
