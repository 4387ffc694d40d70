"""Jobs that run through submitit. Each one ends on its own, and none outlives its driver."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import submitit
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import BaseSubmititLauncher
from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError

from stillgraph.errors import StillgraphError
from stillgraph.experiments._compat import submit

# The starts of the variables that a user or a site sets, and that say nothing of an enclosing job.
_USERS_OWN = (
    "SBATCH_",
    "SLURM_ACCOUNT",
    "SLURM_CLUSTERS",
    "SLURM_CONF",
    "SLURM_JWT",
    "SLURM_PARTITION",
    "SLURM_QOS",
    "SLURM_RESERVATION",
)


class WorkerDied(StillgraphError):
    def __init__(self, cause: str = "a worker was killed, perhaps for its memory or its time"):
        super().__init__(cause)


def run_jobs(
    launcher: BaseSubmititLauncher, jobs: Sequence[Sequence[str]], first: int
) -> list[JobReturn]:
    """A job that dies fails with `WorkerDied`, and the others go on."""
    assert launcher.config is not None
    sweep = launcher.config.hydra.sweep
    Path(sweep.dir).mkdir(parents=True, exist_ok=True)
    if "mode" in sweep:
        Path(sweep.dir).chmod(int(str(sweep.mode), 8))
    try:
        with _outside_any_job():
            handles = submit(launcher, jobs, first)
    except (FailedJobError, FailedSubmissionError, RuntimeError) as error:
        raise _not_run(str(error).strip().partition("\n")[0]) from None
    try:
        return [_wait(handle, job) for handle, job in zip(handles, jobs, strict=True)]
    finally:
        for handle in handles:
            if not handle.paths.result_pickle.exists():  # Slurm may requeue even a dead one
                with suppress(OSError):
                    handle.cancel(check=False)


def _wait(handle: submitit.Job[JobReturn], overrides: Sequence[str]) -> JobReturn:
    try:
        return handle.results()[0]
    except UncompletedJobError as error:
        if isinstance(error, FailedJobError) and "Job not requeued" not in str(error):
            raise _not_run(f"job {handle.job_id} failed, as {handle.paths.stderr} shows") from None
    dead = JobReturn(overrides=list(overrides), status=JobStatus.FAILED)
    dead.return_value = WorkerDied()
    return dead


def _not_run(cause: str) -> StillgraphError:
    return StillgraphError(
        f"Slurm could not run the jobs: {cause}; check hydra.launcher's settings"
    )


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """A driver that is itself a Slurm job must not pass its memory, CPUs and tasks on."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(_USERS_OWN)}
    with submitit.helpers.clean_env():
        os.environ.update(kept)
        yield
