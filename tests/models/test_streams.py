"""The ranker of streams, against plain loops over the events."""

import json
from dataclasses import replace

import numpy as np
import pytest

from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.links import prepare_links
from stillgraph.data.benchmarks.store import prepare
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Field
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links
from stillgraph.models.links.streams.describing import StreamDescription
from stillgraph.models.links.streams.leaders import Leaders
from stillgraph.models.links.streams.ranker import StreamRanker
from stillgraph.models.links.streams.timeline import Timeline
from stillgraph.models.links.top import top_k

NODES = 60
KINDS = ["directed", "undirected", "bipartite", "undirected bipartite"]


def events(kind, seed, count=240):
    """Each source has a few favourites. Many events share a time."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(25, size=count)
    targets = (25 if "bipartite" in kind else 1) + sources + rng.geometric(0.4, count).clip(max=8)
    fields = (
        Field("amount", "number", np.where(rng.random(count) < 0.2, np.nan, rng.random(count))),
        Field.of_codes("type", rng.integers(2, size=count), ["call", "text"]),
    )
    times = rng.integers(80, size=count).astype(float)
    return Interactions(np.array([sources, targets]), rng.random(count) < 0.1, times, fields=fields)


def graph(kind, rows, nodes=NODES):
    directed, met = "undirected" not in kind, rows.pairs[:, ~rows.denied]
    pairs = np.unique(met if directed else np.sort(met, axis=0), axis=1)
    sides = (np.arange(nodes) >= 25).astype(int) if "bipartite" in kind else None
    x = np.random.default_rng(0).normal(size=(nodes, 3)).astype(np.float32)
    seeds = np.arange(nodes, dtype=np.uint64)
    return Links(x, pairs, None, directed, sides, seeds, rows.pairs[:, rows.denied], rows)


def fit(links):
    return StreamRanker.fit(links, 15, np.random.default_rng(0))


def lists(scorer, sources, length, times=None):
    rows, ends = np.hstack(list(scorer.shortlists(sources, length, times)))
    return [ends[rows == place].tolist() for place in range(len(sources))]


@pytest.fixture(autouse=True)
def _a_pool_smaller_than_the_graph(monkeypatch):
    monkeypatch.setattr("stillgraph.models.links.streams.scorer.POOL", 24)


@pytest.fixture(scope="module", params=KINDS)
def fitted(request):
    links = graph(request.param, events(request.param, 0))
    return request.param, links, fit(links)


def test_columns_and_baselines_equal_a_loop_over_the_events(fitted):
    kind, links, ranker = fitted
    rows, asked = links.rows, events(kind, 1, 40)
    described = StreamDescription(Timeline(links), ranker.clock, ranker.values, ranker.content)
    found = dict(described.columns(asked.pairs, asked.times))
    scores = ranker.on(links).scores(asked.pairs, asked.times)
    amount = [value.name for value in ranker.values].index("amount")
    log = list(zip(*rows.pairs, rows.times, rows.denied, rows.fields[0].values, strict=True))
    if kind == "undirected":
        log += [(v, u, *rest) for u, v, *rest in log]
    for place, (u, v, now) in enumerate(zip(*asked.pairs, asked.times, strict=True)):
        past = [event for event in log if event[2] < now]
        owned = {
            "pair's": [event for event in past if event[:2] == (u, v)],
            "source's sent": [event for event in past if event[0] == u],
            "target's received": [event for event in past if event[1] == v],
        }
        if kind == "directed":
            owned["reverse's"] = [event for event in past if event[:2] == (v, u)]
            owned["target's sent"] = [event for event in past if event[0] == v]
        expected = {}
        for whose, own in owned.items():
            ages = [now - event[2] for event in own]
            amounts = [event[4] for event in own if not np.isnan(event[4])]
            for number, scale in enumerate(ranker.clock.scales):
                expected[f"{whose} count {number}"] = sum(np.exp(-age / scale) for age in ages)
            expected[f"{whose} time since the latest"] = min(ages, default=np.nan)
            expected[f"{whose} mean {amount}"] = np.mean(amounts or [np.nan])
        met = [event for event in past if not event[3]]
        near = [{a + b - node for a, b, *_ in met if node in (a, b)} for node in range(links.nodes)]
        expected["source's partners count 3"] = len(near[u])
        expected["plain walks of 3 steps along partners"] = sum(
            len(near[node] & near[v] - {u}) for node in near[u]
        )
        assert {name: found[name][place] for name in expected} == pytest.approx(
            expected, rel=1e-4, abs=1e-6, nan_ok=True
        )
        ages = [now - event[2] for event in met if event[1] == v]
        baselines = [
            any(event[:2] == (u, v) for event in met),
            sum(np.exp(-age / ranker.clock.recent) for age in ages),
            *[len(near[u] & near[v])] * (links.sides is None),
        ]
        assert scores[place, 1:] == pytest.approx(np.array(baselines, float), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_no_event_at_or_after_a_time_changes_a_score_or_a_shortlist(fitted, seed):
    kind, links, ranker = fitted
    rows, other, rng = links.rows, events(kind, seed + 1), np.random.default_rng(seed)
    cutoff = float(rng.choice(rows.times))
    early, times = rows.times < cutoff, np.r_[cutoff, rng.uniform(0, cutoff, 19)].repeat(12)
    changed = replace(
        rows,
        pairs=np.where(early, rows.pairs, other.pairs),
        denied=np.where(early, rows.denied, other.denied),
        times=np.where(early, rows.times, cutoff + 1000 * other.times * (other.times > 20)),
        fields=(
            replace(rows.fields[0], values=np.where(early, rows.fields[0].values, 99)),
            rows.fields[1],
        ),
    )
    whole = ranker.on(links)
    for later in (changed, rows.only(early)):
        scorer = ranker.on(graph(kind, later))
        assert np.array_equal(scorer.scores(other.pairs, times), whole.scores(other.pairs, times))
        asked = other.pairs[0, :40], 10, times[:40]
        assert lists(scorer, *asked) == lists(whole, *asked)
    assert not np.array_equal(scorer.scores(other.pairs), whole.scores(other.pairs))


@pytest.mark.parametrize("repeats", [True, False])
def test_later_events_give_the_columns_and_lists_of_the_longer_stream(fitted, repeats):
    kind, links, ranker = fitted
    ranker, later = replace(ranker, repeats=repeats), events(kind, 2, 60)
    backwards = (np.arange(60) % 3 == 0) & (kind == "directed")
    pairs = np.where(backwards, later.pairs[::-1], later.pairs)
    later = replace(later, pairs=pairs, times=80 + later.times // 20)
    no_nodes = np.empty((0, 3), np.float32)
    added = ranker.on_longer(ranker.on(links), links.followed_by(no_nodes, links.sides, later))
    whole = ranker.on(graph(kind, links.rows.followed_by(later)))
    times = np.resize([50.0, 81.0, 82.5, 90.0], 60)
    assert np.array_equal(added.described(pairs, times), whole.described(pairs, times))
    assert np.array_equal(added.scores(pairs), whole.scores(pairs))
    assert lists(added, pairs[0], 24, times) == lists(whole, pairs[0], 24, times)
    earlier = links.followed_by(no_nodes, links.sides, events(kind, 2, 5))
    assert ranker.on_longer(ranker.on(links), earlier) is None


def test_now_is_one_typical_gap_after_the_latest_event(fitted):
    kind, links, ranker = fitted
    scorer, pairs = ranker.on(links), events(kind, 1).pairs
    times = np.r_[np.full(pairs.shape[1] - 1, links.rows.times.max() + 1), 0]
    assert np.array_equal(scorer.scores(pairs)[:-1], scorer.scores(pairs, times)[:-1])


def test_it_learns_who_meets_next(fitted):
    kind, links, ranker = fitted
    scorer, pairs = ranker.on(links), events(kind, 1).pairs
    strangers = np.array([pairs[0], np.roll(pairs[1], 1)])
    model = scorer.scores(pairs)[:, 0]
    assert ranker.repeats
    assert (model > scorer.scores(strangers)[:, 0]).mean() > 0.75
    if not links.directed:
        assert np.array_equal(model, scorer.scores(pairs[::-1])[:, 0])


def test_a_restored_ranker_scores_alike_and_places_new_nodes(fitted):
    kind, links, ranker = fitted
    content, arrays = ranker.state()
    restored = StreamRanker.restored(None, json.loads(json.dumps(content)), arrays)
    later, pairs = graph(kind, links.rows, NODES + 5), events(kind, 1).pairs
    assert (restored.systems, restored.repeats) == (ranker.systems, True)
    assert np.array_equal(restored.on(later).scores(pairs), ranker.on(links).scores(pairs))
    assert np.isfinite(restored.on(later).scores(np.array([[0], [NODES + 2]]))).all()


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("length", [20, NODES])
def test_shortlists_hold_open_targets_once_whoever_else_asks(fitted, repeats, length):
    _, links, ranker = fitted
    scorer, sources = replace(ranker, repeats=repeats).on(links), links.sources
    found = lists(scorer, sources, length)
    for source, own in zip(sources, found, strict=True):
        pairs = np.array([np.full(NODES, source), np.arange(NODES)])
        linked = links.contains(pairs)
        allowed = {*np.flatnonzero(links.is_open(pairs) | (linked & repeats))}
        assert len({*own}) == len(own) >= min(len(allowed), length - 6)
        assert {*own} == allowed if length == NODES else {*own} <= allowed
    assert lists(scorer, sources[7:8], length) == found[7:8]


def test_a_short_list_holds_the_true_top(fitted):
    _, links, ranker = fitted
    scorer, sources = ranker.on(links), np.arange(25)
    for system in range(len(ranker.systems)):
        short, whole = (top_k(scorer, sources, 2, length, system)[1] for length in (16, NODES))
        assert (short == whole).mean() >= 0.9


def test_the_leaders_have_the_highest_decayed_counts():
    rows = replace(events("directed", 0), times=np.random.default_rng(0).uniform(0, 80, 240))
    nodes, times = Timeline(graph("directed", rows)).at_ends(np.arange(240), (1,))
    leaders = Leaders(nodes[:120], times[:120], np.arange(NODES) != 9)
    leaders = Leaders(nodes[120:], times[120:], np.arange(NODES) != 9, leaders)
    cutoffs = np.array([20.0, 50.0, 90.0])
    for cutoff, found in zip(cutoffs, leaders.at(cutoffs, 7.0, 5), strict=True):
        weights = np.exp((rows.times - cutoff) / 7) * (rows.times < cutoff) * (rows.pairs[1] != 9)
        assert found.tolist() == np.argsort(-np.bincount(rows.pairs[1], weights))[:5].tolist()


def test_ten_links_without_times_are_enough():
    rows = Interactions(np.array([np.arange(10), np.arange(10) + 1]), np.zeros(10, bool))
    links = replace(graph("directed", rows), interactions=None)
    ranker = fit(links)
    assert not ranker.repeats
    assert np.isfinite(ranker.on(links).scores(np.array([[0, 40], [5, 41]]))).all()


def test_uci_messages_is_split_by_time_as_in_dyglib(mirror, tmp_path):
    spec = find_spec("uci_messages")
    benchmark = prepare_links(spec, tmp_path, {"directed": None, "bipartite": None})
    (split,), times = benchmark.splits, benchmark.dataset.whole.links.rows.times
    train, val = np.quantile(times, [0.7, 0.85])
    assert len(times) == 59_835
    assert len(split.division.rows.train) == pytest.approx((times <= train).sum(), abs=1)
    assert len(split.division.rows.test) == pytest.approx((times > val).sum(), abs=1)
    with pytest.raises(StillgraphError, match="model=links"):
        prepare(spec, tmp_path)
