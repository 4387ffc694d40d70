import json
import re
from pathlib import Path

import numpy as np
import optuna
import pytest
from sklearn.preprocessing import scale
from support import TINY, artifacts, mlflow_runs, read

from stillgraph import GraphESN, load_dataset, renyi_entropy, uncoupled_features
from stillgraph.evaluation.trial_records import TrialRecord, choose, nominees
from stillgraph.experiments.launching import jobs
from stillgraph.experiments.study import studies

STORAGE = "sqlite:///optuna.db"
STEERED = "hydra.sweeper.sampler.n_startup_trials=2"
CONTINUOUS = "model.radius=interval(0.1,50.0)"
CONFIRMED = TINY.replace("model.units=32", "search=standard") + "".join(
    f" model.budgets.standard.{key}" for key in ("space.units=8", "confirm.units=48")
)


def search(trials, more="", out="out", base=TINY):
    return f"search {base} hydra.sweeper.n_trials={trials} {more} hydra.sweep.dir={out}"


def trials_of(out="out", storage=STORAGE):
    name = read(f"{out}/selection.json")["study"]["name"]
    return optuna.load_study(study_name=name, storage=storage).trials


def test_each_split_gets_its_best_trial_and_all_is_recorded(cli):
    cli(search(4))
    trials, choices = trials_of(), read("out/selection.json")["choices"]
    val = np.array([trial.user_attrs["record"]["val"] for trial in trials])
    assert [trial.value for trial in trials] == pytest.approx(val.max(axis=2).mean(axis=1))
    assert [choice["trial"] for choice in choices] == val.max(axis=2).argmax(axis=0).tolist()
    for choice in choices:
        radius = trials[choice["trial"]].params["model.radius"]
        assert choice["candidate"]["params"]["radius"] == radius

    result = read("out/result.json")
    assert result["seeds"] == [0, 1, 2]
    # The first seed is the search's own, so refitting must give back the scores that chose.
    assert np.array(result["accuracy"]["val"])[:, 0] == pytest.approx(val.max(axis=(0, 2)))
    assert read("out/metrics.json")["test_accuracy"] > 0.9

    (parent,), children = mlflow_runs("study"), mlflow_runs("trial")
    assert parent.info.run_name == "digits_knn gesn block (quick, strict)"
    assert parent.data.params["model.radius"].startswith("choice(0.1, 0.2, ")
    assert parent.data.metrics["test_accuracy"] == result["metrics"]["test_accuracy"]
    assert {"predictions.csv", "selection.json"} <= {p.name for p in artifacts(parent).iterdir()}
    for child, trial in zip(children, trials, strict=True):
        assert child.info.run_name.startswith(f"trial {trial.number:02d} radius=")
        assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert child.data.metrics["val_accuracy"] == pytest.approx(trial.value)
        assert not [key for key in child.data.metrics if "test" in key]
    assert {run.info.status for run in [parent, *children]} == {"FINISHED"}


@pytest.mark.slow
def test_evaluating_later_gives_the_same_and_checks_the_data(cli, refusal):
    cli(search(2, "search.evaluate=false"))
    assert not Path("out/metrics.json").exists()
    cli("evaluate out --out later")
    assert "2 already done" in cli(search(2, out="again"))
    assert Path("later/predictions.csv").read_text() == Path("again/predictions.csv").read_text()
    assert (len(mlflow_runs("study")), len(mlflow_runs("trial"))) == (1, 2)

    Path("out/selection.json").write_text(
        json.dumps(read("out/selection.json") | {"data_fingerprint": "other"})
    )
    assert "have changed since the search" in refusal("evaluate out")
    assert "does not exist" in refusal("evaluate nowhere")


@pytest.mark.slow
def test_strict_confirms_blind_to_a_splits_test_labels(cli, scramble_test_labels):
    command = "search.protocol=strict n_seeds=1"
    cli(search(6, command, "plain", CONFIRMED))
    scramble_test_labels()
    cli(search(6, command, "scrambled", CONFIRMED))
    folders = ("plain", "scrambled")
    # The other splits did see the scrambled labels.
    assert trials_of("scrambled")[0].value < trials_of("plain")[0].value - 0.05
    tables = [np.loadtxt(f"{out}/predictions.csv", delimiter=",", skiprows=1) for out in folders]
    one, other = (table[table[:, 0] == 0] for table in tables)
    assert (one[:, 3] != other[:, 3]).mean() > 0.8
    np.testing.assert_array_equal(one[:, 4], other[:, 4])


