"""Probabilities, sets, intervals and thresholds, as the estimators and `predict` give them."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import scale
from torch_geometric.data import Data

from benchmarks.calibration import calibration_error, measure
from stillgraph import (
    GraphClassifier,
    GraphESN,
    NodeClassifier,
    NodeRegressor,
    RandomGCN,
    StillgraphError,
    fit,
    load,
    load_dataset,
    read_graph,
)
from stillgraph.report.fit_page import evaluation_page
from stillgraph.tuning import steps
from stillgraph.tuning.searching import search

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 3))
DATA = Data(x=torch.from_numpy(X).float())
CHANCE = expit(2.5 * X[:, 0] - 2)
CLASSES = np.where(RNG.random(4000) < CHANCE, "risky", "plain")
NUMBERS = X[:, :2] + RNG.normal(size=(4000, 2)) * [0.1, 3]
TRAIN, TEST = np.arange(1500), np.arange(1500, 4000)
ESN = GraphESN(16, iterations=1, random_state=0)
PREDICT = "predict model --edges edges.csv --nodes nodes.csv"


@pytest.mark.parametrize("held", [0, 30, 700])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_probabilities_and_sets_hold_whichever_rows_are_held_out(held, class_weight):
    model = NodeClassifier(ESN, class_weight=class_weight)
    model.fit(DATA, CLASSES, train=TRAIN[held:], val=TRAIN[:held] if held else None)
    margins = scale(model.decision_function(DATA))[:, None]
    oracle = LogisticRegression().fit(margins, CLASSES).predict_proba(margins)  # knows every label
    assert np.abs(model.predict_proba(DATA) - oracle).mean() < 0.03
    covered = model.predict_set(DATA)[model.classes_ == CLASSES[:, None]]
    assert covered[TEST].mean() == pytest.approx(0.9, abs=0.025)
    assert model.threshold_ is None


def test_a_readout_that_memorises_its_rows_is_not_believed():
    rng = np.random.default_rng(1)
    data, y = Data(x=torch.from_numpy(rng.normal(size=(600, 200)))), rng.integers(2, size=600)
    model = NodeClassifier(GraphESN(256, iterations=1, random_state=0), penalties=1e-3)
    assert model.fit(data, y, train=range(150)).score(data, y, nodes=range(150)) == 1
    assert model.predict_proba(data)[150:].max(axis=1).mean() < 0.62


def test_no_label_outside_the_split_is_read():
    other = np.r_[CLASSES[TRAIN], CLASSES[TEST][::-1]]
    one, two = (NodeClassifier(ESN).fit(DATA, y, train=TRAIN) for y in (CLASSES, other))
    np.testing.assert_array_equal(one.predict_proba(DATA), two.predict_proba(DATA))


def test_a_threshold_decides_and_is_saved():
    model = NodeClassifier(ESN, threshold="precision=0.9").fit(DATA, CLASSES, train=TRAIN)
    model.save("model")
    probabilities = model.predict_proba(DATA)
    for own in (model, load("model"), pickle.loads(pickle.dumps(model))):
        flagged = own.predict(DATA) == "risky"
        np.testing.assert_array_equal(flagged, probabilities[:, 1] >= own.threshold_)
        np.testing.assert_array_equal(own.predict_set(DATA), model.predict_set(DATA))
        assert own.score(DATA, CLASSES) == np.mean(flagged == (CLASSES == "risky"))
        assert own.threshold == "precision=0.9"
    assert CHANCE[flagged].mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(("positive", "sought"), [(None, "fraud"), ("ok", "ok")])
def test_a_threshold_is_for_the_positive_class_wherever_it_sorts(positive, sought):
    y = np.where(CLASSES == "risky", "fraud", "ok")
    model = NodeClassifier(ESN, threshold="recall=0.8", positive=positive)
    model.fit(DATA, y, train=TRAIN).save("model")
    for own in (model, load("model")):
        assert (own.positive_, own.classes_.tolist()) == (sought, ["fraud", "ok"])
        assert np.mean(own.predict(DATA)[y == sought] == sought) == pytest.approx(0.8, abs=0.04)


def test_fit_scores_and_describes_the_rarer_class(monkeypatch):
    found = []
    monkeypatch.setattr(steps, "search", lambda *given: found.append(search(*given)) or found[0])
    test, fraud = np.arange(400) >= 300, CLASSES[:400] == "risky"
    nodes = {"id": range(400), "x": X[:400, 0], "label": np.where(fraud, "fraud", "ok")}
    nodes["part"] = np.where(test, "test", "train")
    model = fit(
        {"source": [0], "target": [1]}, nodes, split_column="part", model="gesn", budget=0.01
    )
    margins = -np.diff(found[0].first_scores[test]).ravel()
    scores = model.evaluation_["test"]
    assert scores["model"]["average_precision"] == pytest.approx(
        average_precision_score(fraud[test], margins)
    )
    assert scores["majority"]["average_precision"] == pytest.approx(fraud[test].mean())
    assert list(model.evaluation_["precision_recall"]) == ["fraud"]
    page = evaluation_page(model.model_)
    assert "The positive class is &#39;fraud&#39;." in page
    assert "The probability of the class &#39;fraud&#39;" in page


def test_after_a_split_by_time_the_intervals_hold_for_later_rows():
    """The noise triples where the test rows begin, and the last 400 rows have no label yet."""
    rng, day = np.random.default_rng(2), np.arange(1400)
    y = X[day, 0] + rng.normal(size=1400) * np.where(day < 800, 0.3, 0.9)
    nodes = {"id": day, "x": X[day, 0], "day": day, "label": np.where(day < 1000, y, np.nan)}
    edges, options = {"source": [0], "target": [1]}, {"model": "gesn", "budget": 0.01}
    model = fit(edges, nodes, problem="regression", time_column="day", **options)
    lower, upper = model.predict_interval(read_graph(edges, nodes, like=model)).T
    assert model.evaluation_["test"]["model"]["coverage"] < 0.6  # the test itself stays honest
    assert ((lower <= y) & (y <= upper))[1000:].mean() == pytest.approx(0.9, abs=0.05)
    assert "then calibrated on these rows" in evaluation_page(model.model_)


@pytest.mark.parametrize(
    ("threshold", "y", "message"),
    [
        *(
            (bad, CLASSES, "threshold cannot be")
            for bad in ("auc", "precision=90", 1, True, "f1=1")
        ),
        (0.3, np.arange(4000) % 3, "these labels have 3"),
        (0.3, NUMBERS > 0, "these labels are multilabel"),
    ],
)
def test_a_wrong_threshold_is_refused(threshold, y, message):
    with pytest.raises(StillgraphError, match=message):
        NodeClassifier(ESN, threshold=threshold).fit(DATA, y)


def test_each_target_gets_its_own_interval():
    model = NodeRegressor(ESN).fit(DATA, NUMBERS, train=TRAIN)
    lower, upper = np.moveaxis(model.predict_interval(DATA, 0.8), -1, 0)
    np.testing.assert_allclose((upper - lower)[0], 2 * 1.2816 * np.array([0.1, 3]), rtol=0.15)
    covered = (lower <= NUMBERS) & (upper >= NUMBERS)
    np.testing.assert_allclose(covered[TEST].mean(axis=0), 0.8, atol=0.03)


def test_graphs_get_probabilities():
    graphs = load_dataset("digits_pixels")[:150]
    model = GraphClassifier(RandomGCN(8, random_state=0))
    with pytest.raises(NotFittedError):
        model.predict_proba(graphs)
    found = model.fit(graphs[:100]).predict_proba(graphs)
    np.testing.assert_array_equal(model.classes_[found.argmax(axis=1)], model.predict(graphs))


def saved(problem, label):
    nodes = pd.DataFrame(X[:200]).add_prefix("x").assign(id=range(200))
    y = {"classification": CLASSES[:, None], "regression": NUMBERS, "multilabel": 1 * (NUMBERS > 0)}
    nodes[label] = y[problem][:200, : len(label)]
    nodes.to_csv("nodes.csv", index=False)
    Path("edges.csv").write_text("source,target\n0,1\n")
    data = read_graph("edges.csv", "nodes.csv", label=label, problem=problem)
    model = (NodeRegressor if problem == "regression" else NodeClassifier)(ESN).fit(data)
    model.save("model")
    return model, data


def test_predict_writes_probabilities_and_sets(cli, refusal):
    model, data = saved("classification", ["a"])
    for coverage, kind in ((0.6, ""), (0.98, "plain;risky")):
        printed = cli(f"{PREDICT} --coverage {coverage}")
        table = pd.read_csv("predictions.csv", keep_default_na=False)
        sets = [";".join(model.classes_[row]) for row in model.predict_set(data, coverage)]
        assert table["set"].tolist() == sets
        assert kind in sets
        assert (f"{sets.count('')} set(s) are empty" in printed) == (not kind)
    assert list(table)[3:] == ["score_risky", "probability_plain", "probability_risky", "set"]
    np.testing.assert_allclose(table.iloc[:, 4:6], model.predict_proba(data), rtol=1e-6)
    assert "above 0 and below 1" in refusal(f"{PREDICT} --coverage 90")
    assert "needs 999 held-out rows, but the model had 200" in refusal(f"{PREDICT} --coverage .999")


@pytest.mark.parametrize(
    ("label", "columns"),
    [("a", "lower upper"), ("ab", "lower lower_a lower_b upper upper_a upper_b")],
)
def test_predict_writes_intervals(cli, label, columns):
    model, data = saved("regression", list(label))
    cli(f"{PREDICT} --coverage 0.8")
    table, ends = pd.read_csv("predictions.csv"), model.predict_interval(data, 0.8)
    assert " ".join(table).endswith(columns)
    np.testing.assert_allclose(table[["lower", "upper"]], ends if label == "a" else ends[:, 0])
    if label == "ab":
        np.testing.assert_allclose(table[["lower_b", "upper_b"]], ends[:, 1])


def test_each_of_several_labels_gets_a_probability_but_no_set(cli, refusal):
    saved("multilabel", ["a", "b"])
    cli(PREDICT)
    table = pd.read_csv("predictions.csv")
    assert np.abs(table.probability_a - (NUMBERS[:200, 0] > 0)).mean() < 0.1
    assert table.probability_b.between(0.15, 0.85).mean() > 0.9
    assert "this model is multilabel" in refusal(f"{PREDICT} --coverage 0.9")


def test_a_model_without_held_out_scores_still_predicts(cli, refusal):
    model, data = saved("classification", ["a"])
    predicted = model.predict(data)
    model.model_ = replace(model.model_, outputs=replace(model.model_.outputs, calibration=None))
    model.save("model")
    assert "fit it again to get probabilities" in cli(PREDICT)
    table = pd.read_csv("predictions.csv")
    assert list(table) == ["id", "prediction", "score_plain", "score_risky"]
    np.testing.assert_array_equal(table.prediction, predicted)
    assert "cannot give sets; fit it again" in refusal(f"{PREDICT} --coverage 0.9")
    with pytest.raises(StillgraphError, match="cannot give probabilities"):
        model.predict_proba(data)


@pytest.mark.parametrize("model", ["gesn model.units=32", "mlp model.epochs=30"])
@pytest.mark.slow
def test_an_exported_model_is_calibrated(cli, model):
    line = f"search dataset=digits_knn dataset.n_splits=1 model={model} n_seeds=1"
    cli(f"{line} hydra.sweeper.n_trials=1 hydra.sweep.dir=study")
    cli("export study --split 0 --out model")
    data, exported = load_dataset("digits_knn"), load("model")
    test, found = data.test_mask[:, 0].numpy(), exported.predict_proba(data)
    accuracy = exported.score(data, nodes=test)
    assert found[test].max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_the_benchmark():
    confidence, right = np.array([0.5, 0.5, 0.95, 1]), np.array([True, True, True, False])
    assert calibration_error(confidence, right) == pytest.approx((1 + 0.95) / 4)
    measured = measure("digits_knn", GraphESN(32, random_state=0), Path("data"))
    assert measured.covered == pytest.approx(0.9, abs=0.05)
    assert measured.error < 3 * measured.noise
