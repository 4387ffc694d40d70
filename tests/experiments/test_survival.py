"""Real processes that are killed, crowded or short of disk."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from joblib import Parallel, delayed
from servers import STALLING_MODEL, stalled, wait_for
from support import STILLGRAPH, TINY, mlflow_runs, read, shell

from stillgraph.experiments.launching import jobs, workers
from stillgraph.experiments.selection import load_selection

SEARCH = "search dataset=wisconsin model.units=64 hydra.sweeper.n_trials=6 measures=[]"
SEARCH += " hydra.sweeper.sampler.n_startup_trials=2 n_seeds=2 dataset.n_splits=2"
# Forks a search that gets kill -9 in its fourth trial, and then one that does so in its evaluation.
KILLED_TWICE = """
import multiprocessing, signal, sys
import stillgraph.cli.search, stillgraph.experiments.tracking.outbox
from stillgraph.cli import main
from stillgraph.experiments.launching import jobs, refits
from stillgraph.experiments.study import plots

plots.draw = lambda *_: {}

def search():
    def fit_or_die(*arguments):
        return fit(*arguments) if next(left, None) is not None else die()

    fit, left = jobs.fit_trial, iter(range(3))
    jobs.fit_trial, refits.evaluate = fit_or_die, die
    main(sys.argv[1:])

def die(*_):
    signal.raise_signal(signal.SIGKILL)

for _ in range(2):
    process = multiprocessing.get_context("fork").Process(target=search)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
"""
# The imports come before the forks, so they are paid for once, and all four start together.
FOUR_SEEDS_AT_ONCE = """
import multiprocessing, sys
import stillgraph.cli.search, stillgraph.experiments.tracking.outbox, mlflow.store.db.utils
from stillgraph.cli import main
from stillgraph.experiments.study import plots

plots.draw = lambda *_: {}
fork = multiprocessing.get_context("fork").Process
processes = [fork(target=main, args=([*sys.argv[1:], f"seed={i}"],)) for i in range(4)]
for process in processes:
    process.start()
for process in processes:
    process.join()
