"""From tables to scores, no row reads its future."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import stillgraph
from stillgraph import StillgraphError, read_graph
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.own_files import read_own_files
from stillgraph.report.fitted import describe_fit
from stillgraph.tuning.rows import TableRows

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
    tested, score = {}, TableRows.tested

    def noting(rows, found, *others):
        tested.update(predictor=found.predictor, history=rows.history)
        return score(rows, found, *others)

    monkeypatch.setattr(TableRows, "tested", noting)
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


def visits(weeks, window, count=40):
    """Each week's label tells whether luck is good over the next `window` weeks."""
    luck = np.random.default_rng(0).normal(size=(weeks + window, count))
    sums = np.lib.stride_tricks.sliding_window_view(luck, window, axis=0).sum(axis=2)[:weeks]
    rows = {"patient": np.tile(range(count), weeks), "week": np.arange(weeks).repeat(count)}
    pd.DataFrame(rows | {"ill": (sums > 0).ravel()}).to_csv("visits.csv", index=False)
    pd.DataFrame({"id": range(count), "age": range(count)}).to_csv("people.csv", index=False)
    Path("schema.yaml").write_text(
        "tables: {people: {file: people.csv, key: id}, "
        "visits: {file: visits.csv, refers: {patient: people}, time: week}}"
    )
    return {"schema": "schema.yaml", "label": "ill"}


def test_labels_whose_windows_overlap_do_not_flatter_without_a_horizon():
    given = visits(weeks=80, window=6)
    safe, told = (stillgraph.fit(**given, budget=1, horizon=h) for h in (None, 0))
    assert abs(safe.evaluation_["test"]["model"]["roc_auc"] - 0.5) < 0.1
    assert told.evaluation_["test"]["model"]["roc_auc"] > 0.8
    assert "--horizon 0" in describe_fit(safe.model_)

    reading, (split,) = read_own_files(find_spec("files", **given))  # as a study does
    weeks = reading.dataset.whole.times
    assert reading.dataset.whole.horizon is None
    assert weeks[split.train].max() + 6 <= weeks[split.val].min()
    assert weeks[split.val].max() + 6 <= weeks[split.test].min()


def test_parts_stay_apart_only_if_windows_overlap_and_too_short_a_period_is_refused():
    _, (split,) = read_own_files(find_spec("files", **visits(weeks=10, window=1)))
    assert sum(map(len, split.parts.values())) == 400
    with pytest.raises(StillgraphError, match=r"windows overlapped.*--horizon"):
        stillgraph.fit(**visits(weeks=10, window=13, count=200))


def test_without_a_horizon_no_label_or_outcome_of_a_neighbour_is_read():
    edges, nodes = accounts(2)
    model = fit(edges, nodes, label="fraud", outcomes=["loss"])
    blank = nodes.assign(fraud=None, loss=None)
    told, untold = (
        model.predict_proba(read_graph(edges, own, like=model)) for own in (nodes, blank)
    )
    np.testing.assert_array_equal(told, untold)