@pytest.mark.parametrize("protocol", ["shared", "strict"])
@pytest.mark.slow
def test_the_mean_over_splits_steers_the_sampler_only_under_shared(cli, monkeypatch, protocol):
    def points(storage):
        more = f"{STEERED} search.protocol={protocol} search.evaluate=false {CONTINUOUS}"
        more += " model.budgets.quick.blind_trials=2"
        cli(search(3, f"{more} hydra.sweeper.storage={storage}"))
        return [trial.params for trial in trials_of(storage=storage)]

    upright, objective = points("sqlite:///a.db"), TrialRecord.__float__
    monkeypatch.setattr(TrialRecord, "__float__", lambda record: -objective(record))
    assert (points("sqlite:///b.db") == upright) == (protocol == "strict")


def test_the_best_trials_are_confirmed_wide_and_resumed(cli, monkeypatch):
    command, fit = search(5, "n_seeds=1 search.protocol=shared", base=CONFIRMED), jobs.run_trial
    widths = []

    def interrupted_once(model, *rest):
        widths.append(model.encoder.units)
        if len(widths) == 7:
            raise KeyboardInterrupt
        return fit(model, *rest)

    monkeypatch.setattr(jobs, "run_trial", interrupted_once)
    with pytest.raises(SystemExit, match="130"):
        cli(command)
    printed = cli(command)
    assert "5 trials at 8 units, then the best 2 at 48" in printed
    assert re.search(r"\[1/5\] .*; about \d+ \w+ left", printed)
    assert widths == [8] * 5 + [48] * 3

    best = {trial.number for trial in sorted(trials_of(), key=lambda trial: -trial.value)[:2]}
    wide = {int(run.data.tags["trial"]): run.data for run in mlflow_runs("confirmation")}
    assert wide.keys() == best
    for split, choice in enumerate(read("out/selection.json")["choices"]):
        assert choice["candidate"]["params"]["units"] == 48
        assert choice["val_accuracy"] == max(
            w.metrics[f"val_by_split/{split}"] for w in wide.values()
        )


def test_a_width_that_cannot_be_confirmed_is_one_message(refusal):
    command = search(2, "model.budgets.standard.confirm.units=1000000000", base=CONFIRMED)
    assert "the best trials failed at 1000000000 units: a readout" in refusal(command)


def test_under_strict_each_split_nominates_alone():
    scores = {0: [[0.9], [0.1]], 1: [[0.6], [0.6]], 2: [[0.1], [0.7]]}
    records = {n: TrialRecord({}, [1], val, val, {}, 0, 0) for n, val in scores.items()}
    assert nominees(records, 1, "shared") == [[1], [1]]
    assert nominees(records, 2, "strict") == [[0, 1], [2, 1]]


def test_selected_models_are_measured(cli):
    cli(search(3, "n_seeds=2"))
    data, logged = load_dataset("digits_knn"), mlflow_runs("study")[0].data.metrics
    measures = read("out/result.json")["measures"]
    for split, choice in enumerate(read("out/selection.json")["choices"]):
        states = GraphESN(**choice["candidate"]["params"], random_state=0).fit_transform(data)
        train = scale(states[data.train_mask[:, split]].astype(float))
        expected = {
            "renyi_entropy": renyi_entropy(states),
            "uncoupled_features": uncoupled_features(states),
            "gram_condition": np.linalg.cond(train) ** 2,
            "gram_rank": 32,
        }
        for name, value in expected.items():
            assert measures[name][split] == pytest.approx(value, rel=1e-3)
            assert logged[f"{name}_by_split/{split}"] == measures[name][split]
    assert logged["renyi_entropy"] == np.median(measures["renyi_entropy"])
    assert measures["interpolation_threshold"] == [None] * 3  # 32 units cannot fit 1078 nodes
    assert 0.5 < logged["interpolation_ceiling"] < 1


