import shutil
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from stillgraph import StillgraphError
from stillgraph.encoders import hop_means as encoder
from stillgraph.encoders import spilling
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.graph.structure import Graph
from tests.support import AWKWARD, dense_adjacency, graph_of, random_graph


def means(links, x):
    sums = links.sum(axis=1, keepdims=True)
    return np.divide(links @ x, sums, out=np.zeros(x.shape), where=sums > 0)


def standardised(x):
    return (x - x.mean(axis=0)) / np.where(x.std(axis=0) > 1e-9, x.std(axis=0), 1)


@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans(), st.booleans())
def test_the_columns_are_those_of_dense_algebra(seed, hops, directed, weighted):
    data = random_graph(40, 0.06, 3, seed)
    if weighted:
        data.edge_weight = torch.tensor(np.random.default_rng(seed).uniform(1, 3, data.num_edges))
    out, parts = dense_adjacency(data), [data.x.numpy().astype(float)]
    both = np.maximum(out, out.T)
    for _ in range(hops):
        parts.append(means(both, parts[-1]))
    ways = [both, out, out.T] if directed else [both]
    parts += [means(links, parts[0]) for links in ways[1:]]
    unit = np.median(out[out > 0])
    parts += [np.log1p(links.sum(axis=1, keepdims=True) / unit) for links in ways]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "_STRIP_ROWS", 7)
        patch.setattr(encoder, "measure_scales", lambda _: {})
        model = HopMeans(9, hops=hops, directed=directed, random_state=seed)
        found, state = model.fit_transform(data), model.state()
    plain = standardised(np.hstack(parts))
    hidden = np.tanh(plain @ state["own.layer"].T + state["own.bias"])
    np.testing.assert_allclose(found, np.hstack([plain, hidden]), atol=1e-4)


@pytest.mark.parametrize("edges", AWKWARD.values(), ids=AWKWARD)
def test_awkward_graphs_give_finite_features(edges):
    assert np.isfinite(HopMeans(4, directed=True).fit_transform(graph_of(edges))).all()


def test_wide_sparse_features_are_reduced_to_their_main_directions():
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((200, 3))
    x = sp.csr_array((causes @ rng.standard_normal((3, 50))).astype(np.float32))
    found = HopMeans(0, hops=0, width=3).fit_transform(Graph(x, np.empty((2, 0), np.int64)))
    assert found.shape == (200, 3)
    assert np.linalg.lstsq(found, causes - causes.mean(axis=0))[1].max() < 1e-3


def test_means_on_disk_are_the_same_and_leave_no_file(monkeypatch, workspace):
    data, model = random_graph(), HopMeans(8, random_state=0)
    expected = model.fit_transform(data)
    monkeypatch.setattr(spilling, "free_memory", lambda: 0)
    monkeypatch.setattr(tempfile, "tempdir", str(workspace))
    rows = model.rows(model._inputs(data))
    assert isinstance(rows.parts[1], np.memmap)
    assert not list(workspace.iterdir())
    np.testing.assert_array_equal(rows[:], expected)


def test_a_disk_that_is_too_small_is_named(monkeypatch):
    monkeypatch.setattr(spilling, "free_memory", lambda: 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(StillgraphError, match="set TMPDIR to a larger disk"):
        HopMeans().fit(random_graph())
