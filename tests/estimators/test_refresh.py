"""New labels and rows refresh a model, with its settings and with no search."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from released import cases_86c4cb6 as cases
from support import RELEASED, read

import stillgraph
from stillgraph import GraphESN, NodeClassifier, StillgraphError, read_graph
from stillgraph.tuning import searching, steps


def club(count):
    """The first members of one club, whose size and town tell their kind."""
    rng = np.random.default_rng(0)
    size, town = rng.normal(size=500).round(3), rng.choice(["ash", "elm"], 500)
    kind = np.where(size + (town == "ash") + rng.normal(0, 0.5, 500) > 1, "gold", "plain")
    nodes = pd.DataFrame({"id": [f"m{i}" for i in range(500)], "size": size, "town": town})
    nodes = nodes.assign(kind=kind)[:count]
    return pd.DataFrame({"source": nodes.id[1:].to_numpy(), "target": nodes.id[:-1]}), nodes


def forbid_searches(monkeypatch):
    monkeypatch.delattr(steps, "search")
    monkeypatch.delattr("stillgraph.models.auto.model.choose_mixture")
    monkeypatch.delattr(searching.Blend, "_tuned")


@pytest.fixture(scope="module")
def model():
    return stillgraph.fit(*club(100), label="kind", budget=1, threshold="f1", seed=3)


def test_a_refresh_is_a_fit_of_the_chosen_settings_and_tests_only_new_labels(model, monkeypatch):
    forbid_searches(monkeypatch)
    tested, assess = [], steps.assess_in_full

    def noting(outputs, scores, blind, holdout, *others):
        tested.extend(holdout.whole.ids[row] for row in holdout.split.test)
        return assess(outputs, scores, blind, holdout, *others)

    monkeypatch.setattr(steps, "assess_in_full", noting)
    edges, nodes = club(500)
    nodes = nodes[::-1]
    fresh = model.refresh(edges, nodes)
    assert len(tested) == fresh.evaluation_["rows"]["test"] >= 50
    assert not set(tested) & set(club(100)[1].id)
    assert fresh.evaluation_["new_labels"] == 400
    assert fresh.evaluation_["test"]["model"]["accuracy"] > 0.75
    assert fresh.encoder_.get_params() == model.encoder_.get_params()
    assert fresh.threshold_ != model.threshold_
    data = read_graph(edges, nodes, like=fresh)
    by_hand = NodeClassifier(model.encoder_, penalties=model.penalty_).fit(data)
    scores, expected = (own.model_.predict(data).scores for own in (fresh, by_hand))
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_a_refresh_on_the_new_labels_alone_is_refused(model):
    edges, nodes = club(140)
    nodes.loc[:99, "kind"] = None
    with pytest.raises(StillgraphError, match=r"learnt from 100 labels.* only 40"):
        model.refresh(edges, nodes)


def test_few_new_labels_give_no_score_and_the_positive_class_stays(model):
    edges, nodes = club(120)
    nodes.loc[:70, "kind"] = "gold"  # which is then the commoner class
    fresh = model.refresh(edges, nodes)
    assert "test" not in fresh.evaluation_
    assert fresh.val_score_ is None
    assert fresh.positive_ == model.positive_ == "gold"
    assert fresh.refresh(edges, nodes).evaluation_["flags"]["seed"] == 3


def test_new_classes_and_categories_are_learnt_and_columns_keep_their_roles(caplog):
    edges, nodes = club(120)
    nodes["floor"] = ["top", "low", "1"] * 40
    model = NodeClassifier(GraphESN(16, random_state=0))
    model.fit(read_graph(edges, nodes, label="kind"), train=range(80), val=range(80, 120))
    nodes.loc[100:, ["town", "kind"]] = ["oak", "guest"]
    later = nodes.assign(floor=[3, 1, 2] * 40, guess=nodes.kind)
    fresh = model.refresh(edges, later)
    roles = {column.name: column.role for column in fresh.encoding_.columns}
    assert roles == {"size": "number", "town": "category", "floor": "category"}
    assert fresh.evaluation_["new_labels"] == 0
    assert "'guess'" in caplog.text
    assert "now also predicts 'guest'" in caplog.text
    assert fresh.score(read_graph(edges, later, like=fresh), nodes=range(100, 120)) > 0.8
    with pytest.raises(StillgraphError, match="'size'"):
        model.refresh(edges, nodes.drop(columns="size"))
    with pytest.raises(StillgraphError, match="not fitted on files"):
        model.fit(sp.eye_array(120).tocsr(), nodes.kind).refresh(edges, nodes)


def test_whole_graphs_are_tested_on_new_ones(monkeypatch):
    def chains(count):
        ids = np.arange(2 * count)
        weights = np.random.default_rng(0).normal(size=len(ids))
        nodes = pd.DataFrame({"id": ids, "graph": ids // 2, "mass": weights})
        graphs = pd.DataFrame({"graph": range(count), "heavy": weights[::2] + weights[1::2] > 0})
        return {
            "edges": {"source": ids[::2], "target": ids[1::2]},
            "nodes": nodes,
            "graphs": graphs,
        }

    stillgraph.fit(**chains(40), label="heavy", model="ugcn", budget=0.01).save("model")
    forbid_searches(monkeypatch)
    found = stillgraph.load("model").refresh(**chains(400)).evaluation_
    assert found["new_labels"] == 360
    assert found["test"]["model"]["accuracy"] > 0.8


@pytest.mark.usefixtures("copied_store")
def test_the_command_refreshes_a_database_and_a_failure_keeps_the_model(cli, refusal, monkeypatch):
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"shop_id": rng.integers(0, 9, 400), "day": range(400)})
    orders["sold"] = orders.shop_id % 3 + rng.normal(0, 0.2, 400)
    orders[:330].to_csv("orders.csv", index=False)
    Path("schema.yaml").write_text("tables: {orders: {file: orders.csv, time: day}}")
    options = {"label": "sold", "problem": "regression", "horizon": 2, "budget": 1}
    (model := stillgraph.fit(schema="schema.yaml", **options)).save("sales")
    forbid_searches(monkeypatch)
    command, before = "refresh sales --schema schema.yaml", read("sales/model.json")

    orders.drop(columns="shop_id").to_csv("orders.csv", index=False)
    assert "shop_id" in refusal(command)
    assert "give the files" in refusal("refresh sales")
    assert read("sales/model.json") == before

    orders.to_csv("orders.csv", index=False)
    assert "70 newly labelled rows" in cli(command)
    fresh = stillgraph.load("sales")
    assert fresh.encoder_.get_params() == model.encoder_.get_params()
    assert fresh.evaluation_["rows"]["test"] == 70
    assert fresh.evaluation_["test"]["model"]["r2"] > 0.8
    assert fresh.model_.database.horizon == 2
    assert Path("sales/evaluation.html").exists()

    assert "no test score" in cli(command)
    assert "test" not in read("sales/evaluation.json")
    assert not Path("sales/evaluation.html").exists()
    assert stillgraph.load("sales").predict_interval(fresh.model_.database).shape == (400, 2)


def test_molecules_with_no_ids_are_refreshed_untested():
    table = pd.DataFrame({"smiles": ["C" * size + end for size in range(1, 9) for end in "ONF"]})
    table["y"] = table.smiles.str.len()
    options = {"smiles": "smiles", "problem": "regression", "model": "ugcn", "budget": 0.01}
    model = stillgraph.fit(graphs=table[:18], **options)
    fresh = model.refresh(graphs=table[::-1])
    assert fresh.evaluation_["new_labels"] == 0
    large = read_graph(graphs=table[18:], like=fresh)
    assert (
        fresh.predict(large).mean()
        > model.predict(read_graph(graphs=table[18:], like=model)).mean()
    )


def test_a_forecaster_keeps_its_settings_and_is_tested_on_later_steps():
    noise = np.random.default_rng(0).normal(size=120)
    series = pd.DataFrame({"time": range(120), "load": np.sin(np.arange(120)) + 0.1 * noise})
    options = {"problem": "forecast", "horizon": 2, "model": "dyngesn", "budget": 0.01}
    model = stillgraph.fit(nodes=series[:90], **options)
    fresh = model.refresh(nodes=series)
    assert fresh.model_.params == model.model_.params
    assert fresh.evaluation_["split"]["first_test"] > model.evaluation_["split"]["first_test"]
    assert fresh.predict(series).time.tolist() == [120, 121]
    with pytest.raises(StillgraphError, match="ends later"):
        model.refresh(nodes=series[:60])


@pytest.mark.parametrize("name", ["fit_auto", "fit_hops", "fit_ugcn", "fit_links", "fit_time"])
def test_a_released_model_is_refreshed(name, workspace):
    for archive in ("workspace", "weights"):
        shutil.unpack_archive(RELEASED / f"86c4cb6/{archive}.tar.xz", workspace, filter="data")
    model, table = stillgraph.load(f"models/{name}"), cases.FITS[name][0]
    files = cases.files(table, changed=True)
    if name == "fit_time":  # its nodes saw later ones
        with pytest.raises(StillgraphError, match="fit a new model"):
            model.refresh(**files)
        return
    fresh = model.refresh(**files)
    assert "test" not in fresh.evaluation_
    assert fresh.model_.params == model.model_.params
    if name == "fit_links":
        assert fresh.model_.stored_graph.rows.ends.size > model.model_.stored_graph.rows.ends.size
    else:
        assert fresh.score(read_graph(**files, like=fresh)) > 0.6
