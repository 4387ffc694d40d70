"""Hand a command line to Hydra, and turn the stack's errors into plain messages."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from stillgraph.errors import StillgraphError
from stillgraph.experiments._compat import register_plugin
from stillgraph.experiments.launching import jobs, schema
from stillgraph.experiments.launching.multirun import PacedSweeper
from stillgraph.experiments.launching.sweeper import StudySweeper
from stillgraph.experiments.study import storage
from stillgraph.experiments.study.space import check_searchable
from stillgraph.experiments.tracking.store import explained_store_errors
from stillgraph.files import conf_dir


class _Refusal(BaseException):
    """Carries bad input past Hydra, which adds a line of its own to any `Exception`."""


def _run_job(config: DictConfig) -> float:
    try:
        with explained_store_errors():
            return jobs.run_job(config)
    except (StillgraphError, OSError) as error:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            raise  # the other jobs go on, and Hydra's line says which one failed
        raise _Refusal(str(error)) from error


_TASKS: dict[str, Callable[[DictConfig], Any]] = {"run": _run_job, "search": jobs.trial_job}


def launch(command: str, arguments: list[str]) -> None:
    schema.register()
    register_plugin(PacedSweeper, "stillgraph.experiments.multirun.PacedSweeper")
    register_plugin(StudySweeper, "stillgraph.experiments.sweeper.StudySweeper")
    main = hydra.main(str(conf_dir()), command, execution_whitelist=["logging.*"])(_TASKS[command])
    arguments = [storage.hide_in_override(argument) for argument in arguments]
    with _command_line([f"stillgraph {command}", *arguments]), explained_store_errors():
        try:
            if command == "search":
                _refuse_group_sweeps(arguments)
            main()
        except _Refusal as refusal:
            raise StillgraphError(str(refusal)) from refusal
        except (HydraException, OmegaConfBaseException) as error:
            raise StillgraphError(_explain(error, command)) from error


@contextmanager
def _command_line(argv: list[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, and prints its own report of an error unless told to raise it."""
    before, had = sys.argv, "HYDRA_FULL_ERROR" in os.environ
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = argv, "1"
    try:
        yield
    finally:
        sys.argv = before
        if not had:
            del os.environ["HYDRA_FULL_ERROR"]


def _refuse_group_sweeps(arguments: list[str]) -> None:
    """Hydra leaves a swept group out of the config, so the sweeper could not even read its keys."""
    for argument in arguments:
        if match := re.fullmatch(r"(dataset|model|readout|search|experiment)=.*,.*", argument):
            check_searchable(match[1])


def _explain(error: Exception, command: str) -> str:
    text = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"unknown {group} {name!r}; choose one of {', '.join(error.options)}"
    if unknown := re.match(r"Could not override '(.+?)'", text):
        listing = f"`stillgraph {command} --cfg {'hydra' if 'hydra' in unknown[1] else 'job'}`"
        return f"unknown key {unknown[1]!r}; {listing} lists the keys, which depend on the model"
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}; write key=value, and quote a value that has spaces"
    if "Ambiguous value" in text:
        return f"{text.splitlines()[0]}; add -m to run each value, or write a list as [a,b]"
    causes = [text, *([str(error.__cause__)] if error.__cause__ else [])]
    return ": ".join(
        cause.strip().splitlines()[0].rstrip(".:") for cause in causes if cause.strip()
    )
