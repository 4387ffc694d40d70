"""A model's folder changes as a whole, wherever a kill strikes."""

import itertools
import os
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from stillgraph.persistence import saving

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

FOLDER = Path("model")
CHANGES = ("open", "os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir", "ctypes.dlopen")


def files_of(number, folder=FOLDER):
    content = {"task": "link", "encoding": None, "request": {"width": number}}
    content["evaluation_"] = {"number": number}
    return saving.model_files(folder, content, {"weights": np.full(4, number)}, f"page {number}")


def found_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def killed_at(step, files):
    """Save in a process that dies before its step number `step`. False if it finished first."""
    if not (child := os.fork()):
        steps = itertools.count()
        sys.addaudithook(lambda event, _: event in CHANGES and next(steps) == step and os._exit(9))
        try:
            saving.replace_model(FOLDER, files)
        finally:
            os._exit(0)
    return bool(os.waitpid(child, 0)[1])


@pytest.fixture
def versions():
    FOLDER.mkdir(mode=0o700)
    (FOLDER / "notes.txt").write_bytes(b"mine")
    return files_of(1), files_of(2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux exchanges folders")
def test_a_kill_leaves_all_of_the_old_model_or_all_of_the_new(versions, workspace):
    whole, seen = [files | {"notes.txt": b"mine"} for files in versions], set()
    for step in itertools.count(0, 2):
        saving.replace_model(FOLDER, versions[0])
        assert list(workspace.iterdir()) == [workspace / FOLDER]
        if not killed_at(step, versions[1]):
            break
        seen.add(whole.index(found_in(FOLDER)))
        assert not list(workspace.rglob("*.part"))
    assert seen == {0, 1}
    assert found_in(FOLDER) == whole[1]
    assert FOLDER.stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_folder_that_holds_other_folders_never_mixes_two_models(versions):
    (FOLDER / "data").mkdir()
    for step in itertools.count(0, 3):
        saving.replace_model(FOLDER, versions[0])
        assert found_in(FOLDER) == versions[0] | {"notes.txt": b"mine"}
        if not killed_at(step, versions[1]):
            break
        own, found = versions[saving.read_model(FOLDER)[1]["weights"][0] - 1], found_in(FOLDER)
        assert all(found[name] == own[name] for name in own.keys() & found.keys())
    assert found_in(FOLDER) == versions[1] | {"notes.txt": b"mine"}


def test_the_working_folder_and_a_link_stay_what_they_are(versions):
    Path("link").symlink_to(FOLDER)
    saving.replace_model(Path("link"), versions[0])
    assert Path("link").is_symlink()
    with chdir(FOLDER):
        saving.replace_model(Path(), versions[1])
        assert found_in(Path()) == versions[1] | {"notes.txt": b"mine"}
