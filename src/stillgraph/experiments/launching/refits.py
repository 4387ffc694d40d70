"""The final fits of a run or a study, in this process or as a job on the cluster."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import cast

from hydra_plugins.hydra_submitit_launcher.submitit_launcher import BaseSubmititLauncher
from omegaconf import DictConfig

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.scoring import Evaluation, evaluate
from stillgraph.experiments.launching.cluster import WorkerDied, run_jobs
from stillgraph.experiments.launching.workers import check_source, in_the_workspace, value_of
from stillgraph.experiments.settings import Settings
from stillgraph.resources import limited_threads, threads_per_job


@dataclass(frozen=True)
class Refit:
    candidates: list[Candidate]
    evaluation: Evaluation
    threads: int
    source: str  # a hash of the code, versions and data that computed it


def refit(settings: Settings, candidates: list[Candidate], jobs: int = 1) -> Refit:
    """Fit each split's candidate with every seed, as one of `jobs` processes on this machine."""
    benchmark, threads = settings.benchmark(), threads_per_job(settings["threads"], jobs)
    with limited_threads(threads):
        seeds = [settings["seed"] + i for i in range(settings["n_seeds"])]
        how = (settings.metric, seeds, settings["device"], settings["measures"])
        most = (settings.values.get("search") or {}).get("measured_values")
        result = evaluate(candidates, benchmark.dataset, benchmark.splits, *how, most)
    return Refit(candidates, result, threads, settings.source)


def refit_in_a_job(
    launcher: BaseSubmititLauncher,
    overrides: Sequence[str],
    settings: Settings,
    candidates: list[Candidate],
) -> Refit:
    """The driver may be on a login node, with no GPU and little memory."""
    launcher = copy(launcher)
    launcher.task_function = partial(_job, settings, candidates)
    for _ in range(3):  # a worker may just have been pre-empted
        (returned,) = run_jobs(launcher, [[*overrides, "hydra.sweep.subdir=refits"]], 0)
        with suppress(WorkerDied):
            done = cast(Refit, value_of(returned))
            check_source(done.source, settings)
            return done
    raise StillgraphError(
        "the job of the final refits was killed 3 times; raise hydra.launcher.mem_gb or "
        "hydra.launcher.timeout_min, and run the search again, which keeps its trials"
    )


def _job(settings: Settings, candidates: list[Candidate], _: DictConfig) -> Refit:
    with in_the_workspace():
        return refit(settings, candidates)
