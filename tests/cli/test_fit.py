import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from mlflow import pyfunc
from support import REPO, artifacts, export, mlflow_runs, read, scramble_held_out_labels, shell

from stillgraph import StillgraphError, fit, load, load_dataset, read_graph
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import fetch
from stillgraph.tuning import planning, searching
from stillgraph.tuning import steps as tuning

FILES = "--edges edges.csv --nodes nodes.csv"
FIT = f"fit {FILES} --label topic --budget 3"


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """The plan alone decides, however busy the machine is."""
    monkeypatch.setattr(tuning, "monotonic", lambda: 0)
    monkeypatch.setattr(searching, "monotonic", lambda: 0)


@pytest.fixture
def blanks(data_root):
    return export(load_dataset("digits_knn", data_root).subgraph(torch.arange(600)))


def accuracy_on(truth):
    return (pd.read_csv("predictions.csv", index_col="id").prediction[truth.index] == truth).mean()


def test_from_two_files_to_predictions_and_a_record(cli, blanks):
    printed = cli(f"{FIT} --metric macro_f1 --class-weight balanced")
    cli(f"predict model {FILES} --embeddings states.parquet")
    assert accuracy_on(blanks) > 0.9
    table, model = pd.read_csv("predictions.csv"), load("model")
    outputs = [f"{kind}_topic {i}" for kind in ("score", "probability") for i in range(10)]
    assert list(table.columns) == ["id", "prediction", *outputs]
    assert (table.iloc[:, 2:12].idxmax(axis=1) == "score_" + table.prediction).all()
    states = model.encoder_.transform(read_graph("edges.csv", "nodes.csv", like=model))
    np.testing.assert_array_equal(pd.read_parquet("states.parquet").set_index("id"), states)

    (run,) = mlflow_runs("fit")
    logged = run.data.metrics
    for row, key in (
        ("this model", "test"),
        ("ignoring the edges", "graph_agnostic"),
        ("majority class", "majority"),
    ):
        assert re.search(rf"{row} +{100 * logged[f'{key}_accuracy']:.1f} ", printed)
    assert logged["test_accuracy"] > 0.9 > 0.2 > logged["majority_accuracy"]
    assert len(re.findall(r"^topic \d +[\d.]+ ", printed, re.MULTILINE)) == 10
    assert (logged["sensitivity"], run.data.params["metric"]) == (model.sensitivity_, "macro_f1")

    frames = {name: pd.read_csv(f"{name}.csv") for name in ("edges", "nodes")}
    for folder in ("model", artifacts(run) / "model"):
        served = pyfunc.load_model(str(folder))
        assert served.predict(frames).prediction.tolist() == table.prediction.tolist()
    with pytest.raises(StillgraphError, match="as DataFrames"):
        served.predict({"edges": "edges.csv", "nodes": "nodes.csv"})


@pytest.mark.parametrize("model", ["auto", "gesn"])
def test_held_out_labels_choose_nothing(cli, blanks, monkeypatch, model):
    cli(f"{FIT} --model {model} --out plain")
    scramble_held_out_labels(monkeypatch)
    cli(f"{FIT} --model {model} --out scrambled")
    one, other = read("plain/model.json"), read("scrambled/model.json")
    assert other["evaluation_"]["test"]["model"]["accuracy"] < 0.3
    assert one["encoder"]["kind"] == model
    assert all(one[key] == other[key] for key in ("encoder", "penalty_", "val_score_"))


@pytest.mark.parametrize("model", ["auto", "gesn"])
def test_an_inductive_model_serves_new_ids_and_a_short_budget_is_said(
    cli, blanks, monkeypatch, caplog, model
):
    ticks = iter(range(0, 10**6, 99))
    monkeypatch.setattr(searching, "monotonic", lambda: next(ticks))
    assert "It carries over to new graphs" in cli(f"{FIT} --model {model} --inductive")
    assert ("The budget ran short" in caplog.text) == (model == "gesn")
    for path in (Path("edges.csv"), Path("nodes.csv")):
        path.write_text(re.sub(r"\bn(\d)", r"=m\1", path.read_text()))
    cli(f"predict model {FILES}")
    assert accuracy_on(blanks.rename(lambda name: f"'=m{name[1:]}")) > 0.85


def test_a_larger_budget_plans_more(data_root):
    dataset = fetch(find_spec("digits_knn"), data_root)
    short, long = (planning.plan(dataset, 1000, 5, budget, False, 0) for budget in (0.01, 600))
    assert (len(short.narrow), short.wide_units) == (1, 64)
    assert (len(long.narrow), long.wide_units) == (45, 4096)
    short, long = (planning.plan_auto(dataset, 1000, 5, time, False, 0) for time in (0.01, 600))
    assert (short.units, short.landmarks, long.units, long.landmarks) == (16, 256, 1024, 4096)


