"""Every problem and metric through the pipeline, and through `fit`."""

import re
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import torch
from mlflow import pyfunc
from sklearn import metrics
from support import TINY, by_column, export, mlflow_runs, read, scramble_held_out_labels, targets_of

from stillgraph import load, load_dataset
from stillgraph.evaluation import scoring
from stillgraph.tuning import searching

FILES = "--edges edges.csv --nodes nodes.csv"
SMALL = {"gesn": "model.units=64 model.iterations=3", "auto": "model.units=16 model.rounds=1"}
ORACLES = {
    "rmse": ("prediction", metrics.root_mean_squared_error),
    "r2": ("prediction", metrics.r2_score),
    "roc_auc": ("score", metrics.roc_auc_score),
    "macro_f1": ("prediction", metrics.f1_score),
}


@pytest.fixture
def write(data_root):
    """Writes nodes.csv with the labels a, b and so on. Its last 100 rows have none."""
    data = load_dataset("digits_knn", data_root).subgraph(torch.arange(600))

    def write(problem):
        export(data)
        y = pd.DataFrame(targets_of(data, problem)).rename(columns=dict(enumerate("abc")))
        nodes = pd.read_csv("nodes.csv").drop(columns="topic").join(y[:500])
        nodes.to_csv("nodes.csv", index=False)
        return y

    return write


def dataset(problem, y):
    files = "dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.n_splits=2"
    return f"{files} dataset.problem={problem} dataset.label=[{','.join(y.columns)}]"


def columns(table, kind):
    return table.filter(regex=f"^{kind}_").to_numpy()


@pytest.mark.parametrize(
    ("problem", "metric", "model"),
    [
        ("regression", "rmse", "gesn"),
        ("regression", "r2", "auto"),
        ("multilabel", "roc_auc", "auto"),
        ("multilabel", "macro_f1", "gesn"),
    ],
)
@pytest.mark.slow
def test_a_search_selects_records_and_reports_by_its_metric(cli, write, problem, metric, model):
    given = f"metric={metric}" if metric in ("r2", "macro_f1") else ""  # the others are defaults
    line = f"search {dataset(problem, write(problem))} model={model} {SMALL[model]} {given}"
    cli(f"{line} hydra.sweeper.n_trials=3 n_seeds=1 hydra.sweep.dir=results")
    stored, selection = read("results/metrics.json"), read("results/selection.json")
    kind, oracle = ORACLES[metric]
    splits = [table for _, table in pd.read_csv("results/predictions.csv").groupby("split")]
    scores = [by_column(oracle, columns(table, "label"), columns(table, kind)) for table in splits]
    assert stored["test_score"] == stored[f"test_{metric}"] == pytest.approx(np.mean(scores))
    assert (stored["metric"], "test_accuracy" in stored) == (metric, False)
    constant, sign = read("results/result.json")["baseline_score"], -1 if metric == "rmse" else 1
    assert sign * (stored["test_score"] - constant) > 0.4 * abs(constant)

    study = optuna.load_study(study_name=None, storage="sqlite:///optuna.db")
    assert study.direction.name == ("MINIMIZE" if metric == "rmse" else "MAXIMIZE")
    val = sign * np.array([trial.user_attrs["record"]["val"] for trial in study.trials])
    assert [sign * t.value for t in study.trials] == pytest.approx(val.max(axis=2).mean(axis=1))
    assert [sign * c["val_score"] for c in selection["choices"]] == val.max(axis=(0, 2)).tolist()
    assert sign * stored["val_score"] == pytest.approx(val.max(axis=(0, 2)).mean())

    (run,) = mlflow_runs("study")
    assert (run.data.params["metric"], run.data.metrics[f"test_{metric}"]) == (
        metric,
        stored["test_score"],
    )
    for trial, child in zip(study.trials, mlflow_runs("trial"), strict=True):
        assert child.data.metrics[f"val_{metric}"] == pytest.approx(trial.value)
    assert "metrics: all" in cli(f"rerun {run.info.run_id}")
    for source in ("results", "--from-mlflow"):
        cli(f"report {source}")
        (row,) = pd.read_csv("report/summary.csv").itertuples()
        scale = 100 if problem == "multilabel" else 1
        assert (row.metric, row.test_mean) == (metric, pytest.approx(scale * np.mean(scores), 1e-3))
    assert 'id="results"' in Path("report/report.html").read_text()


