from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from support import random_graph

from stillgraph import StillgraphError
from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import by_view, find_view
from stillgraph.evaluation.selecting import Labelled, select
from stillgraph.graph.database import Database, Described, Entities, Field, Reference
from stillgraph.models.auto.model import Auto
from stillgraph.tasks import TASKS

REFERS = {
    "papers": {"venue": "venues"},
    "wrote": {"author": "authors", "paper": "papers"},
    "cites": {"citing": "papers", "cited": "papers"},
}


def library(authors=20, papers=65):
    """Each table's first column is its key, if it has one. Some references are blank."""
    rng = np.random.default_rng(0)
    keys = {"a": authors, "p": papers, "v": 4}
    a, p, v = ([f"{kind}{i}" for i in range(count)] for kind, count in keys.items())
    titles = [" ".join(rng.choice(list("abcdefgh"), 4)) for _ in p]
    columns = {"title": titles, "form": rng.choice(["long", "short"], papers)}
    columns |= {"pages": rng.lognormal(size=papers), "venue": rng.choice([*v, None], papers)}
    wrote = {"author": rng.choice(a[1:], 3 * authors), "paper": rng.choice([*p, None], 3 * authors)}
    return {
        "authors": pd.DataFrame({"key": a}),
        "papers": pd.DataFrame({"key": p, **columns}),
        "venues": pd.DataFrame({"key": v}),
        "wrote": pd.DataFrame(wrote),
        "cites": pd.DataFrame({"citing": rng.choice(p, 90), "cited": rng.choice(p, 90)}),
    }


def field_of(column):
    """Words and categories are numbered as they first appear, so the rows' order changes that."""
    if column.name == "title":
        names = list(dict.fromkeys(" ".join(column).split()))
        counts = CountVectorizer(analyzer=str.split, vocabulary=names).transform(column)
        return Field("title", "text", sp.csr_array(counts, dtype=np.float32), names)
    if column.dtype.kind == "f":
        return Field(column.name, "number", column.to_numpy(), outcome=column.name == "prize")
    codes, names = pd.factorize(column)
    return Field.of_codes(column.name, codes, list(names))


def database_of(frames, refers=REFERS):
    tables = {}
    for name, frame in frames.items():
        own = refers.get(name, {})
        references = [
            Reference(column, table, pd.Index(frames[table].key).get_indexer(frame[column]))
            for column, table in own.items()
        ]
        fields = [field_of(frame[column]) for column in frame if column not in ("key", *own)]
        keys = frame.key.to_numpy(str) if "key" in frame else None
        tables[name] = Entities(len(frame), tuple(fields), tuple(references), keys)
    return Database.of(tables, "authors", labels=np.full((len(frames["authors"]), 1), np.nan))


def described(database, rows=None, x=None):
    rows = np.arange(database.nodes) if rows is None else np.array(rows)
    x = np.ones((len(rows), 1), np.float32) if x is None else x[rows]
    return Described(x, database.edges, database=database, rows=rows, own=np.arange(x.shape[1]))


def offered(given, **options):
    mixture = Mixture(**options)
    return {view.name for view in by_view(mixture.candidate_terms(mixture.context(given)))}


def means(given, name, **options):
    return find_view(name, "node").compute(Mixture(**options).context(given))


def fitted_on_all_views(given):
    weights = {f"{name}/laplacian": 1 for name in offered(given)}
    return Mixture(weights=weights).fit(given)


def test_path_means_are_those_of_joins():
    frames = library()
    authors, papers, venues, wrote, cites = frames.values()

    def step(table, source, target, starts, ends):
        counts = pd.crosstab(table[source], table[target])
        return normalize(counts.reindex(index=starts.key, columns=ends.key, fill_value=0), "l1")

    own = step(wrote, "author", "paper", authors, papers)
    by = step(wrote, "paper", "author", papers, authors)
    at = step(papers, "key", "venue", papers, venues)
    beside = step(papers, "venue", "key", venues, papers)
    citers = step(cites, "cited", "citing", papers, papers)
    counts = CountVectorizer(analyzer=str.split).fit_transform(papers.title)
    words = TfidfTransformer().fit_transform(counts.log1p()).toarray()
    columns = np.column_stack([pd.get_dummies(papers.form), (2 * papers.pages.rank() - 1) / 65 - 1])
    expected = {
        "papers: words": normalize(own @ words),
        "papers: columns": own @ columns,
        "papers > venues: ids": normalize(own @ at),
        "papers > authors: ids": normalize(own @ by),
        "papers > venues > papers: words": normalize(own @ at @ beside @ words),
        "papers > papers (via cites, cited to citing): columns": own @ citers @ columns,
    }
    given = described(database_of(frames))
    assert set(expected) <= offered(given)
    for name, values in expected.items():
        ours = means(given, name)  # its columns have another order and other signs
        np.testing.assert_allclose(ours @ ours.T, values @ values.T, atol=1e-5, err_msg=name)


