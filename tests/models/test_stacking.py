"""The second stage of `auto`: it learns from labels as inputs, and none leaks."""

import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from support import dense_adjacency, random_graph
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

from stillgraph import NodeClassifier, NodeRegressor, StillgraphError, load
from stillgraph.data.splits import Split
from stillgraph.encoders import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.graph.validation import as_graph
from stillgraph.models.auto.criterion import Criterion
from stillgraph.models.auto.model import Auto
from stillgraph.models.auto.stacking.fitting import cross_fitted
from stillgraph.models.auto.stacking.neighbours import Neighbours
from stillgraph.tasks import Classification

TRAIN, REST = np.split(np.random.default_rng(0).permutation(900), [450])


def small(**options):
    return Mixture(16, search_rows=200, random_state=0, **options)


@pytest.fixture(scope="module")
def mines():
    """A node's feature counts the mines around it, so its neighbours' labels explain each other."""
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    y = (np.random.default_rng(1).random(900) < 0.3).astype(int)
    counts = nx.to_numpy_array(grid) @ y
    return Data(torch.eye(5)[counts.astype(int)], from_networkx(grid).edge_index, y=torch.tensor(y))


@pytest.fixture(scope="module")
def stacked(mines):
    return NodeClassifier(small(rounds=2), penalties=1, metric="roc_auc").fit(mines, train=TRAIN)


def area(model, data, rows=REST):
    return roc_auc_score(data.y[rows], model.predict_proba(data)[rows, 1])


