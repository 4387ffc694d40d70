"""What a command imports, and how a single run ends in a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from servers import STALLING_MODEL, free_port, stalled
from support import STILLGRAPH, TINY, artifacts, mlflow_runs, read

from stillgraph.experiments.tracking.outbox import Outbox

LIST_MODULES = """
import atexit, pathlib, sys
from stillgraph.cli import main
atexit.register(lambda: pathlib.Path("modules.txt").write_text(" ".join(sys.modules)))
main()
"""
ENDLESS = [*STILLGRAPH, "run", *STALLING_MODEL.split()]


def imported_by(line):
    subprocess.run([sys.executable, "-c", LIST_MODULES, *line.split()], check=True)
    return set(Path("modules.txt").read_text().split())


def finished(line):
    return subprocess.run([*STILLGRAPH, *line.split()], capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_a_run_is_recorded_in_full_without_importing_what_it_does_not_need(mirror):
    modules = imported_by("run dataset=wisconsin model.units=64 hydra.run.dir=out")
    assert not modules & {"optuna", "torch_geometric", "matplotlib"}
    assert not list(Path(".stillgraph/outbox").iterdir())
    (run,) = mlflow_runs("run")
    assert (run.info.status, run.info.run_id) == ("FINISHED", read("out/result.json")["mlflow_run"])
    predictions = (artifacts(run) / "predictions.csv").read_text()
    assert predictions == Path("out/predictions.csv").read_text()


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("predict", "torch_geometric mlflow optuna matplotlib"),
        ("fit", "torch_geometric optuna"),
        ("fetch", "torch sklearn mlflow hydra"),
        ("split", "torch sklearn mlflow hydra"),
        ("compare", "torch mlflow optuna"),
        ("verify", "torch_geometric mlflow optuna matplotlib"),
        ("sync", "torch optuna matplotlib"),
    ],
)
@pytest.mark.slow
def test_other_commands_start_without_what_they_do_not_need(command, unneeded):
    program = f"import sys, stillgraph.cli.{command}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not set(modules) & set(unneeded.split())


@pytest.mark.slow
def test_an_outage_is_noted_in_the_jobs_log_and_the_record_is_kept(cli):
    away = f"+hydra.job.env_set.MLFLOW_TRACKING_URI=http://127.0.0.1:{free_port()}"
    done = finished(f"run {TINY} hydra.run.dir=out {away}")
    assert (done.returncode, done.stderr) == (0, "")
    assert "MLflow is away" in next(Path("out").glob("*.log")).read_text()
    cli("sync --all")
    assert [run.info.status for run in mlflow_runs("run")] == ["FINISHED"]


@pytest.mark.slow
def test_a_killed_run_is_closed_by_sync(cli):
    with stalled(ENDLESS) as process:
        process.kill()
        process.wait()
    cli("sync")
    assert [run.info.status for run in mlflow_runs("run")] == ["KILLED"]


@pytest.mark.slow
def test_ctrl_c_is_recorded():
    with stalled(ENDLESS, stderr=subprocess.PIPE, process_group=0) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "stillgraph: interrupted\n")
    assert [run.info.status for run in mlflow_runs("run")] == ["KILLED"]


def test_ctrl_c_while_the_run_is_opened_is_recorded(cli, monkeypatch):
    post = Outbox.post

    def interrupted(outbox, entry, *files):
        post(outbox, entry, *files)
        if entry.status == "RUNNING":
            raise KeyboardInterrupt

    monkeypatch.setattr(Outbox, "post", interrupted)
    with pytest.raises(SystemExit, match="130"):
        cli(f"run {TINY}")
    assert [run.info.status for run in mlflow_runs("run")] == ["KILLED"]
