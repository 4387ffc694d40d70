import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from stillgraph.data import link_size
from stillgraph.errors import StillgraphError
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links
from stillgraph.models.links.recommending import ease
from stillgraph.models.links.recommending.histories import Histories
from stillgraph.models.links.recommending.log import Log, Numbering
from stillgraph.models.links.recommending.recommender import Recommender
from stillgraph.models.links.recommending.related import SHRINKAGE, Related

USERS, ITEMS, KINDS = 150, 90, 3
NODES = USERS + ITEMS
KIND = np.arange(NODES) % KINDS
ALL_USERS, ALL_ITEMS = np.arange(USERS), np.arange(USERS, NODES)


def links_of(rows, users=USERS, x=None, nodes=NODES, directed=True):
    x = np.ones((nodes, 1), np.float32) if x is None else x
    sides, seeds = (np.arange(x.shape[0]) >= users) * 1, np.arange(x.shape[0], dtype=np.uint64)
    pairs = np.unique(rows.pairs[:, ~rows.denied], axis=1)
    return Links(x, pairs, None, directed, sides, seeds, rows.pairs[:, rows.denied], rows)


def fitted(links, rounds=40):
    return Recommender.fit(links, rounds, np.random.default_rng(0))


def every_pair(users, items=ALL_ITEMS):
    return np.array([np.repeat(users, len(items)), np.tile(items, len(users))])


def listed(scorer, sources, length, times=None):
    rows, ends = np.hstack(list(scorer.shortlists(sources, length, times)))
    return set(zip(sources[rows].tolist(), ends.tolist(), strict=True))


def best(scorer, user, items, k=10):
    return items[np.argsort(-scorer.scores(every_pair([user], items))[:, 0])[:k]]


@pytest.fixture(scope="module")
def shop():
    """Users take ten items of their own kind and deny two others, often several at a time."""
    rng, pairs = np.random.default_rng(0), []
    for user in ALL_USERS:
        own = KIND[ALL_ITEMS] == KIND[user]
        items = np.r_[rng.permutation(ALL_ITEMS[own])[:10], rng.permutation(ALL_ITEMS[~own])[:2]]
        pairs.append(every_pair([user], items))
    pairs = np.hstack(pairs)
    denied, count = KIND[pairs[0]] != KIND[pairs[1]], pairs.shape[1]
    times, ratings = rng.integers(20, size=count) * 1.0, rng.integers(1, 6, count) * 1.0
    x = np.eye(KINDS, dtype=np.float32)[KIND]
    return links_of(Interactions(pairs, denied, times, ratings=ratings), x=x)


@pytest.fixture(scope="module")
def model(shop):
    return fitted(shop)


def random_log(users, items):
    taken = np.random.default_rng(1).random((users, items)) < 0.3
    pairs = np.array(np.nonzero(taken)) + np.array([[0], [users]])
    links = links_of(Interactions(pairs, np.zeros(taken.sum(), bool)), users, nodes=users + items)
    return taken * 1.0, Log.of(links, Numbering.of(links))


def applied(item_model, log):
    histories = Histories.of(log, np.arange(log.shape[0]), np.ones(log.shape[0]))
    sums = np.zeros((1, *log.shape), np.float32)
    item_model.apply(histories, np.ones((1, len(log)), np.float32), sums)
    return sums[0]


def ease_by_formula(x, penalty):
    inverse = np.linalg.inv(x.T @ x + penalty * np.eye(x.shape[1]))
    return x @ (np.eye(len(inverse)) - inverse / np.diag(inverse))


@pytest.mark.parametrize(("users", "items"), [(20, 50), (400, 300), (30, 30)])
def test_ease_is_the_dense_formula_on_either_side(users, items):
    x, log = random_log(users, items)
    found = next(ease.Ease.path(log.taken(), [7.0]))
    assert found.table.shape == (items, min(users, items))
    np.testing.assert_allclose(
        applied(found, log)[x == 0], ease_by_formula(x, 7)[x == 0], atol=2e-4
    )


