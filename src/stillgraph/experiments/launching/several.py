"""The studies that `stillgraph search dataset=a,b model=x,y` stands for."""

import argparse
import re
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from hydra import compose, initialize_config_dir
from omegaconf import DictConfig

from stillgraph.experiments.launching.launch import explained_config_errors, register
from stillgraph.experiments.launching.quoting import quote_where_needed, quoted
from stillgraph.experiments.launching.shared_keys import for_each_model
from stillgraph.files import conf_dir

# A study has one value of each. They are in the order of the studies' subfolders.
_AXES = ("dataset", "model", "model.encoder", "model.module")
_NAMES = r"[\w./-]+(?:,[\w./-]+)+"
_FOLDER = r"(hydra\.(?:sweep|run)\.dir=.*?)(['\"]?)"


@dataclass(frozen=True)
class StudyCommand:
    name: str  # such as `cora/gesn`, which is also its subfolder
    arguments: list[str]


def studies_of(arguments: list[str]) -> list[StudyCommand]:
    """A study for each dataset and model, or none if the arguments list several of neither."""
    given = dict(argument.partition("=")[::2] for argument in arguments)
    several = [key for key in _AXES if re.fullmatch(_NAMES, given.get(key, ""))]
    axes = {key: dict.fromkeys(given[key].split(",")) for key in several}
    if not axes:
        return []
    register()
    composed = partial(_composed, _search_path(arguments))
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    jobs = for_each_model([_at(point, arguments) for point in points], composed)
    folder = []
    if not given.keys() & {"hydra.sweep.dir", "hydra.run.dir"}:
        overlay = [line for line in jobs[0] if line.startswith("experiment=")]
        folder = [f"hydra.sweep.dir={quoted(str(composed(overlay).hydra.sweep.dir))}"]
    studies = []
    for job in jobs:
        own = dict(argument.partition("=")[::2] for argument in job)
        name = "/".join(own[key] for key in axes if key in own)
        studies.append(StudyCommand(name, [_below(line, name) for line in [*job, *folder]]))
    return studies


def _at(point: dict[str, str], arguments: list[str]) -> list[str]:
    keys = [argument.partition("=")[0] for argument in arguments]
    return [
        f"{key}={point[key]}" if key in point else argument
        for key, argument in zip(keys, arguments, strict=True)
    ]


def _below(argument: str, name: str) -> str:
    folder = re.fullmatch(_FOLDER, argument)
    return f"{folder[1]}/{name}{folder[2]}" if folder else argument


def _search_path(arguments: list[str]) -> list[str]:
    """The overrides that tell Hydra where to find configs."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("-c", "--cfg")  # or `-c` would be short for `-cd`
    if folder := parser.parse_known_args(arguments)[0].config_dir:
        return [f"hydra.searchpath=[{quoted(f'file://{folder.absolute()}')}]"]
    return [line for line in arguments if line.startswith("hydra.searchpath=")]


def _composed(search_path: list[str], overrides: list[str]) -> DictConfig:
    lines = [quote_where_needed(line) for line in [*search_path, *overrides]]
    with explained_config_errors("search"), initialize_config_dir(str(conf_dir())):
        return compose("search", lines, return_hydra_config=True)