def test_classes_scored_by_another_metric_keep_their_accuracy(cli):
    cli(f"search {TINY} metric=roc_auc hydra.sweeper.n_trials=2 n_seeds=1 hydra.sweep.dir=out")
    stored, splits = read("out/metrics.json"), pd.read_csv("out/predictions.csv").groupby("split")
    areas = [metrics.roc_auc_score(np.eye(10)[t.label], columns(t, "score")) for _, t in splits]
    assert stored["test_score"] == stored["test_roc_auc"] == pytest.approx(np.mean(areas))
    hits = [(table.label == table.prediction).mean() for _, table in splits]
    assert stored["test_accuracy"] == pytest.approx(np.mean(hits))
    chosen = [choice["val_accuracy"] for choice in read("out/selection.json")["choices"]]
    assert stored["val_accuracy"] == pytest.approx(np.mean(chosen))
    assert {"val_accuracy", "val_roc_auc"} <= mlflow_runs("trial")[0].data.metrics.keys()


def test_a_metric_that_falls_as_models_improve_confirms_the_lowest(cli, write):
    line = f"search {dataset('regression', write('regression'))} search=standard n_seeds=1"
    widths = "model.budgets.standard.space.units=8 model.budgets.standard.confirm.units=16"
    cli(f"{line} {widths} hydra.sweeper.n_trials=4")
    errors = {run.data.tags["trial"]: run.data.metrics["val_rmse"] for run in mlflow_runs("trial")}
    wide = {run.data.tags["trial"] for run in mlflow_runs("confirmation")}
    assert wide == set(sorted(errors, key=errors.get)[:2])


@pytest.mark.parametrize("model", SMALL)
@pytest.mark.parametrize("problem", ["regression", "multilabel"])
@pytest.mark.slow
def test_strict_is_blind_to_a_splits_test_labels(cli, write, scramble_test_labels, problem, model):
    line = f"search {dataset(problem, write(problem))} model={model} {SMALL[model]} n_seeds=1"
    line += " search.protocol=strict hydra.sweeper.n_trials=3 hydra.sweep.dir="
    cli(f"{line}plain")
    scramble_test_labels()
    cli(f"{line}scrambled")
    one, other = (
        pd.read_csv(f"{f}/predictions.csv").query("split == 0") for f in ("plain", "scrambled")
    )
    assert not one.label_a.equals(other.label_a)
    outputs = one.filter(regex="^(prediction|score)").columns
    pd.testing.assert_frame_equal(one[outputs], other[outputs], rtol=1e-12, atol=1e-12)


