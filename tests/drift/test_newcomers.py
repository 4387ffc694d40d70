import copy
import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from stillgraph import GraphESN, NodeClassifier, NodeRegressor
from stillgraph.drift.guard import Guard
from stillgraph.encoders import HopMeans, Mixture
from stillgraph.graph.flow import Flow, Replay
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import as_graph
from stillgraph.models.auto.stacking.aggregates import _clustering
from stillgraph.models.auto.stacking.neighbours import Neighbours

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FITTED, NEW = 500, 6
TRAIN = np.arange(300)


def communities():
    """Directed and weighted. The last nodes are the newcomers, and two of them are linked."""
    rng, count = np.random.default_rng(0), FITTED + NEW
    y = rng.integers(3, size=count)
    pairs = rng.integers(count, size=(2, 9 * count))
    pairs = pairs[:, (y[pairs[0]] == y[pairs[1]]) | (rng.random(9 * count) < 0.15)]
    pairs = np.unique(np.hstack([pairs, [[count - 1], [count - 2]]]), axis=1)
    x, weights = rng.normal(size=(count, 6)) + np.eye(6)[y], rng.uniform(1, 3, pairs.shape[1])
    edges = {"edge_index": torch.tensor(pairs), "edge_weight": torch.tensor(weights)}
    return Data(x=torch.tensor(x).float(), y=torch.tensor(y), **edges)


WHOLE = communities()
OLD = WHOLE.subgraph(torch.arange(FITTED))
NEAR = np.unique(WHOLE.edge_index[:, (WHOLE.edge_index >= FITTED).any(dim=0)])  # and the newcomers


def kept_share(scores, others):
    """Of the classes of the newcomers' neighbours among the training nodes."""
    rows = np.intersect1d(NEAR, TRAIN)
    return (scores[rows].argmax(axis=1) == others[rows].argmax(axis=1)).mean()


def mixture(*terms, **settings):
    return Mixture(16, weights=dict.fromkeys(terms, 1), rounds=2, random_state=0, **settings)


def on_the_whole_graph(model):
    predictor = model.model_.predictor.placed(np.arange(FITTED), FITTED + NEW)
    return predictor.scores(as_graph(WHOLE))


@pytest.fixture
def unguarded(monkeypatch):
    monkeypatch.setattr(Guard, "predict", lambda *_: pytest.fail("the whole graph was scored"))


@pytest.fixture(scope="module")
def chaotic():
    return NodeClassifier(GraphESN(256, radius=20, random_state=0)).fit(OLD, train=TRAIN)


@pytest.mark.parametrize(
    "encoder",
    [
        GraphESN(80, radius=3, iterations=3, direction="both", hops=2, random_state=0),
        GraphESN(16, iterations=2, layers=2, reservoir="ring", normalize="mean", random_state=0),
        HopMeans(16, hops=2, directed=True, random_state=0),
        mixture("near/gaussian", "unweighted/linear", "in_2/gaussian", "degrees/laplacian"),
        mixture("own/linear", blend={"trees": 0.5}, stable=True),
    ],
    ids=["reservoir", "layers", "hop means", "views", "trees"],
)
def test_two_hops_are_exact(unguarded, encoder):
    model = NodeClassifier(encoder, penalties=1).fit(OLD, train=TRAIN)
    found, expected = model.decision_function(WHOLE), on_the_whole_graph(model)
    # Trees also read PageRank, and a threshold may lie between its two values.
    close = np.isclose(found, expected, atol=2e-4 if not getattr(encoder, "blend", 0) else 0.03)
    assert close[FITTED:].all()


@pytest.mark.parametrize(
    ("encoder", "share"),
    [
        (GraphESN(64, random_state=0), 0.03),
        (mixture("wide/linear", "far/gaussian"), 0.05),
        (mixture("position/linear", "own/linear"), 0.1),
        (mixture("own/linear", blend={"propagation": 0.4, "self_training": 0.4}), 0.05),
        (mixture("own/linear", blend={"trees": 0.8, "own_trees": 0.1}), 0.1),
    ],
    ids=["reservoir", "diffusion", "positions", "labels", "trees"],
)
def test_deep_models_come_close_to_the_whole_graph(unguarded, monkeypatch, encoder, share):
    def noise_of_the_last_rows(flow, seed, shape):
        return flow.kept(Flow().noise(seed, (FITTED + NEW, shape[1]))[FITTED:])

    monkeypatch.setattr(Replay, "noise", noise_of_the_last_rows)
    model = NodeClassifier(encoder, penalties=1).fit(OLD, train=TRAIN)
    found, expected = model.decision_function(WHOLE), on_the_whole_graph(model)
    before, near = model.model_.fitted_scores, np.isin(np.arange(FITTED + NEW), NEAR)
    assert np.abs(found - expected)[FITTED:].mean() < share * expected.std()
    assert np.abs(found - expected)[near].mean() < share * expected.std()
    near, found = near[:FITTED], found[:FITTED]
    np.testing.assert_array_equal(found[~near], before[~near])
    assert (found[near] != before[near]).any()


