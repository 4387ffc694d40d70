"""What commit 86c4cb6 stored still opens, and what it computed has not moved.

Only the commands and the documented interface are used, but for the fixtures that stand for
large graphs and for the former random numbers of links.
"""

import importlib.util
import pickle
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient
from released import cases_86c4cb6 as cases
from support import RELEASED, read

from stillgraph import load, read_graph
from stillgraph.data.link_dataset import LinkInput

SEEDED = read(RELEASED / "86c4cb6/seeded.json")
MODELS = SEEDED["models"]  # each one's table of labels
UNSTEADY = ["chaotic"]  # on any other graph than the fitted one, its states differ between CPUs
ROUNDING = 2e-3
# Another CPU may round one of a split's 40 validation or test nodes to another class.
ONE_ROW = 0.026


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("86c4cb6")
    for archive in (RELEASED / "86c4cb6").glob("*.tar.xz"):
        shutil.unpack_archive(archive, folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def expected(unpacked):
    return read(unpacked / "expected.json")


@pytest.fixture(autouse=True)
def _released(workspace, unpacked, monkeypatch):
    """The tests share one workspace, in which the user's encoder has been imported."""
    monkeypatch.chdir(unpacked)
    monkeypatch.setattr(sys, "path", list(sys.path))
    spec = importlib.util.spec_from_file_location("mine", unpacked / "mine.py")
    monkeypatch.setitem(sys.modules, "mine", importlib.util.module_from_spec(spec))
    spec.loader.exec_module(sys.modules["mine"])


@pytest.fixture
def few_nodes_are_many(monkeypatch):
    monkeypatch.setattr("stillgraph.tuning.planning.HOPS_FROM", cases.HOPS_FROM)


@pytest.fixture
def seeds_from_ids(monkeypatch):
    """A new model of links draws a node's random numbers by its row. Nothing else has moved."""
    by_row = LinkInput.links

    def by_id(given, *arguments, **options):
        seeds = pd.util.hash_array(np.array(given.ids, object))
        return replace(by_row(given, *arguments, **options), seeds=seeds)

    monkeypatch.setattr(LinkInput, "links", by_id)


def tracking():
    return MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")


def unpickled(name):
    return pickle.loads(Path(f"pickles/{name}.pickle").read_bytes())


def check(now, then, where="", tolerance=ROUNDING):
    """`now` holds all that `then` did. Of a list of classes, one may differ."""
    if isinstance(then, dict):
        for key, value in then.items():
            check(now[key], value, f"{where}/{key}", tolerance)
    elif isinstance(then, list) and any(isinstance(value, str) for value in then):
        differing = sum(a != b for a, b in zip(now, then, strict=True))
        assert differing <= (len(then) > 10), where
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for place, value in enumerate(then):
            check(now[place], value, f"{where}/{place}", tolerance)
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=tolerance, nan_ok=True), where
    else:
        assert now == then, where


def check_answers(name, model, expected):
    now, then = cases.answers(model, MODELS[name]), dict(expected[name]["answers"])
    if name in UNSTEADY:
        same = np.argmax(now["changed"], axis=1) == np.argmax(then.pop("changed"), axis=1)
        assert same.mean() > 0.7
    check(now, then)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_its_answers_and_can_be_saved_again(name, expected, tmp_path):
    model = load(f"models/{name}")
    check_answers(name, model, expected)
    model.save(tmp_path / "again")
    check_answers(name, load(tmp_path / "again"), expected)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_gives_its_answers_and_can_be_saved(name, expected, tmp_path):
    model = unpickled(name)
    check_answers(name, model, expected)
    model.save(tmp_path / "again")
    check_answers(name, load(tmp_path / "again"), expected)


@pytest.mark.parametrize("name", [n for n in MODELS if "links" not in n and n not in UNSTEADY])
def test_a_saved_model_gives_its_reasons(name, expected):
    now, then = cases.reasons(load(f"models/{name}"), MODELS[name]), expected[name]["reasons"]
    shared = now.keys() & then.keys()  # reasons that tie for the last place may be swapped
    assert len(shared) >= 0.9 * max(len(now), len(then))
    check(now, {key: then[key] for key in shared})


@pytest.mark.parametrize("name", MODELS)
def test_mlflow_serves_a_saved_model(name, expected):
    now, then = cases.served(f"models/{name}", expected[name]["request"]), expected[name]["served"]
    check(now, {"id": then["id"]} if name in UNSTEADY else then)


def test_the_model_in_the_registry_is_served(cli, expected, monkeypatch):
    cli("report --from-mlflow")  # any command that opens the store follows the workspace's move
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking().tracking_uri)
    then = expected["export_gcn"]
    check(cases.served("models:/trees/1", then["request"]), then["served"])


@pytest.mark.parametrize("name", [name for name in cases.FITS if name in MODELS])
def test_predict_writes_what_it_wrote(cli, name, tmp_path):
    cli(f"predict models/{name} {cases.flags(MODELS[name])} --out {tmp_path}/now.csv")
    check(pd.read_csv(tmp_path / "now.csv").head(60).to_dict("list"), SEEDED[name]["predictions"])
    check(load(f"models/{name}").evaluation_["test"], SEEDED[name]["evaluation"]["test"])


