"""Under default options, nothing that a split uses depends on its test labels."""

import json
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import yaml
from optuna.distributions import CategoricalDistribution, FloatDistribution
from support import TINY, artifacts, mlflow_runs, read

from stillgraph.experiments.launching import jobs
from stillgraph.experiments.study.proposals import blind_points, own_point
from stillgraph.experiments.tracking.store import open_store

MINE = """
import numpy as np
import torch
from torch_geometric.data import Data

from stillgraph import Encoder, load_dataset


class Waves(Encoder):
    def __init__(self, units=8, scale=1.0, random_state=None):
        self.units, self.scale, self.random_state = units, scale, random_state

    def fit(self, data, y=None):
        return self

    def transform(self, data):
        weights = np.random.default_rng(self.random_state).normal(size=(self.units, 64)).T
        return np.sin(self.scale * np.asarray(data.x) @ weights)


def nodes():
    data = load_dataset("digits_knn").subgraph(torch.arange(90))
    return Data(data.x, data.edge_index, y=data.y)


def graphs():
    return list(load_dataset("digits_pixels"))[:90]
"""
NODES = "dataset=pyg dataset.loader=mine.nodes dataset.n_splits=3"
# Each keeps the default protocol, sampler, pruning and wide runs. Only the sizes are cut.
MODELS = {
    "gesn": f"{NODES} model.iterations=3 hydra.sweeper.n_trials=22",
    "ugcn": f"{NODES.replace('nodes', 'graphs')} dataset.task=graph model=ugcn model.layers=1",
    "gcn": f"{NODES} model=gcn model.units=8 model.epochs=41 hydra.sweeper.n_trials=14",
    "custom": f"{NODES} model=custom model.encoder=mine.Waves +model.scale=interval(0.01,1.0) "
    "hydra.sweeper.n_trials=18",
}
IN_MEMORY = "hydra.sweeper.storage=null"
OWN = f"search {TINY} model.budgets.quick.blind_trials=3 hydra.sweeper.sampler.n_startup_trials=3"
WIDE = OWN.replace("model.units=32", "model.budgets.quick.space.units=8")
WIDE += " model.budgets.quick.confirm.units=24 model.budgets.quick.confirm.best=1 n_seeds=1"


def stored_trials(out):
    name = read(f"{out}/selection.json")["study"]["name"]
    return optuna.load_study(study_name=name, storage="sqlite:///optuna.db").trials


@pytest.mark.parametrize("model", MODELS)
def test_scrambling_a_splits_test_labels_leaves_its_predictions(
    cli, user_module, scramble_test_labels, model
):
    def outcome(out):
        cli(f"search {MODELS[model]} n_seeds=1 measures=[] hydra.sweep.dir={out}", IN_MEMORY)
        trials = pd.read_csv(f"{out}/trials.csv")
        points = trials[trials.split.fillna(0) == 0].filter(like="model.")
        return pd.read_csv(f"{out}/predictions.csv").query("split == 0"), points, trials.val_score

    user_module(MINE)
    before, points, scores = outcome("plain")
    scramble_test_labels()
    after, later_points, later_scores = outcome("scrambled")
    assert not scores.equals(later_scores)  # the other splits did see the scrambled labels
    assert not before.label.equals(after.label)
    assert points.equals(later_points)
    assert before.prediction.equals(after.prediction)
    assert read("plain/result.json")["protocol"] == "strict"


@pytest.mark.slow
def test_the_same_data_under_another_name_give_the_same_study(cli, mirror):
    for name in ("wisconsin", "other"):
        small = "dataset.n_splits=2 hydra.sweeper.n_trials=2 n_seeds=1 measures=[]"
        cli(f"search dataset=wisconsin dataset.name={name} {small} hydra.sweep.dir={name}")
    one, other = (read(f"{name}/selection.json") for name in ("wisconsin", "other"))
    assert one["choices"] == other["choices"]
    assert one["study"]["space"] == other["study"]["space"]
    assert (
        Path("wisconsin/predictions.csv").read_text() == Path("other/predictions.csv").read_text()
    )