def test_hashing_many_names_keeps_their_products_roughly():
    given = described(database_of(library(100, 400)))
    exact, hashed = (means(given, "papers > authors > papers: ids", width=w) for w in (400, 128))
    assert (exact.shape[1], hashed.shape[1]) == (400, 128)
    errors = hashed @ hashed.T - exact @ exact.T
    assert abs(errors.mean()) < 0.005
    assert errors.std() < 1.5 / 128**0.5


def test_a_row_is_described_alike_in_any_company_and_in_reordered_or_grown_tables():
    frames = library()
    given = described(database_of(frames))
    mixture = fitted_on_all_views(given)
    features = mixture.transform(given)
    later = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(frames.items())}
    new = {"key": ["new"], "title": ["z a"], "form": ["odd"], "pages": [1e9], "venue": ["nova"]}
    later["papers"] = pd.concat([pd.DataFrame(new), later["papers"]])
    later["venues"] = pd.concat([pd.DataFrame({"key": ["nova"]}), later["venues"]])
    for rows in ([3, 11, 3, 0], [0]):  # the first author has no paper
        ours = mixture.transform(described(database_of(later), [19 - row for row in rows]))
        np.testing.assert_allclose(ours, features[rows], atol=0.02)


def test_outcomes_are_not_read():
    frames, rng = library(), np.random.default_rng(1)
    plain = described(database_of(frames))
    prized = {name: own.assign(prize=rng.random(len(own))) for name, own in frames.items()}
    prized = described(database_of(prized))
    assert offered(prized) == offered(plain)
    for name in offered(plain) - {"own"}:
        np.testing.assert_array_equal(means(prized, name), means(plain, name))


def test_paths_replace_the_views_of_edges_unless_the_rows_have_times():
    database = database_of(library())
    given = described(database)
    assert {find_view(name, "node").family for name in offered(given) - {"own"}} == {"paths"}
    assert offered(given, without="paths") == {"own"}
    dated = replace(database.tables["authors"], times=np.arange(20.0))
    dated = described(replace(database, tables={**database.tables, "authors": dated}))
    assert offered(dated) == {"own"}
    mixture = Mixture(weights={"papers: ids/linear": 1})
    assert mixture.reads_edges
    for other in (dated, random_graph()):
        with pytest.raises(StillgraphError, match="needs a database whose predicted rows have no"):
            mixture.fit(other)


def test_a_missing_table_is_named():
    frames = library()
    mixture = fitted_on_all_views(described(database_of(frames)))
    del frames["wrote"]
    with pytest.raises(StillgraphError, match="no reference leads from 'authors' to 'papers'"):
        mixture.transform(described(database_of(frames)))


def test_any_table_name_and_a_table_with_no_rows_or_values_will_do():
    name, frames = "in/out > a: ids", {"authors": library()["authors"]}
    frames[name] = pd.DataFrame({"to": "a1", "from": ["a2", "a3"], "sum": [1.0, np.nan]})
    frames["empty"] = pd.DataFrame({"by": [], "sum": []})
    frames["blank"] = pd.DataFrame({"by": ["a1"], "sum": [np.nan]})
    refers = {name: {"to": "authors", "from": "authors"}}
    refers |= {"empty": {"by": "authors"}, "blank": {"by": "authors"}}
    given = described(database_of(frames, refers))
    assert "in%2Fout %3E a%3A ids (by to) > authors (to from): ids" in offered(given)
    assert not any("(by to) > authors (to to)" in view for view in offered(given))
    assert np.isfinite(fitted_on_all_views(given).transform(given)).all()