def communities(classes, size, inside=0.12, across=0.003):
    network = nx.planted_partition_graph(classes, size, inside, across, seed=0)
    edges = torch.tensor(list(network.to_directed().edges)).T
    return Data(edge_index=edges, y=torch.arange(classes * size) // size, num_nodes=classes * size)


def test_aggregates_are_those_of_the_dense_graph():
    data = random_graph(density=0.08)
    links = dense_adjacency(data) * (1 - np.eye(30))
    around, x = Neighbours.of(small().context(as_graph(data)), "out"), data.x.numpy()
    for node, row in enumerate(links):
        own = x[row > 0] if row.any() else np.zeros((1, 5))
        np.testing.assert_allclose(around.mean(x)[node], own.mean(axis=0), atol=1e-6)
        np.testing.assert_array_equal(around.extremes(x)[node], np.r_[own.min(0), own.max(0)])


def test_labels_as_inputs_beat_the_kernel_model(mines, stacked):
    alone = NodeClassifier(small(without="stacking"), penalties=1).fit(mines, train=TRAIN)
    assert area(stacked, mines) > area(alone, mines) + 0.03
    assert stacked.parts_["trees"] > stacked.parts_["kernel"]
    assert stacked.val_score_ == pytest.approx(area(stacked, mines), abs=0.04)


@pytest.mark.parametrize("stable", [False, True])
def test_a_rule_on_two_columns_is_found_among_idle_edges(stable):
    data = random_graph(900, 0.008)
    y = ((data.x[:, 0] > 0.3) ^ (data.x[:, 1] > -0.2)).numpy()
    model = NodeClassifier(small(rounds=1, stable=stable), penalties=1).fit(data, y, train=TRAIN)
    peer = HistGradientBoostingClassifier(max_iter=50).fit(data.x[TRAIN], y[TRAIN])
    assert model.score(data, y, nodes=REST) > peer.score(data.x[REST], y[REST]) - 0.02 > 0.9
    model.save("model")
    again = load("model").model_.predictor.scores(as_graph(data)) @ [-1, 1]  # with nothing cached
    np.testing.assert_allclose(again, model.decision_function(data), atol=0.02)


def test_a_training_label_does_not_reach_its_own_rows_inputs(mines, monkeypatch):
    task, graph = Classification(2), as_graph(mines)
    folds = task.folds(mines.y.numpy()[TRAIN], np.arange(len(TRAIN)))
    monkeypatch.setattr(Classification, "folds", lambda *_: folds)  # labels would deal them anew
    model = Auto(small(weights={"near/linear": 1, "position/linear": 1}), (1.0,))

    def inputs(labels):
        targets, grams = task.targets(labels), Grams(model.encoder.context(graph))

        def first(trains):
            return [table[:, 0] for table in model._scores(grams, targets, trains, task, None)]

        criterion = Criterion(task, task.metric("accuracy"))
        stage = cross_fitted(model.encoder, grams, first, targets, TRAIN, criterion)
        return [stage.label_columns(fold, stage.kernel(fold)) for fold in (0, 1)]

    # Two rows of one fold swap their labels, which keeps the classes' shares.
    labels, held = mines.y.numpy().copy(), TRAIN[folds[0][1]]
    before, pair = inputs(labels), [held[labels[held].argmin()], held[labels[held].argmax()]]
    labels[pair] = [1, 0]
    after = inputs(labels)
    np.testing.assert_allclose(after[0], before[0], rtol=1e-3, atol=1e-3)
    assert np.abs(after[1] - before[1])[pair].max() > 0.1  # the other folds do see them


def test_a_split_learns_nothing_from_the_split_before_it(mines):
    task, graph = Classification(2), as_graph(mines)
    model = Auto(small(weights={"near/linear": 1}, blend={"trees": 1}, rounds=1), (1.0,))
    splits, targets = [Split(REST), Split(TRAIN)], task.targets(mines.y.numpy())
    after, alone = (model.fit(graph, targets, own, task).splits[-1] for own in (splits, splits[1:]))
    np.testing.assert_array_equal(after.scores(REST), alone.scores(REST))


def test_on_random_labels_the_validation_score_stays_at_chance(mines):
    noise = np.random.default_rng(2).integers(2, size=900)
    forced = small(
        weights={"position/linear": 4},
        blend=dict.fromkeys(["trees", "own_trees", "propagation"], 0.25),
        rounds=2,
    )
    model = NodeClassifier(forced, penalties=1, metric="roc_auc").fit(mines, noise)
    assert all(abs(score - 0.5) < 0.06 for score in model.parts_.values()), model.parts_


def test_a_stacked_model_is_saved_and_follows_a_growing_graph(mines, stacked):
    stacked.save("model")
    grown = Data(
        torch.vstack([mines.x, mines.x[:1]]),
        torch.hstack([mines.edge_index, torch.tensor([[900, 0], [0, 900]])]),
    )
    scores = stacked.decision_function(grown)
    assert roc_auc_score(mines.y[REST], scores[REST]) > area(stacked, mines) - 0.01
    for other in (load("model"), pickle.loads(pickle.dumps(stacked))):
        np.testing.assert_array_equal(other.predict_proba(mines), stacked.predict_proba(mines))
        np.testing.assert_allclose(other.decision_function(grown), scores, atol=1e-5)
        assert other.parts_ == stacked.parts_
    again = stacked.model_.predictor.scores(as_graph(mines)) @ [-1, 1]  # with nothing cached
    np.testing.assert_allclose(again, stacked.decision_function(mines), atol=0.02)


def test_on_a_new_graph_only_the_parts_without_labels_predict(mines):
    mixture = small(weights={"out_1/linear": 4}, blend={"trees": 0.5}, rounds=1)
    model = NodeClassifier(mixture, penalties=1).fit(mines, train=TRAIN)
    order = np.random.default_rng(3).permutation(900)
    other = Data(mines.x[order], mines.edge_index)
    other.node_id = [f"new {i}" for i in range(900)]
    with pytest.warns(UserWarning, match="only its kernel model predicts"):
        scores = model.decision_function(other)
    kernel = model.model_.predictor.ridge[1].scores(model.encoder_.transform(other))[:, 0]
    np.testing.assert_allclose(scores, kernel[:, 1] - kernel[:, 0], atol=1e-6)


def test_a_few_labels_spread_over_a_graph_without_features():
    data = communities(4, 80)
    model = NodeClassifier("auto").fit(data, train=np.flatnonzero(np.arange(320) % 80 < 2))
    assert model.score(data) > 0.9


def test_three_labels_a_class_are_enough_where_neighbours_are_alike():
    data, rng = communities(4, 80), np.random.default_rng(0)
    chance = 0.03 + 0.1 * (np.arange(100) // 25 == data.y.numpy()[:, None])
    data.x = torch.tensor(rng.random((320, 100)) < chance).float()
    model = NodeClassifier("auto").fit(data, train=np.flatnonzero(np.arange(320) % 80 < 3))
    assert model.score(data) > 0.95


@pytest.mark.parametrize("change", ["outlier", "code for unknown", "log-normal", "tiny weights"])
def test_the_scale_of_the_input_hardly_matters(change):
    data, rng = communities(3, 150, 0.02, 0.006), np.random.default_rng(0)
    data.x = torch.tensor(rng.normal(size=(450, 6)) + 0.7 * np.eye(6)[data.y]).float()
    train, rest = np.arange(0, 450, 2), np.arange(1, 450, 2)
    model = NodeClassifier(small(rounds=0), penalties=1)
    before = model.fit(data, train=train).score(data, nodes=rest)
    if change == "outlier":
        data.x[0] = -9999
    elif change == "code for unknown":
        data.x[::25, :3] = -9999
    elif change == "log-normal":
        data.x = (3 * data.x).exp()
    else:
        data.edge_weight = torch.full((data.num_edges,), 1e-4)
    assert model.fit(data, train=train).score(data, nodes=rest) > before - 0.03 > 0.6


def test_the_metric_that_was_asked_for_is_what_improves():
    data, rng = random_graph(600, 0.005), np.random.default_rng(0)
    y = (data.x[:, 0].numpy() + rng.normal(size=600) > 2).astype(int)
    found = {}
    for metric in ("accuracy", "balanced_accuracy"):
        model = NodeClassifier(small(rounds=0), penalties=1, metric=metric)
        predicted = model.fit(data, y, train=range(300)).predict(data)
        found[metric] = balanced_accuracy_score(y[300:], predicted[300:])
    assert found["balanced_accuracy"] > found["accuracy"] + 0.05


def test_trees_predict_a_number_in_its_own_units():
    data = random_graph(500, 0.01, features=3)
    links = dense_adjacency(data) * (1 - np.eye(500))
    y = 5000 + 100 * np.where(links > 0, data.x[:, 0].numpy(), -3).max(axis=1).clip(0)
    model = NodeRegressor(small(rounds=1), penalties=1).fit(data, y, train=range(350))
    assert model.encoder_.blend["trees"] >= 0.75
    assert model.score(data, y, nodes=range(350, 500)) > 0.95


@pytest.mark.parametrize(
    ("blend", "cause"),
    [({"forest": 1}, "part of the blend"), ({"trees": 0.7, "propagation": 0.7}, "more than 1")],
)
def test_a_bad_blend_is_named(mines, blend, cause):
    with pytest.raises(StillgraphError, match=cause):
        NodeClassifier(small(blend=blend)).fit(mines)


def test_probabilities_keep_a_small_class_small_when_the_metric_favours_it(caplog):
    data, rng = random_graph(900, 0.003), np.random.default_rng(0)
    y = (data.x[:, 0].numpy() + rng.normal(size=900) > 2).astype(int)
    model = NodeClassifier(small(rounds=0), penalties=1, metric="balanced_accuracy")
    assert model.fit(data, y, train=TRAIN).predict(data).mean() > 2 * y.mean()
    assert model.predict_proba(data)[:, 1].mean() == pytest.approx(y.mean(), abs=0.025)
    assert "poorly calibrated" not in caplog.text


def test_a_value_that_overflows_is_named():
    data = random_graph(60)
    model = NodeClassifier(small(weights={"own/linear": 1}), penalties=1)
    model.fit(data, np.arange(60) % 2)
    data.x[7, 0] = 1e30
    with pytest.raises(StillgraphError, match="node 7, counting from 0, are too large"):
        model.predict(data)
