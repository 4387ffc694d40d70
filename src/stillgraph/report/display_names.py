"""The names that the user wants in print, from `names:` in a YAML file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import yaml

from stillgraph.errors import StillgraphError
from stillgraph.report.results import Result

_EXAMPLE = "write them as in `names: {ideas.pairs: Pairs, cora: Cora}`"


def read_names(path: Path | None, *, required: bool = False) -> dict[str, str]:
    if path is None:
        return {}
    try:  # this loader keeps `no` and `1.10` as they are written
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except FileNotFoundError:
        raise StillgraphError(f"{path} does not exist; name a YAML file") from None
    except yaml.YAMLError:
        raise StillgraphError(f"{path} is not valid YAML with a key on each line") from None
    names = content.get("names") if isinstance(content, dict) else None
    if names is None and required:
        raise StillgraphError(f"{path} has no display names; {_EXAMPLE}")
    if names in (None, "", "null", "~"):
        return {}
    if not isinstance(names, dict) or not all(isinstance(n, str) and n for n in names.values()):
        raise StillgraphError(f"each of the names in {path} must be one text; {_EXAMPLE}")
    return names


def with_names(results: list[Result], names: Mapping[str, str]) -> list[Result]:
    return [replace(result, names=names) for result in results]
