"""What commit 7ba1464 stored still opens, and what it computed has not moved."""

import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from support import RELEASED, artifacts, mlflow_runs, read

from stillgraph import load, load_dataset, read_graph
from stillgraph.evaluation.trial_records import choose
from stillgraph.experiments.selection import load_selection
from stillgraph.experiments.study.studies import outcome_of

SEEDED = read(RELEASED / "7ba1464/seeded.json")
MODELS = ["node_gesn", "node_auto", "node_chaotic", "graph_ugcn", "graph_auto"]
# Another CPU may round one of the 359 validation or test rows of a split to another class.
ONE_ROW = 0.003


@pytest.fixture(autouse=True)
def released(workspace):
    shutil.unpack_archive(RELEASED / "7ba1464/workspace.tar.xz", workspace, filter="data")


def check_scores(name, model):
    expected = read("scores.json")[name]
    if name.startswith("graph"):
        data = read_graph("bonds.csv", "members.csv", graphs="graphs.csv", like=model)
    else:
        data = read_graph("edges.csv", "nodes.csv", like=model)
    np.testing.assert_allclose(model.decision_function(data), expected["fitted"], atol=2e-3)
    assert model.score(data) > 0.8
    if "changed" in expected:
        changed = read_graph("more_edges.csv", "nodes.csv", like=model)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "on this changed graph")
            scores = model.decision_function(changed)
        if name == "node_chaotic":  # its states differ between CPUs
            assert (scores.argmax(axis=1) == np.argmax(expected["changed"], axis=1)).mean() > 0.8
        else:
            np.testing.assert_allclose(scores, expected["changed"], atol=2e-3)


@pytest.mark.parametrize("name", [*MODELS, "node_fit"])
def test_a_saved_model_gives_its_scores_and_can_be_saved_again(name):
    check_scores(name, load(name))
    load(name).save("again")
    check_scores(name, load("again"))


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_gives_its_scores_and_can_be_saved(name):
    model = pickle.loads(Path("models.pickle").read_bytes())[name]
    check_scores(name, model)
    model.save("again")
    check_scores(name, load("again"))


def test_predict_and_mlflow_serve_a_model_of_fit(cli):
    from mlflow import pyfunc

    cli("predict node_fit --edges edges.csv --nodes nodes.csv --out now.csv")
    then = pd.read_csv("predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[then.columns], then)
    (run,) = mlflow_runs("fit")
    tables = {name: pd.read_csv(f"{name}.csv") for name in ("edges", "nodes")}
    served = pyfunc.load_model(str(artifacts(run) / "model")).predict(tables)
    assert served.prediction.tolist() == then.prediction.tolist()


@pytest.mark.parametrize("model", ["gesn", "auto"])
def test_a_study_gives_its_selection_and_that_its_scores(cli, model):
    selection = load_selection(Path("results", model))
    study = optuna.load_study(study_name=selection.study.name, storage="sqlite:///optuna.db")
    records = {trial.number: outcome_of(trial) for trial in study.trials}
    assert list(map(float, records.values())) == [trial.value for trial in study.trials]
    for ours, stored in zip(choose(records), selection.choices, strict=True):
        assert (ours.trial, ours.candidate.params) == (stored.trial, stored.candidate.params)
        assert list(ours.candidate.penalties) == list(stored.candidate.penalties)

    cli(f"evaluate results/{model} --out now")
    now, then = (read(f"{folder}/result.json") for folder in ("now", f"results/{model}"))
    np.testing.assert_allclose(now["accuracy"]["test"], then["accuracy"]["test"], atol=ONE_ROW)
    assert len(mlflow_runs("study")) == 2  # the scores went to the study's own run


@pytest.mark.parametrize("source", ["results", "--from-mlflow"])
def test_results_reach_the_report(cli, source):
    cli(f"report {source}")
    stored = [100 * read(path)["test_accuracy"] for path in Path("results").rglob("metrics.json")]
    assert len(stored) == 4
    shown = pd.read_csv("report/summary.csv").test_mean
    assert sorted(shown) == pytest.approx(sorted(stored), abs=0.005)


@pytest.mark.parametrize("kind", ["run", "study", "trial"])
def test_a_recorded_run_can_be_repeated(cli, kind):
    printed = cli(f"rerun {mlflow_runs(kind)[0].info.run_id}")
    assert "data: the same" in printed
    assert "metrics: all" in printed


def test_a_record_in_the_outbox_is_delivered(cli):
    assert "Sent 2 record(s)" in cli("sync --all")
    run = mlflow_runs("run")[-1]
    assert run.info.status == "FINISHED"
    assert run.data.metrics["test_accuracy"] == read("unsent/metrics.json")["test_accuracy"]
    assert read(artifacts(run) / "result.json") == read("unsent/result.json")


def test_splits_and_the_manifest_still_fit_their_data(cli):
    (path,) = Path("data/splits").rglob("*.json")
    splits, manifest = path.read_bytes(), read("data/raw/digits_knn/manifest.json")
    cli("fetch digits_knn")
    cli("split digits_knn --n-splits 2")
    assert (path.read_bytes(), read("data/raw/digits_knn/manifest.json")) == (splits, manifest)
    drawn = load_dataset("digits_knn").test_mask[:, 1].nonzero().ravel()
    assert drawn.tolist() == read(path)["splits"][1]["test"]


@pytest.mark.parametrize("line", [line for line in SEEDED if "model=auto" not in line])
def test_a_seeded_run_gives_the_released_accuracy(cli, line):
    # The protocol and ranges that a search had by default.
    then = "search.protocol=shared model.radius=tag(log,interval(0.1,50.0))"
    then += " model.input_scale=tag(log,interval(0.001,1.0))"
    cli(f"{line} {then * line.startswith('search')} dataset.n_splits=2 hydra.run.dir=out")
    # MRGNN's features are nearly collinear, so another CPU moves the release's own scores too.
    tolerance = 0.012 if "mrgnn" in line else ONE_ROW
    for part, scores in read("out/result.json")["accuracy"].items():
        np.testing.assert_allclose(scores, SEEDED[line][part], atol=tolerance, err_msg=part)


@pytest.mark.parametrize("line", [line for line in SEEDED if "model=auto" in line])
@pytest.mark.slow
def test_auto_has_more_to_choose_from_and_is_as_accurate_as_released(cli, line):
    cli(f"{line} model.rounds=1 model.tree_rows=300 dataset.n_splits=1 hydra.run.dir=out")
    (scores,) = read("out/result.json")["accuracy"]["test"]
    assert scores[0] > SEEDED[line]["test"][0][0] - 0.01