def test_other_splits_never_break_a_tie():
    config = {
        "model": {"name": "gesn", "encoder": "gesn"},
        "readout": {"penalties": [1, 0.1], "penalty": None, "per_sample": True},
    }
    scores = {0: [[0.5, 0.5], [0.1, 0.2]], 1: [[0.5, 0.4], [0.8, 0.9]]}
    records = {n: TrialRecord(config, [1, 0.1], val, val, {}, 0, 0) for n, val in scores.items()}
    assert [(c.trial, c.candidate.penalties) for c in choose(records)] == [(0, (1,)), (1, (0.1,))]


def test_an_interrupted_trial_is_taken_up_again(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "run_trial", interrupt)
        with pytest.raises(SystemExit, match="130"):
            cli(search(2))
    assert mlflow_runs("study")[0].info.status == "KILLED"
    cli(search(2))
    assert [trial.state.name for trial in trials_of()] == ["COMPLETE"] * 2


@pytest.mark.slow
def test_what_starts_a_new_study(cli, monkeypatch):
    def name(more="", trials=1):
        cli(search(trials, f"search.evaluate=false {more}"))
        return read("out/selection.json")["study"]["name"]

    names = [
        name(more) for more in ("", "model.bias=0.1", "dataset.split_seed=1", "model.radius=1,2")
    ]
    assert name("n_seeds=5", trials=2) == names[0]
    monkeypatch.setattr(studies.provenance, "code_fingerprint", lambda: "edited")
    assert len({*names, name()}) == 5


def test_the_penalty_can_be_sampled(cli):
    cli(search(3), "readout.penalty=tag(log, interval(1e-4, 1.0))")
    for trial in trials_of():
        assert trial.user_attrs["record"]["penalties"] == [trial.params["readout.penalty"]]


def test_a_grid_runs_whole(cli):
    grid = "hydra/sweeper/sampler=grid model.radius=1,2,3 model.input_scale=0.1,1"
    cli(f"search {TINY} {grid} model.budgets.quick.n_trials=2 hydra.run.dir=out")
    assert len({tuple(trial.params.values()) for trial in trials_of()}) == len(trials_of()) == 6


@pytest.mark.parametrize("sampler", ["random", "qmc"])
@pytest.mark.slow
def test_other_samplers_in_batches(cli, sampler):
    cli(search(5, f"hydra/sweeper/sampler={sampler} hydra.sweeper.n_jobs=2 {CONTINUOUS}"))
    assert len({trial.params["model.radius"] for trial in trials_of()}) == 5


def test_failed_trials_are_recorded_and_only_all_failing_is_fatal(cli, refusal):
    grid = "hydra/sweeper/sampler=grid model.radius=1 model.input_scale=1"
    cli(search(2, f"{grid} model.units=16,1000000000"))
    (failed,) = [run for run in mlflow_runs("trial") if run.info.status == "FAILED"]
    assert "lower units" in failed.data.tags["error"]
    assert read("out/metrics.json")["test_accuracy"] > 0.5
    assert "2 of 2 trials failed: a readout" in refusal(search(2, "model.units=1000000000", "bad"))
    assert mlflow_runs("study")[-1].info.status == "FAILED"


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("search=quick,paper", "one search for each search"),
        ("seed=0,1", "not seed"),
        ("model.radius=-1,1", "radius must be"),
        ("model.raduis=1,2", "unknown key 'model.raduis'"),
        ("search.protocol=loose", "choose one of shared, strict"),
        ("hydra.sweeper.n_trials=0", "at least 1"),
        (f"hydra/sweeper/sampler=grid {CONTINUOUS}", "a grid cannot cover model.radius"),
    ],
)
def test_a_bad_search_is_refused_before_any_trial(refusal, override, cause):
    assert cause in refusal(f"search {TINY} {override}")
    assert not Path("optuna.db").exists()


def test_the_standard_budget_samples_ranges_that_no_grid_can_cover(cli):
    budget = "search=standard hydra.sweeper.n_trials=2 n_seeds=1 hydra.sweep.dir=out"
    cli(f"search dataset=digits_knn dataset.n_splits=1 model=boosting model.rounds=5 {budget}")
    assert read("out/metrics.json")["test_accuracy"] > 0.5
