"""In a command with several models, an override reaches only those that have its key."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from stillgraph import user_code
from stillgraph.files import Json
from stillgraph.models.catalog import BASELINES, ENCODERS


def for_each_model(
    jobs: Sequence[Sequence[str]], compose: Callable[[list[str]], DictConfig]
) -> list[list[str]]:
    """Each job without the overrides that only other jobs' models take, and no job twice.

    An override that no model takes stays, so that it is refused as it would be for one model.
    """

    @cache
    def defaults(*choices: str) -> Json:
        return cast(Json, OmegaConf.to_container(compose(list(choices)).model))

    if len({line for job in jobs for line in job if _key(line) == "model"}) < 2:
        return [list(job) for job in jobs]
    offers = []
    for job in jobs:
        model = defaults(*(line for line in job if _key(line) in ("model", "experiment")))
        arguments = _own_arguments(model, job)
        offers.append({line: _as_taken(line, model, arguments) for line in job})
    taken = {_key(line) for offer in offers for line, form in offer.items() if form}
    kept = (
        tuple(form or line for line, form in offer.items() if form or _key(line) not in taken)
        for offer in offers
    )
    return [list(job) for job in dict.fromkeys(kept)]


def left_to_the_jobs(arguments: list[str]) -> list[str]:
    """If `model` is swept, the multirun's own config has no model, and would refuse its keys.
    Hydra leaves sweeps to the jobs, so each such key becomes a sweep of one value."""
    if not any(_key(line) == "model" and _is_sweep(line) for line in arguments):
        return arguments
    return [
        "{}=choice({})".format(*line.split("=", 1))
        if line.startswith("model.") and line.partition("=")[2] and not _is_sweep(line)
        else line
        for line in arguments
    ]


def has_ridge_readout(encoder: str) -> bool:
    return encoder not in BASELINES and encoder != "auto"


def _as_taken(line: str, model: Json, arguments: set[str] | None) -> str | None:
    """The override as this model takes it, or None. `arguments` are those of a user's class."""
    group, _, name = _key(line).lstrip("+~").partition(".")
    name = name.partition(".")[0]
    if group == "readout":
        takes = has_ridge_readout(model["encoder"])
    elif group != "model" or not name:
        takes = True
    elif name == "encoder":
        takes = model["encoder"] not in ENCODERS | BASELINES
    elif line.startswith("+model."):
        takes = arguments is not None
    elif name in ("reservoir", "radius") and model.get("reservoir") == "none":
        takes = False  # with a reservoir, the baseline would be another GESN
    elif name not in model and name in (arguments or ()):
        return f"++{line.lstrip('+')}"
    else:
        takes = name in model
    return line if takes else None


def _own_arguments(model: Json, job: Sequence[str]) -> set[str] | None:
    """Those of the user's class, or None for a built-in model."""
    key = "module" if model["encoder"] == "torch" else "encoder"
    if key == "encoder" and model[key] in ENCODERS | BASELINES:
        return None
    path = dict(line.partition("=")[::2] for line in job).get(f"model.{key}") or model[key]
    with suppress(ValueError):  # the job's own check says what is wrong with the path
        return set(inspect.signature(user_code.find(path, f"model.{key}")).parameters)
    return set()


def _key(line: str) -> str:
    return line.partition("=")[0]


def _is_sweep(line: str) -> bool:
    with suppress(HydraException):  # Hydra will say what it cannot read
        return OverridesParser.create().parse_overrides([line])[0].is_sweep_override()
    return False
