from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize, scale
from support import AWKWARD, dense_adjacency, graph_of, random_graph
from torch_geometric.data import Data
from torch_geometric.utils import to_networkx, to_undirected

from stillgraph import StillgraphError
from stillgraph.encoders import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.graph.validation import as_graph, as_graphs


def views_of(data, **options):
    task, inputs = ("graph", as_graphs) if isinstance(data, list) else ("node", as_graph)
    return Mixture(8, task=task, random_state=0, **options).views(inputs(data))


def coloured(seed):
    kinds = torch.eye(2)[np.random.default_rng(seed).integers(2, size=9)]
    edges = random_graph(9, 0.12, seed=seed).edge_index
    return Data(kinds, to_undirected(edges[:, edges[0] != edges[1]]))


@pytest.mark.parametrize("counts", [False, True])
def test_node_views_are_their_equations(counts):
    data = random_graph(features=12)
    if counts:
        data.x = (data.x > 1).float()
    raw, links = data.x.double().numpy(), dense_adjacency(data)
    x, finish = (normalize(raw), normalize) if counts else (scale(raw), np.array)
    both = np.maximum(np.maximum(links, links.T), np.eye(30))
    smooth = both / np.sqrt(np.outer(both.sum(axis=1), both.sum(axis=1)))
    out, back = normalize(links, "l1"), normalize(links.T, "l1")
    expected = {"own": x, "out_1": out @ x, "in_2": back @ back @ x}
    expected["near"] = x + smooth @ x + smooth @ smooth @ x
    if counts:
        shares = (raw.sum(axis=0) + 1) / 31
        expected |= {"common": raw * np.sqrt(shares), "rare": -raw * np.log(shares)}
    views = views_of(data)
    for name, values in expected.items():
        centred = scale(finish(values), with_std=False)
        np.testing.assert_allclose(views[name].values, centred, atol=1e-5, err_msg=name)
    assert ("rare" in views.kernels()) == counts


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        ("gaussian", lambda d: np.exp(-d)),
        ("narrow_gaussian", lambda d: np.exp(-2.5 * d)),
        ("narrow_laplacian", lambda d: np.exp(-2 * np.sqrt(d + 1e-4))),
    ],
)
def test_kernels_have_their_form_and_unit_variance(kernel, formula, reuse):
    views, rows = views_of(random_graph()), np.arange(30)
    squares = cdist(views["own"].values, views["own"].values, "sqeuclidean")
    expected = formula(squares / squares.mean())
    expected /= expected.diagonal().mean() - expected.mean()
    ours = Grams(views, reuse=reuse).mixed({f"own/{kernel}": 3}, rows[5:], rows[:9])
    np.testing.assert_allclose(ours, 3 * expected[5:, :9], rtol=1e-3)


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize("count", [1, 512, 1100])
def test_a_gram_matrix_built_in_strips_is_whole(count, reuse):
    views = views_of(random_graph(nodes=1200, density=0.002))
    rows = np.random.default_rng(0).permutation(1200)[:count]
    points, (mean_square, variance) = views["own"].values[rows], views.spread("own/gaussian")
    expected = 2 * np.exp(-cdist(points, points, "sqeuclidean") / mean_square) / variance
    ours = Grams(views, reuse=reuse).among({"own/gaussian": 2}, rows)
    np.testing.assert_allclose(ours, expected, rtol=1e-3)


def test_subtree_products_count_the_colours_that_networkx_can_pair_off():
    graphs, counts = [coloured(seed) for seed in range(6)], []
    for graph in graphs:
        other = to_networkx(graph, to_undirected=True)
        nx.set_node_attributes(other, {i: str(int(x[0])) for i, x in enumerate(graph.x)}, "kind")
        hashes = nx.weisfeiler_lehman_subgraph_hashes(
            other, node_attr="kind", iterations=3, include_initial_labels=True
        )
        counts.append(Counter(pair for levels in hashes.values() for pair in enumerate(levels)))
    points = views_of(graphs)["subtrees_3"]
    expected = [[(one & other).total() for other in counts] for one in counts]
    np.testing.assert_array_equal(points.products(points), expected)


def test_hashing_wide_features_keeps_their_products_roughly():
    data = random_graph(features=3000)
    exact, hashed = (views_of(data, width=width)["own"] for width in (3000, 1000))
    assert hashed.values.shape == (30, 1000)
    assert np.abs(hashed.products(hashed) - exact.products(exact)).max() < 0.2 * 3000


@pytest.mark.parametrize("task", ["node", "graph"])
def test_every_term_gives_features_whose_products_are_the_kernel(task):
    awkward = [graph_of(edges, seed=i) for i, edges in enumerate(AWKWARD.values())]
    inputs = (
        [random_graph(), *awkward] if task == "node" else [awkward, list(map(coloured, range(9)))]
    )
    for data in inputs:
        views = views_of(data)
        mixture = Mixture(8, task=task, random_state=0)
        mixture.set_params(weights=dict.fromkeys(mixture.terms(views), 0.1))
        features = mixture.fit_transform(data)
        rows = np.arange(len(features))
        gram = Grams(views, reuse=False).mixed(mixture.weights, rows, rows)
        np.testing.assert_allclose(features @ features.T, gram, atol=1e-3 * gram.max())
        if task == "graph":  # a graph's features do not depend on its company
            np.testing.assert_allclose(mixture.transform(data[2:3]), features[2:3], atol=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"without": "subtrees"}, "unknown part of auto 'subtrees'"),
        ({"weights": {"own/cubic": 1}}, "unknown kernel"),
        ({"weights": {"mine/linear": 1}}, "unknown view"),
        ({"weights": {"own/linear": -1}}, "must be a positive number"),
        ({}, "has no weights"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(StillgraphError, match=cause):
        Mixture(**options).fit(random_graph())
