"""The user's functions that a config names: designs, poolings, measures and a metric."""

from collections.abc import Iterable, Mapping
from typing import Any

from stillgraph.files import Json
from stillgraph.user_code import Function, find
from stillgraph.user_functions import OF_ENCODERS, paths_in

SEARCHED = "searched_functions"
# The keys of a config that may hold one.
KEYS = (*(f"model.{role.setting}" for role in OF_ENCODERS), "metric", "measures")


def function_paths(config: Json, models: Iterable[Json] = ()) -> dict[str, str]:
    """Each import path with its setting, in the config and in further models. None is imported."""
    metric = config.get("metric", "default")
    values = [
        (SEARCHED, config.get(SEARCHED)),
        ("metric", config["dataset"].get("metric") if metric == "default" else metric),
        ("measure", config.get("measures")),
    ]
    for model in (config["model"], *models):
        values += [(role.setting, model.get(role.setting)) for role in OF_ENCODERS]
    return dict(sorted({path: key for key, value in values for path in paths_in(value)}.items()))


def imported_functions(paths: Mapping[str, str]) -> list[Function]:
    return [Function(setting, path, find(path, setting)) for path, setting in paths.items()]


def searched_functions(model: Mapping[Any, Any], ranges: Mapping[str, str]) -> list[str]:
    """An override that gives every trial all the functions among which its study chooses, so that
    each has the study's fingerprint. There is none if the study chooses among no functions."""
    values = [
        (model.get(role.setting), ranges[key])
        for role in OF_ENCODERS
        if (key := f"model.{role.setting}") in ranges
    ]
    paths = sorted(set(paths_in(values)))
    return [f"{SEARCHED}={paths}"] if paths else []