def test_many_tables_give_the_shortest_paths_and_a_hub_costs_little():
    keys = pd.DataFrame({"key": np.arange(30_000).astype(str)})
    groups = [f"group{number}" for number in range(12)]
    frames = {"authors": keys.assign(**dict.fromkeys(groups, "0"))}
    frames |= dict.fromkeys(groups, keys[:2])
    frames |= {"group9": keys[:2].assign(region="0"), "regions": keys[:2].assign(land="0")}
    refers = {"authors": {name: name for name in groups}, "group9": {"region": "regions"}}
    refers["regions"] = {"land": "lands"}
    given = described(database_of(frames | {"lands": keys[:1]}, refers))
    names = offered(given) - {"own"}
    assert len(names) == 32
    assert {f"{name}: ids" for name in groups} < names
    assert "group9 > regions > lands: ids" in names  # before any that turns back to the authors
    # All pairs of authors share a group, and there are too many to list.
    values = means(given, "group0 > authors > group1: ids")
    np.testing.assert_allclose(abs(values).max(axis=1), np.ones(30_000), rtol=1e-5)


def test_auto_learns_from_a_path_and_with_trees_and_scores_other_rows_after_loading():
    rng, rows = np.random.default_rng(0), np.arange(420)
    venue, x = rng.integers(4, size=420), rng.normal(size=(420, 12)).astype(np.float32)
    frames = {
        "authors": pd.DataFrame({"key": rows}),
        "papers": pd.DataFrame({"author": rows, "venue": venue, "pages": rng.random(420)}),
        "venues": pd.DataFrame({"key": range(4)}),
    }
    database = database_of(frames, {"papers": {"author": "authors", "venue": "venues"}})
    labels, task = np.where(x[:, 0] > 0.5, 2, venue % 2), TASKS["classification"](3)
    data = Labelled(described(database, rows[:300], x), labels[:300], task)
    model = Auto(Mixture(stable=True, random_state=0), (1.0,))
    split = Split(rows[:240], rows[240:300])
    predictor = select([model], data, split, task.metric("accuracy")).predictor
    assert predictor.blend["own_trees"] > 0
    assert not predictor.reads_labels
    others = described(database, rows[300:], x)
    scores = predictor.scores(others)
    assert (scores.argmax(axis=1) == labels[300:]).mean() > 0.9

    encoder = clone(predictor.encoder)
    encoder.load_state(predictor.encoder.state())
    loaded = type(predictor).restored(encoder, *predictor.state())
    few = loaded.scores(described(database, [400, 303], x))
    np.testing.assert_allclose(few, scores[[100, 3]], atol=1e-3)

    found = loaded.breakdown(others)
    assert any(name.startswith("papers > venues") for name in found.parts)
    whole = found.finish(sum(found.parts.values()) + found.intercept, slice(None))
    np.testing.assert_allclose(whole, scores, atol=1e-3)

    grams = Grams(encoder.context(others))
    for view in loaded.views:
        grams.points(view)
    grams.keep_only([])
    assert not any(name.startswith("centre.") for name in grams.context.state)


def test_added_rows_give_the_means_of_the_longer_database():
    frames, new = library(), library(4, 6)
    new["papers"] = new["papers"].assign(key=lambda own: own.key + "+", title="a new b")
    new["authors"]["key"] += "+"
    new["wrote"].loc[:5] += "+"
    new["cites"] = pd.DataFrame({"citing": ["p0+", "p1", "p2+"], "cited": ["p3", "p0+", "p1+"]})
    database, new["venues"] = database_of(frames), new["venues"][:0]
    whole = database_of({name: pd.concat([frames[name], new[name]]) for name in frames})
    more = {
        name: table.only(np.arange(database.tables[name].count, table.count))
        for name, table in whole.tables.items()
    }
    mixture, rows = fitted_on_all_views(described(database)), [23, 2, 21, 1, 20]
    expected = mixture.transform(described(whole, rows))
    for _ in range(2):  # the second time from what the first has kept
        longer = database.followed_by(more, whole.labels[20:])
        np.testing.assert_allclose(mixture.transform(described(longer, rows)), expected, atol=1e-6)
