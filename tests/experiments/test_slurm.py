"""Jobs through submitit: with its local executor, and with a script in the place of `sbatch`."""

import os
import signal
from pathlib import Path

import psutil
import pytest
import submitit
import torch
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import LocalLauncher
from omegaconf import OmegaConf
from servers import wait_for
from support import TINY, mlflow_runs, read

from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments import _compat
from stillgraph.experiments.launching import cluster, refits, workers

SEARCH = f"search {TINY} n_seeds=2 threads=1 hydra.sweeper.n_trials=1"


@pytest.fixture
def submitted(workspace, monkeypatch):
    """`sbatch` writes its script and its environment to this file, and rejects the job."""
    script = '#!/bin/sh\nPATH=/usr/bin:/bin\n{ cat "$1"; env; } > submitted\nexit 1\n'
    for name in ("sbatch", "srun"):
        (workspace / name).write_text(script)
        (workspace / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(workspace))
    return workspace / "submitted"


def test_a_login_node_without_a_gpu_submits_jobs_for_one(refusal, submitted, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    line = f"{SEARCH} hydra/launcher=slurm hydra.launcher.gpus_per_node=1"
    assert "unknown device" in refusal(f"{line} device=tpu")
    assert "finds no GPU" in refusal(f"{SEARCH} device=cuda")
    assert "Slurm could not run" in refusal(f"{line} device=cuda")
    for option in ("--gpus-per-node=1", "--cpus-per-task=2", "--time=240"):
        assert f"#SBATCH {option}\n" in submitted.read_text()


@pytest.mark.parametrize("command", [SEARCH, f"run -m {TINY}"])
def test_a_driver_inside_a_job_passes_on_only_the_users_variables(
    refusal, submitted, monkeypatch, command
):
    inherited = ["SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SLURM_CPU_BIND", "SLURMD_NODENAME"]
    own = ["SLURM_CONF", "SBATCH_ACCOUNT"]
    for name in inherited + own:
        monkeypatch.setenv(name, "7")
    refusal(f"{command} hydra/launcher=slurm")
    lines = submitted.read_text().splitlines()
    assert [name for name in inherited + own if f"{name}=7" in lines] == own
    assert all(os.environ[name] == "7" for name in inherited)


@pytest.mark.slow
def test_the_final_refits_run_in_a_job_and_give_the_same_scores(cli, monkeypatch):
    cli(f"{SEARCH} hydra.sweep.dir=here")
    monkeypatch.setattr(refits, "evaluate", lambda *_: pytest.fail("the driver refits"))
    cli(f"{SEARCH} hydra.sweep.dir=there hydra/launcher=submitit_local hydra.job.chdir=true")
    assert read("there/result.json")["scores"] == read("here/result.json")["scores"]
    assert [run.info.status for run in mlflow_runs("study")] == ["FINISHED"]
    assert [str(path) for path in Path().rglob("data")] == ["data"]


@pytest.fixture
def launcher(monkeypatch):
    """Its jobs note their start. Then `dies` does so at its first start, and `hangs` for ever."""

    class Launcher(LocalLauncher):  # a local class is pickled whole, so workers import little
        def __call__(self, overrides, *_):
            (name,) = overrides
            first = not Path(name).exists()
            with Path(name).open("a") as starts:
                starts.write(f"{os.getpid()}\n")
            if name == "dies" and first:
                os._exit(9)
            if name == "hangs":
                signal.pause()
            return JobReturn(status=JobStatus.COMPLETED)

    monkeypatch.setattr(_compat.Singleton, "get_state", dict)
    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 0)
    launcher = Launcher(submitit_folder="jobs/%j", timeout_min=5)
    launcher.config = OmegaConf.create({"hydra": {"sweep": {"dir": "out"}}})
    return launcher


@pytest.mark.slow
def test_only_the_job_that_died_is_submitted_again(launcher, monkeypatch):
    record, value_of = TrialRecord({}, [1], [[1]], [[1]], {}, 0, 0), workers.value_of
    monkeypatch.setattr(workers, "value_of", lambda returned: value_of(returned) or record)
    assert workers.run_batch(launcher, [["dies"], ["lives"]], 0) == [record, record]
    assert [len(Path(name).read_text().split()) for name in ("dies", "lives")] == [2, 1]


@pytest.mark.slow
def test_a_driver_that_is_stopped_cancels_its_jobs(launcher, monkeypatch, request):
    started = []
    # A local job is cancelled by SIGINT, which it would ignore if pytest ran in the background.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def stopped(*_):
        wait_for(lambda: Path("hangs").exists() and Path("hangs").read_text())
        job = psutil.Process(int(Path("hangs").read_text()))
        started.extend([job, job.parent()])  # submitit's controller is its parent
        raise KeyboardInterrupt  # as the command does on SIGTERM

    monkeypatch.setattr(cluster, "_wait", stopped)
    with pytest.raises(KeyboardInterrupt):
        cluster.run_jobs(launcher, [["hangs"]], 0)
    assert not psutil.wait_procs(started, 60)[1]
