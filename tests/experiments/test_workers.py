"""Several workers share a study, and end as one worker would."""

import json
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna
import pandas as pd
import pytest
from omegaconf import OmegaConf
from optuna.distributions import CategoricalDistribution, FloatDistribution
from support import TINY, mlflow_runs, read, shell

from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments.launching import jobs, refits
from stillgraph.experiments.study import claims
from stillgraph.experiments.study.points import Points
from stillgraph.experiments.study.sampling import Sampling
from stillgraph.experiments.study.schedule import Schedule
from stillgraph.experiments.study.space import Space
from stillgraph.experiments.study.studies import open_study

# Three blind trials, two for each split, and wide runs.
SEARCH = f"search {TINY} n_seeds=1 measures=[] threads=1 hydra.sweep.dir=out".replace(
    "model.units=32", "model.budgets.quick.space.units=8 model.budgets.quick.confirm.units=24"
)
SEARCH += " model.budgets.quick.confirm.best=1 model.budgets.quick.blind_trials=3"
SEARCH += " hydra.sweeper.n_trials=9 hydra.sweeper.sampler.n_startup_trials=3"
# Runs the search alone, which pays for all imports, and then forks a worker in each folder. Their
# first trials wait for each other, so that all take part. The last worker then gets kill -9, either
# in that trial, or between storing and recording it.
WORKERS = """
import json, multiprocessing, os, signal, sys
from stillgraph.cli import main
from stillgraph.experiments.launching import jobs
from stillgraph.experiments.study import claims, plots, recording

folders, death, *line = sys.argv[1:]
folders, fits, fit = folders.split(), os.path.abspath("fits"), jobs.fit_trial
context = multiprocessing.get_context("fork")
together, waited = context.Barrier(len(folders)), []
claims.BEAT_SECONDS, plots.draw = 0.5, lambda *_: {}
main([*line, "hydra.sweeper.storage=null"])
os.environ["MLFLOW_TRACKING_URI"] = "sqlite:///" + os.path.abspath("shared.db")

def work(index):
    def die(*_, **__):
        signal.raise_signal(signal.SIGKILL)

    def noted(*arguments):
        if not waited:
            waited.append(together.wait(120))
        with open(fits, "a") as file:
            print(index, file=file)
        return (die if (index, death) == (len(folders) - 1, "fitting") else fit)(*arguments)

    jobs.fit_trial = noted
    if (index, death) == (len(folders) - 1, "recording"):
        recording.Recorder.post = die
    os.makedirs(folders[index], exist_ok=True)
    os.chdir(folders[index])
    main(line)

processes = [context.Process(target=work, args=(i,)) for i in range(len(folders))]
for process in processes:
    process.start()
for process in processes:
    process.join()
print(json.dumps([process.exitcode for process in processes]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("storage", "folders", "death"),
    [("postgresql", "a b c", "fitting"), ("journal", "a a a", "recording")],
)
def test_workers_end_as_one_would_though_one_is_killed(
    request, workspace, monkeypatch, storage, folders, death
):
    address = f"journal:///{workspace}/studies"
    if storage == "postgresql":  # its tables are yet to be made, by all the workers at once
        address = request.getfixturevalue("server").replace("/optuna", "/empty")
    shutil.copy("mlflow.db", "shared.db")
    command = [sys.executable, "-c", WORKERS, folders, death, *SEARCH.split()]
    printed = shell(command, STILLGRAPH_STORAGE=address)
    assert json.loads(printed.splitlines()[-1]) == [0, 0, -9]

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/shared.db")
    (study,), trials, wide = map(mlflow_runs, ("study", "trial", "confirmation"))
    assert sorted(int(run.data.tags["trial"]) for run in trials) == list(range(9))
    assert len({run.data.tags["trial"] for run in wide}) == len(wide)
    assert {run.info.status for run in [study, *trials, *wide]} == {"FINISHED"}
    fits = Path("fits").read_text().split()
    assert (len(fits), set(fits)) == (9 + len(wide) + (death == "fitting"), {"0", "1", "2"})
    assert printed.count("already scored") == (folders == "a a a")

    assert study.data.metrics["test_score"] == read("out/metrics.json")["test_score"]
    for folder in folders.split()[:2]:
        for file in ("out/predictions.csv", "out/selection.json"):
            assert Path(folder, file).read_text() == Path(file).read_text()
        ours, alone = (pd.read_csv(f"{one}/out/trials.csv") for one in (folder, "."))
        assert ours.drop(columns="cpu_seconds").equals(alone.drop(columns="cpu_seconds"))


@pytest.mark.parametrize("storage", ["sqlite", "journal"])
def test_no_two_workers_hold_one_task(storage, monkeypatch):
    monkeypatch.setattr(claims, "_PAUSE_SECONDS", (0, 0.02))
    together, got = threading.Barrier(3), []

    def work(_):
        with open_study("study", f"{storage}:///studies", "maximize") as shared:
            for task in map(str, range(5)):
                together.wait(60)
                if shared.claims.take(task):
                    got.append(task)
            together.wait(60)
            return shared.study.user_attrs["id"]

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(work, range(3)))) == 1
    assert len(got) == len(set(got))


def beat(worker, times, meanwhile=lambda: None):
    """The test's own loop takes the place of the heartbeat's clock."""
    stops = iter([False] * times + [True])

    def wait(_):
        meanwhile()
        return next(stops)

    worker.beat_until(SimpleNamespace(wait=wait))


def test_a_silent_workers_task_is_freed_and_a_slow_ones_is_not(monkeypatch):
    monkeypatch.setattr(claims, "BEAT_SECONDS", 3600)
    study = optuna.create_study()
    assert claims.Claims(study, "has no heartbeat").take("left")
    with claims.claiming(study) as slow:
        other = claims.Claims(study, "other")
        assert slow.take("long")
        beat(other, claims.MISSED_BEATS, lambda: beat(slow, 1))
        assert other.taken() == {"left", "long"}
        beat(other, claims.MISSED_BEATS + 1, lambda: beat(slow, 1))
        assert other.taken() == {"long"}
    assert not other.taken()


def test_a_trial_that_two_workers_ran_counts_once():
    first, second = (TrialRecord({}, [1], [[x]], [[x]], {}, 0, 0) for x in (0.5, 0.7))
    with open_study("study", "sqlite:///studies", "maximize") as shared:
        for _ in range(2):
            shared.add(0, {}, {})
        (trial,) = shared.trials()
        assert (shared.finish(trial, first), shared.finish(trial, second)) == (True, False)
        assert [one.value for one in shared.trials()] == [0.5]


def drawn(sampler, protocol, distributions, n_trials, batch=1, resumed=False):
    """With `resumed`, a new worker draws each point, and knows only the outcomes that it needs."""
    config = OmegaConf.create({"_target_": f"optuna.samplers.{sampler}Sampler", "seed": 0})
    if sampler == "TPE":
        config.n_startup_trials = 3
    sampling = Sampling(config, protocol, Space(distributions, {}, [], None, blind_trials=4))
    schedule = Schedule(2, sampling.blind, batch, sampling.follows_scores, prunes=False)
    points, earlier, outcomes = Points(sampling, schedule, "maximize"), [], {}
    for number in range(sampling.limited(n_trials, 2)):
        known = {n: outcomes[n] for n in schedule.needs(number)} if resumed else outcomes
        points = Points(sampling, schedule, "maximize") if resumed else points
        earlier.append(points.after(earlier, known))
        scores = [[np.sin(earlier[-1]["a"] + split)] for split in range(2)]
        outcomes[number] = TrialRecord({}, [1], scores, scores, {}, 0, 0)
    return [(schedule.owner(n), *point.values()) for n, point in enumerate(earlier)]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize(
    ("sampler", "protocol"),
    [("TPE", "strict"), ("TPE", "shared"), ("Random", "strict"), ("QMC", "strict")],
)
def test_points_are_the_same_for_any_worker_and_never_repeat(sampler, protocol):
    space = {"a": FloatDistribution(0, 3)}
    for batch in (1, 3):
        once = drawn(sampler, protocol, space, 9, batch)
        assert drawn(sampler, protocol, space, 9, batch, resumed=True) == once

    space = {"a": FloatDistribution(0.1, 0.4, step=0.1), "b": CategoricalDistribution("xyy")}
    points = drawn(sampler, protocol, space, 100)
    grid = [(a, b) for a in (0.1, 0.2, 0.3, 0.4) for b in "xy"]
    for split in range(2):
        own = [(round(a, 6), b) for owner, a, b in points if owner in (None, split)]
        assert sorted(own) == grid


def test_a_trial_waits_only_for_those_that_it_reads():
    steered = Schedule(splits=3, blind=4, batch=1, follows_scores=True, prunes=False)
    assert [steered.needs(n) for n in (3, 6, 8)] == [[], [0, 1, 2, 3], [0, 1, 2, 3, 5]]
    pruned = Schedule(splits=3, blind=None, batch=2, follows_scores=False, prunes=True)
    assert [pruned.needs(n) for n in (1, 2, 3)] == [[], [0, 1], [0, 1]]


def test_a_small_space_runs_once_and_a_late_worker_leaves_its_finished_run(cli, monkeypatch):
    line = f"search {TINY} n_seeds=1 measures=[] model.radius=1,2,3 model.input_scale=1"
    line += " hydra.sweep.dir=out hydra.sweeper.n_trials="
    cli(f"{line}2")
    assert "3 trials, 2 already done" in cli(f"{line}20 resume=true")
    assert sorted(pd.read_csv("out/trials.csv")["model.radius"]) == [1, 2, 3]

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(jobs, "fit_trial", interrupt)
    monkeypatch.setattr(refits, "evaluate", interrupt)
    assert "already scored" in cli(f"{line}20 resume=true")
    with pytest.raises(SystemExit, match="130"):
        cli(f"{line}20 resume=true hydra.sweep.dir=late")
    assert [run.info.status for run in mlflow_runs("study")] == ["FINISHED"]
