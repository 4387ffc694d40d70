"""The splits of links, their metrics and the choice against baselines, with independent oracles."""

from itertools import permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, ndcg_score

from stillgraph import LinkPredictor, StillgraphError, fit, load
from stillgraph.data import link_size
from stillgraph.data.link_holdout import LinkHoldout
from stillgraph.data.link_negatives import hard_negatives
from stillgraph.data.own import link_limit
from stillgraph.models.links import ranking
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.ranking import Effort, Ranking
from stillgraph.report.link_page import cautions, describe_link_fit, link_page
from stillgraph.tasks.metrics.links import Contest, batch_average_precision
from stillgraph.tasks.standings import Lists, Standings
from stillgraph.tuning.job import read_job

RNG = np.random.default_rng(0)
RATINGS = pd.DataFrame(
    [(user, item) for user in range(20) for item in RNG.choice(30, 10, replace=False)],
    columns=["user", "item"],
).assign(rating=RNG.integers(1, 6, 200), timestamp=1_700_000_000 + 3600 * np.arange(200))
MESSAGES = pd.DataFrame({"source": RNG.integers(40, size=3000), "time": np.arange(3000) // 2})
MESSAGES.insert(1, "target", (MESSAGES.source + RNG.geometric(0.1, 3000) % 39 + 1) % 40)


def prepared(edges, **options):
    return read_job(edges, None, None, {"problem": "links", **options}).data


def named(test, ends):
    ids = np.array([int(name.rpartition(":")[2]) for name in test.given.ids])
    return list(map(tuple, ids[ends].T.tolist()))


def test_the_metrics_of_lists_are_those_of_scikit_learn_and_of_a_loop():
    scores, right = RNG.integers(25, size=(30, 60)).astype(float), RNG.random((30, 60)) < 0.2
    lists, (rivals, _) = right.nonzero()[0], np.nonzero(~right)
    new = RNG.random(len(lists)) < 0.3
    found = Standings.of(
        Lists(lists, lists, new), scores[right], rivals, scores[~right], np.ones(len(rivals))
    ).metrics()
    only_new = np.zeros_like(right)
    only_new[right] = new
    for (prefix, truth), k in product({"": right, "new_": only_new}.items(), (10, 20)):
        rows = truth.any(axis=1)
        assert found[f"{prefix}ndcg_at_{k}"] == pytest.approx(
            ndcg_score(truth[rows], scores[rows], k=k)
        )
        first, last = (rankdata(-scores[rows], how, axis=1) for how in ("min", "max"))
        chance = ((k + 1 - first) / (last + 1 - first)).clip(0, 1)
        recalls = [own[sought].mean() for own, sought in zip(chance, truth[rows], strict=True)]
        assert found[f"{prefix}recall_at_{k}"] == pytest.approx(np.mean(recalls))


def test_average_precision_is_that_of_scikit_learn_also_in_batches():
    linked, scores = (
        np.arange(900) < 450,
        np.r_[RNG.integers(5, 40, 450), RNG.integers(30, size=450)],
    )
    found = Contest(linked, scores).metrics()["average_precision"]
    assert found == pytest.approx(average_precision_score(linked, scores))
    batches = (np.arange(900) % 450 // 200 == number for number in range(3))
    expected = np.mean([average_precision_score(linked[own], scores[own]) for own in batches])
    assert batch_average_precision(linked, scores) == pytest.approx(expected)


def test_ranks_among_all_candidates_match_brute_force_and_sampling_estimates_them(monkeypatch):
    graph = nx.powerlaw_cluster_graph(150, 3, 0.5, seed=0)
    test = prepared(nx.to_pandas_edgelist(graph), undirected=True)
    division, links = test.split.division, test.links
    seen = links.among(division.rows.train)
    scorer, expected = Ranker.fit(seen, 20, np.random.default_rng(0)).on(seen), []
    whole, cases = nx.Graph(links.pairs.T.tolist()), division.cases("test").ends
    for source, target in np.hstack([cases, cases[::-1]]).T.tolist():
        ends = [target, *nx.non_neighbors(whole, source)]
        scores = scorer.scores(np.array([[source] * len(ends), ends]))
        expected.append(rankdata(-scores[:, :2], axis=0)[0])

    def ranks():
        found = Ranking.of(scorer, False, division, "test", np.random.default_rng(0))
        return np.sort([own.ranks for own in found.standings[:2]]).T, found.exact

    found, exact = ranks()
    assert exact
    assert found == pytest.approx(np.sort(expected, axis=0))
    monkeypatch.setitem(ranking.EFFORTS, "test", Effort(1000, 40, 0))
    estimated, exact = ranks()
    assert not exact
    assert estimated.mean(axis=0) == pytest.approx(found.mean(axis=0), rel=0.03)


def test_each_source_is_split_by_its_own_times_and_asked_after_its_last_known_one():
    test = prepared(RATINGS.sample(frac=1, random_state=0), split_per_source=True)
    division, place = test.split.division, RATINGS.index % 10
    for part, rows in {"train": place < 7, "val": place == 7, "test": place > 7}.items():
        expected = map(tuple, RATINGS[rows][["user", "item"]].to_numpy().tolist())
        assert sorted(named(test, division.cases(part).ends)) == sorted(expected)
    cases = division.cases("test")
    last = RATINGS.timestamp[[10 * user + 7 for user, _ in named(test, cases.ends)]] / 86_400
    assert (cases.times > last).all()
    assert cases.times == pytest.approx(last.to_numpy(), abs=1e-9)
    assert len(division.learnt("test")) == 160


def test_one_cut_off_is_a_date_and_is_said_to_leave_new_users():
    model = fit(RATINGS, problem="links").model_
    assert model.evaluation["split"]["cut_off"] == "2023-11-20 17:13:20"
    assert "40 of the 40 test links" in (summary := describe_link_fit(model))
    assert "--split-per-source" in summary
    assert "--split-per-source" in link_page(model)


@pytest.mark.parametrize(
    ("edges", "options", "kind"),
    [
        (RATINGS, {}, "recommendations"),
        (RATINGS.assign(item=RATINGS.item % 7), {}, "recommendations"),
        (RATINGS.assign(item=RATINGS.item % 7), {"ignore": "rating"}, "stream"),
        (MESSAGES, {}, "stream"),
        (MESSAGES, {"random_split": True}, "static"),
    ],
)
def test_the_training_rows_decide_the_kind(edges, options, kind):
    assert prepared(edges, **options).kind == kind


def test_repeats_among_the_test_rows_do_not_make_a_stream():
    bought = RATINGS.drop(columns="rating").assign(part=np.resize(["train", "train", "test"], 200))
    test = prepared(pd.concat([bought, bought.assign(part="test")]))
    assert test.kind == "recommendations"
    assert test.description == {"by": "split", "column": "part", "time": "timestamp"}


def test_every_later_event_is_a_case_and_historical_negatives_met_only_earlier():
    test = prepared(MESSAGES)
    division, rows = test.split.division, MESSAGES.to_numpy().tolist()
    cases = division.cases("test")
    assert named(test, cases.ends) == [(source, target) for source, target, _ in rows[2400:]]
    kind, negatives = hard_negatives(division, test.links, cases, np.random.default_rng(0))
    assert (kind, negatives.times.tolist()) == ("historical", cases.times.tolist())
    for first in (0, 200, 400):
        earlier = {(source, target) for source, target, _ in rows[: 2400 + first]}
        during = {(source, target) for source, target, _ in rows[2400 + first :][:200]}
        drawn = set(named(test, negatives.ends[:, first : first + 200]))
        assert len(drawn) == 200
        assert drawn <= earlier - during


def test_a_random_pair_keeps_the_user_of_a_test_link():
    uneven = RATINGS[RATINGS.index % 10 < 4 + RATINGS.user % 7]
    test = prepared(uneven, split_per_source=True)
    pairs, count = named(test, test.graph.pairs[:, test.split.test]), test.split.links["test"]
    links, others = pairs[:count], pairs[count:]
    assert sorted(user for user, _ in others) == sorted(user for user, _ in links)
    assert not set(others) & set(zip(uneven.user, uneven.item, strict=True))


def test_users_who_have_every_item_are_still_compared_with_open_pairs():
    bought = pd.DataFrame(product(range(5), range(5)), columns=["user", "item"])[:-1]
    test = prepared(bought.assign(part=["test"] * 2 + ["train"] * 22))
    assert named(test, test.graph.pairs[:, test.split.test[2:]]) == [(4, 4)]


def test_a_hard_pair_in_a_stream_is_a_repeat_if_its_event_is_one():
    ends = np.random.default_rng(1).permutation(list(permutations(range(20), 2)))[:200]
    ends[180:] = ends[:20]
    test = prepared(pd.DataFrame({"source": ends[:, 0], "target": ends[:, 1], "time": range(200)}))
    division, events = test.split.division, list(map(tuple, ends.tolist()))
    kind, negatives = hard_negatives(division, test.links, division.cases("test"), RNG)
    assert kind == "plausible"
    assert len(negatives) > 35
    for pair, time in zip(named(test, negatives.ends), negatives.times.astype(int), strict=True):
        assert pair[0] == events[time][0]
        assert pair != events[time]
        assert (pair in events[:time]) == (time >= 180)


def test_chance_is_a_random_order_of_all_candidates_whatever_the_random_pairs_say():
    model = fit(RATINGS, problem="links", split_per_source=True).model_
    found, candidates = model.evaluation, RATINGS.item.nunique() - 8
    chance = ndcg_score([np.arange(candidates) < 2], [np.zeros(candidates)], k=10)
    assert found["chance"]["ndcg_at_10"] == pytest.approx(chance)
    for lead, auc, warned in ((-0.01, 0.9, True), (0.01, 0.4, False)):
        found["intervals"]["model"] |= {"ndcg_at_10": [chance + lead, 1], "roc_auc": [auc, 1]}
        assert ("no better than chance" in " ".join(cautions(found))) == warned
    assert "Chance is not 50 here" in link_page(model)


def test_too_many_items_are_refused_before_the_split(monkeypatch):
    monkeypatch.setattr(link_size, "MOST_ITEMS", 20)
    monkeypatch.delattr(LinkHoldout, "divided")
    with pytest.raises(StillgraphError, match=r"items.*at most"):
        prepared(RATINGS)


def test_a_ranker_that_is_made_bad_loses_to_its_baseline(monkeypatch):
    graph, fit_ranker = nx.planted_partition_graph(8, 12, 0.7, 0.005, seed=0), Ranker.fit

    def upside_down(links, rounds, rng):
        ranker = fit_ranker(links, 10, rng)
        ranker.trees.value[:] *= -1
        return ranker

    monkeypatch.setattr(Ranker, "fit", upside_down)
    model = fit(nx.to_pandas_edgelist(graph), problem="links", undirected=True)
    found = model.evaluation_
    assert found["test"]["model"] == found["test"][found["choice"]["system"]]
    assert found["test"]["model"]["ndcg_at_10"] > 0.6 > 0.2 > found["choice"]["scores"]["model"]
    assert "The saved model is the baseline" in link_page(model.model_)
    LinkPredictor().fit(graph).save("model")
    targets, _ = load("model").top_k(graph, 1)
    assert np.mean(targets[:, 0] // 12 == np.arange(96) // 12) > 0.9


def test_baselines_at_chance_are_no_rivals():
    edges = nx.to_pandas_edgelist(nx.planted_partition_graph(6, 40, 0.03, 0, seed=0))
    nodes = {"id": range(240), "club": np.repeat(list("abcdef"), 40)}
    summary = describe_link_fit(fit(edges, nodes, problem="links", undirected=True).model_)
    assert "baselines are all at chance" in summary
    assert "best baseline" not in summary


@pytest.mark.parametrize("name", ["edges.csv", "edges.csv.gz", "edges.parquet"])
def test_too_many_rows_are_refused_before_they_are_parsed(name, monkeypatch):
    RATINGS.to_parquet(name) if "parquet" in name else RATINGS.to_csv(name, index=False)
    monkeypatch.setattr(link_limit, "MOST_ROWS", 200)
    prepared(name)
    monkeypatch.setattr(link_limit, "MOST_ROWS", 199)
    monkeypatch.delattr("stillgraph.data.own.link_reading.open_tables")
    with pytest.raises(StillgraphError, match="more than 199 rows"):
        prepared(name)
