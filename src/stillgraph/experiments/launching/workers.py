"""How many jobs a launcher runs at once, and what becomes of a batch of trials."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, chdir, redirect_stderr
from pathlib import Path
from typing import cast

from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import BaseSubmititLauncher
from joblib import cpu_count
from joblib.externals.loky.process_executor import TerminatedWorkerError
from omegaconf import DictConfig

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments.failures import is_disk_full
from stillgraph.experiments.launching.cluster import WorkerDied, run_jobs
from stillgraph.experiments.provenance import hashed
from stillgraph.experiments.settings import Settings
from stillgraph.files import read_json, write_json

HydraSettings = HydraConf | DictConfig


def in_the_workspace() -> AbstractContextManager[None]:
    """`hydra.job.chdir` starts a job in its output folder. The stores, the data and the user's
    relative paths belong to the folder in which the command was given."""
    return chdir(HydraConfig.get().runtime.cwd)


def launcher_kind(hydra: HydraSettings) -> str:
    """Such as `basic`, `joblib` or `slurm`, whichever preset chose it."""
    return str(hydra.launcher._target_).rpartition(".")[2].removesuffix("Launcher").lower()


def launcher_workers(hydra: HydraSettings) -> int:
    """How many processes Hydra's launcher starts on this machine."""
    if launcher_kind(hydra) != "joblib":
        return 1
    asked = hydra.launcher.n_jobs
    return asked if asked > 0 else max(1, cpu_count() + 1 + asked)


def trials_at_once(*, _root_: DictConfig) -> int:
    """The default of `hydra.sweeper.n_jobs`: enough to keep a preset's workers busy."""
    hydra = _root_.hydra
    preset = hydra.runtime.choices.get("hydra/launcher")
    if preset == "slurm":
        return hydra.launcher.array_parallelism
    return launcher_workers(hydra) if preset == "parallel" else 1


def run_trials(
    launcher: Launcher, settings: Settings, in_batches: bool, jobs: list[list[str]], first: int
) -> Iterator[TrialRecord | str]:
    """Yield each trial's outcome. Its checkpoint is deleted when the caller asks for the next one,
    by which time the study holds the record."""
    for outcome in run_batch(launcher, jobs, first):
        if not isinstance(outcome, str):
            check_source(outcome.source, settings)
        yield outcome
        if in_batches and not isinstance(outcome, str):
            TrialCheckpoint(Settings(outcome.config), outcome.splits).discard()


def check_source(source: str | None, settings: Settings) -> None:
    if source != settings.source:
        raise StillgraphError(
            "a worker has other code, versions or data than this study began with; "
            "run the search again"
        )


def run_batch(
    launcher: Launcher, jobs: Sequence[Sequence[str]], first: int
) -> list[TrialRecord | str]:
    """Each trial's record, or why it failed."""
    outcomes = _attempt(launcher, jobs, first)
    for i, job in enumerate(jobs):
        for _ in range(2):  # alone, a trial that kills its worker takes no other with it
            if isinstance(outcomes[i], WorkerDied):
                (outcomes[i],) = _attempt(launcher, [job], first + i)
    return [f"{o}, in 3 attempts" if isinstance(o, WorkerDied) else o for o in outcomes]


def _attempt(
    launcher: Launcher, jobs: Sequence[Sequence[str]], first: int
) -> list[TrialRecord | str | WorkerDied]:
    try:
        return [_outcome(returned) for returned in launch(launcher, jobs, first)]
    except WorkerDied as error:  # joblib loses the whole batch with one worker
        return [error] * len(jobs)


def launch(launcher: Launcher, jobs: Sequence[Sequence[str]], first: int) -> Sequence[JobReturn]:
    if isinstance(launcher, BaseSubmititLauncher):
        return run_jobs(launcher, jobs, first)
    try:
        return launcher.launch(jobs, first)
    except TerminatedWorkerError:
        raise WorkerDied from None


def value_of(returned: JobReturn) -> object:
    """What the job returned. Raises what it raised, without Hydra's own announcement."""
    with redirect_stderr(io.StringIO()):
        return returned.return_value


def _outcome(returned: JobReturn) -> TrialRecord | str | WorkerDied:
    try:
        record = cast(TrialRecord, value_of(returned))
    except WorkerDied as error:
        return error
    except StillgraphError as error:
        return str(error)
    except Exception as error:
        if is_disk_full(error):
            raise  # no fault of the trial's, which a rerun takes up again
        return f"{type(error).__name__}: {error}"
    scores = [score for split in (*record.train, *record.val) for score in split]
    return record if all(map(math.isfinite, scores)) else f"its {record.objective.title} is NaN"


class TrialCheckpoint:
    """A finished trial on disk. The launcher hands over only whole batches, and a driver that is
    killed meanwhile would otherwise lose it."""

    def __init__(self, settings: Settings, splits: list[int] | None) -> None:
        key = hashed([settings.values, settings.source, splits])[:32]
        self._path = Path(".stillgraph/trials", f"{key}.json")

    def load(self) -> TrialRecord | None:
        try:
            return TrialRecord(**read_json(self._path, "study", ""))
        except (StillgraphError, TypeError):
            return None

    def save(self, record: TrialRecord) -> None:
        if math.isfinite(float(record)):
            write_json(self._path, "study", vars(record))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
