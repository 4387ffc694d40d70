"""Which code, in which versions, produced a result."""

import hashlib
import json
import os
import platform
import shlex
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.conf import HydraConf
from omegaconf import DictConfig

from stillgraph.files import PACKAGE, checkout
from stillgraph.user_code import source_fingerprint

if TYPE_CHECKING:
    from stillgraph.evaluation.candidate import Candidate

_PACKAGES = (
    "stillgraph torch torch-geometric numpy scipy scikit-learn hydra-core hydra-optuna-sweeper "
    "optuna mlflow"
)
# The packages that a trial's numbers can depend on. dvc.yaml lists the same ones.
_COMPUTING = (
    "data",
    "encoders",
    "evaluation",
    "experiments",
    "graph",
    "measures",
    "models",
    "readout",
    "tasks",
)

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
)


def command(hydra: HydraConf | DictConfig) -> str:
    """The command line that repeats a job or a search, from Hydra's own config."""
    given = [*hydra.overrides.task, *hydra.overrides.hydra]
    kept = [override for override in given if not override.lstrip("+~").startswith(_PLACES)]
    return shlex.join(["stillgraph", str(hydra.job.config_name), *kept])


@cache
def versions() -> dict[str, str]:
    found = {name: metadata.version(name) for name in _PACKAGES.split()}
    return {"python": platform.python_version(), **found}


@cache
def code_fingerprint() -> str:
    sha = hashlib.sha256()
    for folder in _COMPUTING:
        for path in sorted((PACKAGE / folder).rglob("*.py")):
            sha.update(path.relative_to(PACKAGE).as_posix().encode() + path.read_bytes())
    return sha.hexdigest()


def model_fingerprint(candidate: "Candidate", own_files: str | None) -> str:
    """`code_fingerprint`, extended to the source of the user's class if there is one."""
    if (code := candidate.user_code) is None:
        return code_fingerprint()
    return hashlib.sha256((code_fingerprint() + source_fingerprint(code)).encode()).hexdigest()


def source(data_fingerprint: str, code: str) -> str:
    parts = [data_fingerprint, code, versions()]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def git_state() -> dict[str, str]:
    """stillgraph's own commit: the checkout's, the one that pip installed from, or the image's."""
    root = checkout()
    if root is not None and (root / ".git").exists():
        commit = _git(root, "rev-parse", "HEAD")
        changed = _git(
            root, "status", "--porcelain", "--untracked-files=no", "--", ".", ":!*dvc.lock"
        )
    else:
        origin = json.loads(
            metadata.distribution("stillgraph").read_text("direct_url.json") or "{}"
        )
        commit, changed = origin.get("vcs_info", {}).get("commit_id"), ""
        commit = commit or os.environ.get("STILLGRAPH_COMMIT", "")
    return {"commit": commit or "unknown", "dirty": str(bool(changed)).lower()}


def _git(root: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    except FileNotFoundError:
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""