def test_a_model_is_given_no_label_that_only_test_rows_have(cli, monkeypatch):
    trials, run_trial = [], scoring.run_trial
    monkeypatch.setattr(scoring, "run_trial", lambda *a: trials.append(run_trial(*a)) or trials[-1])
    cli(f"run {TINY} dataset.n_splits=1")
    (trial,) = trials
    assert np.flatnonzero(trial.labels < 0).tolist() == trial.splits[0].test.tolist()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run +readout.nonsense=1", "nothing reads the key readout.nonsense"),
        ("search +readout.nonsense=1,2", "nothing reads the key readout.nonsense"),
        ("run +nonsense=1", "nothing reads the key nonsense"),
        ("run +dataset.nonsense=1", "nothing reads the key dataset.nonsense"),
        ("search +search.nonsense=1", "nothing reads the key search.nonsense"),
        ("search +model.budgets.quick.nonsense=1", "model.budgets.quick.nonsense"),
        ("run dataset.label=topic", "nothing reads dataset.label for digits_knn"),
        ("run +dataset.options.undirected=true", "nothing reads dataset.options.undirected"),
        ("run metric=rmse", "rmse does not suit a classification problem"),
        ("search metric=auc", "unknown metric 'auc'"),
        ("search metric=accuracy,roc_auc", "not metric"),
        ("search hydra.sweeper.direction=minimize", "must maximize accuracy"),
        ("run dataset.problem=regression", "set dataset.problem=classification"),
        ("run dataset.percents=[50,60,10]", "sum to 100"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(refusal, line, cause):
    assert cause in refusal(f"{line} {TINY}")
    assert not Path("optuna.db").exists()


def test_an_added_key_that_another_refers_to_is_read(cli):
    cli(f"run {TINY} +width=8 model.units=${{width}} hydra.run.dir=out")
    assert read("out/result.json")["config"]["model"]["units"] == 8


def test_a_metric_that_has_no_value_on_a_split_is_refused(refusal, write):
    y = write("multilabel")
    nodes = pd.read_csv("nodes.csv")
    nodes.assign(a=nodes.index == 0).to_csv("nodes.csv", index=False)
    assert "roc_auc is not defined on the val rows" in refusal(
        f"run {dataset('multilabel', y[['a']])}"
    )


@pytest.mark.parametrize("model", SMALL)
@pytest.mark.parametrize("problem", ["regression", "multilabel"])
def test_fit_and_predict(cli, write, monkeypatch, problem, model):
    monkeypatch.setattr(searching, "monotonic", lambda: 0)
    y = write(problem)
    line = f"fit {FILES} --problem {problem} --model {model} --budget 3 --label {' '.join(y)}"
    printed = cli(line)
    pd.read_csv("nodes.csv").drop(columns=y.columns).to_csv("unlabelled.csv", index=False)
    cli("predict model --edges edges.csv --nodes unlabelled.csv")
    table = pd.read_csv("predictions.csv", keep_default_na=False)
    name = "r2" if problem == "regression" else "roc_auc"
    kind, oracle = ORACLES[name]
    assert by_column(oracle, y[500:].to_numpy(), columns(table, kind)[500:]) > 0.9
    if problem == "multilabel":
        listed = [";".join(y.columns[row == 1]) for row in columns(table, "prediction")]
        assert table.prediction.tolist() == listed
    served = pyfunc.load_model("model").predict(
        {n: pd.read_csv(f"{n}.csv") for n in ("edges", "nodes")}
    )
    np.testing.assert_allclose(columns(served, kind), columns(table, kind), rtol=1e-6)

    logged, found = mlflow_runs("fit")[0].data.metrics, load("model").evaluation_
    assert logged[f"test_{name}"] == pytest.approx(np.mean(found["by_output"][name]))
    shown = f"{logged['test_r2']:.3f}" if name == "r2" else f"{100 * logged['test_roc_auc']:.1f}"
    assert re.search(rf"this model .* {shown}\b", printed)

    scramble_held_out_labels(monkeypatch)
    cli(f"{line} --out scrambled")
    one, other = read("model/model.json"), read("scrambled/model.json")
    assert other["evaluation_"]["test"]["model"][name] < 0.7
    assert all(one[key] == other[key] for key in ("encoder", "penalty_", "val_score_"))


def test_fit_names_what_does_not_suit_the_problem(refusal, write):
    write("regression")
    fit = f"fit {FILES} --label a"
    assert "set `problem` (--problem) to regression" in refusal(fit)
    assert "does not suit" in refusal(f"{fit} --problem regression --metric roc_auc")
    assert "is for classes" in refusal(f"{fit} --problem regression --class-weight balanced")
    nodes = pd.read_csv("nodes.csv", dtype=str)
    nodes.assign(a=5).to_csv("nodes.csv", index=False)
    assert "every value of 'a' is 5" in refusal(f"{fit} --problem regression")
    nodes.loc[7, "a"] = "see notes"
    nodes.to_csv("nodes.csv", index=False)
    assert "line 9: 'see notes' in the numeric column 'a'" in refusal(f"{fit} --problem regression")


@pytest.mark.parametrize(
    ("line", "metric", "low", "high"),
    [
        (
            "minesweeper model=auto model.units=16 model.rounds=1",
            "roc_auc",
            0.7,
            1,
        ),
        ("counties model=auto model.units=16 model.search_rows=400", "r2", 0.5, 1),
        ("proteins model=ugcn model.units=16", "accuracy", 0.65, 1),
        ("imdb_binary model=auto model.units=16", "accuracy", 0.65, 1),
        ("esol model=auto model.units=16", "rmse", 0.3, 0.8),
        ("tox21 model=ugcn model.units=16", "roc_auc", 0.7, 1),
    ],
)
@pytest.mark.slow
def test_each_further_dataset_is_learnt(cli, mirror, data_root, line, metric, low, high):
    cli(f"run dataset={line} dataset.n_splits=1 data_dir={data_root} hydra.run.dir=out")
    stored = read("out/metrics.json")
    assert stored["metric"] == metric
    assert low < stored["test_score"] < high
