"""The stages of a DVC pipeline, with the values of params.yaml filled in."""

import os
import shlex
from dataclasses import dataclass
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
    """The dataset and model of each study in a params.yaml."""
    try:
        params: Json = {"series": {"datasets": []}} | read_params(path)
        tasks = [params[task] for task in ("node", "graph", "series")]
        return [(d, m) for task in tasks for d in task["datasets"] for m in task["models"]]
    except (KeyError, TypeError):
        raise StillgraphError(
            f"{path} must list datasets and models under node and graph"
        ) from None


def read_stages(pipeline: Path) -> list[Stage]:
    try:
        from dvc.repo import Repo
    except ModuleNotFoundError:
        raise StillgraphError(
            "DVC is not installed beside stillgraph; install stillgraph's extra `pipeline`"
        ) from None
    with Repo() as repo:
        return [
            Stage(
                stage.name,
                stage.cmd if isinstance(stage.cmd, str) else stage.cmd[0],
                [Path(dependency.fs_path).resolve() for dependency in stage.deps],
            )
            for stage in repo.stage.load_all(str(pipeline))
        ]
