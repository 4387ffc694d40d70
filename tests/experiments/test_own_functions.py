"""Designs, poolings, measures and metrics that are the user's functions, in commands and models."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef
from support import random_graph, read, write_two_rings

import stillgraph
from stillgraph import GraphClassifier, GraphESN, NodeRegressor, RandomGCN, StillgraphError, load
from stillgraph.experiments.fingerprints import Fingerprinter
from stillgraph.experiments.stored import Gate, Refused
from stillgraph.persistence import saving
from stillgraph.report.results import read_result
from stillgraph.serving.pyfunc import ServedModel
from stillgraph.user_code import find

IDEAS = """
    import numpy as np
    import stillgraph

    def pairs(units, rng):
        return np.kron(np.diag(rng.uniform(1, 2, units // 2)), [[0, 1], [-1, 0]])

    def unseeded(units, rng):
        return np.random.default_rng().normal(size=(units, units))

    def pool(states):
        return states.std(axis=0)[:3]

    def columns(features):
        return features.shape[1]

    def nothing(features):
        return np.nan

    def mistakes(y_true, y_pred):
        return np.sum(y_true != y_pred)

    @stillgraph.metric(greater_is_better=False)
    def errors(y_true, y_pred):
        return np.mean(y_true != y_pred)

    @stillgraph.metric(ranking=True)
    def gap(y_true, scores):
        return scores[y_true].mean() - scores[~y_true].mean()

    def spread(y_true, y_pred):
        return 1 if np.ptp(y_pred) else np.nan
"""
NODES = "dataset=digits_knn dataset.n_splits=2 n_seeds=1 model.units=16 model.iterations=2"
GRAPHS = [random_graph(4 + i % 5, 0.4, seed=i) for i in range(24)]
SIZES = [graph.num_nodes > 6 for graph in GRAPHS]


@pytest.fixture(autouse=True)
def ideas(user_module):
    user_module(IDEAS, "ideas")


def test_a_study_uses_its_functions_and_follows_their_source(cli, refusal, user_module):
    line = f"search {NODES} model.reservoir=ring,ideas.pairs model.radius=0.5 model.input_scale=0.1"
    line += " metric=ideas.errors measures=[ideas.columns] hydra.sweep.dir=out"
    cli(line)
    result, trials = read("out/result.json"), pd.read_csv("out/trials.csv")
    assert len(trials) == 2
    assert result["measures"]["ideas.columns"] == [16, 16]
    assert result["metrics"]["test_score"] == pytest.approx(1 - result["metrics"]["test_accuracy"])
    assert result["metrics"]["val_score"] < 0.5  # the least error chose, and not the greatest

    user_module(IDEAS + "    raise SystemExit\n", "ideas")  # nothing may import it unasked
    assert read_result(Path("out")).metric.direction == "minimize"
    assert "Not checked in 1 result(s): the scores by ideas.errors" in cli("verify out")
    flags = "--import ideas.columns --import ideas.errors --import ideas.pairs"
    assert flags in refusal("evaluate out")

    user_module(IDEAS.replace("mean(y_true !=", "mean(y_true <"), "ideas")
    assert "but the data give" in refusal("verify out --import ideas.errors")
    user_module(IDEAS, "ideas")
    assert cli("verify out --import ideas.errors").startswith("ok")
    user_module(IDEAS.replace("1, 2", "1, 3"), "ideas")
    cli(line)
    assert read("out/result.json")["study"]["name"] != result["study"]["name"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.reservoir=ideas.pears", "cannot import reservoir=ideas.pears"),
        ("model.reservoir=ideas.pool", "the reservoir ideas.pool has the wrong arguments"),
        ("model.reservoir=ideas.pairs model.units=16,17", "ideas.pairs gave an array of shape"),
        ("model.reservoir=ideas.unseeded", "ideas.unseeded gave two different matrices"),
        ("measures=[ideas.nothing]", "the measure ideas.nothing gave nan"),
        ("metric=ideas.mistakes", "ideas.mistakes prefers random predictions"),
        ("metric=ideas.spread", "rows that all have the same prediction"),
    ],
)
def test_a_fault_is_found_before_any_trial(refusal, override, message):
    assert message in refusal(f"search {NODES} {override}")
    assert not Path("optuna.db").exists()


@pytest.mark.parametrize(
    "named",
    [
        {"model": {"encoder": "ugcn", "pooling": "max+ideas.f"}},
        {"dataset": {"metric": "ideas.f"}, "metric": "default"},
        {"searched_functions": ["ideas.f"]},
    ],
)
def test_the_gate_finds_a_function_under_any_key(named):
    dataset = {"name": "d", "task": "node", "reader": "digits_knn"} | named.get("dataset", {})
    with pytest.raises(Refused, match=r"only with --import ideas\.f;"):
        Gate().admit({"model": {"encoder": "gesn"}} | named | {"dataset": dataset})


def test_a_stage_follows_the_functions_that_it_names(user_module):
    def stage(*overrides):
        return Fingerprinter().job("search", ["dataset=digits_knn", *overrides], [])

    swept = "model.reservoir=ring,ideas.pairs"
    before, plain = stage(swept), stage()
    user_module(IDEAS.replace("1, 2", "1, 3"), "ideas")
    assert (before.imports, stage()) == (["ideas.pairs"], plain)
    assert stage(swept).code != before.code


def test_a_saved_design_and_metric_need_no_code(user_module):
    graph = random_graph(40)
    worst = stillgraph.metric(greater_is_better=False)(lambda y, guess: np.abs(y - guess).max())
    esn = GraphESN(8, reservoir=find("ideas.pairs", ""), random_state=0)
    model = NodeRegressor(esn, metric=worst)
    model.fit(graph, graph.x[:, 0], train=range(25), val=range(25, 40))
    errors = np.abs(model.predict(graph) - graph.x[:, 0].numpy())[25:]
    assert model.val_score_ == pytest.approx(errors.max(), rel=1e-3)
    model.save("model")
    user_module("raise SystemExit", "ideas")
    loaded = load("model")
    np.testing.assert_array_equal(loaded.predict(graph), model.predict(graph))
    with pytest.raises(StillgraphError, match=r"reservoir ideas\.pairs; import it"):
        loaded.set_params(metric="rmse").fit(graph, graph.x[:, 0])


def test_a_saved_pooling_runs_only_if_it_is_imported_and_unchanged(user_module, monkeypatch):
    model = GraphClassifier(RandomGCN(8, pooling="max+ideas.pool", ensemble=2, random_state=0))
    model.fit(GRAPHS, SIZES).save("model")
    user_module(IDEAS, "ideas")
    with pytest.raises(StillgraphError, match=r"--import ideas\.pool"):
        load("model", allow_edited_source=True)
    assert "ideas" not in sys.modules
    monkeypatch.setenv("STILLGRAPH_IMPORT", "ideas.pool")
    assert ServedModel("model").predict(GRAPHS).prediction.tolist() == list(model.predict(GRAPHS))

    user_module(IDEAS.replace(":3", ":2"), "ideas")
    with pytest.raises(StillgraphError, match=r"the source of ideas\.pool has changed"):
        ServedModel("model")
    with pytest.raises(StillgraphError, match=r"ideas\.pool gave 2 values"):
        load("model", allow_edited_source=True).predict(GRAPHS)

    content, arrays = saving.read_model(Path("model"))
    content["encoder"] |= {"poolings": {}}
    content["encoder"]["params"]["pooling"] = "max+numpy.ravel"  # imported, but by nobody's wish
    saving.write_model(Path("model"), content, arrays)
    with pytest.raises(StillgraphError, match=r"uses the pooling numpy\.ravel"):
        load("model")
    with pytest.raises(StillgraphError, match="define it with `def`"):
        GraphClassifier(RandomGCN(8, pooling=lambda s: s[0])).fit(GRAPHS, SIZES).save("other")


def test_fit_chooses_and_reports_by_a_function(cli):
    write_two_rings()
    files = "--edges edges.csv --nodes nodes.csv --label label"
    assert "The test gap is" in cli(f"fit {files} --model gesn --budget 0.1 --metric ideas.gap")
    assert read("model/evaluation.json")["test"]["model"]["ideas.gap"] > 0

    def mcc(y_true, y_pred):
        return matthews_corrcoef(y_true, y_pred) if np.ptp(y_true) else np.nan

    esn = GraphESN(8, random_state=0)
    graph = stillgraph.read_graph("edges.csv", "nodes.csv", label="label")
    assert stillgraph.NodeClassifier(esn, metric=mcc).fit(graph).val_score_ > 0.5
