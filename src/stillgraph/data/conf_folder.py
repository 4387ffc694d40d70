"""The user's own conf/ folder: which of its files count, and reading them without Hydra."""

import logging
import os
import re
from functools import cache
from pathlib import Path

import yaml

from stillgraph.errors import StillgraphError
from stillgraph.files import Json, conf_dir

log = logging.getLogger(__name__)

# The groups that a user's folder adds to. Anything else in it may be another project's.
GROUPS = ("dataset", "experiment", "model", "readout", "search")
FORMS = {"files", "pyg"}  # the datasets that the command line fills in


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number and 2020-01-01 as text, as Hydra does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def project_dir() -> Path:
    """The current folder, but for an image, whose project lies apart from its workspace."""
    return Path(os.environ.get("STILLGRAPH_PROJECT", "")).absolute()


def own_conf_dir() -> Path:
    return project_dir() / "conf"


def option_names(group: str) -> list[str]:
    """The group's packaged files, and those that the current folder's conf/ adds."""
    return sorted(_stems(conf_dir() / group) | _stems(own_conf_dir() / group))


def dataset_names() -> list[str]:
    """The packaged datasets, without the blank forms."""
    return sorted(_stems(conf_dir() / "dataset") - FORMS)


def own_dataset_names() -> list[str]:
    """Those that the current folder's conf/ adds."""
    return sorted(_stems(own_conf_dir() / "dataset") - _stems(conf_dir() / "dataset"))


def _stems(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("*.yaml")}


def parse_yaml(text: str | bytes, origin: object) -> object:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        mark = getattr(error, "problem_mark", None)
        place = f" in line {mark.line + 1}" if mark else ""
        raise StillgraphError(f"{origin} is not valid YAML: {cause}{place}; mend it") from None


def read_config(path: Path) -> Json:
    content = parse_yaml(path.read_bytes(), path)
    if not isinstance(content, dict | None):
        raise StillgraphError(f"{path} holds no keys; write a `key: value` on each line")
    return content or {}


def adds(folder: Path, file: str) -> bool:
    """Whether `file`, such as `model/hops.yaml`, is in the folder and has a name of its own."""
    in_a_group = file.partition("/")[0] in GROUPS
    return in_a_group and (folder / file).is_file() and not (conf_dir() / file).is_file()


def replaces(folder: Path, file: str) -> bool:
    """Whether the folder holds an edited copy of the packaged `file`.

    Another project's `dataset/cora.yaml` is told from a copy by the keys that it lacks.
    """
    own, packaged = folder / file, conf_dir() / file
    if not (own.is_file() and packaged.is_file()) or own.read_bytes() == packaged.read_bytes():
        return False
    keys = read_config(own)
    if file.startswith("dataset/"):
        lacking = [] if keys.keys() & {"reader", "loader"} else ["reader"]
    else:
        lacking = [key for key in read_config(packaged) if key not in keys]
    _say_which_is_used(own, ", ".join(lacking))
    return not lacking


@cache  # Hydra asks many times
def _say_which_is_used(own: Path, lacking: str) -> None:
    if lacking:
        log.warning(
            "%s is not used: it has the name of a packaged file, but lacks the key(s) %s. To "
            "extend the packaged file, rename yours and list `%s` in its defaults.",
            *(own, lacking, own.stem),
        )
    else:
        log.warning("%s is used in place of the packaged file of that name.", own)


def find_config(folder: Path, file: str) -> Path:
    """The user's `file` if it counts, and otherwise the packaged one, which may not exist."""
    return (folder if adds(folder, file) or replaces(folder, file) else conf_dir()) / file


def extended(folder: Path, group: str, name: str, children: tuple[Path, ...] = ()) -> Json:
    """A file's keys, merged in order with those of its group's files in its `defaults` list."""
    path = find_config(folder, f"{group}/{name.removesuffix('.yaml')}.yaml")
    if path in children:
        raise StillgraphError(
            f"{path} extends itself through `defaults`; give it another name than the file "
            "that it extends"
        )
    if children and not path.is_file():
        raise StillgraphError(
            f"{children[-1]} lists {name!r} in `defaults`, but there is no such {group}; "
            f"name a file of conf/{group}/"
        )
    own = read_config(path)
    defaults = own.pop("defaults", [])
    if not isinstance(defaults, list):
        raise StillgraphError(f"`defaults` in {path} is not a list; write it as [{defaults}]")
    merged: Json = {}
    for entry in defaults if "_self_" in defaults else [*defaults, "_self_"]:
        base = str(entry).partition("@")[0].removeprefix(f"/{group}/")
        if entry == "_self_":
            merged = merge(merged, own)
        elif isinstance(entry, str) and not base.startswith("/"):  # or it is of another group
            merged = merge(merged, extended(folder, group, base, (*children, path)))
    return merged


def merge(base: Json, changes: Json) -> Json:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged
