"""SIGTERM stops a real search as Ctrl+C does."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import REPO, STILLGRAPH, TINY, mlflow_runs

pytestmark = pytest.mark.slow

OVERRIDES = f"{TINY} n_seeds=1 hydra.sweeper.n_trials=5000"


def stop_once_trials_run(command, **environment):
    """Returns the exit status, and the processes that were left."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.Popen(command, env=os.environ | {"PATH": path} | environment)
    family = [psutil.Process(process.pid)]
    try:
        deadline = time.monotonic() + 180
        while not Path("results/study-0/trials/3").exists():
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        family += family[0].children(recursive=True)
        process.send_signal(signal.SIGTERM)
        return process.wait(90), psutil.wait_procs(family, 20)[1]
    finally:
        for member in filter(psutil.Process.is_running, family):
            member.kill()


def test_the_jobs_script_passes_it_on_and_the_study_resumes(cli):
    Path("list").write_text(f"{OVERRIDES}\n{OVERRIDES}\n")
    assert stop_once_trials_run([REPO / "docker/run-studies", "0", "1"], STUDIES="list") == (
        143,
        [],
    )
    assert not Path("results/study-1").exists()
    assert [run.info.status for run in mlflow_runs("study")] == ["KILLED"]
    cli(f"search {OVERRIDES} hydra.sweeper.n_trials=6")
    assert [run.info.status for run in mlflow_runs("study")] == ["FINISHED"]


@pytest.mark.parametrize("launcher", ["local", "parallel hydra.launcher.n_jobs=2"])
def test_a_search_records_its_own_end_and_leaves_no_worker(launcher):
    line = f"search {OVERRIDES} hydra.sweep.dir=results/study-0 hydra/launcher={launcher}"
    assert stop_once_trials_run([*STILLGRAPH, *line.split()]) == (143, [])
    assert [run.info.status for run in mlflow_runs("study")] == ["KILLED"]
