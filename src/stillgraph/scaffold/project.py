"""Write the template into a folder, without replacing any file of the user's."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.files import check_writable, write_bytes
from stillgraph.outputs import ANOTHER_FOLDER, check_replaceable, write_files
from stillgraph.scaffold.package import installed_wheel, package_files

FOR_THE_IMAGE = "docker/stillgraph"

_TEMPLATE = "stillgraph/template/"
# A file that lacks its mark belongs to another pipeline, beside which ours could not run.
_MARKS = {"dvc.yaml": b"${program} stage fingerprints", "params.yaml": b"program:"}
# stillgraph's own repository builds its image from the source. A project takes the wheel, and the
# commit and the configs in its image are its own.
_DOCKERFILE_EDITS = {
    "ARG STILLGRAPH=.\n": f"ARG STILLGRAPH={FOR_THE_IMAGE}\n",
    "STILLGRAPH_COMMIT=$COMMIT": "STILLGRAPH_PROJECT=/project STILLGRAPH_PROJECT_COMMIT=$COMMIT",
}


@dataclass(frozen=True)
class Created:
    written: list[str]
    kept: list[str]  # the user's own files, which differ from the template's
    versioned: bool  # False if git is not installed


def create_project(folder: Path) -> Created:
    """Add what the folder lacks. Only the stillgraph for the image is written anew each time."""
    files = _template()
    wheel, content = installed_wheel()
    constraints = files.pop(f"{FOR_THE_IMAGE}/constraints.txt")
    for_the_image = {wheel: content, "constraints.txt": constraints}

    _refuse_another_pipeline(folder)
    for parent in sorted({(folder / name).parent for name in [*files, f"{FOR_THE_IMAGE}/{wheel}"]}):
        check_writable(parent, ANOTHER_FOLDER)
    check_replaceable(folder / FOR_THE_IMAGE, for_the_image)

    folder.mkdir(parents=True, exist_ok=True)
    versioned = shutil.which("git") is not None
    if versioned:
        _put_under_git(folder)
    else:
        files[".dvc/config"] += b"    no_scm = true\n"
    written = [name for name in files if not os.path.lexists(folder / name)]
    for name in written:
        write_bytes(folder / name, files[name])
        if files[name].startswith(b"#!"):
            (folder / name).chmod(0o755)
    write_files(folder / FOR_THE_IMAGE, for_the_image, "init")
    kept = [name for name, content in files.items() if _content(folder / name) != content]
    return Created(written, kept, versioned)


def _template() -> dict[str, bytes]:
    files = {
        name.removeprefix(_TEMPLATE): file.read_bytes()
        for name, file in sorted(package_files().items())
        if name.startswith(_TEMPLATE)
    }
    for old, new in _DOCKERFILE_EDITS.items():
        files["docker/Dockerfile"] = files["docker/Dockerfile"].replace(old.encode(), new.encode())
    return files


def _refuse_another_pipeline(folder: Path) -> None:
    for name, mark in _MARKS.items():
        if os.path.lexists(folder / name) and mark not in _content(folder / name):
            raise StillgraphError(
                f"{folder / name} belongs to another pipeline, so nothing was written; name a new "
                f"folder, such as {folder / 'paper'}"
            )


def _put_under_git(folder: Path) -> None:
    """Inside a repository, the project is a subdirectory of it. DVC refuses to run in a folder
    that git ignores, so such a folder gets a repository of its own."""
    inside = _git(folder, "rev-parse", "--is-inside-work-tree").stdout.strip() == "true"
    if inside and _git(folder, "check-ignore", "dvc.yaml").returncode != 0:
        return
    if (done := _git(folder, "init")).returncode != 0:
        cause = done.stderr.strip().partition("\n")[0]
        raise StillgraphError(f"`git init` failed in {folder}: {cause}; mend that, and try again")


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
