import numpy as np
import pytest
import scipy.sparse as sp
import torch
from support import random_graph
from torch_geometric.data import Data

from stillgraph import GraphESN, NodeClassifier, StillgraphError, load_dataset
from stillgraph.encoders import fused, recurrence
from stillgraph.resources import limited_threads


@pytest.fixture
def steps(monkeypatch):
    """Every graph counts as large. The list gets the number of nodes of each fused pass."""
    monkeypatch.setattr(recurrence, "FUSED_FROM", 1)
    done, step = [], fused._step
    monkeypatch.setattr(fused, "_step", lambda *given: (done.append(len(given[-1])), step(*given)))
    return done


def plain(esn, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recurrence, "FUSED_FROM", 10**9)
        return esn.fit_transform(data)


def shuffled_path(nodes):
    order = torch.from_numpy(np.random.default_rng(0).permutation(nodes))
    x = torch.randn(nodes, 3, generator=torch.Generator().manual_seed(0))
    links = torch.stack([order[:-1], order[1:]])
    return Data(x=x, edge_index=torch.hstack([links, links.flip(0)]))


def test_tanh_keeps_six_digits_at_every_size():
    x = np.r_[np.linspace(-12, 12, 100_001), np.logspace(-30, 38), np.inf, np.nan].astype("f4")
    fused.tanh_in_place(found := x.copy())
    np.testing.assert_allclose(found, np.tanh(x.astype(np.float64)), rtol=5e-7)
    assert np.nanmax(np.abs(found)) == 1


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("radius", "iterations"), [(0.9, 30), (8, 2), (8, 3)])
@pytest.mark.parametrize("unread", [False, True])
def test_matches_the_plain_path(steps, unread, radius, iterations, threads):
    data = random_graph(density=0.3)
    if unread:
        data.edge_index = data.edge_index[:, data.edge_index[1] % 3 == 1]
    data.edge_weight = torch.linspace(0.1, 3, data.num_edges)
    esn = GraphESN(140, radius=radius, iterations=iterations, bias=0.1, layers=2, random_state=0)
    rounding = 2e-5 * max(1, radius ** (iterations - 1))  # each step amplifies it by the radius
    with limited_threads(threads):
        np.testing.assert_allclose(esn.fit_transform(data), plain(esn, data), atol=rounding)
    assert steps


def test_a_graph_without_edges(steps):
    data, esn = random_graph(density=0), GraphESN(64, random_state=0)
    np.testing.assert_allclose(esn.fit_transform(data), plain(esn, data), atol=1e-6)
    assert steps


@pytest.mark.parametrize("unread", [False, True])
def test_reordering_and_threads_change_no_bit(steps, unread, monkeypatch):
    data, esn = shuffled_path(500), GraphESN(128, radius=30, random_state=0)
    if unread:
        data.edge_index = data.edge_index[:, data.edge_index[1] % 7 > 0]
    with limited_threads(1):
        expected = esn.fit_transform(data)
    monkeypatch.setattr(fused, "_CACHED_ROWS", 10)
    matrix = sp.csr_array((np.ones(data.num_edges), tuple(data.edge_index.numpy())), (500, 500))
    assert fused.local_order(matrix) is not None
    with limited_threads(2):
        np.testing.assert_array_equal(esn.transform(data), expected)


def test_stops_once_the_states_have_settled(steps):
    data, esn = random_graph(), GraphESN(64, radius=0.3, iterations=200, random_state=0)
    np.testing.assert_allclose(esn.fit_transform(data), plain(esn, data), atol=1e-6)
    assert sum(steps) < 20 * data.num_nodes


def test_a_faint_signal_is_followed_to_the_end(steps):
    x, links = torch.zeros(25, 1), torch.stack([torch.arange(1, 25), torch.arange(24)])
    x[0] = 1
    data, esn = Data(x=x, edge_index=links), GraphESN(64, radius=0.3, random_state=0)
    lengths = [np.linalg.norm(h, axis=1) for h in (esn.fit_transform(data), plain(esn, data))]
    np.testing.assert_allclose(*lengths, rtol=1e-4)


def test_overflow_is_reported(steps):
    with pytest.raises(StillgraphError, match="overflowed"):
        GraphESN(64, radius=1e42, random_state=0).fit_transform(random_graph())


def test_the_guard_notices_that_a_chaotic_model_now_rounds_otherwise(monkeypatch):
    data, test = load_dataset("digits_knn"), range(1000, 1796)
    esn = GraphESN(128, radius=5, iterations=150, input_scale=0.01, random_state=0)
    model = NodeClassifier(esn).fit(data, train=range(1000))
    before, states = model.predict(data), model.encoder_.transform(data)
    monkeypatch.setattr(recurrence, "FUSED_FROM", 1)
    assert np.abs(model.encoder_.transform(data) - states).max() > 0.5
    np.testing.assert_array_equal(model.predict(data), before)
    # Nodes with no edge change no other state. So many are not scored from their surroundings.
    data.x = torch.vstack([data.x, data.x[:150] / 2])
    with pytest.warns(UserWarning, match="refitted|no path") as caught:
        after = model.predict(data)
    assert any("refitted" in str(warning.message) for warning in caught)
    truth = data.y.numpy()[test]
    assert (after[test] == truth).mean() > (before[test] == truth).mean() - 0.1
