"""The other systems and the options, against dense float64 equations and PyG's layers."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import fsolve
from scipy.special import expit
from sklearn.preprocessing import normalize, scale
from support import AWKWARD, dense_adjacency, graph_of, random_graph
from torch_geometric.data import Data
from torch_geometric.nn import SGConv
from torch_geometric.utils import get_laplacian, to_dense_adj, to_undirected

from stillgraph import (
    GCNRW,
    GraphESN,
    MultiResolutionReservoir,
    PooledESN,
    RandomGCN,
    StillgraphError,
)

DATA = random_graph()
X, A = DATA.x.double().numpy(), dense_adjacency(DATA)


def undirected(nodes, seed):
    data = random_graph(nodes, 0.3, seed=seed)
    edges = data.edge_index[:, data.edge_index[0] != data.edge_index[1]]
    return Data(data.x, to_undirected(edges))


GRAPHS = [undirected(nodes, nodes) for nodes in (4, 7, 9)]


def iterated(layer, x, matrix, steps):
    states = np.zeros((len(x), len(layer.bias)))
    for _ in range(steps):
        recurrent = matrix @ states @ layer.recurrent_weights().T
        states = np.tanh(x @ layer.input_weights.T + layer.bias + recurrent)
    return states


@pytest.mark.parametrize("design", ["block", "ring", "uniform"])
def test_each_layer_of_a_deep_reservoir_reads_the_one_below(design):
    esn = GraphESN(70, reservoir=design, layers=3, layer_scale=0.5, iterations=4, bias=0.1)
    states, x = esn.fit_transform(DATA), X
    for layer, ours in zip(esn._stack.layers, np.hsplit(states, 3), strict=True):
        x = iterated(layer, x, A, 4)
        np.testing.assert_allclose(ours, x, atol=1e-5)
    _, second, third = (layer.input_weights for layer in esn._stack.layers)
    assert np.square(second).sum(axis=1).mean() == pytest.approx(0.25, rel=0.05)
    assert not np.allclose(second, third)


@pytest.mark.parametrize("kind", ["mean", "symmetric"])
def test_both_directions_with_a_normalised_adjacency_and_features_beside(kind):
    options = {"direction": "both", "normalize": kind, "own_features": True, "hops": 2}
    esn = GraphESN(8, radius=2, iterations=3, **options).fit(DATA)
    expected, hops = [], []
    for matrix in (A, A.T):
        mean = normalize(matrix, "l1")
        degrees = np.outer(matrix.sum(axis=1), matrix.sum(axis=0)).clip(1)
        used = mean if kind == "mean" else matrix / np.sqrt(degrees)
        expected.append(iterated(esn._stack.layers[0], X, used, 3))
        hops += [mean @ X, mean @ mean @ X]
    np.testing.assert_allclose(esn.transform(DATA), np.hstack([*expected, X, *hops]), atol=1e-5)
    assert np.abs(np.linalg.eigvals(esn.recurrent_weights_)).max() == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kind", ["unit", "standard"])
def test_scaling_is_learnt_in_fit_and_leaves_flags_alone(kind, sparse):
    flags = (X[:, :1] > 0).astype(float)
    x = np.hstack([5 * X + 3, flags])
    scaled = np.hstack([scale(x[:, :-1], with_mean=not sparse), flags])
    expected = normalize(x) if kind == "unit" else scaled
    esn, form = GraphESN(1, scaling=kind, own_features=True), sp.csr_array if sparse else np.array
    esn.fit(Data(form(x), DATA.edge_index))
    few = Data(form(x[:5]), torch.empty(2, 0, dtype=torch.long))
    np.testing.assert_allclose(esn.transform(few)[:, 1:], expected[:5], atol=1e-5)


@pytest.mark.parametrize("hops", [1, 2])
def test_gcn_rw_is_a_sigmoid_on_pygs_simple_convolution(hops):
    encoder = GCNRW(6, hops=hops, input_scale=2, direction="in", random_state=0).fit(DATA)
    layer = SGConv(5, 6, hops, bias=False)
    layer.lin.weight.data = torch.from_numpy(encoder.weights_.T)
    expected = expit(layer(DATA.x, DATA.edge_index).detach().numpy())
    np.testing.assert_allclose(encoder.transform(DATA), expected, atol=1e-5)
    assert 1.5 < np.abs(encoder.weights_).max() <= 2


@pytest.mark.parametrize("design", ["block", "ring", "orthogonal"])
def test_the_pooled_reservoir_reaches_the_root_that_scipy_finds(design):
    esn = PooledESN(5, reservoir=design, layers=2, tolerance=1e-6, iterations=500, batch_nodes=11)
    features = esn.set_params(random_state=0).fit_transform(GRAPHS)
    radii = [np.linalg.eigvalsh(dense_adjacency(graph))[-1] for graph in GRAPHS]
    assert esn.graph_radius_ == pytest.approx(max(radii))
    for graph, ours in zip(GRAPHS, features, strict=True):
        x, matrix, pooled = graph.x.double().numpy(), dense_adjacency(graph), []
        for layer in esn._stack.layers:
            drive, weights = x @ layer.input_weights.T, layer.recurrent_weights()

            def residual(flat, drive=drive, weights=weights, matrix=matrix):
                return np.tanh(drive + matrix @ flat.reshape(-1, 5) @ weights.T).ravel() - flat

            x = fsolve(residual, np.zeros(drive.size)).reshape(-1, 5)
            pooled += [x.sum(axis=0), x.mean(axis=0), x.max(axis=0)]
        np.testing.assert_allclose(ours, np.concatenate(pooled), atol=1e-4)
    report = esn.convergence(GRAPHS)
    assert (report.converged, report.stability) == (True, pytest.approx(0.9))
    assert 5 < report.iterations < 500


def test_the_pooled_reservoir_says_when_it_cannot_settle():
    esn = PooledESN(8, iterations=3, random_state=0).fit(GRAPHS)
    with pytest.warns(UserWarning, match="after 3 iterations"):
        esn.transform(GRAPHS)
    assert not esn.convergence(GRAPHS).converged
    with pytest.warns(UserWarning, match="larger spectral radius"):
        esn.transform([undirected(40, 0)])
    with pytest.raises(StillgraphError, match="radius must be below 1"):
        PooledESN(radius=1).fit(GRAPHS)


@pytest.mark.parametrize("operator", ["adjacency", "laplacian"])
def test_the_multi_resolution_reservoir(operator):
    encoder = MultiResolutionReservoir(4, hops=2, operator=operator, random_state=0)
    for graph, ours in zip(GRAPHS, encoder.fit_transform(GRAPHS), strict=True):
        matrix = dense_adjacency(graph)
        if operator == "laplacian":
            edges, values = get_laplacian(graph.edge_index, None, "sym", num_nodes=len(matrix))
            matrix = to_dense_adj(edges, edge_attr=values)[0].numpy()
        hops, pooled = [graph.x.double().numpy()], []
        for weights in encoder.weights_:
            assert np.linalg.norm(weights, 2) == pytest.approx(1)
            states = np.hstack(hops) @ weights
            pooled += [states.mean(axis=0), states.sum(axis=0), states.max(axis=0)]
            hops.append(np.tanh(matrix @ hops[-1]))
        np.testing.assert_allclose(ours, np.concatenate(pooled), atol=1e-5)


@pytest.mark.parametrize("kind", [GraphESN, GCNRW, RandomGCN, PooledESN, MultiResolutionReservoir])
def test_an_ensemble_starts_with_the_lone_seed_and_takes_awkward_graphs(kind):
    graphs = [graph_of(edges) for edges in AWKWARD.values()]
    for data in graphs if kind.level == "node" else [graphs]:
        lone = kind(4, random_state=3, scaling="standard").fit_transform(data)
        many = kind(4, random_state=3, scaling="standard", ensemble=3).fit_transform(data)
        first, second, third = np.hsplit(many, 3)
        np.testing.assert_array_equal(first, lone)
        assert not np.allclose(second, first)
        assert not np.allclose(second, third)


@given(st.integers(0, 99), st.sampled_from([PooledESN, MultiResolutionReservoir]))
def test_the_order_of_nodes_does_not_matter(seed, kind):
    graph = undirected(8, seed)
    moved = graph.subgraph(torch.from_numpy(np.random.default_rng(seed).permutation(8)))
    one, other = kind(4, random_state=0).fit_transform([graph, moved])
    np.testing.assert_allclose(one, other, atol=1e-4)


@pytest.mark.parametrize(
    ("encoder", "cause"),
    [
        (GraphESN(layers=0), "layers must be"),
        (GraphESN(normalize="row"), "unknown normalize"),
        (GraphESN(own_features="yes"), "true or false"),
        (GCNRW(scaling="max"), "unknown scaling"),
        (GCNRW(ensemble=0), "ensemble must be"),
        (PooledESN(pooling="sum+min"), "unknown pooling 'min'"),
        (MultiResolutionReservoir(operator="gcn"), "unknown operator"),
    ],
)
def test_bad_settings_are_named(encoder, cause):
    with pytest.raises(StillgraphError, match=cause):
        encoder.fit(DATA if encoder.level == "node" else GRAPHS)
