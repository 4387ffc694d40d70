import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data

from stillgraph import LinkPredictor, StillgraphError, load
from stillgraph.models.links import nearest
from stillgraph.models.links.describing import Description

NODES = 120
EVERY_PAIR = np.indices((NODES, NODES)).reshape(2, -1)


def planted(kind, features=True, nodes=NODES):
    """Groups of twelve that link among themselves, and a sixth of their links, which it lacks.

    In a bipartite graph, links run from even to odd nodes.
    """
    rng, group = np.random.default_rng(0), np.arange(nodes) // 12
    u, v = np.indices((nodes, nodes))
    possible = {"undirected": u < v, "directed": u != v, "bipartite": (u % 2 == 0) & (v % 2 == 1)}
    chance = np.where(group[u] == group[v], 0.6, 0.4 / nodes)
    links = rng.permutation(np.argwhere(possible[kind] & (rng.random(u.shape) < chance))).T
    hidden, edges = np.split(links, [links.shape[1] // 6], axis=1)
    edges = np.hstack([edges, edges[::-1]]) if kind == "undirected" else edges
    x = rng.normal(size=(nodes // 12, 8))[group] + rng.normal(size=(nodes, 8))
    data = Data(edge_index=torch.tensor(edges), num_nodes=nodes)
    data.x = torch.tensor(x, dtype=torch.float32) if features else None
    if kind == "bipartite":
        data.bipartite = torch.arange(nodes) % 2
    return data, hidden


def open_scores(model, data):
    """Every pair's score as a matrix, with -inf where no new link is possible."""
    scores = model.decision_function(data, EVERY_PAIR).reshape(NODES, NODES)
    scores[tuple(data.edge_index.numpy())] = -np.inf
    return scores


@pytest.fixture(scope="module")
def fitted():
    data, _ = planted("undirected")
    return LinkPredictor(rounds=30).fit(data), data


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_hidden_links_come_first_and_the_top_k_is_that_of_brute_force(kind, features):
    data, hidden = planted(kind, features)
    model = LinkPredictor(rounds=30).fit(data)
    assert (model.directed_, model.bipartite_) == (kind != "undirected", kind == "bipartite")
    scores, truth = open_scores(model, data), np.zeros((NODES, NODES), bool)
    truth[tuple(hidden)] = True
    possible = np.isfinite(scores)
    assert possible[truth].all()
    assert roc_auc_score(truth[possible], scores[possible]) > 0.88
    assert np.array_equal(scores, scores.T) == (kind == "undirected")
    assert not possible.diagonal().any()
    assert possible[1::2].any() == possible[:, ::2].any() == (kind != "bipartite")

    targets, best = model.top_k(data, 7)
    expected = -np.sort(-scores)[:, :7]
    assert np.array_equal(best, np.where(np.isinf(expected), np.nan, expected), equal_nan=True)
    rows, places = np.nonzero(np.isfinite(expected))
    assert np.array_equal(scores[rows, targets[rows, places]], best[rows, places])
    assert (targets[np.isinf(expected)] == -1).all()
    assert len({*zip(rows, targets[rows, places], strict=True)}) == len(rows)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_a_shortlist_keeps_the_best_targets_without_scoring_all_pairs(kind, monkeypatch):
    data, _ = planted(kind, nodes=900)
    model, sources = LinkPredictor(rounds=20).fit(data), np.arange(0, 900, 20)
    _, exact = model.top_k(data, 3, sources)
    counts, describe = [], Description.__call__
    monkeypatch.setattr(nearest, "_POOL", 20)  # so that the targets are split into regions
    monkeypatch.setattr(
        Description, "__call__", lambda own, p: counts.append(p.shape[1]) or describe(own, p)
    )
    targets, scores = model.top_k(data, 3, sources, candidates=20)
    assert sum(counts) < 35 * len(sources)
    assert np.mean(scores >= exact[:, -1:]) > 0.75
    assert not {*zip(sources.repeat(3), targets.ravel(), strict=True)} & {
        *map(tuple, data.edge_index.T.tolist())
    }
    assert np.array_equal(model.top_k(data, 3, sources[5:6], candidates=20)[0], targets[5:6])


def test_no_training_pair_is_in_the_graph_that_describes_it(monkeypatch):
    data, seen, describe = planted("undirected")[0], [], Description.__call__

    def spy(described, pairs):
        asked, known = (set(map(frozenset, p.T.tolist())) for p in (pairs, described.links.pairs))
        assert not asked & known
        seen.extend(asked)
        return describe(described, pairs)

    monkeypatch.setattr(Description, "__call__", spy)
    LinkPredictor(rounds=1).fit(data)
    assert set(seen) >= set(map(frozenset, data.edge_index.T.tolist()))


def test_features_alone_find_the_links_of_a_new_node(fitted):
    model, data = fitted
    means = data.x.reshape(10, 12, 8).mean(dim=1)
    grown = Data(torch.cat([data.x, means]), data.edge_index)
    targets, _ = model.top_k(grown, 5, np.arange(NODES, NODES + 10))
    assert np.mean(targets // 12 == np.arange(10)[:, None]) > 0.7


def test_scores_follow_the_ids_and_the_latest_edges():
    graph = nx.relabel_nodes(nx.powerlaw_cluster_graph(80, 3, 0.5, seed=0), "n{}".format)
    model, pairs = LinkPredictor(rounds=20).fit(graph), np.random.default_rng(0).choice(80, (2, 99))
    before, backwards = model.decision_function(graph, pairs), nx.empty_graph(list(graph)[::-1])
    backwards.add_edges_from(graph.edges)
    assert model.decision_function(backwards, 79 - pairs) == pytest.approx(before)
    best = model.top_k(graph, 1, [40])[0].item()
    graph.add_edge("n40", f"n{best}")
    assert best not in model.top_k(graph, 70, [40])[0]


def test_saving_pickling_and_refitting_keep_every_score(fitted):
    model, data = fitted
    expected = open_scores(model, data)
    model.save("model")
    for copy in (load("model"), pickle.loads(pickle.dumps(model)), clone(model).fit(data)):
        assert copy.get_params() == model.get_params()
        assert np.array_equal(open_scores(copy, data), expected)
    reseeded = clone(model).set_params(random_state=1).fit(data)
    assert not np.array_equal(open_scores(reseeded, data), expected)


def test_what_cannot_be_learnt_or_asked_is_refused(fitted):
    model, data = fitted
    for cause, call in {
        "at least 10 links": lambda: LinkPredictor().fit(nx.path_graph(5)),
        "leave some pairs open": lambda: LinkPredictor().fit(nx.complete_graph(8)),
        "cycle of odd length": lambda: LinkPredictor(bipartite=True).fit(data),
        "pass no y": lambda: LinkPredictor().fit(data, np.zeros(NODES)),
        r"shape \[3, 2\]": lambda: model.decision_function(data, [[0, 1]] * 3),
        "from 0 to 119": lambda: model.decision_function(data, [[0], [NODES]]),
        "and no ids": lambda: model.top_k(data, 3, ["n1"]),
        "fitted on 8": lambda: model.top_k(Data(data.x[:, :3], data.edge_index)),
    }.items():
        with pytest.raises(StillgraphError, match=cause):
            call()
    with pytest.raises(NotFittedError):
        LinkPredictor().top_k(data)