def test_a_trial_is_solved_only_for_the_splits_that_may_use_it(cli, monkeypatch):
    solved, fit = [], jobs.run_trial

    def counting(model, inputs, labels, splits, task):
        solved.append((model.encoder.units, len(splits)))
        return fit(model, inputs, labels, splits, task)

    monkeypatch.setattr(jobs, "run_trial", counting)
    cli(f"{WIDE} hydra.sweeper.n_trials=9 hydra.sweep.dir=out")
    assert solved[:9] == [(8, 3)] * 3 + [(8, 1)] * 6
    assert sum(splits for units, splits in solved[9:] if units == 24) == 3

    trials = stored_trials("out")
    for split, choice in enumerate(read("out/selection.json")["choices"]):
        rows = {n: split if n < 3 else 0 for n in (0, 1, 2, 3 + split, 6 + split)}
        scores = {n: max(trials[n].user_attrs["record"]["val"][row]) for n, row in rows.items()}
        assert choice["trial"] == max(scores, key=scores.get)
        assert len({repr(trials[n].params) for n in rows}) == 5
    own = mlflow_runs("trial")[4]
    assert [key for key in own.data.metrics if key.startswith("val_by")] == ["val_by_split/1"]
    assert "metrics: all" in cli(f"rerun {own.info.run_id}")


def test_mlflow_shows_what_won_also_after_a_resume(cli):
    for trials in (1, 9):
        cli(f"{WIDE} hydra.sweeper.n_trials={trials} hydra.sweep.dir=out")
    cli(f"{WIDE} hydra.sweeper.n_trials=9 hydra.sweep.dir=whole mlflow_experiment=whole",
        "hydra.sweeper.storage=null")  # fmt: skip
    selection = read("out/selection.json")
    assert selection["choices"] == read("whole/selection.json")["choices"]
    winners = [choice["trial"] for choice in selection["choices"]]
    assert set(winners) != {0}
    marked = {int(r.data.tags["trial"]): r.data.tags for r in mlflow_runs("trial")}
    assert {n for n, tags in marked.items() if tags.get("selected") == "true"} == set(winners)
    assert all(str(s) in marked[n]["selected_by"].split() for s, n in enumerate(winners))
    wide = [run.data.tags.get("selected_by", "") for run in mlflow_runs("confirmation")]
    assert sorted(" ".join(wide).split()) == ["0", "1", "2"]

    (study,) = mlflow_runs("study")
    config = yaml.safe_load((artifacts(study) / "config.yaml").read_text())
    chosen = [choice["candidate"]["params"] for choice in selection["choices"]]
    assert [one["model"] for one in config["selected"]] == chosen
    usual = max(chosen, key=chosen.count)
    assert usual.items() <= config["model"].items()
    assert study.data.tags["selected.model.radius"] == str(usual["radius"])
    assert study.data.tags["selected.model.units"] == "24"
    (given,) = open_store().get_run(study.info.run_id).inputs.dataset_inputs
    assert (given.dataset.name, json.loads(given.dataset.profile)["nodes"]) == ("digits_knn", 1797)
    assert selection["data_fingerprint"].startswith(given.dataset.digest)


def test_an_overlay_sets_the_number_of_trials_and_of_seeds(cli):
    Path("conf/experiment").mkdir(parents=True)
    overlay = "# @package _global_\nn_seeds: 2\nhydra: {sweeper: {n_trials: 4}}\n"
    Path("conf/experiment/short.yaml").write_text(overlay)
    cli(f"search {TINY} experiment=short hydra.sweep.dir=out")
    assert (len(stored_trials("out")), read("out/result.json")["seeds"]) == (4, [0, 1])


def test_only_the_commonest_of_wide_encoders_is_measured(cli):
    cli(f"{OWN} hydra.sweeper.n_trials=9 n_seeds=1 search.measured_values=1 hydra.sweep.dir=out")
    result = read("out/result.json")
    chosen = [choice["candidate"]["params"] for choice in result["choices"]]
    measured = [value is not None for value in result["measures"]["renyi_entropy"]]
    assert measured == [one == max(chosen, key=chosen.count) for one in chosen]
    assert not all(measured)
    cli("report out")
    assert (
        f"{np.nanmax(np.array(result['measures']['renyi_entropy'], float)):.4g}"
        in Path("report/tables/measures.md").read_text()
    )


@pytest.mark.parametrize("seed", range(3))
def test_blind_points_cover_each_range_evenly(seed):
    space = {"x": FloatDistribution(1, 2**16, log=True), "c": CategoricalDistribution("abcd")}
    points = blind_points(space, 16, seed)
    assert sorted(int(np.log2(point["x"])) for point in points) == list(range(16))
    assert sorted(point["c"] for point in points) == sorted("abcd" * 4)


@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_splits_own_points_close_in_on_its_best_scores(direction, sign):
    space, found = {"x": CategoricalDistribution([*range(0, 100, 2), *range(1, 100, 2)])}, []
    history = [({"x": x}, -sign * abs(x - 73)) for x in range(0, 100, 7)]
    for seed in range(10):
        sampler = optuna.samplers.TPESampler(seed=seed)
        found.append(own_point(space, history, sampler, direction)["x"])
    assert all(x % 7 for x in found)
    assert np.median(np.abs(np.array(found) - 73)) < 8  # blind draws would give about 26
