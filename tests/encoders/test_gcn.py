import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import AWKWARD, dense_adjacency, graph_of, random_graph
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, global_max_pool, global_mean_pool
from torch_geometric.utils import remove_self_loops, to_undirected

from stillgraph import RandomGCN, StillgraphError


def some_graphs():
    return [random_graph(nodes, 0.2, seed=nodes) for nodes in (1, 7, 20, 3, 33, 12)]


@pytest.mark.parametrize("weighted", [False, True])
@torch.no_grad()
def test_matches_pyg_on_directed_graphs_with_loops(weighted):
    graphs = some_graphs()
    for graph in graphs * weighted:
        graph.edge_weight = torch.linspace(0.5, 2, graph.num_edges)
    encoder = RandomGCN(16, layers=3, random_state=0).fit(graphs)
    batch = Batch.from_data_list(graphs)
    states, expected = batch.x, []
    for weights in encoder.weights_:
        layer = GCNConv(*weights.shape, bias=False)
        layer.lin.weight.copy_(torch.from_numpy(weights).T)
        states = layer(states, batch.edge_index, batch.edge_weight).tanh()
        expected.append(global_max_pool(states, batch.batch))
        expected.append(global_mean_pool((states > 0).float(), batch.batch))
    np.testing.assert_allclose(encoder.transform(graphs), torch.hstack(expected), atol=2e-5)


@given(st.integers(1, 25), st.integers(0, 999))
def test_matches_the_dense_equation(nodes, seed):
    graph = random_graph(nodes, seed=seed)
    graph.edge_index = to_undirected(remove_self_loops(graph.edge_index)[0], num_nodes=nodes)
    encoder = RandomGCN(8, gain=1, random_state=seed).fit([graph])
    a = dense_adjacency(graph) + np.eye(nodes)
    smooth = a / np.sqrt(np.outer(a.sum(axis=1), a.sum(axis=1)))
    states, expected = graph.x.double().numpy(), []
    for weights in encoder.weights_:
        states = np.tanh(smooth @ states @ weights)
        expected += [states.max(axis=0), (states > 0).mean(axis=0)]
    np.testing.assert_allclose(encoder.transform([graph])[0], np.hstack(expected), atol=1e-5)


def test_weights_are_glorot_with_a_gain():
    first, second = RandomGCN(400, layers=2, gain=3, random_state=0).fit(some_graphs()).weights_
    for weights, fans in ((first, 405), (second, 800)):
        bound = 3 * np.sqrt(6 / fans)
        assert [weights.min(), weights.max()] == pytest.approx([-bound, bound], rel=0.01)


@pytest.mark.parametrize("most", [1, 10, 40])
def test_batches_are_bounded_and_change_nothing(most, monkeypatch):
    graphs, seen, embed = some_graphs(), [], RandomGCN._states
    whole = RandomGCN(16, random_state=0).fit_transform(graphs)
    monkeypatch.setattr(RandomGCN, "_states", lambda e, b, d: seen.append(b) or embed(e, b, d))
    batched = RandomGCN(16, batch_nodes=most, random_state=0).fit_transform(graphs)
    np.testing.assert_allclose(batched, whole, atol=1e-5)
    assert all(len(batch) == 1 or sum(g.nodes for g in batch) <= most for batch in seen)


def test_sparse_features():
    graphs, encoder = some_graphs(), RandomGCN(16, random_state=0)
    mixed = [Data(g.x.to_sparse(), g.edge_index) for g in graphs[:3]] + graphs[3:]
    np.testing.assert_allclose(encoder.fit_transform(mixed), encoder.transform(graphs), atol=1e-5)


def test_awkward_graphs_give_finite_features():
    features = RandomGCN(8).fit_transform([graph_of(edges) for edges in AWKWARD.values()])
    assert features.shape == (len(AWKWARD), 64)
    assert np.isfinite(features).all()


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"gain": 0}, "gain must be"), ({"layers": 0}, "layers"), ({"units": 10**7}, "lower units")],
)
def test_bad_parameters(params, cause):
    with pytest.raises(StillgraphError, match=cause):
        RandomGCN(**params).fit(some_graphs())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda():
    cpu, cuda = (RandomGCN(16, random_state=0, device=device) for device in ("cpu", "cuda"))
    graphs = some_graphs()
    np.testing.assert_allclose(cuda.fit_transform(graphs), cpu.fit_transform(graphs), atol=1e-4)
