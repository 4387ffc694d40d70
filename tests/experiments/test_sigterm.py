"""SIGTERM stops a real search as Ctrl+C does."""

import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from servers import STALLING, STALLING_MODEL, stalled
from support import REPO, STILLGRAPH, mlflow_runs

pytestmark = pytest.mark.slow

OVERRIDES = f"{STALLING_MODEL} +model.after=results/study-0/trials/2 +model.scale=0.5,1,2,4"
OVERRIDES += " n_seeds=1 measures=[] hydra.sweeper.n_trials=4"


def stop_in_the_third_trial(command, **environment):
    """Returns the exit status, and the processes that were left."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with stalled(command, env=os.environ | {"PATH": path} | environment) as process:
        children = psutil.Process(process.pid).children(recursive=True)
        try:
            process.send_signal(signal.SIGTERM)
            return process.wait(180), psutil.wait_procs(children, 60)[1]
        finally:
            for child in filter(psutil.Process.is_running, children):
                child.kill()


def test_the_jobs_script_passes_it_on_and_the_study_resumes(cli, user_module):
    Path("list").write_text(f"{OVERRIDES}\n{OVERRIDES}\n")
    script = [REPO / "docker/run-studies", "0", "1"]
    assert stop_in_the_third_trial(script, STUDIES="list") == (143, [])
    assert not Path("results/study-1").exists()
    assert [run.info.status for run in mlflow_runs("study")] == ["KILLED"]
    shutil.rmtree("results")
    user_module(STALLING, "stall")
    assert "2 already done" in cli(f"search {OVERRIDES}")
    assert [run.info.status for run in mlflow_runs("study")] == ["FINISHED"]


def test_a_search_records_its_own_end_and_leaves_no_worker():
    line = f"search {OVERRIDES} hydra.sweep.dir=results/study-0"
    line += " hydra/launcher=parallel hydra.launcher.n_jobs=2"
    assert stop_in_the_third_trial([*STILLGRAPH, *line.split()]) == (143, [])
    assert [run.info.status for run in mlflow_runs("study")] == ["KILLED"]
