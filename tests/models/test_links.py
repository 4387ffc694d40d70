"""The descriptions of pairs, the splits of links and their metrics, against independent oracles."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from stillgraph.data.link_dataset import LinkInput, link_dataset
from stillgraph.data.splits import at_random
from stillgraph.models.links.content import Content
from stillgraph.models.links.describing import Description
from stillgraph.tasks.links import PERCENTS, LinkPrediction
from stillgraph.tasks.metrics.links import Contest

GRAPH = nx.powerlaw_cluster_graph(60, 3, 0.5, seed=0)


def links_of(graph):
    return LinkInput.of(graph).links()


def divided(graph, count):
    links = links_of(graph)
    return link_dataset(links, at_random(np.arange(len(links)), PERCENTS, count, 0), 0)


def pairs_of(dataset, rows, label=1):
    return dataset.whole.pairs[:, rows[dataset.labels[rows, 0] == label]]


def columns(graph, pairs):
    links = links_of(graph)
    described = Description(links, Content.fit(links.x, np.random.default_rng(0)))
    return dict(described.columns(np.transpose(pairs)))


def as_set(pairs):
    return set(map(frozenset, pairs.T.tolist()))


def test_the_heuristics_are_those_of_networkx():
    pairs = list(nx.non_edges(GRAPH))
    found = columns(GRAPH, pairs)
    for name, oracle in {
        "adamic_adar": nx.adamic_adar_index,
        "resource_allocation": nx.resource_allocation_index,
        "jaccard": nx.jaccard_coefficient,
        "product of degrees": nx.preferential_attachment,
    }.items():
        assert found[name] == pytest.approx([score for *_, score in oracle(GRAPH, pairs)]), name
    shared = [len(nx.common_neighbors(GRAPH, *pair)) for pair in pairs]
    assert found["common_neighbours"].tolist() == shared


def test_walks_are_entries_of_powers_of_the_weighted_normalised_adjacency():
    graph, rng = GRAPH.copy(), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.uniform(1, 5) for edge in graph.edges}, "weight")
    step = np.eye(60) - nx.normalized_laplacian_matrix(graph).toarray()
    pairs = list(combinations(range(60), 2))
    found = columns(graph, pairs)
    for power, name in enumerate(("two steps", "three steps from the source", "four steps"), 2):
        expected = np.linalg.matrix_power(step, power)[tuple(np.transpose(pairs))]
        assert found[name] == pytest.approx(expected, abs=1e-6), name


def test_directed_paths_follow_the_arrows():
    graph = nx.gnp_random_graph(30, 0.15, seed=0, directed=True)
    pairs, matrix = list(nx.non_edges(graph)), nx.to_numpy_array(graph)
    share = np.diag(np.maximum(matrix, matrix.T).sum(axis=1) ** -0.5)
    found, cells = columns(graph, pairs), tuple(np.transpose(pairs))
    assert found["reverse link"].tolist() == [graph.has_edge(v, u) for u, v in pairs]
    assert found["successors and predecessors"] == pytest.approx((matrix @ share @ matrix)[cells])
    assert found["successors and successors"] == pytest.approx((matrix @ share @ matrix.T)[cells])


def test_a_split_parts_the_undirected_links_70_10_20():
    dataset, (first, second) = divided(GRAPH, 2)
    parts = [as_set(pairs_of(dataset, rows)) for rows in first.parts.values()]
    assert as_set(dataset.seen_by(first).edges) == parts[0]
    for rows in first.parts.values():
        assert len(as_set(pairs_of(dataset, rows, 0)) - as_set(dataset.whole.edges)) == len(
            parts[2]
        )
    assert set().union(*parts) == set(map(frozenset, GRAPH.edges))
    assert sum(map(len, parts)) == len(GRAPH.edges)
    assert np.divide(list(map(len, parts)), len(GRAPH.edges)) == pytest.approx(
        [0.7, 0.1, 0.2], abs=0.01
    )
    assert as_set(pairs_of(dataset, second.test)) != parts[2]


@pytest.mark.parametrize("bipartite", [False, True])
def test_random_non_links_are_all_the_open_pairs_once_each(bipartite):
    graph = nx.bipartite.random_graph(8, 6, 0.4, seed=0) if bipartite else nx.karate_club_graph()
    drawn = LinkPrediction.non_links(links_of(graph), 10_000, np.random.default_rng(0))
    expected = [(u, v) for u, v in nx.non_edges(graph) if not bipartite or (u < 8) != (v < 8)]
    assert as_set(drawn) == set(map(frozenset, expected))
    assert drawn.shape[1] == len(expected)


def test_metrics_with_ties_match_their_definitions():
    rng = np.random.default_rng(0)
    links, others = rng.integers(10, 60, 200), rng.integers(0, 50, 100)
    found = Contest(np.arange(300) < 200, np.r_[links, others]).metrics()
    assert "hits_at_100" not in found
    for k in (10, 20, 50):  # as the Open Graph Benchmark defines it
        assert found[f"hits_at_{k}"] == np.mean(links > np.sort(others)[-k])
    ranks = np.array([rankdata(-np.r_[score, others])[0] for score in links])
    assert found["mrr"] == pytest.approx(np.mean(1 / ranks))
    truth = np.arange(300) < 200
    assert found["roc_auc"] == pytest.approx(roc_auc_score(truth, np.r_[links, others]))
