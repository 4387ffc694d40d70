"""From tables to scores, no row reads its future."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import stillgraph
from stillgraph import read_graph
from stillgraph.tuning import steps

DAYS, HORIZON = 40, 2


def accounts(seed):
    """Frauds mostly pay each other, at and after the day on which they open."""
    rng, count = np.random.default_rng(seed), 6 * DAYS
    fraud = (rng.random(count) < 0.4).astype(int)
    nodes = pd.DataFrame({"id": range(count), "day": np.arange(count) // 6, "fraud": fraud})
    nodes["logins"], nodes["loss"] = rng.normal(fraud, 2), fraud * rng.random(count)
    sources, targets = rng.integers(count, size=(2, 2500))
    kept = (targets < sources) & ((fraud[sources] == fraud[targets]) | (rng.random(2500) < 0.4))
    edges = pd.DataFrame({"source": sources, "target": targets, "amount": rng.random(2500)})[kept]
    edges["day"] = edges.source // 6 + rng.integers(0, 3, len(edges))
    return edges, nodes


def fit(edges, nodes, **options):
    return stillgraph.fit(edges, nodes, time_column="day", budget=1, **options)


def known_on(day, edges, nodes):
    nodes = nodes[nodes.day <= day].astype({"fraud": "Int64"})
    nodes.loc[nodes.day + HORIZON >= day, ["fraud", "loss"]] = None
    return edges[edges.day <= day], nodes


@pytest.mark.parametrize("seed", range(2))
def test_the_reported_score_is_that_of_a_walk_forward_loop(seed, monkeypatch):
    tested, assess = {}, steps._tested

    def noting(found, seen, holdout, searched, history, *others):
        tested.update(predictor=found.predictor, history=history)
        return assess(found, seen, holdout, searched, history, *others)

    monkeypatch.setattr(steps, "_tested", noting)
    edges, nodes = accounts(seed)
    model = fit(edges, nodes, label="fraud", outcomes=["loss"], horizon=HORIZON)
    before_its_refit, margins = replace(model.model_, **tested), []
    later = nodes[nodes.day >= 0.8 * DAYS]
    for day in later.day.unique():
        database = read_graph(*known_on(day, edges, nodes), like=model)
        scores = before_its_refit.scores_of(database, np.flatnonzero(nodes.day == day))
        margins += list(scores[:, 1] - scores[:, 0])
    reported = model.evaluation_["test"]["model"]["roc_auc"]
    assert reported == pytest.approx(roc_auc_score(later.fraud, margins), abs=1e-9)
    assert 0.7 < reported < 0.99  # earlier labels help, and the row's own loss does not


@pytest.mark.parametrize("kind", ["auto", "gesn"])
def test_scrambling_all_that_follows_a_row_leaves_its_prediction_unchanged(kind):
    edges, nodes = accounts(2)
    model = fit(edges, nodes, label="fraud", outcomes=["loss"], horizon=HORIZON, model=kind)
    before = model.predict_proba(read_graph(edges, nodes, like=model))
    for day in (9, 21, 33):
        rng, links, rows = np.random.default_rng(day), edges.copy(), nodes.copy()
        for table, later, columns in (
            (links, edges.day > day, ["source", "target", "amount"]),
            (rows, nodes.day > day, ["logins"]),
            (rows, nodes.day + HORIZON >= day, ["fraud", "loss"]),
        ):
            for column in columns:
                table.loc[later, column] = rng.permutation(table.loc[later, column])
        after = model.predict_proba(read_graph(links, rows, like=model))
        np.testing.assert_allclose(after[nodes.day <= day], before[nodes.day <= day], atol=1e-6)
        assert np.abs(after - before)[nodes.day > day].max() > 0.01


def test_edges_that_follow_from_random_labels_teach_nothing():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(800), "day": np.arange(800) // 8})
    nodes["label"] = rng.integers(0, 2, 800)
    refunds = nodes[(nodes.label == 1) & (nodes.id > 0)]
    edges = pd.DataFrame({"source": refunds.id, "target": 0, "day": refunds.day + 3})
    scores = [fit(edges, nodes, delay=d).evaluation_["test"]["model"]["roc_auc"] for d in (0, 4)]
    assert abs(scores[0] - 0.5) < 0.12
    assert scores[1] > 0.99  # a row that is scored four days later may see its refund


def test_an_undated_edge_does_not_bring_the_next_row():
    """Each row also holds the previous value, so the next row would give the label away."""
    values = np.random.default_rng(0).normal(size=401)
    nodes = pd.DataFrame({"id": range(400), "day": range(400), "y": values[1:], "lag": values[:-1]})
    edges = pd.DataFrame({"source": range(1, 400), "target": range(399)})
    model = fit(edges, nodes, label="y", problem="regression", undirected=True)
    assert model.evaluation_["test"]["model"]["rmse"] > 0.85
