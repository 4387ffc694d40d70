"""Hand a command line to Hydra, and turn the stack's errors into plain messages."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stillgraph.errors import StillgraphError
from stillgraph.experiments import schema
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.launching import jobs, search_path
from stillgraph.experiments.launching.dumps import Refusal
from stillgraph.experiments.launching.multirun import PacedSweeper
from stillgraph.experiments.launching.quoting import quote_where_needed
from stillgraph.experiments.launching.shared_keys import left_to_the_jobs
from stillgraph.experiments.launching.workers import in_the_workspace, trials_at_once
from stillgraph.experiments.overrides import concealed_override
from stillgraph.files import conf_dir
from stillgraph.tasks import TASKS, Classification
from stillgraph.tasks.links import LINKS
from stillgraph.tasks.metric import any_metric

_ALLOWED = ["logging.*", "stillgraph.experiments.launching.dumps.KeepOtherDumps"]


def _run_job(config: DictConfig) -> float:
    try:
        with in_the_workspace(), explained_store_errors("mlflow_experiment"):
            return jobs.run_job(config)
    except (StillgraphError, OSError) as error:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            raise  # the other jobs go on, and Hydra's line says which one failed
        raise Refusal(str(error)) from error


_TASKS: dict[str, Callable[[DictConfig], object]] = {"run": _run_job, "search": jobs.trial_job}


def register(studies: bool = True) -> None:
    """Tell Hydra of the schema, the sweepers and the resolvers, before it composes a config.

    Without `studies`, the sweeper of a search is left out, and Optuna is not imported.
    """
    schema.register()
    search_path.register()
    Plugins.instance().register(PacedSweeper)
    if studies:
        from stillgraph.experiments.launching.sweeper import StudySweeper

        Plugins.instance().register(StudySweeper)
    OmegaConf.register_resolver("trials_at_once", trials_at_once, replace=True)
    OmegaConf.register_resolver("metric_direction", _metric_direction, replace=True)


def _metric_direction(*, _root_: DictConfig) -> str:
    """The default of `hydra.sweeper.direction`. `Settings` explains what is wrong with a name."""
    name = OmegaConf.select(_root_, "metric")
    if name == "default" and OmegaConf.select(_root_, "model.encoder") != LINKS:
        task = TASKS.get(OmegaConf.select(_root_, "dataset.problem"), Classification)
        name = OmegaConf.select(_root_, "dataset.metric") or task.default_metric
    with suppress(StillgraphError):
        return any_metric(name).direction
    return "maximize"


def launch(command: str, arguments: list[str], task: Callable[..., object] | None = None) -> None:
    """A `task` takes the place of the command's own job."""
    register(studies=command == "search")
    decorate = hydra.main(str(conf_dir()), command, execution_whitelist=_ALLOWED)
    main = decorate(task or _TASKS[command])
    arguments = [concealed_override(quote_where_needed(argument)) for argument in arguments]
    line = [f"stillgraph {command}", *left_to_the_jobs(arguments)]
    with _command_line(line), explained_store_errors("mlflow_experiment"):
        try:
            if command == "search":
                _refuse_unsearchable(arguments)
            with explained_config_errors(command):
                main()
        except Refusal as refusal:
            raise StillgraphError(str(refusal)) from refusal
        except ValueError as error:  # how `logging` reports a log file that it cannot open
            if "configure handler" not in str(error) or not isinstance(error.__cause__, OSError):
                raise
            raise StillgraphError(
                f"cannot write the job's log: {error.__cause__}; choose another folder with "
                "hydra.run.dir"
            ) from None


@contextmanager
def explained_config_errors(command: str) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise StillgraphError(explain(error, command)) from error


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


def _refuse_unsearchable(arguments: list[str]) -> None:
    """Hydra leaves a swept group out of the config, so the sweeper could not even read its keys."""
    from stillgraph.experiments.study.space import check_searchable  # it imports Optuna

    for argument in arguments:
        if match := re.fullmatch(r"(dataset|model|readout|search|experiment)=.*,.*", argument):
            check_searchable(match[1])


def explain(error: Exception, command: str) -> str:
    text = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"unknown {group} {name!r}; choose one of {', '.join(error.options)}"
    if unknown := re.match(r"Could not override '(.+?)'", text):
        listing = f"`stillgraph {command} --cfg {'hydra' if 'hydra' in unknown[1] else 'job'}`"
        own = f"; to set one of your own class, write +{unknown[1]}" * unknown[1].startswith(
            "model."
        )
        return (
            f"unknown key {unknown[1]!r}; {listing} lists the keys, which depend on the model{own}"
        )
    if isinstance(error, OverrideParseException):
        key, _, value = str(error.override).partition("=")
        example = shlex.quote('{}="{}"'.format(key, value or "value"))
        return (
            f"cannot read {error.override!r}; write key=value, and quote a value that has "
            f"brackets or other signs, as in {example}"
        )
    if "requires --multirun" in text:
        return f"{text.splitlines()[0].rstrip('.')}; add -m to run each value, or use `search`"
    if "Ambiguous value" in text:
        return f"{text.splitlines()[0]}; add -m to run each value, or write a list as [a,b]"
    if unknown := re.search(r"In '(.+?)': ConfigKeyError.*full_key: (\S+)", text, re.DOTALL):
        return (
            f"unknown key {unknown[2]!r} in {unknown[1]}.yaml; remove it, or check its spelling "
            f"against `stillgraph {command} --cfg job`"
        )
    causes = [text, *([str(error.__cause__)] if error.__cause__ else [])]
    return ": ".join(
        cause.strip().splitlines()[0].rstrip(".:") for cause in causes if cause.strip()
    )
