"""The names that the user wants in print, from `names:` in a YAML file."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import yaml

from stillgraph.errors import StillgraphError
from stillgraph.report.results import PLUGGABLE, Result, is_import_path
from stillgraph.tasks.metric import Metric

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
    """A function of the user's that has no display name goes by its own, if nothing else does."""
    parts = {result.part(key) for result in results for key in PLUGGABLE}
    used = {name for result in results for name in (result.model, *result.measures)} | parts
    short = {name: name.rpartition(".")[2] for name in used}
    counts = Counter(short.values())
    models = {result.model for result in results}
    plain = {
        name: short[name]
        for name in used - models
        if is_import_path(name) and counts[short[name]] == 1 and "+" not in name
    }
    return [
        replace(result, names=plain | dict(names), metric=_titled(result.metric, names))
        for result in results
    ]


def _titled(metric: Metric, names: Mapping[str, str]) -> Metric:
    return replace(metric, title=names.get(metric.name, metric.title))
