import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import AWKWARD, dense_adjacency, graph_of, random_graph
from torch_geometric.data import Data

from stillgraph import GraphESN, StillgraphError
from stillgraph.encoders import recurrence
from stillgraph.encoders.reservoirs import DESIGNS
from stillgraph.graph.validation import as_graph
from stillgraph.resources import limited_threads


def dense_states(esn, data):
    """The paper's equation, in float64."""
    a = dense_adjacency(data)
    a = {"out": a, "in": a.T, "undirected": np.maximum(a, a.T)}[esn.direction]
    drive = data.x.double().numpy() @ esn.input_weights_.T + esn.bias_
    states, weights = np.zeros_like(drive), esn.recurrent_weights_
    for _ in range(esn.iterations):
        states = np.tanh(drive + a @ states @ weights.T)
    return states


@pytest.mark.parametrize("direction", ["out", "in", "undirected"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("radius", "iterations"), [(0.9, 30), (8, 3)])
def test_matches_the_dense_equation(design, direction, radius, iterations, monkeypatch):
    monkeypatch.setattr(recurrence, "STRIP_ROWS", 13)
    data, esn = random_graph(), GraphESN(70, input_scale=0.5, bias=0.1, random_state=0)
    esn.set_params(reservoir=design, direction=direction, radius=radius, iterations=iterations)
    np.testing.assert_allclose(esn.fit_transform(data), dense_states(esn, data), atol=2e-5)


@pytest.mark.parametrize("design", ["normal", "ring", "block"])
@pytest.mark.parametrize("iterations", [1, 2, 3, 8])
@pytest.mark.parametrize("threads", [1, 5])  # each has its own tanh
def test_nodes_that_none_reads_from(design, iterations, threads, monkeypatch):
    monkeypatch.setattr(recurrence, "STRIP_ROWS", 7)
    data = random_graph(density=0.3)
    data.edge_index = data.edge_index[:, data.edge_index[1] % 3 == 1]
    assert len(recurrence.iterated_nodes(sp.csr_array(dense_adjacency(data)))) == 10
    esn = GraphESN(70, reservoir=design, radius=2, iterations=iterations, random_state=0)
    with limited_threads(threads):
        np.testing.assert_allclose(esn.fit_transform(data), dense_states(esn, data), atol=2e-5)


def test_edge_weights():
    data = random_graph()
    data.edge_weight = torch.linspace(0, 3, data.num_edges)
    esn = GraphESN(20, random_state=0)
    np.testing.assert_allclose(esn.fit_transform(data), dense_states(esn, data), atol=1e-5)


def test_out_means_that_the_source_reads_from_the_target():
    alone = GraphESN(8, reservoir="none", random_state=0).fit_transform(graph_of([(0, 1)], 2))
    states = GraphESN(8, random_state=0).fit_transform(graph_of([(0, 1)], 2))
    np.testing.assert_allclose(states[1], alone[1], atol=1e-7)
    assert np.abs(states[0] - alone[0]).max() > 0.01


def test_the_baseline_and_the_input_weights():
    data = random_graph(features=50)
    esn = GraphESN(200, reservoir="none", input_scale=0.3, random_state=0)
    states = esn.fit_transform(data)
    np.testing.assert_allclose(states, np.tanh(data.x.numpy() @ esn.input_weights_.T), atol=1e-5)
    extremes = [esn.input_weights_.min(), esn.input_weights_.max()]
    assert extremes == pytest.approx([-0.3, 0.3], abs=1e-3)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("units", [1, 12])
def test_awkward_graphs(name, design, units):
    data, esn = graph_of(AWKWARD[name]), GraphESN(units, reservoir=design, random_state=0)
    np.testing.assert_allclose(
        esn.fit_transform(data), dense_states(esn, data), atol=1e-5, equal_nan=False
    )


def test_an_acyclic_graph_counts_as_radius_one():
    esn = GraphESN(8, radius=3, random_state=0).fit(graph_of(AWKWARD["acyclic"]))
    assert esn.graph_radius_ == 0
    assert np.linalg.norm(esn.recurrent_weights_, 2) == pytest.approx(3, rel=1e-5)


@given(st.integers(0, 999))
def test_renumbering_the_nodes_permutes_the_states(seed):
    data, order = random_graph(seed=seed), np.random.default_rng(seed).permutation(30)
    moved = Data(data.x[order], torch.from_numpy(order.argsort())[data.edge_index])
    esn = GraphESN(16, radius=0.5, random_state=0)
    np.testing.assert_allclose(esn.fit_transform(moved), esn.fit_transform(data)[order], atol=1e-5)


@pytest.mark.parametrize("form", [sp.coo_array, torch.Tensor.to_sparse, torch.Tensor.to_sparse_csr])
def test_sparse_features_stay_sparse_and_agree(form):
    data, esn = random_graph(features=40), GraphESN(70, random_state=0)
    data.x = data.x * (data.x > 1.5)
    sparse = Data(form(data.x), data.edge_index)
    assert sp.issparse(as_graph(sparse).x)
    np.testing.assert_allclose(esn.fit_transform(sparse), dense_states(esn, data), atol=1e-5)


def test_narrow_block_reservoirs_are_prefixes_even_in_chaos():
    data, options = random_graph(), {"radius": 50, "bias": 0.1, "random_state": 3}
    narrow, wide = (GraphESN(units, **options).fit_transform(data) for units in (128, 300))
    np.testing.assert_array_equal(narrow, wide[:, :128])


def test_seeds_clones_and_pickles():
    data, esn = random_graph(), GraphESN(16, random_state=1)
    with pytest.raises(NotFittedError):
        esn.transform(data)
    states = esn.fit_transform(data)
    np.testing.assert_array_equal(clone(esn).fit_transform(data), states)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(esn)).transform(data), states)
    for other in (2, None, np.random.RandomState(1)):
        assert not np.allclose(GraphESN(16, random_state=other).fit_transform(data), states)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"reservoir": "haar"}, "unknown reservoir 'haar'; choose one of uniform"),
        ({"radius": -1}, "radius must be zero or a positive number, not -1"),
        ({"input_scale": np.nan}, "input_scale must be"),
        ({"units": 2.5}, "units must be a whole number"),
        ({"direction": "up"}, "unknown direction"),
        ({"random_state": -1}, "random_state must be"),
        ({"units": 10**7, "reservoir": "normal"}, "GiB is free; lower units, or use .*block"),
    ],
)
def test_bad_parameters(params, cause):
    with pytest.raises(StillgraphError, match=cause):
        GraphESN(**params).fit(random_graph())


def test_other_columns_are_refused():
    with pytest.raises(StillgraphError, match=r"has 4 features, but .* fitted on 5"):
        GraphESN(8).fit(random_graph()).transform(random_graph(features=4))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("design", DESIGNS)
def test_cuda(design):
    data, esn = random_graph(), GraphESN(70, reservoir=design, random_state=0, device="cuda")
    np.testing.assert_allclose(esn.fit_transform(data), dense_states(esn, data), atol=1e-4)
