import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import AWKWARD, dense_adjacency, graph_of, random_graph

from stillgraph import spectral_radius


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("edgeless", 0),
        ("bipartite", 2**0.5),
        ("acyclic", 0),
        ("isolated nodes", 1),
        ("loops and repeats", (1 + 5**0.5) / 2),
    ],
)
def test_known_radii(name, expected):
    assert spectral_radius(graph_of(AWKWARD[name])) == pytest.approx(expected, abs=1e-8)


@given(st.integers(1, 60), st.floats(0, 0.3), st.integers(0, 999), st.booleans())
def test_matches_dense_eigenvalues(nodes, density, seed, weighted):
    data = random_graph(nodes, density, seed=seed)
    if weighted:
        data.edge_weight = torch.from_numpy(np.random.default_rng(seed).random(data.num_edges))
    dense = dense_adjacency(data)
    for direction, matrix in {"out": dense, "undirected": np.maximum(dense, dense.T)}.items():
        expected = np.abs(np.linalg.eigvals(matrix)).max()
        assert spectral_radius(data, direction) == pytest.approx(expected, abs=1e-4)


def test_long_path_whose_eigenvalues_crowd():
    nodes = 3000
    path = graph_of([(i, i + 1) for i in range(nodes - 1)], nodes)
    assert spectral_radius(path) == 0
    expected = 2 * np.cos(np.pi / (nodes + 1))
    assert spectral_radius(path, "undirected") == pytest.approx(expected, abs=1e-8)


def test_long_directed_cycle_with_a_chord():
    nodes = 600
    data = graph_of([(i, (i + 1) % nodes) for i in range(nodes)] + [(0, 7)], nodes)
    expected = np.abs(np.linalg.eigvals(dense_adjacency(data))).max()
    assert spectral_radius(data) == pytest.approx(expected, abs=1e-8)
