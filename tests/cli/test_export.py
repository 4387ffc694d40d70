"""`stillgraph export`, and what takes its models."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from mlflow import pyfunc
from support import RELEASED, TINY, export, mlflow_runs, read, targets_of

from stillgraph import load, load_dataset
from stillgraph.experiments.tracking.store import open_store

FILES = "dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.n_splits=2"
TABLES = "--edges edges.csv --nodes nodes.csv"
AGREES = "It gives all"


@pytest.fixture
def digits(data_root):
    return load_dataset("digits_knn", data_root)


@pytest.fixture
def few(digits):
    data = digits.subgraph(torch.arange(200))
    export(data, blank=0.1)
    return data


def stored(folder, split):
    table = pd.read_csv(f"{folder}/predictions.csv")
    return table[(table.split == split) & (table.seed == table.seed.min())]


def write_tu(folder="rings", count=60):
    """Rings with node labels 1, 2 and 4, so that one-hot columns by range differ from by value."""
    Path(folder).mkdir()
    rng, owners = np.random.default_rng(0), np.repeat(np.arange(count), 5)
    nodes, labels = np.arange(len(owners)), np.arange(count) % 2
    edges = np.column_stack([nodes, owners * 5 + (nodes + 1) % 5]) + 1
    parts = {
        "A": np.vstack([edges, edges[:, ::-1]]),
        "graph_indicator": owners + 1,
        "graph_labels": labels,
        "node_labels": rng.choice([1, 2, 4], len(nodes)),
        "node_attributes": 3 + rng.normal(size=(len(nodes), 2)) + labels[owners, None],
    }
    for name, values in parts.items():
        np.savetxt(f"{folder}/R_{name}.txt", values, "%.6g", ",")


@pytest.mark.slow
def test_a_search_and_its_evaluation_give_the_same_registered_model(cli, refusal, digits):
    cli(
        f"search {TINY} hydra.sweeper.n_trials=2 seed=4 search.evaluate=false hydra.sweep.dir=found"
    )
    assert "not checked" in cli("export found --split 2 --out early --register digits")
    cli("evaluate found --out tested")
    printed, then = cli("export tested --split 2 --register digits"), stored("tested", 2)
    assert AGREES in printed
    assert "models:/digits/2" in printed
    assert read("early/model.json") == read("model/model.json")
    choice = read("found/selection.json")["choices"][2]
    assert load("model").val_score_ == pytest.approx(choice["val_score"])
    assert load("model").predict(digits)[then.row].tolist() == then.prediction.tolist()
    for uri in ("models:/digits/1", re.search(r"runs:/\S+", printed)[0]):
        served = pyfunc.load_model(uri).predict(digits)
        assert served.prediction[then.row].tolist() == then.prediction.tolist()
    assert mlflow_runs("export")[1].data.tags["export_of"] == mlflow_runs("study")[0].info.run_id

    np.savez("digits.npz", x=digits.x, edge_index=digits.edge_index, y=digits.y)
    for source in ("--dataset digits_knn", "--dataset tested", "--data digits.npz"):
        cli(f"predict model {source}")
        assert pd.read_csv("predictions.csv").prediction[then.row].tolist() == [*then.prediction]
    export(digits)
    assert "knows no columns" in refusal(f"predict model {TABLES}")
    write_tu()
    assert "labels nodes" in refusal("predict model --data rings")
    assert "from 0 to 2" in refusal("export tested --split 3")
    assert "from 0 to 2" in refusal("export tested --split -1")
    assert "refuses its name" in refusal("export tested --register a/b")
    assert "finished `stillgraph search`" in refusal("export data")


def test_a_model_of_files_keeps_their_ids_and_names_and_refuses_changed_data(cli, refusal, few):
    cli(f"run {FILES} dataset.label=topic model.units=32 readout=graph hydra.run.dir=run")
    assert AGREES in cli("export run --split 1")
    then, nodes = stored("run", 1), pd.read_csv("nodes.csv")
    per_sample = (
        read("run/result.json")["penalties"][1][0] / read("run/result.json")["rows"]["train"][1]
    )
    assert load("model").penalty_ == pytest.approx(per_sample)
    nodes.iloc[::-1, ::-1].to_csv("turned.csv", index=False)
    cli("predict model --edges edges.csv --nodes turned.csv")
    now = pd.read_csv("predictions.csv", index_col="id").prediction
    assert now[nodes.id[then.row]].tolist() == [f"topic {code}" for code in then.prediction]
    assert "fitted on tables" in refusal("predict model --dataset digits_knn")

    whole = pd.read_csv("run/predictions.csv")
    whole.loc[0, "prediction"] += 1
    whole.to_csv("run/predictions.csv", index=False)
    saved = Path("model/model.json").read_bytes()
    for out in ("model", "new"):
        assert "nor registered: it differs in 1 of" in refusal(
            f"export run --out {out} --register a"
        )
    assert Path("model/model.json").read_bytes() == saved
    assert not Path("new").exists()
    assert not open_store().search_registered_models()
    assert "Warning: it differs in 1 of" in cli("export run")
    nodes.assign(f9=nodes.f9[::-1].to_numpy()).to_csv("nodes.csv", index=False)
    assert "have changed since run" in refusal("export run --out other")
    assert not Path("other").exists()


@pytest.mark.parametrize(
    ("problem", "model"),
    [
        ("regression", "model.units=32"),
        ("regression", "model=auto model.units=8"),
        ("multilabel", "model=auto model.units=8 model.landmarks=50"),
    ],
)
def test_numbers_come_out_as_the_study_stored_them(cli, few, problem, model):
    y = pd.DataFrame(targets_of(few, problem)[:, :2], columns=["a", "b"])
    pd.read_csv("nodes.csv").drop(columns="topic").join(y).to_csv("nodes.csv", index=False)
    cli(f"run {FILES} dataset.problem={problem} dataset.label=[a,b] {model} hydra.run.dir=run")
    assert AGREES in cli("export run --split 1")
    cli(f"predict model {TABLES} --out now.parquet")
    then, now = stored("run", 1), pd.read_parquet("now.parquet")
    kind = "prediction" if problem == "regression" else "score"
    for column in (f"{kind}_a", f"{kind}_b"):
        np.testing.assert_allclose(
            now[column][then.row], then[column], 0, 5e-5 * then[column].std()
        )


@pytest.mark.parametrize("model", ["ugcn", "auto", "gin model.epochs=3"])
def test_a_model_of_graphs_takes_a_tu_folder_as_the_benchmark_read_it(cli, monkeypatch, model):
    write_tu()
    Path("mirror/tu").mkdir(parents=True)
    shutil.make_archive("mirror/tu/R", "zip", "rings")
    monkeypatch.setenv("STILLGRAPH_MIRROR", str(Path("mirror").absolute()))
    source = "{tu:{url:unused,files:{R.zip:null}}}"
    rings = f"dataset=files dataset.reader=tu dataset.task=graph +dataset.sources={source}"
    rings += " dataset.n_splits=2 dataset.splits=stratified"
    cli(f"run {rings} model={model} model.units=8 metric=roc_auc hydra.run.dir=run")
    assert AGREES in cli("export run --split 1")
    cli("predict model --data rings")
    then, now = stored("run", 1), pd.read_csv("predictions.csv")
    assert now.id[then.row].tolist() == (then.row + 1).tolist()
    np.testing.assert_allclose(now.score_1[then.row], then.score_1, atol=1e-5)


@pytest.mark.parametrize("folder", ["gesn", "run"])
def test_released_folders_can_be_exported(cli, digits, folder):
    shutil.unpack_archive(RELEASED / "7ba1464/workspace.tar.xz", ".", filter="data")
    cli(f"export results/{folder} --split 1")
    then = stored(f"results/{folder}", 1)
    # Another CPU may round one row to another class.
    assert (load("model").predict(digits)[then.row] != then.prediction).sum() <= 1


@pytest.mark.parametrize("model", ["label_propagation", "boosting model.rounds=8", "hop_means"])
def test_the_baselines_and_hop_means_are_exported_with_probabilities_and_reasons(cli, few, model):
    cli(f"run {FILES} dataset.label=topic model={model} hydra.run.dir=run")
    assert AGREES in cli("export run")
    cli(f"predict model {TABLES} --explain reasons.csv")
    first, then = pd.read_csv("predictions.csv"), stored("run", 0)
    assert (first.prediction[then.row] == [f"topic {c}" for c in then.prediction]).all()
    np.testing.assert_allclose(first.filter(like="probability_").sum(axis=1), 1, atol=1e-5)
    kinds = set(pd.read_csv("reasons.csv").kind)
    assert ("column" in kinds, "neighbour" in kinds) == ("label" not in model, "boost" not in model)

    nodes, edges = pd.read_csv("nodes.csv"), pd.read_csv("edges.csv")
    twin = nodes.id[then.row.iloc[0]]  # a test node, whose label no model holds
    pd.concat([nodes[nodes.id == twin].assign(id="new"), nodes[::-1]]).to_csv(
        "nodes.csv", index=False
    )
    copied = edges[(edges == twin).any(axis=1)].replace(twin, "new")
    pd.concat([edges, copied]).to_csv("edges.csv", index=False)
    cli(f"predict model {TABLES}")
    later = pd.read_csv("predictions.csv").set_index("id").prediction
    assert (later[first.id].to_numpy() == first.prediction).mean() > 0.97
    assert later["new"] == later[twin]


def test_boosting_on_graphs_is_exported(cli):
    cli(
        "run dataset=digits_pixels dataset.n_splits=1 model=boosting model.rounds=3 hydra.run.dir=r"
    )
    assert AGREES in cli("export r")


def test_label_propagation_refuses_a_graph_without_its_training_nodes(cli, refusal, few):
    cli(f"run {FILES} dataset.label=topic model=label_propagation hydra.run.dir=run")
    cli("export run")
    for name in ("nodes.csv", "edges.csv"):
        Path(name).write_text(re.sub(r"\bn(\d)", r"other\1", Path(name).read_text()))
    assert "holds only on the graph that it was fitted on" in refusal(f"predict model {TABLES}")
