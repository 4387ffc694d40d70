"""Which code, in which versions, produced a result."""

import hashlib
import json
import os
import platform
import shlex
import subprocess
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from hydra.conf import HydraConf
from omegaconf import DictConfig

from stillgraph import user_code
from stillgraph.data.conf_folder import project_dir
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.experiments import code
from stillgraph.experiments.overrides import concealed_override
from stillgraph.files import checkout
from stillgraph.models.catalog import BASELINES, ENCODERS

# Their versions can change a trial's numbers.
_COMPUTING = (
    "python torch torch-geometric numpy scipy scikit-learn numba llvmlite hydra-core "
    "hydra-optuna-sweeper optuna"
)
# These are only recorded. A study's name holds hashes of our source and of the data as it was read.
_RECORDED = "stillgraph mlflow pandas pyarrow rdkit"
_COMPUTING_IMPORTS = ("numpy", "scipy", "sklearn", "torch", "torch_geometric")
_SOURCES = ("*.py", "conf", "params.yaml")  # of a project

# Overrides that say where a job runs and what it stores. The storage's may hold a password.
_PLACES = (
    "hydra.run.",
    "hydra.sweep.",
    "hydra.sweeper.storage",
    "hydra.mode",
    "hydra.job.",
    "hydra.launcher.",
    "hydra/launcher",
    "data_dir",
    "own_files",
)


def command(hydra: HydraConf | DictConfig) -> str:
    """The command line that repeats a job or a search, from Hydra's own config."""
    given = [*hydra.overrides.task, *hydra.overrides.hydra]
    kept = [override for override in given if not override.lstrip("+~").startswith(_PLACES)]
    return shlex.join(["stillgraph", str(hydra.job.config_name), *map(concealed_override, kept)])


@cache
def versions() -> dict[str, str]:
    """All that a result records."""
    return installed_versions([*_COMPUTING.split(), *_RECORDED.split()])


def computing_versions(recorded: Mapping[str, str] | None = None) -> dict[str, str]:
    """Those of `versions()`, or of the `recorded` ones, that can change a trial's numbers."""
    found = versions() if recorded is None else recorded
    return {name: found[name] for name in _COMPUTING.split() if name in found}


def installed_versions(names: Iterable[str]) -> dict[str, str]:
    """A package that is not installed is left out."""
    found = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found[name] = platform.python_version() if name == "python" else metadata.version(name)
    return found


@cache
def code_fingerprint() -> str:
    """A hash of the source that the results of all models depend on."""
    return code.digest(code.shared_files())


def estimator_fingerprint() -> str:
    """A hash of the source that `fit` depends on."""
    return code.digest(code.estimator_files())


def model_fingerprint(
    candidate: Candidate, own_files: str | None, reader: str = "", *functions: user_code.Function
) -> str:
    """Half of `code_fingerprint`, and then half of a hash of what only this model depends on.

    `own_files` is a file or a folder. It counts only for a model of the user's. What the `reader`
    of the user's files gives may be a database, which takes further code. `functions` are the
    user's that the config names.
    """
    parts = [code.digest(code.database_files())] if reader == "files" else []
    if kind := (ENCODERS | BASELINES).get(candidate.encoder):
        parts.append(code.digest(code.model_files(candidate.encoder, kind)))
    if own := [one for one in (candidate.user_code, *functions) if one is not None]:
        parts += map(_user_fingerprint, own)
        parts.append(_content_fingerprint(Path(own_files)) if own_files else "")
    return code_fingerprint()[:32] + hashed(parts)[:32]


def source(data_fingerprint: str, code: str, recorded: Mapping[str, str] | None = None) -> str:
    """With the versions that are installed, or with the `recorded` ones."""
    return hashed([data_fingerprint, code, computing_versions(recorded)])


def hashed(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def _user_fingerprint(own: Callable[..., object]) -> str:
    """The user's source, what it imports of ours, and the versions of its libraries."""
    files = user_code.source_files(own)
    ours = code.files_used_by(user_code.module_of(own), files)
    libraries = user_code.imported_libraries(files).difference(_COMPUTING_IMPORTS)
    found = installed_versions(libraries)
    for name in libraries - found.keys():  # as `yaml` comes from PyYAML
        found |= installed_versions(_distributions().get(name, ()))
    return hashed([user_code.source_fingerprint(own), code.digest(ours), found])


@cache
def _distributions() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _content_fingerprint(path: Path) -> str:
    if not path.exists():
        raise StillgraphError(
            f"own_files is {path}, which does not exist; name the file or the folder that your "
            "model reads, or leave it empty"
        )
    files = [path] if path.is_file() else []
    for folder, inner, names in os.walk(path, followlinks=True):
        inner[:] = [name for name in inner if name != "__pycache__"]
        files += [file for name in names if (file := Path(folder, name)).is_file()]
    hashes = {}
    for file in files:
        status = file.stat()
        stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        hashes[file.relative_to(path).as_posix()] = _file_hash(file.absolute(), stamp)
    return hashed(hashes)


@cache  # every trial asks, and the file may be large
def _file_hash(file: Path, stamp: tuple[int, ...]) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def git_state() -> dict[str, str]:
    """The commits of stillgraph and of the user's project, and whether their files differ."""
    commit, dirty = _own_commit()
    project_commit, project_dirty = _project_commit()
    return {
        "commit": commit or "unknown",
        "dirty": str(dirty).lower(),
        "project_commit": project_commit or "unknown",
        "project_dirty": str(project_dirty).lower(),
    }


@cache
def _own_commit() -> tuple[str, bool]:
    """The checkout's, the one that pip installed from, or the image's."""
    root = checkout()
    if root is not None and (root / ".git").exists():
        return _git(root, "rev-parse", "HEAD"), _has_edits(root)
    origin = json.loads(metadata.distribution("stillgraph").read_text("direct_url.json") or "{}")
    if commit := origin.get("vcs_info", {}).get("commit_id"):
        return commit, False
    return _described(os.environ.get("STILLGRAPH_COMMIT", ""))


def _project_commit() -> tuple[str, bool]:
    """The image's, or else that of the project's folder. A source that git lacks is an edit."""
    if described := os.environ.get("STILLGRAPH_PROJECT_COMMIT"):
        return _described(described)
    folder = project_dir()
    untracked = _git(folder, "ls-files", "--others", "--exclude-standard", "--", *_SOURCES)
    return _git(folder, "rev-parse", "HEAD"), bool(untracked) or _has_edits(folder)


def _described(description: str) -> tuple[str, bool]:
    """From the output of `git describe --dirty`."""
    return description.removesuffix("-dirty"), description.endswith("-dirty")


def _has_edits(folder: Path) -> bool:
    """DVC itself writes to its lock and to .gitignore."""
    paths = (".", ":!*dvc.lock", ":!*.gitignore")
    return bool(_git(folder, "status", "--porcelain", "--untracked-files=no", "--", *paths))


def _git(root: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    except FileNotFoundError:
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""
