"""The static ranker's shortlists, against scoring every pair."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from stillgraph.data.link_dataset import LinkInput
from stillgraph.models.links import nearest
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.top import top_k


def shoppers():
    """150 users, each with five of the fifteen items that are nearest to them on a ring."""
    graph, rng = nx.empty_graph(300), np.random.default_rng(0)
    for user in range(150):
        items = 150 + (user + rng.choice(15, 5, replace=False)) % 150
        graph.add_edges_from((user, item) for item in items.tolist())
    return graph


GRAPHS = {
    "undirected": nx.powerlaw_cluster_graph(300, 2, 0.5, seed=0),
    "directed": nx.DiGraph(nx.scale_free_graph(300, seed=0)),
    "bipartite": shoppers(),
}


@pytest.fixture(scope="module", params=GRAPHS)
def fitted(request):
    links = LinkInput.of(GRAPHS[request.param]).links()
    return Ranker.fit(links, 20, np.random.default_rng(0)), links


def listed(scorer, sources, length):
    lists = [[] for _ in sources]
    for place, target in np.hstack(list(scorer.shortlists(sources, length))).T.tolist():
        lists[place].append(target)
    return lists


def test_a_short_list_holds_the_best_targets_of_every_system(fitted):
    ranker, links = fitted
    scorer, sources = ranker.on(links), np.arange(0, 300, 6)
    for system, name in enumerate(ranker.systems):
        _, exact = top_k(scorer, sources, 3, links.nodes, system)
        _, found = top_k(scorer, sources, 3, 50, system)
        assert np.mean(found >= exact[:, -1:]) > 0.9, name


def test_links_and_known_non_links_take_no_place_in_a_list(fitted):
    ranker, links = fitted
    sources = np.argsort(-links.degrees)[[0, 1, 100, 299]]
    before = listed(ranker.on(links), sources, 20)
    denied = np.array([sources.repeat(20), np.ravel(before)])
    after = listed(ranker.on(replace(links, non_links=denied)), sources, 20)
    for source, earlier, later in zip(sources, before, after, strict=True):
        assert len({*earlier, *later} - {source, *links.outgoing[[source]].indices}) == 40


def test_a_source_with_few_open_targets_gets_them_all():
    graph = nx.powerlaw_cluster_graph(40, 2, 0.5, seed=0)
    graph.add_edges_from((0, other) for other in range(1, 30))
    links = LinkInput.of(graph).links()
    (found,) = listed(Ranker.fit(links, 1, np.random.default_rng(0)).on(links), np.array([0]), 12)
    assert sorted(found) == sorted(nx.non_neighbors(graph, 0))


@pytest.mark.parametrize("pool", [16, 4096])
def test_a_list_depends_neither_on_other_sources_nor_on_the_order_of_nodes(
    fitted, pool, monkeypatch
):
    monkeypatch.setattr(nearest, "_POOL", pool)
    ranker, links = fitted
    scorer, sources = ranker.on(links), np.arange(300)
    together = listed(scorer, sources, 4)
    for source in sources[::30]:
        assert listed(scorer, np.array([source]), 4) == [together[source]]
    sides = None if links.sides is None else links.sides[::-1]
    backwards = replace(links, pairs=299 - links.pairs, seeds=links.seeds[::-1], sides=sides)
    assert (299 - np.array(listed(ranker.on(backwards), 299 - sources, 4))).tolist() == together
