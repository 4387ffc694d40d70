"""What a command imports, and the second process through which a single run writes to MLflow."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from servers import free_port, kill_tree, wait_for
from support import STILLGRAPH, TINY, artifacts, mlflow_runs, read

from stillgraph.cli._importing import deferred
from stillgraph.experiments import TORCH_META_KERNELS
from stillgraph.experiments.tracking.outbox import Outbox

LIST_MODULES = """
import atexit, pathlib, sys
from stillgraph.cli import main
atexit.register(lambda: pathlib.Path("modules.txt").write_text(" ".join(sys.modules)))
main()
"""
ENDLESS = """
import pathlib, time
from stillgraph import Encoder

class Endless(Encoder):
    def fit(self, data, y=None):
        return self

    def transform(self, data):
        pathlib.Path("started").touch()
        while True:
            time.sleep(0.1)
"""


def imported_by(line):
    subprocess.run([sys.executable, "-c", LIST_MODULES, *line.split()], check=True)
    return set(Path("modules.txt").read_text().split())


def finished(line):
    return subprocess.run([*STILLGRAPH, *line.split()], capture_output=True, text=True, timeout=300)


@contextmanager
def endless_run():
    """Yields the command's process and its helper, once the model is at work."""
    Path("mine.py").write_text(ENDLESS)
    command = [
        *STILLGRAPH,
        "run",
        "dataset=digits_knn",
        "model=custom",
        "model.encoder=mine.Endless",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            wait_for(Path("started").exists)
            (helper,) = psutil.Process(process.pid).children()
            yield process, helper
        finally:
            kill_tree(process)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_run_is_recorded_in_full_without_importing_what_it_does_not_need(cli, mirror):
    line = "run dataset=wisconsin model.units=64"
    modules = imported_by(f"{line} hydra.run.dir=out")
    unneeded = {"mlflow", "sqlalchemy", "optuna", "torch_geometric", "matplotlib", "scipy.stats"}
    assert not modules & (unneeded | {TORCH_META_KERNELS})
    assert not list(Path(".stillgraph/outbox").iterdir())

    cli(f"{line} hydra.run.dir=here")
    helped, direct = mlflow_runs("run")
    assert (helped.info.status, helped.data.params) == ("FINISHED", direct.data.params)
    assert helped.data.metrics.keys() == direct.data.metrics.keys()
    assert helped.data.tags.keys() == direct.data.tags.keys()
    assert read("out/result.json")["mlflow_run"] == helped.info.run_id
    predictions = (artifacts(helped) / "predictions.csv").read_text()
    assert predictions == Path("here/predictions.csv").read_text()


def test_a_trained_model_gets_all_of_torch():
    line = "run dataset=digits_knn dataset.n_splits=1 model=gcn model.epochs=1"
    assert TORCH_META_KERNELS in imported_by(line)


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("", "numpy torch mlflow optuna matplotlib"),
        ("predict", "torch_geometric mlflow optuna matplotlib"),
        ("fit", "torch_geometric optuna"),
        ("compare", "torch mlflow optuna"),
        ("verify", "torch_geometric mlflow optuna matplotlib"),
        ("sync", "torch optuna matplotlib"),
    ],
)
def test_other_commands_start_without_what_they_do_not_need(command, unneeded):
    assert not imported_by(f"{command} --help") & set(unneeded.split())


def test_a_deferred_module_is_imported_when_it_is_first_used(user_module, workspace):
    user_module("value = object()")
    sys.path.append(str(workspace))
    with deferred("mine"):
        import mine as stand_in
    assert "mine" not in sys.modules
    assert stand_in.value is sys.modules["mine"].value


@pytest.mark.parametrize("fault", ["damaged", "name"])
def test_a_fault_of_the_store_has_the_same_message_as_in_one_process(refusal, fault):
    line = f"run {TINY} mlflow_experiment={'x' * (501 if fault == 'name' else 1)}"
    if fault == "damaged":
        Path("mlflow.db").write_text("no database" * 100)
    done = finished(line)
    assert (done.returncode, done.stderr.strip()) == (1, refusal(line))


def test_an_outage_is_noted_in_the_jobs_log_and_the_record_is_kept(cli):
    away = f"+hydra.job.env_set.MLFLOW_TRACKING_URI=http://127.0.0.1:{free_port()}"
    done = finished(f"run {TINY} hydra.run.dir=out {away}")
    assert (done.returncode, done.stderr) == (0, "")
    assert "MLflow is away" in next(Path("out").glob("*.log")).read_text()
    cli("sync --all")
    assert [run.info.status for run in mlflow_runs("run")] == ["FINISHED"]


def test_a_killed_run_leaves_no_process(cli):
    with endless_run() as (process, helper):
        process.kill()
        wait_for(lambda: has_ended(helper), 30)
    cli("sync")
    assert [run.info.status for run in mlflow_runs("run")] == ["KILLED"]


def test_ctrl_c_is_recorded():
    with endless_run() as (process, helper):
        os.killpg(process.pid, signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "stillgraph: interrupted\n")
        assert has_ended(helper)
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


def test_a_helper_that_dies_is_one_message():
    with endless_run() as (process, helper):
        helper.kill()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
        (message,) = process.stderr.read().splitlines()
    assert "the process that writes to MLflow has died" in message