def test_pickled_data_and_an_unfitted_estimator_give_the_same_fit(expected):
    data = unpickled("data")
    check_answers("gesn", unpickled("unfitted").fit(data), expected)
    for name, pickled in {"gesn": "data", "ugcn": "graphs", "links": "link_data"}.items():
        scores = cases.scores_of(load(f"models/{name}"), unpickled(pickled), MODELS[name])
        check(cases.listed(scores[-60:]), expected[name]["answers"]["scores"])


def test_a_pickled_mixture_gives_its_kernel(expected):
    features = np.asarray(unpickled("mixture").transform(read_graph("edges.csv", "kind.csv")))[:10]
    check(cases.listed(features @ features.T), expected["mixture"]["products"])


def test_the_studies_hold_wide_runs_and_pruned_trials():
    storage = f"sqlite:///{Path('optuna.db').resolve()}"
    wide, trained = (
        optuna.load_study(study_name=name, storage=storage)
        for name in (read(f"results/{f}/selection.json")["study"]["name"] for f in ("wide", "gcn"))
    )
    assert sum(key.startswith("confirmed/") for key in wide.user_attrs) == 2
    assert optuna.trial.TrialState.PRUNED in {trial.state for trial in trained.trials}


@pytest.mark.parametrize("study", ["wide", "gcn"])
def test_a_selection_gives_its_scores(cli, study, tmp_path):
    cli(f"evaluate results/{study} --out {tmp_path}/now")
    now, then = (cases.scored_by_run(folder) for folder in (tmp_path / "now", f"results/{study}"))
    check_run(now, then)


@pytest.mark.parametrize("study", ["wide", "gcn"])
def test_a_study_can_be_exported(cli, study, tmp_path):
    cli(f"export results/{study} --split 0 --out {tmp_path}/model")
    model, then = load(tmp_path / "model"), pd.read_csv(f"results/{study}/predictions.csv")
    then = then[then.split == 0]
    scores = model.decision_function(read_graph("edges.csv", "kind.csv", like=model))
    assert np.sum(np.argmax(scores, axis=1)[then.row] != then.prediction) <= 1


def test_results_are_verified_compared_and_reported(cli):
    cli("verify results")
    assert "gesn" in cli("compare results/wide results/gcn results/run").lower()
    cli("report results")
    folders = ("wide", "gcn", "run", "user")
    stored = [100 * read(f"results/{name}/metrics.json")["test_accuracy"] for name in folders]
    shown = pd.read_csv("report/summary.csv").test_mean
    assert all(np.isclose(shown, score, atol=0.005).any() for score in stored)
    assert Path("report/links.md").read_text()


def test_a_record_in_the_outbox_is_delivered(cli, workspace, monkeypatch):
    shutil.unpack_archive(RELEASED / "86c4cb6/workspace.tar.xz", workspace, filter="data")
    monkeypatch.chdir(workspace)  # in the shared one, another command may have sent it
    cli("sync --all")
    client = tracking()
    experiment = client.get_experiment_by_name("stillgraph").experiment_id
    run = client.search_runs([experiment], "tags.kind = 'run'", order_by=["start_time"])[-1]
    assert run.info.status == "FINISHED"
    assert run.data.metrics["test_accuracy"] == read("unsent/metrics.json")["test_accuracy"]
    assert len(client.get_metric_history(run.info.run_id, "epoch/train_loss")) > 1
    sent = client.download_artifacts(run.info.run_id, "result.json")
    assert read(sent) == read("unsent/result.json")


def check_run(now, then):
    if "prediction" not in then:  # links
        return check(now, then, tolerance=0.01)
    assert now["row"] == then["row"]
    assert np.not_equal(now["prediction"], then["prediction"]).sum() <= 1
    check(now["scores"], then["scores"], tolerance=ONE_ROW)


@pytest.mark.usefixtures("seeds_from_ids")
@pytest.mark.parametrize("name", cases.RUNS)
def test_a_seeded_run_gives_the_released_predictions(cli, name, tmp_path):
    cli(f"run {cases.RUNS[name]} hydra.run.dir={tmp_path}/out")
    check_run(cases.scored_by_run(tmp_path / "out"), SEEDED[f"run {name}"])


@pytest.mark.usefixtures("seeds_from_ids")
@pytest.mark.parametrize("name", cases.IN_PYTHON)
def test_a_seeded_estimator_gives_the_released_scores(name):
    check(cases.fitted_in_python(name), SEEDED[f"python {name}"])


@pytest.mark.usefixtures("seeds_from_ids")
@pytest.mark.parametrize("name", [name for name in cases.FITS if name != "fit_time"])
def test_fit_chooses_and_predicts_as_released(cli, name, request, tmp_path, caplog):
    """Rows with times now see their own past, so only their stored model predicts as it did."""
    if "hops" in name:
        request.getfixturevalue("few_nodes_are_many")
    model, predictions = tmp_path / "model", tmp_path / "now.csv"
    if "budget ran short" in cli(cases.fit_command(name, model)) + caplog.text:
        pytest.skip("this machine was too slow to try every setting that was planned")
    cli(f"predict {model} {cases.flags(cases.FITS[name][0])} --out {predictions}")
    now, then = cases.fitted_by_command(model, predictions), SEEDED[name]
    for key, value in then.items():
        check(now[key], value, key, ONE_ROW if key in ("evaluation", "val_score") else ROUNDING)
