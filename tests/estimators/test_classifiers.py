import pickle

import numpy as np
import pytest
import torch
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import AWKWARD, graph_of
from torch_geometric.data import Data
from torch_geometric.utils import to_networkx, to_scipy_sparse_matrix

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
        ({"y": np.linspace(0, 1, 1797), "train": range(100)}, "not classes"),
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


@pytest.mark.parametrize("class_weight", ["balanced", {1: 7.0}])
@pytest.mark.parametrize("rows", [40, 300])  # dual and primal
def test_class_weights_match_scikit_learn(data, class_weight, rows):
    states, y = clone(ESN).fit_transform(data).astype(float), (data.y.numpy() == 3) * 1
    oracle = make_pipeline(StandardScaler(), RidgeClassifier(0.1 * rows, class_weight=class_weight))
    expected = oracle.fit(states[:rows], y[:rows]).decision_function(states)
    model = NodeClassifier(ESN, penalties=0.1, class_weight=class_weight)
    found = model.fit(data, y, train=np.arange(rows)).decision_function(data)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_the_metric_chooses_the_penalty(data):
    y, penalties, chosen = data.y.numpy() == 8, [1e-5, 1e-3, 0.1, 10], set()
    fits = [NodeClassifier(ESN, penalties=p).fit(data, y, train=TRAIN[:100]) for p in penalties]
    scores = [fit.decision_function(data)[VAL] for fit in fits]
    for metric, values in {
        "balanced_accuracy": [metrics.balanced_accuracy_score(y[VAL], s > 0) for s in scores],
        "roc_auc": [metrics.roc_auc_score(y[VAL], s) for s in scores],
        "accuracy": [metrics.accuracy_score(y[VAL], s > 0) for s in scores],
    }.items():
        model = NodeClassifier(ESN, penalties=penalties, metric=metric)
        model.fit(data, y, train=TRAIN[:100], val=VAL)
        assert values[penalties.index(model.penalty_)] == max(values)
        assert model.val_score_ == pytest.approx(max(values))
        chosen.add(model.penalty_)
    assert len(chosen) > 1


def test_both_work_as_the_last_step_of_a_pipeline(data, graphs):
    nodes = make_pipeline(NodeClassifier(ESN))
    nodes = clone(nodes).fit(data, data.y, nodeclassifier__train=TRAIN)
    assert pickle.loads(pickle.dumps(nodes)).score(data, data.y) > 0.8
    whole = make_pipeline(FunctionTransformer(), GraphClassifier(GCN)).fit(graphs)
    assert whole.score(graphs) > 0.8


def test_batch_size_changes_no_prediction(graphs):
    one, other = (
        GraphClassifier(clone(GCN).set_params(batch_nodes=size)).fit(graphs) for size in (1, 10**5)
    )
    np.testing.assert_array_equal(one.predict(graphs), other.predict(graphs))
    assert [one.predict([graph])[0] for graph in graphs[:9]] == one.predict(graphs)[:9].tolist()


def test_networkx_graphs_and_sparse_matrices_are_graphs_too(data, graphs):
    network = to_networkx(data, ["x", "y"])
    for node in range(300, 1797):
        del network.nodes[node]["y"]
    expected = NodeClassifier(ESN).fit(data, train=TRAIN).decision_function(data)
    np.testing.assert_array_equal(
        NodeClassifier(ESN).fit(network).decision_function(network), expected
    )

    bare = Data(edge_index=data.edge_index, num_nodes=1797)
    matrix = to_scipy_sparse_matrix(data.edge_index)
    np.testing.assert_array_equal(clone(ESN).fit_transform(matrix), clone(ESN).fit_transform(bare))
    networks = [to_networkx(graph, ["x"]).to_undirected() for graph in graphs[:20]]
    np.testing.assert_array_equal(*(clone(GCN).fit_transform(g) for g in (networks, graphs[:20])))
