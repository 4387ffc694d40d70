import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import AWKWARD, graph_of

from stillgraph import (
    GraphClassifier,
    GraphESN,
    NodeClassifier,
    RandomGCN,
    StillgraphError,
    load_dataset,
)

ESN, GCN = GraphESN(64, iterations=5, random_state=0), RandomGCN(16, gain=1, random_state=0)
TRAIN, VAL, TEST = np.arange(300), np.arange(300, 600), np.arange(600, 1797)


@pytest.fixture(scope="module")
def data(data_root):
    return load_dataset("digits_knn", data_root)


@pytest.fixture(scope="module")
def graphs(data_root):
    return load_dataset("digits_pixels", data_root)[:400]


def ridge(alpha):
    return make_pipeline(StandardScaler(), RidgeClassifier(alpha))


def test_nodes_match_scikit_learn_with_the_best_validated_penalty(data):
    states, y = clone(ESN).fit_transform(data).astype(float), data.y.numpy()
    models = {p: ridge(p * len(TRAIN)).fit(states[TRAIN], y[TRAIN]) for p in (100, 0.1, 1e-5)}
    best = max(models, key=lambda p: models[p].score(states[VAL], y[VAL]))
    model = NodeClassifier(ESN, penalties=sorted(models)).fit(data, train=TRAIN, val=VAL)
    assert model.penalty_ == best
    assert model.val_accuracy_ == models[best].score(states[VAL], y[VAL])
    np.testing.assert_array_equal(model.predict(data), models[best].predict(states))
    assert model.score(data, nodes=TEST) == models[best].score(states[TEST], y[TEST])


@pytest.mark.parametrize("val", [VAL, None])
def test_labels_outside_train_and_val_are_not_read(data, val):
    hidden = data.y.double().numpy().copy()
    hidden[TEST] = np.nan
    seen, blind = (NodeClassifier(ESN).fit(data, y, train=TRAIN, val=val) for y in (None, hidden))
    np.testing.assert_array_equal(blind.decision_function(data), seen.decision_function(data))
    assert seen.score(data, nodes=TEST) > 0.8


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8])
def test_masks_and_string_labels(data, dtype):
    names, mask = np.array(list("abcdefghij")), (torch.arange(1797) < 300).to(dtype)
    by_number = NodeClassifier(ESN).fit(data, train=TRAIN).predict(data)
    by_mask = NodeClassifier(ESN).fit(data, names[data.y], train=mask).predict(data)
    np.testing.assert_array_equal(by_mask, names[by_number])


def test_a_chaotic_model_keeps_its_own_graph_and_warns_about_others(data):
    model = NodeClassifier(clone(ESN).set_params(radius=50)).fit(data, train=TRAIN)
    before = model.predict(data)
    model = pickle.loads(pickle.dumps(model))
    model.encoder_.input_weights_ *= -1  # as if this machine computed other states
    np.testing.assert_array_equal(model.predict(data.clone()), before)
    with pytest.warns(UserWarning, match="may be chaotic"):
        model.predict(data.subgraph(torch.arange(1000)))


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_stable_model_carries_over_to_another_graph(data):
    model = NodeClassifier(ESN).fit(data, train=TRAIN)
    order = np.random.default_rng(0).permutation(data.num_nodes)
    renumbered = data.subgraph(torch.from_numpy(order))
    np.testing.assert_array_equal(model.predict(renumbered), model.predict(data)[order])


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_with_a_constant_column(name):
    data = graph_of(AWKWARD[name])
    data.x[:, 0] = 1
    scores = NodeClassifier(ESN).fit(data, [0, 1, 0, 1, 0, 1]).decision_function(data)
    assert scores.shape == (6,)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"train": [0, 1, 2], "val": [2, 3]}, "share 1 node"),
        ({"train": [0, 9999]}, "from 0 to 1796"),
        ({"train": []}, "holds no node"),
        ({"train": np.ones((1797, 10), bool)}, r"train_mask\[:, 0\]"),
        ({"train": np.ones(5, bool)}, "5 entries for 1797 nodes"),
        ({"train": [0, 10]}, "only one class"),
        ({"y": [0, 1]}, "one for each of the 1797 nodes"),
        ({"y": np.full(1797, np.nan)}, "NaN"),
        ({"y": np.linspace(0, 1, 1797)}, "not classes"),
    ],
)
def test_bad_node_input(data, arguments, cause):
    with pytest.raises(StillgraphError, match=cause):
        NodeClassifier(ESN).fit(data, **arguments)


def test_the_wrong_kind_of_encoder(data):
    with pytest.raises(StillgraphError, match="needs an encoder of nodes"):
        NodeClassifier(GCN).fit(data)


def test_graphs_match_a_scikit_learn_pipeline(graphs):
    y = np.array([int(graph.y) for graph in graphs])
    expected = cross_val_score(make_pipeline(GCN, ridge(10)), graphs, y, cv=3)
    ours = cross_val_score(GraphClassifier(GCN, penalties=10), graphs, y, cv=3)
    np.testing.assert_allclose(ours, expected, atol=0.008)  # its pipeline solves in float32
    assert ours.min() > 0.5


def test_graphs_cross_validate_their_penalty_and_refit_on_all(graphs):
    model = GraphClassifier(GCN, penalties=[1e-9, 10, 1e9]).fit(graphs[:140])
    assert model.penalty_ == 10
    fixed = GraphClassifier(GCN, penalties=10).fit(graphs[:140])
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.decision_function(graphs), fixed.decision_function(graphs))


def test_grid_search_with_a_ranking_metric(graphs):
    y = np.array([int(graph.y) % 2 for graph in graphs])
    search = GridSearchCV(
        GraphClassifier(GCN), {"encoder__units": [1, 16]}, scoring="roc_auc", cv=2
    )
    assert search.fit(graphs, y).best_params_ == {"encoder__units": 16}
    assert search.best_score_ > 0.8
