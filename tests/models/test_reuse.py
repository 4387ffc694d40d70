"""What `auto` keeps between fits saves work, and gives what a fresh fit gives."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge as SklearnRidge
from support import random_graph

from stillgraph import load
from stillgraph.data.own.holdout import SplitBy, read_holdout
from stillgraph.data.own.options import Options
from stillgraph.data.splits import Split
from stillgraph.encoders import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import Term, views_of
from stillgraph.estimators.loading import estimator_of
from stillgraph.graph.validation import as_graph, as_graphs
from stillgraph.models.auto.kernel import OnLandmarks
from stillgraph.models.auto.model import Auto
from stillgraph.readout.ridge import Ridge
from stillgraph.tasks import Classification
from stillgraph.tuning import rows, searching
from stillgraph.tuning.steps import fit_and_test

TASK, ROWS = Classification(2), np.arange(300)
SPLIT = Split(ROWS[:180], ROWS[180:240])
MEMO = {}  # as a dataset keeps one
PLAIN = {"weights": {"near/gaussian": 1.0}, "blend": {"trees": 0.5}, "rounds": 1}


@pytest.fixture
def graph():
    return as_graph(random_graph(300, 0.02))


@pytest.fixture
def targets(graph):
    return TASK.targets(((graph.x[:, 0] > 0.3) ^ (graph.x[:, 1] > -0.2)).astype(int))


@pytest.fixture
def fits(monkeypatch):
    """An entry for each split that is really fitted."""
    found, scored = [], Auto._scored
    monkeypatch.setattr(Auto, "_scored", lambda *given: found.append(1) or scored(*given))
    return found


def auto(seed=0, **options):
    return Auto(Mixture(16, random_state=seed, **options), (1.0,), memo=MEMO)


def scores(model, graph, targets, split=SPLIT):
    return model.fit(graph, targets, [split], TASK).splits[0].scores(ROWS)


def test_the_refit_of_a_choice_is_not_computed_again(graph, targets, fits):
    chosen = auto().fit(graph, targets, [SPLIT], TASK).splits[0].chosen
    assert chosen["blend"]
    kept = scores(auto(**chosen), graph, targets)
    assert len(fits) == 1
    fresh = scores(replace(auto(**chosen), memo=None), graph, targets)
    np.testing.assert_array_equal(kept, fresh)


@pytest.mark.parametrize(("view", "count"), [("near", 1), ("placed", 2), ("saturated", 2)])
def test_another_seed_is_fitted_only_if_a_view_is_random(graph, targets, fits, view, count):
    options = PLAIN | {"weights": {"own/linear": 1.0, f"{view}/gaussian": 1.0}}
    scores(auto(0, **options), graph, targets)
    kept = scores(auto(1, **options), graph, targets)
    assert len(fits) == count
    fresh = scores(replace(auto(1, **options), memo=None), graph, targets)
    np.testing.assert_array_equal(kept, fresh)


@pytest.mark.parametrize("change", ["label", "rows", "setting", "penalty", "graph"])
def test_a_changed_fit_is_not_taken_for_the_kept_one(graph, targets, change):
    model, split = auto(**PLAIN), SPLIT
    before = scores(model, graph, targets)
    if change == "label":
        targets[0] = 1 - targets[0]
    split = Split(ROWS[1:181], ROWS[181:240]) if change == "rows" else split
    model = auto(**PLAIN, tree_rows=100) if change == "setting" else model
    model = replace(model, penalties=(9.0,)) if change == "penalty" else model
    graph = graph.with_features(graph.x[::-1].copy()) if change == "graph" else graph
    after = scores(model, graph, targets, split)
    assert np.abs(after - before).max() > 1e-3
    np.testing.assert_array_equal(after, scores(replace(model, memo=None), graph, targets, split))


@pytest.mark.parametrize(("level", "stable"), [("node", False), ("node", True), ("graph", False)])
def test_the_views_marked_as_seeded_are_those_that_a_seed_changes(graph, level, stable):
    inputs = graph if level == "node" else as_graphs([random_graph(seed=i) for i in range(6)])
    first, second = (
        Grams(Mixture(8, task=level, stable=stable, random_state=seed).context(inputs))
        for seed in (0, 1)
    )
    views = [view for view in views_of(level).values() if view.applies(first.context)]

    def gram(grams, view):
        return grams.among({Term(view, "gaussian"): 1}, np.arange(6))

    for view in views:
        assert np.array_equal(gram(first, view), gram(second, view)) != view.seeded, view.name
    first.reseed(second.context.seed)
    for view in views:
        np.testing.assert_array_equal(gram(first, view), gram(second, view), view.name)


def test_a_readout_is_solved_once_for_the_same_rows_and_targets(graph, targets):
    x, train = graph.x.astype(np.float32), SPLIT.train
    model = OnLandmarks(None, x, Ridge((2.0,), standardise=False))
    first, _ = model.fit(graph, targets, [Split(train), Split(train[:90])], TASK).splits
    assert model.fit(graph, targets, [Split(train[::-1])], TASK).splits[0] is first
    for penalty, y in ((2.0, 1 - targets), (50.0, targets)):
        (found,) = (
            replace(model, readout=Ridge((penalty,), standardise=False))
            .fit(graph, y, [Split(train)], TASK)
            .splits
        )
        expected = SklearnRidge(penalty).fit(x[train], y[train]).predict(x)
        np.testing.assert_allclose(found.scores(ROWS)[:, 0], expected, atol=1e-5)


def test_fit_computes_each_view_of_its_graph_once(monkeypatch, graph, targets):
    columns = {f"x{i}": column for i, column in enumerate(graph.x.T)}
    nodes = pd.DataFrame({"id": ROWS, **columns, "label": np.where(targets[:, 1], "a", "b")})
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame(graph.edges.T, columns=["source", "target"]).to_csv("edges.csv", index=False)
    holdout = read_holdout("edges.csv", "nodes.csv", None, Options(), SplitBy(), 0)
    reading = holdout.whole
    computed, points = [], Grams.points

    def counted(grams, view):
        if view not in grams._points:
            computed.append((view.name, grams.context.given.x.tobytes()))
        return points(grams, view)

    monkeypatch.setattr(Grams, "points", counted)
    monkeypatch.setattr(rows, "overall_reasons", lambda *_: {})  # they alter the graph
    model = estimator_of(fit_and_test(holdout, searching.SearchOptions(budget=5)))
    counts = Counter(name for name, features in computed if features == computed[0][1])
    assert len(counts) > 8
    assert set(counts.values()) == {1}

    model.save("model")
    data, fresh = reading.inputs(), clone(model).fit(reading.inputs())
    expected = fresh.model_.predictor.scores(as_graph(data))
    np.testing.assert_array_equal(load("model").model_.predictor.scores(as_graph(data)), expected)
