"""The stages of a DVC pipeline, with the values of params.yaml filled in."""

import os
import shlex
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import yaml

from stillgraph.addresses import without_passwords
from stillgraph.errors import StillgraphError
from stillgraph.experiments.overrides import holds_password
from stillgraph.files import Json


@dataclass(frozen=True)
class Stage:
    name: str
    command: str  # the first, if it has several
    dependencies: list[Path]  # absolute

    @property
    def arguments(self) -> list[str]:
        """The words that follow `stillgraph`, such as `fetch cora`."""
        words = shell_words(self.command)
        for position, word in enumerate(words[:-1]):
            if Path(word).name == "stillgraph":
                return words[position + 1 :]
        raise StillgraphError("it depends on a fingerprint, but runs no stillgraph command")


def shell_words(text: str) -> list[str]:
    try:
        return [os.path.expandvars(word) for word in shlex.split(text)]
    except ValueError as error:
        raise StillgraphError(f"cannot read the overrides: {error}; mend params.yaml") from None


def refuse_passwords(text: str) -> None:
    if without_passwords(text) != text or any(map(holds_password, shell_words(text))):
        raise StillgraphError(
            "params.yaml holds a password, which DVC would copy to dvc.lock; put the address in "
            "an environment variable instead, such as STILLGRAPH_STORAGE for Optuna's storage"
        )


def read_params(path: Path) -> Json:
    try:
        return dict(yaml.safe_load(path.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError):
        raise StillgraphError(f"{path} is not valid YAML with a key on each line") from None


def listed_studies(path: Path) -> list[tuple[str, str]]:
    """The dataset of each study in a params.yaml, and its model, design or pooling."""
    params = read_params(path)
    if not params.keys() >= {"node", "graph"}:
        raise StillgraphError(f"{path} must list datasets and models under node and graph")
    studies: list[tuple[str, str]] = []
    for task, parts in (("node", "designs"), ("graph", "poolings"), ("series", None)):
        models = _listed(params, f"{task}.models") + (_listed(params, parts) if parts else [])
        studies += product(_listed(params, f"{task}.datasets"), models)
    return list(dict.fromkeys(studies))


def listed_sweeps(path: Path) -> list[str]:
    """The name of the folder of each sweep in a params.yaml."""
    params = read_params(path)
    names = [f"{sweep}_{params.get('budget')}" for sweep in _listed(params, "sweeps")]
    for task, part in (("node", "design"), ("graph", "pooling")):
        keys = (f"{task}.datasets", f"{part}s", f"{part}_sweeps")
        names += map("-".join, product(*(_listed(params, key) for key in keys)))
    return names


def _listed(params: Json, key: str) -> list[str]:
    """A key that is absent lists nothing."""
    group, _, name = key.rpartition(".")
    values = params.get(group, {}) if group else params
    found = values.get(name, []) if isinstance(values, dict) else None
    if not isinstance(found, list):
        raise StillgraphError(f"{key} in params.yaml is no list; write it as [a, b], or as []")
    return list(map(str, found))


def read_stages(pipeline: Path) -> list[Stage]:
    from dvc.repo import Repo  # it is slow to import

    with Repo() as repo:
        return [
            Stage(
                stage.name,
                stage.cmd if isinstance(stage.cmd, str) else stage.cmd[0],
                [Path(dependency.fs_path).resolve() for dependency in stage.deps],
            )
            for stage in repo.stage.load_all(str(pipeline))
        ]
