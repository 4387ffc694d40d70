"""Links to the files that define each dataset and model of a DVC pipeline.

A stage's dependencies are fixed in dvc.yaml, but only a config knows which code of the user's it
runs. So a stage depends on a folder of links to those files, and DVC hashes what they point to.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from stillgraph import user_code
from stillgraph.errors import StillgraphError
from stillgraph.files import conf_dir

_CODE_KEYS = {"encoder", "module", "loader"}  # their values may be import paths
_IMPORT_PATH = re.compile(r"(?<![\w.{])[^\W\d]\w*(?:\.[^\W\d]\w*)+")  # but not a ${key.name}


def link_sources(folder: Path, datasets: list[str], models: list[str], overrides: str) -> None:
    """Fill `folder`/dataset/NAME and `folder`/model/NAME. What `overrides` names goes in each."""
    try:
        given = [word.lstrip("+").partition("=")[::2] for word in shlex.split(overrides)]
    except ValueError as error:
        raise StillgraphError(f"cannot read the overrides: {error}; mend params.yaml") from None
    for group, names in (("dataset", datasets), ("model", models)):
        own = [pair for pair in given if pair[0].startswith("dataset") == (group == "dataset")]
        for name in dict.fromkeys(names):
            if not _config_files(group, name):
                raise StillgraphError(
                    f"params.yaml lists the {group} {name!r}, but there is no "
                    f"conf/{group}/{name}.yaml; add that file, or mend the name"
                )
            _link(_sources([(group, name), *own]), folder / group / name)


def _sources(settings: list[tuple[str, str]]) -> list[Path]:
    """The config files that the settings choose, and the source of the code that either names."""
    configs: dict[Path, object] = {}
    for key, value in settings:
        _read_configs(key, value, configs)
    code = dict.fromkeys(_import_paths([*configs.values(), *({k: v} for k, v in settings)]))
    sources = [f for key, path in code for f in user_code.source_files(user_code.find(path, key))]
    return list(dict.fromkeys([*configs, *sources]))


def _config_files(group: str, name: str) -> list[Path]:
    """The packaged file and the user's own, as far as they exist."""
    file = f"{group}/{name.removesuffix('.yaml')}.yaml".lstrip("/")
    paths = (folder.resolve() / file for folder in (conf_dir(), Path("conf")))
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (any text may come)


def _read_configs(group: str, name: str, found: dict[Path, object]) -> None:
    """Add a file to `found`, and those that it takes its `defaults` from."""
    for path in _config_files(group, name):
        if path in found:
            continue
        try:
            found[path] = content = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            cause = " ".join(str(error).split())
            raise StillgraphError(f"{path} is not valid YAML: {cause}; mend it") from None
        defaults = content.get("defaults") if isinstance(content, dict) else None
        for entry in defaults if isinstance(defaults, list) else ():
            for words in entry.items() if isinstance(entry, dict) else [(entry,)]:
                # As in `gcn`, `/model/gcn@_here_` and `override /readout@_global_.readout: graph`.
                base = "/".join(str(word).rpartition(" ")[2].partition("@")[0] for word in words)
                inner, _, file = (base if base.startswith("/") else f"{group}/{base}").rpartition(
                    "/"
                )
                _read_configs(inner.lstrip("/"), file, found)


def _import_paths(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each with its key. A search space may name several, as in `choice(mine.A, mine.B)`."""
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _import_paths(item, str(inner))
    elif isinstance(value, list):
        for item in value:
            yield from _import_paths(item, key)
    elif isinstance(value, str) and key.rpartition(".")[2] in _CODE_KEYS:
        yield from ((key, path) for path in _IMPORT_PATH.findall(value))


def _link(files: Iterable[Path], folder: Path) -> None:
    """The links' names hold no path, so that every clone gets the same hash."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for number, file in enumerate(files):
        target = os.path.relpath(file.parent.resolve() / file.name, folder.resolve())
        (folder / f"{number}-{file.name}").symlink_to(target)