def test_bad_input_is_one_message_and_loses_nothing(cli, refusal, blanks):
    cli(FIT)
    files = [*filter(Path.is_file, Path("model").rglob("*")), Path("nodes.csv")]
    before = {path: path.read_bytes() for path in files}
    for line, cause in {
        f"fit {FILES}": "name the column of labels",
        "fit --edges edges.csv": "--nodes",
        f"{FIT} --model ugcn": "cannot label nodes",
        f"{FIT} --budget 0": "--budget must be a positive number",
        f"{FIT} --out nodes.csv": "is a file",
        f"{FIT} --edges absent.csv": "absent.csv is not a file",
        f"predict model {FILES} --out nodes.csv": "is an input",
        f"predict model {FILES} --out p.xlsx": "must end in .csv",
        f"predict nowhere {FILES}": "not a model's folder",
    }.items():
        assert cause in refusal(line)
    assert all(path.read_bytes() == content for path, content in before.items())
    with Path("nodes.csv").open("a") as file:
        file.writelines(f"odd{i}," + "0," * 64 + f"rare {i}\n" for i in range(11))
    assert "nodes.csv, line 602: the class 'rare 0' has only this example" in refusal(FIT)


def test_the_same_files_are_a_hydra_dataset(cli, refusal, blanks):
    dataset = "dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.label=topic"
    cli(f"search {dataset} model.units=64 hydra.sweeper.n_trials=2 hydra.run.dir=out")
    assert read("out/metrics.json")["test_accuracy"] > 0.8
    rows = pd.read_csv("out/predictions.csv").row
    assert not {f"n{row}" for row in rows} & set(blanks.index)
    assert "set dataset.task=node" in refusal(f"run {dataset} dataset.task=graph model=ugcn")
    assert "dataset.edges is not set" in refusal("run dataset=files")


@pytest.mark.slow
def test_the_tutorial_runs():
    page = (REPO / "docs/getting-started/first-model.md").read_text()
    page = page.partition("## 2. Get the files")[2]  # the first step installs
    script = "\n".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    assert "this model" in shell(["sh", "-ec", script])
    nodes, table = pd.read_csv("nodes.csv"), pd.read_csv("predictions.csv")
    blank = nodes.digit.isna()
    truth = load_dataset("digits_knn").y.numpy()
    assert (table.prediction[blank] == truth[blank]).mean() > 0.95


@pytest.mark.slow
def test_cora_with_string_ids_and_blank_labels(cli, mirror, data_root):
    truth = export(load_dataset("cora", data_root))
    cli(f"fit {FILES} --label topic")
    cli(f"predict model {FILES}")
    assert accuracy_on(truth) >= 0.83


@pytest.mark.slow
def test_enzymes_as_a_tu_folder_and_as_tables(cli, mirror, data_root):
    graphs = load_dataset("enzymes", data_root)
    zipfile.ZipFile(data_root / "raw/enzymes/ENZYMES.zip").extractall("tu")
    nodes = [pd.DataFrame(g.x.numpy()).assign(graph_id=i + 1) for i, g in enumerate(graphs)]
    pd.concat(nodes).to_csv("nodes.csv", index_label="id")
    edges = [
        pd.DataFrame(g.edge_index.T.numpy(), columns=["from", "to"]).assign(graph_id=i + 1)
        for i, g in enumerate(graphs)
    ]
    pd.concat(edges).to_csv("edges.csv", index=False)
    pd.DataFrame({"graph_id": range(1, 601), "label": [int(g.y) + 1 for g in graphs]}).to_csv(
        "graphs.csv", index=False
    )
    cli("fit --data tu --budget 10 --out a")
    cli(f"fit {FILES} --graphs graphs.csv --budget 10 --out b")
    cli("fit --data tu --budget 3 --model ugcn --out c")
    assert load("c").evaluation_["test"]["model"]["accuracy"] > 0.35
    cli("predict a --data tu --out a.csv")
    cli(f"predict b {FILES} --out b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    timed = {"reasons": None}  # as many columns are measured as there is time for
    assert load("a").evaluation_ | timed == load("b").evaluation_ | timed
    assert load("a").evaluation_["test"]["model"]["accuracy"] > 0.5


def test_python_calls_the_same_search_as_the_command(cli):
    export(load_dataset("digits_knn").subgraph(torch.arange(150)))
    cli("fit --edges edges.csv --nodes nodes.csv --label topic --model gesn --budget 0.5 --seed 3")
    tables = pd.read_csv("edges.csv"), pd.read_csv("nodes.csv")
    ours, saved = fit(*tables, label="topic", model="gesn", budget=0.5, seed=3), load("model")
    assert ours.evaluation_["test"] == saved.evaluation_["test"]
    data = read_graph(*tables, like=ours)
    np.testing.assert_array_equal(ours.predict_proba(data), saved.predict_proba(data))
    with pytest.raises(StillgraphError, match="budgett"):
        fit(*tables, label="topic", budgett=1)