def test_ease_of_many_items_is_that_of_the_most_popular(monkeypatch):
    monkeypatch.setattr(ease, "_MOST_ITEMS", 12)
    x, log = random_log(60, 40)
    head, expected = np.argsort(-x.sum(axis=0), kind="stable")[:12], np.zeros(x.shape)
    expected[:, head] = ease_by_formula(x[:, head], 7)
    found = applied(next(ease.Ease.path(log.taken(), [7.0])), log)
    np.testing.assert_allclose(found[x == 0], expected[x == 0], atol=1e-5)


def test_cosines_are_the_dense_formula():
    x, log = random_log(60, 40)
    norms = np.linalg.norm(x, axis=0)
    expected = x @ (x.T @ x / (np.outer(norms, norms) + SHRINKAGE))
    found = applied(Related.cosines(log), log)
    np.testing.assert_allclose(found[x == 0], expected[x == 0], rtol=1e-5)


def test_nothing_at_or_after_a_pairs_time_changes_its_score(shop, model):
    rows, pairs = shop.interactions, every_pair(ALL_USERS[:20])
    times = np.random.default_rng(0).choice([5.0, 12.0], pairs.shape[1])
    whole = model.on(shop).scores(pairs, times)
    for time in (5, 12):
        before = model.on(links_of(rows.only(rows.times < time), x=shop.x))
        own = times == time
        np.testing.assert_allclose(before.scores(pairs[:, own], times[own]), whole[own], atol=1e-5)
    assert not np.allclose(model.on(shop).scores(pairs), whole, atol=0.1)


def test_popularity_counts_what_was_taken_before(shop, model):
    rows, pairs = shop.interactions, every_pair([0])
    expected = np.bincount(rows.pairs[1, (rows.times < 9) & ~rows.denied], minlength=NODES)[USERS:]
    found = model.on(shop).scores(pairs, np.full(ITEMS, 9.0))[:, model.systems.index("popularity")]
    np.testing.assert_array_equal(found, expected)


def test_nothing_rated_or_denied_is_shortlisted(shop, model):
    rated = set(map(tuple, shop.interactions.pairs.T.tolist()))
    short, whole = (listed(model.on(shop), ALL_USERS, length) for length in (20, ITEMS))
    assert len(short) == 20 * USERS
    assert short < whole == set(map(tuple, every_pair(ALL_USERS).T.tolist())) - rated


def test_a_shortlist_holds_the_best_of_every_personal_system(shop, model):
    scorer, share = model.on(shop), []
    for user in ALL_USERS[:15]:
        items = np.setdiff1d(
            ALL_ITEMS, shop.interactions.pairs[1, shop.interactions.pairs[0] == user]
        )
        tops = items[np.argsort(-scorer.scores(every_pair([user], items)), axis=0)[:3, [0, 2, 3]]]
        share.append(np.isin(tops, [item for _, item in listed(scorer, np.array([user]), 40)]))
    assert np.mean(share, axis=(0, 1)).min() >= 0.95


def test_an_item_of_an_undirected_graph_gets_users(shop, model):
    scorer, items = model.on(replace(shop, directed=False)), ALL_ITEMS[:6]
    rated = set(map(tuple, shop.interactions.pairs[::-1].T.tolist()))
    everyone = set(map(tuple, every_pair(items, ALL_USERS).T.tolist()))
    assert listed(scorer, items, USERS) == everyone - rated
    short = np.array(sorted(listed(scorer, items, 16))).T
    assert (KIND[short[0]] == KIND[short[1]]).mean() > 0.7
    np.testing.assert_array_equal(scorer.scores(short), scorer.scores(short[::-1]))


def test_the_order_of_rows_and_of_nodes_changes_nothing(shop, model):
    rng, pairs = np.random.default_rng(1), every_pair(ALL_USERS[:9])
    order = rng.permutation(NODES)
    moved, rows = order.argsort(), shop.interactions.only(rng.permutation(12 * USERS))
    rows = replace(rows, pairs=moved[rows.pairs])
    other = replace(
        links_of(rows, x=shop.x[order]), sides=shop.sides[order], seeds=shop.seeds[order]
    )
    expected = model.on(shop).scores(pairs)
    np.testing.assert_array_equal(fitted(other).on(other).scores(moved[pairs]), expected)
    np.testing.assert_array_equal(model.on(other, order).scores(moved[pairs]), expected)