assert [process.exitcode for process in processes] == [0] * 4
"""


@contextmanager
def started(line, **options):
    """A process that gets kill -9 at the end of the block."""
    command = [*STILLGRAPH, *line.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def statuses(kind):
    return [run.info.status for run in mlflow_runs(kind)]


@contextmanager
def stalling_mirror(folder):
    """It sends half of the second file, and then nothing."""
    asked, over = [], threading.Event()

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            asked.append(self.path)
            content = source.read()
            output.write(content[: len(content) // len(asked)])
            if len(asked) > 1:
                over.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            over.set()
            server.shutdown()


@pytest.mark.slow
def test_kills_in_fetch_search_and_evaluation_change_nothing(cli, mirror):
    line = f"{SEARCH} hydra.sweep.dir=out"
    with (
        stalling_mirror(mirror) as (address, asked),
        started(line, env=os.environ | {"STILLGRAPH_MIRROR": address}),
    ):
        wait_for(lambda: len(asked) > 1 and list(Path("data").rglob("*.part")))
    printed = shell([sys.executable, "-c", KILLED_TWICE, *line.split()], PYTHONUNBUFFERED="1")
    assert "3 already done" in printed
    assert statuses("study") == ["RUNNING"]
    assert not list(Path("data").rglob("*.part"))
    assert Path("out/selection.json").exists()
    assert not Path("out/metrics.json").exists()
    assert "6 already done" in cli(line)
    assert (statuses("study"), statuses("trial")) == (["FINISHED"], ["FINISHED"] * 6)

    cli(f"{SEARCH} hydra.sweep.dir=whole hydra.sweeper.storage=null")
    assert load_selection(Path("out")).choices == load_selection(Path("whole")).choices
    assert Path("out/predictions.csv").read_text() == Path("whole/predictions.csv").read_text()
    assert not list(Path(".stillgraph/outbox").iterdir())


@pytest.mark.slow
def test_a_dead_run_is_closed_and_a_live_one_is_not(cli):
    with stalled([*STILLGRAPH, "run", *STALLING_MODEL.split()]) as process:
        process.send_signal(signal.SIGSTOP)  # silent, but not dead
        cli(f"run {TINY}")
        assert statuses("run") == ["RUNNING", "FINISHED"]
    cli(f"run {TINY}")
    assert statuses("run") == ["KILLED", "FINISHED", "FINISHED"]


@pytest.mark.parametrize("storage", ["sqlite:///optuna.db", "journal:///optuna.journal"])
@pytest.mark.slow
def test_four_processes_start_in_an_empty_workspace(mirror, workspace, storage):
    (workspace / "mlflow.db").unlink()
    line = f"{SEARCH} n_seeds=1 hydra.sweeper.n_trials=2 hydra.sweeper.storage={storage}"
    shell([sys.executable, "-c", FOUR_SEEDS_AT_ONCE, *line.split()])
    assert (statuses("study"), statuses("trial")) == (["FINISHED"] * 4, ["FINISHED"] * 8)


def test_a_batch_that_is_cut_short_keeps_its_finished_trials(cli, monkeypatch):
    line, fit, calls = f"search {TINY} hydra.sweeper.n_trials=3", jobs.fit_trial, []

    def third_is_interrupted(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(jobs, "fit_trial", third_is_interrupted)
    with pytest.raises(SystemExit, match="130"):
        cli(line, "hydra.sweeper.n_jobs=3")
    cli(line, "hydra.sweeper.n_jobs=3")
    assert (len(calls), statuses("trial")) == (4, ["FINISHED"] * 3)
    assert not list(Path(".stillgraph/trials").iterdir())


def test_a_nan_is_a_failed_trial(cli, refusal, monkeypatch):
    fit = jobs.fit_trial

    def nan_at_radius_one(settings, *more):
        record = fit(settings, *more)
        if settings["model"]["radius"] == 1:
            record.val[0][0] = float("nan")
        return record

    monkeypatch.setattr(jobs, "fit_trial", nan_at_radius_one)
    grid = f"search {TINY} hydra/sweeper/sampler=grid model.input_scale=1"
    assert "failed: its accuracy is NaN" in cli(f"{grid} model.radius=1,2")
    assert sorted(statuses("trial")) == ["FAILED", "FINISHED"]
    assert "1 of 1 trials failed" in refusal(f"{grid} model.radius=1")


@pytest.mark.slow
def test_a_worker_with_other_code_adds_no_trial(refusal, monkeypatch):
    monkeypatch.setattr(jobs.provenance, "code_fingerprint", lambda: "the driver's")
    line = f"search {TINY} hydra.sweeper.n_trials=1 hydra/launcher=submitit_local"
    assert "a worker has other code" in refusal(line)
    assert not statuses("trial")


@pytest.mark.slow
def test_a_trial_that_kills_its_worker_fails_alone():
    class Launcher:
        def launch(self, overrides, first):
            fatal = [job == ["fatal"] for job in overrides]
            Parallel(2)(delayed(lambda die: die and os._exit(9))(die) for die in fatal)
            record = jobs.TrialRecord({}, [1], [[1]], [[1]], {}, 0, 0)
            return [type("Returned", (), {"return_value": record})] * len(overrides)

    good, bad = workers.run_batch(Launcher(), [["fine"], ["fatal"]], 0)
    assert float(good) == 1
    assert "a worker was killed" in bad


@contextmanager
def small_disk(folder):
    """Yields whether the folder could be made a disk of its own."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode:
        try:
            yield True
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
    else:
        yield False


@pytest.mark.parametrize("room", [0, 100_000])
@pytest.mark.slow
def test_a_full_disk_is_one_message_and_damages_nothing(cli, workspace, monkeypatch, room):
    line, disk = f"search {TINY} n_seeds=1 measures=[] hydra.sweep.dir=out", workspace / "disk"
    with small_disk(disk) as mounted:
        shutil.copy("mlflow.db", disk)
        monkeypatch.chdir(disk)
        cli(line, "hydra.sweeper.n_trials=2")
        before = Path("out/result.json").read_bytes()
        # Where no disk can be mounted, a limit on the size of files makes writes fail instead.
        limit = resource.RLIM_INFINITY if mounted else room
        Path("filler").write_bytes(bytes(mounted * (shutil.disk_usage(".").free - room)))
        done = subprocess.run(
            [*STILLGRAPH, *line.split(), "hydra.sweeper.n_trials=8"],
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # the limit would cut those files
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert done.returncode == 1
        message, *more = done.stderr.splitlines()
        assert not more, done.stderr
        assert message.startswith("stillgraph: error: ")
        assert "full" in message or "too large" in message
        assert Path("out/result.json").read_bytes() == before
        assert not list(Path().rglob("*.part"))

        Path("filler").unlink()
        cli(line, "hydra.sweeper.n_trials=8")
        assert (statuses("study"), statuses("trial")) == (["FINISHED"], ["FINISHED"] * 8)
        cli(line, "hydra.sweeper.n_trials=8", "hydra.sweeper.storage=null", "hydra.sweep.dir=b")
        assert read("out/selection.json")["choices"] == read("b/selection.json")["choices"]
        assert read("out/metrics.json")["test_accuracy"] > 0.5
        monkeypatch.chdir(workspace)