def test_targets_with_gaps_far_from_the_newcomers(unguarded):
    targets = OLD.x[:, :2].numpy().copy()
    targets[np.setdiff1d(TRAIN, NEAR)[:5], 1] = np.nan
    model = NodeRegressor(mixture("own/linear", blend={"trees": 0.5}), penalties=1)
    model.fit(OLD, targets, train=TRAIN)
    gaps = model.predict(WHOLE) - on_the_whole_graph(model)
    assert np.abs(gaps[FITTED:]).mean() < 0.05


def test_the_noise_of_positions_ignores_the_order_of_the_nodes(unguarded):
    model = NodeClassifier(mixture("placed/gaussian"), penalties=1).fit(OLD, train=TRAIN)
    order = np.r_[np.arange(FITTED + NEW - 1, FITTED - 1, -1), np.arange(FITTED)]
    reordered = model.decision_function(WHOLE.subgraph(torch.tensor(order)))
    np.testing.assert_allclose(reordered, model.decision_function(WHOLE)[order], atol=1e-5)


def test_chaotic_states_are_held_and_need_no_refit(unguarded, chaotic):
    size = len(pickle.dumps(chaotic))
    found, before = chaotic.decision_function(WHOLE)[:FITTED], chaotic.model_.fitted_scores
    assert chaotic.sensitivity_ > 0.1
    assert (
        kept_share(found, before) > 0.8 > kept_share(on_the_whole_graph(chaotic)[:FITTED], before)
    )
    assert len(pickle.dumps(chaotic)) == size


def test_states_that_come_out_differently_get_a_new_readout(unguarded, chaotic):
    """As they would by another machine's rounding."""
    elsewhere = copy.deepcopy(chaotic)
    elsewhere.encoder_.input_weights_[:] *= 1.0001
    stale, truth = elsewhere.model_.predictor.scores(as_graph(OLD)), np.eye(3)[OLD.y]
    assert kept_share(elsewhere.decision_function(WHOLE), truth) > kept_share(stale, truth) + 0.2


def changed(kind):
    data = WHOLE.clone()
    if kind == "a fitted node":
        data.x[int(data.edge_index[0, data.edge_index[1] >= FITTED][0]), 0] += 0.1
    elif kind == "a fitted edge":
        data.edge_weight[0] += 1
    elif kind == "a node has left":
        data = data.subgraph(torch.arange(1, FITTED + NEW))
    elif kind == "off scale":
        data.x[-1] *= 1000
    elif kind == "many nodes":
        data.x = torch.vstack([data.x, data.x[:20] + 0.1])
    else:
        hub = torch.tensor([[FITTED] * 150, list(range(150))])
        data.edge_index = torch.hstack([data.edge_index, hub])
        data.edge_weight = torch.cat([data.edge_weight, torch.ones(150)])
    return data


@pytest.mark.parametrize(
    "kind",
    ["a fitted node", "a fitted edge", "a node has left", "off scale", "many nodes", "many edges"],
)
def test_other_changes_go_to_the_guard(unguarded, chaotic, kind):
    with pytest.raises(pytest.fail.Exception, match="the whole graph was scored"):
        chaotic.predict(changed(kind))


def clustering(edges, nodes):
    return _clustering(Neighbours(Graph(np.ones((nodes, 1)), np.array(edges).T), "undirected"))


def test_clustering_coefficients_are_those_of_networkx():
    graph = nx.powerlaw_cluster_graph(1500, 3, 0.5, seed=0)
    graph.add_edge(3, 3)
    expected = [value for _, value in sorted(nx.clustering(graph).items())]
    np.testing.assert_allclose(clustering(list(graph.edges), 1500), expected, atol=1e-6)


def test_the_ten_billion_paths_through_a_hub_are_not_visited():
    leaves = 100_000
    found = clustering([(0, leaf) for leaf in range(1, leaves + 1)] + [(1, 2)], leaves + 1)
    np.testing.assert_allclose(found[:4], [2 / leaves / (leaves - 1), 1, 1, 0], rtol=1e-6)
