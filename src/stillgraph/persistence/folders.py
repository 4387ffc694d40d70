"""Replace the files of a folder all at once."""

import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # of Linux's renameat2, which Python does not offer
_FULL = (errno.ENOSPC, errno.EDQUOT)


def swap_in(folder: Path, files: Mapping[str, bytes], dropped: Collection[str]) -> bool:
    """Build the folder anew beside itself, and exchange the two in one step.

    The new one has these `files`, and all others of the old one but the `dropped`. False means that
    nothing was changed, because this folder or its file system allows no exchange.
    """
    folder = folder.resolve()
    gone = {*files, *dropped}
    kept = [name for name in entries(folder, gone) if name not in gone]
    in_use = Path.cwd().is_relative_to(folder) or folder.is_mount()
    if sys.platform != "linux" or in_use or any((folder / name).is_dir() for name in kept):
        return False
    staged = folder.with_name(f".{folder.name}.saving")
    try:
        _make_like(folder, staged)
        for name, content in files.items():
            _write(staged / name, content)
        for name in kept:
            os.link(folder / name, staged / name, follow_symlinks=False)
        _exchange(staged, folder)
    except OSError as error:
        if error.errno in _FULL:
            raise
        return False
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return True


def copy_whole(folder: Path, names: Collection[str], target: Path) -> None:
    """Copy these files to a new folder, which appears only once it has them all."""
    staged = target.with_name(f".{target.name}.saving")
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    shutil.copymode(folder, staged)
    try:
        for name in names:
            _write(staged / name, (folder / name).read_bytes())
        staged.rename(target)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def entries(folder: Path, names: Collection[str]) -> list[str]:
    """What the folder holds. Only a subfolder that one of these names lies in is looked into."""
    inner, found = {name.partition("/")[0] for name in names if "/" in name}, []
    for path in folder.iterdir():
        if path.name in inner and path.is_dir() and not path.is_symlink():
            found += [f"{path.name}/{own.name}" for own in path.iterdir()]
        else:
            found.append(path.name)
    return found


def _make_like(folder: Path, staged: Path) -> None:
    shutil.rmtree(staged, ignore_errors=True)  # a kill may have left it
    staged.mkdir()
    owner = folder.stat()
    os.chown(staged, owner.st_uid, owner.st_gid)
    shutil.copystat(folder, staged)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _exchange(one: Path, other: Path) -> None:
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if rename is None or rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), "the folders cannot be exchanged")
