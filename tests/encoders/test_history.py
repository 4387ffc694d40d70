from dataclasses import replace

import numpy as np
import pytest

from stillgraph.encoders.history.archive import Archive
from stillgraph.encoders.history.checkpoints import Checkpoints
from stillgraph.encoders.history.computing import compute
from stillgraph.encoders.history.encoder import History
from stillgraph.encoders.history.features import Events, Step, Summary, Value
from stillgraph.encoders.history.plan import Plan
from stillgraph.encoders.history.sight import Sight
from stillgraph.encoders.history.states import Stream
from stillgraph.graph.database import Database, Entities, Field, Reference

CUSTOMER = (Step("customer"),)
ORDERS, ITEMS = Events("orders", ("customer",)), Events("items", ("order",))


@pytest.fixture(autouse=True)
def _checkpoints_after_every_third_event(monkeypatch):
    monkeypatch.setattr("stillgraph.encoders.history.checkpoints._LEAST_SPACING", 3)
    monkeypatch.setattr("stillgraph.encoders.history.checkpoints._BYTES_AN_EVENT", 10**9)


def shop(seed, **others):
    """Times are whole numbers, so that many are equal."""
    rng = np.random.default_rng(seed)

    def table(count, times, **references):
        numbers = np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count))
        fields = (
            Field("size", "number", numbers),
            Field("result", "number", rng.normal(size=count), outcome=True),
            Field.of_codes("kind", rng.integers(-1, 3, count), ["a", "b", "c"]),
        )
        links = tuple(Reference(column, *pair) for column, pair in references.items())
        return Entities(count, fields, links, np.arange(count).astype(str).astype(object), times)

    def times(count):
        return rng.integers(0, 30, count).astype(float)

    placed, owners = times(120), rng.integers(0, 120, 200)
    tables = {
        "shops": table(3, None),
        "customers": table(10, times(10) // 3, friend=("customers", rng.integers(-1, 10, 10))),
        "orders": table(
            120,
            placed,
            customer=("customers", rng.integers(-1, 10, 120)),
            shop=("shops", rng.integers(0, 3, 120)),
            follows=("orders", rng.integers(-1, 120, 120)),
        ),
        "items": table(200, placed[owners] + rng.integers(0, 3, 200), order=("orders", owners)),
    }
    labels = rng.normal(size=(120, 1))
    return Database.of(tables, "orders", labels=labels, label_names=("y",), **others)


@pytest.mark.parametrize("seed", range(3))
def test_leaky_states_equal_sums_over_the_earlier_events(seed):
    rng, scales = np.random.default_rng(seed), np.array([2.0, 9.0, np.inf])
    owners, times = rng.integers(-1, 5, 80), rng.integers(0, 20, 80).astype(float)
    values = np.where(rng.random((80, 2)) < 0.2, np.nan, rng.normal(size=(80, 2)))
    asked, cutoffs = rng.integers(-1, 6, 40), rng.integers(0, 22, 40).astype(float)
    first, added, events = slice(70), slice(70, None), np.arange(80)
    archive = Archive.of(owners[first], times[first], events[first], 5)
    archive = Archive.of(owners[added], times[added], events[added], 6, archive)
    excerpt = archive.excerpt(asked, cutoffs)
    if seed:
        checkpoints = Checkpoints(archive.stream, scales, 2)
        excerpt = archive.short_excerpt(asked, cutoffs, checkpoints, lambda own, _: values[own])
        assert (excerpt.start.numbers >= 0).any()
    found = excerpt.read(scales, values[excerpt.stream.events])
    for query, (owner, cutoff) in enumerate(zip(asked, cutoffs, strict=True)):
        past = (owners == owner) & (owners >= 0) & (times < cutoff)
        weights = np.exp((times[:, None] - cutoff) / scales)
        assert found.counts[query] == pytest.approx(weights[past].sum(axis=0), rel=1e-5)
        for column, own in enumerate(values.T):
            if not (known := past & ~np.isnan(own)).any():
                assert np.isnan(found.means[query, column]).all()
                continue
            sums, latest = own[known] @ weights[known], known & (times == times[known].max())
            expected = [*sums, *sums / weights[known].sum(axis=0)]
            expected += [own[latest].mean(), own[known].min(), own[known].max()]
            states = (found.sums, found.means, found.last, found.low, found.high)
            got = np.hstack([state[query, column] for state in states])
            assert got == pytest.approx(expected, abs=1e-5)


def scrambled(database, time, seed):
    """With other values and references for all that a row of this time must not see."""
    other, now, tables = shop(seed), time + database.delay, {}
    for name, table in database.tables.items():
        times = np.full(table.count, -np.inf) if table.times is None else table.times
        wait = (database.delay + database.horizon) * (name == "orders")
        later, pending = times > now, (times + wait >= now) | (table.times is None)
        size, result, kind = table.fields
        theirs = other.tables[name]
        kinds = np.where(later[:, None], theirs.fields[2].values.toarray(), kind.values.toarray())
        fields = (
            replace(size, values=np.where(later, theirs.fields[0].values, size.values)),
            replace(result, values=np.where(pending, theirs.fields[1].values, result.values)),
            replace(kind, values=type(kind.values)(kinds)),
        )
        references = tuple(
            replace(own, rows=np.where(later, new.rows, own.rows))
            for own, new in zip(table.references, theirs.references, strict=True)
        )
        moved = None if table.times is None else times + later * (seed % 5)
        tables[name] = replace(table, fields=fields, references=references, times=moved)
    unknown = database.times + database.delay + database.horizon >= now
    labels = np.where(unknown[:, None], other.labels, database.labels)
    return replace(database, tables=tables, labels=labels)


@pytest.mark.parametrize(("delay", "horizon"), [(0, 0), (0, 4), (2, 0), (3, 5)])
def test_scrambling_what_follows_a_row_leaves_its_features_unchanged(delay, horizon):
    database = shop(delay, delay=delay, horizon=horizon)
    history = History().fit(database)
    for time in (3, 14, 22):
        rows, changed = (
            np.flatnonzero(database.times == time),
            scrambled(database, time, 100 + time),
        )
        np.testing.assert_array_equal(history.raw(changed, rows), history.raw(database, rows))
        last = np.flatnonzero(database.times == 29)
        assert (history.described(changed, last).x != history.described(database, last).x).any()


def test_what_is_learnt_ignores_all_after_the_training_rows():
    database = shop(0)
    train = np.flatnonzero(database.times <= 15)
    one, other = History(), History()
    one.learn(database, train)
    other.learn(scrambled(database, 15, 1), train)
    assert one.features_ == other.features_
    np.testing.assert_array_equal(one.scales_, other.scales_)


@pytest.mark.parametrize(("delay", "horizon"), [(0, 0), (2, 3)])
def test_a_row_sees_all_that_it_may(delay, horizon):
    database = shop(1, delay=delay, horizon=horizon)
    orders, items, customers = (database.tables[name] for name in ("orders", "items", "customers"))
    features = [
        Summary(CUSTOMER, ORDERS, "count"),
        Summary(CUSTOMER, ORDERS, "sum", Value((), "label", "y")),
        Summary(CUSTOMER, ORDERS, "sum", Value((), "field", "result")),
        Summary((), ITEMS, "count"),
        Summary((), ITEMS, "sum", Value((), "field", "result")),
        Summary(CUSTOMER, Events("items", ("order", "customer")), "count"),
    ]
    found = compute(Sight(database), Plan(Sight(database), features), np.arange(120))
    buyers, bought = orders.references[0].rows, items.references[0].rows
    for row, now in enumerate(orders.times + delay):
        reached = buyers[row] >= 0 and customers.times[buyers[row]] <= now
        same = (buyers == buyers[row]) & reached
        settled = same & (orders.times + delay + horizon < now)
        own = (bought == row) & ((items.times < now) | (items.times == orders.times[row]))
        expected = [
            (same & (orders.times < now)).sum(),
            database.labels[settled].sum(),
            orders.fields[1].values[settled].sum(),
            own.sum(),
            items.fields[1].values[own & (items.times < now)].sum(),
            (same[bought] & (items.times < now)).sum(),
        ]
        assert found[row] == pytest.approx(expected, abs=1e-5)


def test_a_row_is_described_alike_alone_and_after_saving():
    database = shop(2)
    history, loaded = History().fit(database), History()
    loaded.load_state(history.state())
    some = np.array([77, 3])
    np.testing.assert_array_equal(
        loaded.described(replace(database), some).x, history.transform(database)[some]
    )


def test_rows_without_times_see_no_outcome_and_no_label():
    database = shop(3)
    tables = dict(database.tables, orders=replace(database.tables["orders"], times=None))
    database = replace(database, tables=tables)
    sources = set(History().fit(database).sources(database))
    assert {"items.size", "orders.size", "customers.kind"} <= sources
    assert not [source for source in sources if source.endswith(("result", ".y"))]


def newcomers(seed, since):
    """Rows for every table of a shop. They refer to old rows and to each other."""
    rng, counts = np.random.default_rng(seed), {"shops": 3, "customers": 10, "orders": 120}
    more = {}
    for name, table in shop(seed).tables.items():
        table = table.only(np.arange(3 if name == "shops" else 8))
        references = tuple(
            replace(own, rows=rng.integers(-1, counts[own.table] + 3, table.count))
            for own in table.references
        )
        times = None if table.times is None else rng.integers(since, 33, table.count).astype(float)
        *numbers, kind = table.fields
        fields = *numbers, replace(kind, names=["new", *kind.names[1:]])
        more[name] = replace(
            table, fields=fields, references=references, keys=table.keys + "0x", times=times
        )
    return more, rng.normal(size=(8, 1))


@pytest.mark.parametrize(("dated", "horizon"), [(True, 0), (True, 4), (False, 0)])
def test_added_rows_give_the_features_of_the_longer_database(dated, horizon, monkeypatch):
    def undated(tables):
        return tables if dated else dict(tables, orders=replace(tables["orders"], times=None))

    database = shop(4, horizon=horizon)
    database = replace(database, tables=undated(database.tables))
    history, rows = History().fit(database), np.r_[np.arange(0, 120, 5), np.arange(120, 128)]
    before = history.raw(database, rows[:-8])

    def check(more, labels):
        longer = database.followed_by(undated(more), labels)
        np.testing.assert_array_equal(history.raw(longer, rows), history.raw(longer.joined(), rows))

    check(*newcomers(1, since=0))  # some lie in the past, and change the earlier rows' features
    check(*newcomers(2, since=29))
    unchanged = database.followed_by({}, database.labels[:0])
    np.testing.assert_array_equal(history.raw(unchanged, rows[:-8]), before)
    check(*newcomers(3, since=12))
    monkeypatch.setattr("stillgraph.encoders.history.computing._BLOCK_VALUES", 3000)
    check(*newcomers(4, since=25))


def test_a_new_row_reads_only_the_last_events_of_a_hub(monkeypatch):
    database, read, walk = shop(5), [], Stream.read
    history, orders = History().fit(database), database.tables["orders"]
    order = replace(orders.only(np.array([0])), times=np.array([40.0]))
    longer = database.followed_by({"orders": order}, database.labels[:1])

    def counted(stream, *given):
        read.append(np.diff(stream.starts).max(initial=0))
        return walk(stream, *given)

    history.raw(longer, np.array([120]))
    monkeypatch.setattr(Stream, "read", counted)
    history.raw(longer, np.array([120]))
    assert max(read) < 3
    history.raw(longer.joined(), np.array([120]))
    assert max(read) > 30
