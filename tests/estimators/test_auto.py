import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from support import random_graph
from torch_geometric.data import Data

from stillgraph import (
    GraphClassifier,
    GraphESN,
    GraphRegressor,
    NodeClassifier,
    StillgraphError,
    load,
    load_dataset,
)
from stillgraph.encoders import Mixture, mixture

TRAIN, VAL, REST = np.arange(200), np.arange(200, 300), np.arange(300, 600)


@pytest.fixture(scope="module")
def data(data_root):
    return load_dataset("digits_knn", data_root).subgraph(torch.arange(600))


def test_auto_labels_nodes_from_no_other_label_and_is_saved(data):
    model = NodeClassifier("auto").fit(data, train=TRAIN, val=VAL)
    assert model.score(data, nodes=REST) > 0.85
    y = data.y.clone()
    y[REST] = 0
    blind = clone(model).fit(data, y, train=TRAIN, val=VAL)
    np.testing.assert_array_equal(blind.decision_function(data), model.decision_function(data))
    model.save("model")
    for other in (load("model"), pickle.loads(pickle.dumps(model))):
        assert other.encoder == "auto"
        assert other.score(data, nodes=REST) > 0.85
        np.testing.assert_array_equal(
            other.encoder_.transform(data), model.encoder_.transform(data)
        )
    with pytest.raises(StillgraphError, match="unknown encoder 'best'"):
        NodeClassifier("best").fit(data)


def test_auto_labels_new_graphs_and_is_saved(data_root):
    graphs = load_dataset("digits_pixels", data_root)[:400]
    model = GraphClassifier(Mixture(32, task="graph", random_state=0), penalties=1).fit(
        graphs[:300]
    )
    assert model.score(graphs[300:]) > 0.8
    weights = {"subtrees_1/linear": 1, "gcn_1/gaussian": 1}
    model.set_params(encoder__weights=weights).fit(graphs[:300]).save("model")
    assert load("model").score(graphs[300:]) > 0.6
    np.testing.assert_array_equal(
        load("model").decision_function(graphs[300:]), model.decision_function(graphs[300:])
    )


@pytest.mark.parametrize("sparse", [False, True])
def test_the_probe_of_sensitivity_leaves_one_hot_columns_whole(sparse):
    rng, graphs = np.random.default_rng(0), []
    for size in rng.integers(4, 12, 60):
        atoms = np.eye(30 if sparse else 3)[rng.integers(3, size=size)]
        x = torch.tensor(np.column_stack([atoms, rng.random(size)]), dtype=torch.float32)
        chain = torch.stack([torch.arange(size - 1), torch.arange(1, size)])
        graphs.append(Data(x, chain, y=x[:, 0].sum() + x[:, -1].sum()))
    weights = {"subtrees_1/linear": 8, "sums/linear": 1}
    model = GraphRegressor(Mixture(8, task="graph", weights=weights), penalties=1).fit(graphs)
    assert 0 < model.sensitivity_ < 1e-3  # the measured column is still probed
    assert model.carries_over_


def test_a_chaotic_view_is_refitted_on_a_changed_graph(data):
    mixture = Mixture(256, weights={"chaotic/narrow_gaussian": 8}, random_state=0)
    model, changed = NodeClassifier(mixture, penalties=1).fit(data, train=TRAIN), data.clone()
    changed.edge_index = torch.hstack([data.edge_index, torch.arange(40).reshape(2, 20)])
    assert not model.carries_over_
    with pytest.warns(UserWarning, match="refitted it on 200"):
        assert model.score(changed, nodes=REST) > model.score(data, nodes=REST) - 0.05


def test_an_ensemble_averages_the_scores_of_its_seeds():
    data, y = random_graph(), np.arange(30) % 3
    model = NodeClassifier(GraphESN(8, ensemble=3, random_state=0), penalties=0.1).fit(data, y)
    alone = [
        NodeClassifier(member, penalties=0.1).fit(data, y).decision_function(data)
        for member in model.encoder_.members_
    ]
    np.testing.assert_allclose(model.decision_function(data), np.mean(alone, axis=0), atol=1e-6)


def test_a_kernel_that_rounding_made_indefinite_is_still_factorised():
    noise = np.random.default_rng(0).normal(scale=1e-5, size=(400, 400))
    kernel = (1 + noise + noise.T).astype(np.float32)  # of rows that are all alike
    assert np.linalg.eigvalsh(kernel.astype(np.float64))[0] < -mixture._JITTERS[0]
    factor = mixture.cholesky_with_jitter(kernel)
    np.testing.assert_allclose(factor @ factor.T, kernel, atol=2e-3)
    with pytest.raises(StillgraphError, match="lower landmarks"):
        mixture.cholesky_with_jitter(np.array([[1, 9], [9, 1]], np.float32))
