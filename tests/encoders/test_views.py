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
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views import view
from stillgraph.encoders.views.grams import Grams
from stillgraph.graph.validation import as_graph, as_graphs

NODE, GRAPH = view.views_of("node"), view.views_of("graph")


def grams_of(data, reuse=False, **options):
    task, inputs = ("graph", as_graphs) if isinstance(data, list) else ("node", as_graph)
    return Grams(
        Mixture(8, task=task, random_state=0, **options).context(inputs(data)), reuse=reuse
    )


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
    grams = grams_of(data)
    for name, values in expected.items():
        centred = scale(finish(values), with_std=False)
        np.testing.assert_allclose(
            grams.points(NODE[name]).values, centred, atol=1e-5, err_msg=name
        )
    assert NODE["rare"].applies(grams.context) == counts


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
    grams, rows = grams_of(random_graph(), reuse), np.arange(30)
    squares = cdist(
        grams.points(NODE["own"]).values, grams.points(NODE["own"]).values, "sqeuclidean"
    )
    expected = formula(squares / squares.mean())
    expected /= expected.diagonal().mean() - expected.mean()
    ours = grams.mixed({view.Term(NODE["own"], kernel): 3}, rows[5:], rows[:9])
    np.testing.assert_allclose(ours, 3 * expected[5:, :9], rtol=1e-3)


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize("count", [1, 512, 1100])
def test_a_gram_matrix_built_in_strips_is_whole(count, reuse):
    grams, term = (
        grams_of(random_graph(nodes=1200, density=0.002), reuse),
        view.Term(NODE["own"], "gaussian"),
    )
    rows = np.random.default_rng(0).permutation(1200)[:count]
    points, (mean_square, variance) = grams.points(NODE["own"]).values[rows], grams.spread(term)
    expected = 2 * np.exp(-cdist(points, points, "sqeuclidean") / mean_square) / variance
    ours = grams.among({term: 2}, rows)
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
    points = grams_of(graphs).points(GRAPH["subtrees_3"])
    expected = [[(one & other).total() for other in counts] for one in counts]
    np.testing.assert_array_equal(points.products(points), expected)


def test_hashing_wide_features_keeps_their_products_roughly():
    data = random_graph(features=3000)
    exact, hashed = (grams_of(data, width=width).points(NODE["own"]) for width in (3000, 1000))
    assert hashed.values.shape == (30, 1000)
    assert np.abs(hashed.products(hashed) - exact.products(exact)).max() < 0.2 * 3000


@pytest.mark.parametrize("task", ["node", "graph"])
def test_every_term_gives_features_whose_products_are_the_kernel(task):
    awkward = [graph_of(edges, seed=i) for i, edges in enumerate(AWKWARD.values())]
    inputs = (
        [random_graph(), *awkward] if task == "node" else [awkward, list(map(coloured, range(9)))]
    )
    for data in inputs:
        grams = grams_of(data)
        mixture = Mixture(8, task=task, random_state=0)
        mixture.set_params(
            weights={term.name: 0.1 for term in mixture.candidate_terms(grams.context)}
        )
        features = mixture.fit_transform(data)
        rows = np.arange(len(features))
        gram = grams.mixed(mixture.weighted_terms(), rows, rows)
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


@pytest.mark.parametrize("level", ["node", "graph"])
def test_each_view_tells_the_truth_about_its_width_and_the_edges(level):
    graphs = [coloured(seed) for seed in range(5)]
    bare = [Data(graph.x, graph.edge_index[:, :0]) for graph in graphs]
    ours, other = (grams_of(data if level == "graph" else data[0]) for data in (graphs, bare))
    for one in view.views_of(level).values():
        if one.name in ("words", "others", "unranked"):  # they need text, or heavy tails
            continue
        values, without_edges = (one.compute(grams.context) for grams in (ours, other))
        if isinstance(values, np.ndarray):
            assert values.shape[1] == one.columns(ours.context), one.name
        if "subtrees_0" not in one.name:  # it counts only the nodes' own colours
            assert (abs(values - without_edges).max() > 0) == one.uses_edges, one.name


def test_subtree_colours_with_edge_types_tell_apart_what_networkx_does():
    graphs = [
        Data(torch.ones(4, 1), to_undirected(torch.tensor([[0, 1, 2], [1, 2, 3]])))
        for _ in range(12)
    ]
    hashes = []
    for seed, data in enumerate(graphs):
        bonds = np.random.default_rng(seed).integers(2, size=3)
        data.edge_type = torch.tensor(bonds[data.edge_index.min(dim=0).values])
        network = to_networkx(data, edge_attrs=["edge_type"], to_undirected=True)
        hashes.append(nx.weisfeiler_lehman_graph_hash(network, "edge_type"))
    rows = grams_of(graphs).points(GRAPH["subtrees_3"]).values
    same = [[not (rows[[i]] != rows[[j]]).nnz for i in range(12)] for j in range(12)]
    np.testing.assert_array_equal(same, np.equal.outer(hashes, hashes))
    assert 2 < len(set(hashes)) < 12

    fitted = Mixture(task="graph", weights={"subtrees_1/linear": 1}).fit(graphs)
    with pytest.raises(StillgraphError, match="graph 0 has none; give it edge_type"):
        fitted.transform([Data(graphs[0].x, graphs[0].edge_index)])