def with_newcomers(shop, kinds, sides, rows=None):
    x = np.vstack([shop.x, np.eye(KINDS, dtype=np.float32)[kinds]])
    return replace(links_of(rows or shop.interactions, x=x), sides=np.r_[shop.sides, sides])


def test_new_users_and_items_are_placed_by_their_columns(shop, model):
    scorer = model.on(with_newcomers(shop, [0, 1, 2] * 2, [0, 0, 0, 1, 1, 1]))
    new_items = NODES + np.arange(3, 6)
    for kind in range(KINDS):
        assert (KIND[best(scorer, NODES + kind, ALL_ITEMS)] == kind).all()
        for user in (kind, NODES + kind):
            assert best(scorer, user, new_items)[0] == new_items[kind]
    assert (NODES, new_items[0]) in listed(scorer, np.array([NODES]), 40)


def test_a_new_user_with_a_few_interactions_needs_no_new_fit(shop):
    known = shop.interactions.only(shop.interactions.pairs[0] < USERS - 1)
    known = replace(known, times=None, ratings=None)
    items = ALL_ITEMS[KIND[ALL_ITEMS] == 1]
    pairs = np.hstack([known.pairs, every_pair([USERS - 1], items[:3])])
    later = links_of(Interactions(pairs, np.r_[known.denied, [False] * 3]))
    scorer = fitted(links_of(known)).on(later)
    assert np.isin(best(scorer, USERS - 1, ALL_ITEMS), items[3:]).all()


def test_what_a_user_rates_highly_comes_before_what_they_rate_badly():
    rng, pairs = np.random.default_rng(0), []
    for user in ALL_USERS:  # as many items of their own kind as of the next, whose stars are few
        for kind in (KIND[user], (KIND[user] + 1) % KINDS):
            pairs.append(
                every_pair([user], rng.permutation(ALL_ITEMS[KIND[ALL_ITEMS] == kind])[:10])
            )
    pairs = np.hstack(pairs)
    stars = np.where(KIND[pairs[0]] == KIND[pairs[1]], 5.0, 2.0)
    links = links_of(Interactions(pairs, np.zeros(len(stars), bool), ratings=stars))
    scorer = fitted(links, rounds=80).on(links)
    assert np.mean([KIND[best(scorer, user, ALL_ITEMS)] == KIND[user] for user in range(30)]) > 0.8


def test_a_restored_model_gives_the_same_scores(shop, model, tmp_path):
    content, arrays = model.state()
    np.savez(tmp_path / "arrays.npz", **arrays)
    with np.load(tmp_path / "arrays.npz") as saved:
        restored = Recommender.restored(None, json.loads(json.dumps(content)), dict(saved))
    pairs = every_pair(ALL_USERS[:9])
    np.testing.assert_array_equal(restored.on(shop).scores(pairs), model.on(shop).scores(pairs))


@pytest.mark.parametrize(
    "pairs",
    [
        [np.arange(10), 12 + np.arange(10)],
        [np.zeros(10, int), 12 + np.arange(10)],
        [np.arange(10), np.full(10, 12)],
    ],
)
@pytest.mark.parametrize("x", [np.ones((24, 1), np.float32), sp.eye_array(24, dtype="f4").tocsr()])
def test_ten_links_are_enough(pairs, x):
    links = replace(
        links_of(Interactions(np.array(pairs), np.zeros(10, bool)), 12, x), interactions=None
    )
    scorer = fitted(links, rounds=3).on(links)
    found = np.array(sorted(listed(scorer, np.arange(12), 100))).T
    assert found.shape[1] == 12 * 12 - 10
    assert np.isfinite(scorer.scores(found)).all()


def test_too_many_items_are_refused(shop, monkeypatch):
    monkeypatch.setattr(link_size, "MOST_ITEMS", ITEMS - 1)
    with pytest.raises(StillgraphError, match=f"{ITEMS} items.*at most"):
        fitted(shop)
