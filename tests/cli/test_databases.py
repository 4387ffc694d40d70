"""A model of a database's rows, in `predict`, in Python, behind a server and on its page."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from served import Served, check_same
from support import follow, read

import stillgraph
from stillgraph import GraphESN, NodeClassifier, StillgraphError, read_graph
from stillgraph.encoders.history import encoder, states
from stillgraph.persistence import stored_database
from stillgraph.report.fit_page import evaluation_page
from stillgraph.report.fitted import describe_fit

START, KNOWN = pd.Timestamp("2024-01-01"), 260


def shop():
    """A visit ends in a complaint if the customer's earlier purchases were large."""
    rng = np.random.default_rng(0)
    big = rng.random(40) < 0.5
    customers = pd.DataFrame({"id": [f"c{i}" for i in range(40)]})
    customers["plan"] = rng.choice(["free", "plus"], 40)

    def events(count):
        who, days = rng.integers(0, 40, count), np.sort(rng.integers(0, 200, count))
        dates = (START + pd.to_timedelta(days, "D")).astype(str)
        return who, pd.DataFrame({"customer": customers.id.to_numpy()[who], "day": dates})

    (buyer, purchases), (visitor, visits) = events(600), events(300)
    purchases["amount"] = rng.normal(20 + 30 * big[buyer], 3).round(2)
    visits["fee"] = rng.uniform(5, 10, 300).round(3)
    visits["counter"] = np.arange(300.0) ** 3
    visits["mood"] = np.where(big[visitor] ^ (rng.random(300) < 0.05), "sour", "calm")
    visits.loc[KNOWN:, "mood"] = None
    return {"customers": customers, "purchases": purchases, "visits": visits}


def schema(tables):
    events = {"refers": {"customer": "customers"}, "time": "day"}
    forms = {name: {"key": "id"} if name == "customers" else events for name in tables}
    return {"tables": {name: {"file": tables[name], **forms[name]} for name in tables}}


def write(tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    Path("schema.yaml").write_text(json.dumps(schema({name: f"{name}.csv" for name in tables})))


@pytest.fixture(scope="module")
def model():
    tables = shop()
    tables["visits"] = tables["visits"][:KNOWN]
    return stillgraph.fit(schema=schema(tables), label="mood", horizon="3d", budget=1)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("visits") / "model")
    return path


def predicted(cli, folder, tables, flags=""):
    write(tables)
    printed = cli(f"predict {folder} --schema schema.yaml {flags}")
    return pd.read_csv("predictions.csv", dtype={"id": str}), printed


def test_a_saved_or_pickled_estimator_predicts_as_the_fitted_one(model, folder):
    tables = shop()
    data, truth = read_graph(schema=schema(tables), like=model), tables["visits"].mood[:KNOWN]
    loaded = stillgraph.load(folder)
    for other in (loaded, pickle.loads(pickle.dumps(model))):
        assert isinstance(other, NodeClassifier)
        np.testing.assert_array_equal(other.predict_proba(data), model.predict_proba(data))
    assert loaded.model_.database.fingerprint == model.model_.database.fingerprint
    assert model.score(data) == pytest.approx((model.predict(data)[:KNOWN] == truth).mean())
    assert model.score(data, nodes=range(150, 300)) > 0.8
    assert model.predict_set(data).shape == (300, 2)


def test_a_database_and_a_graph_are_not_taken_for_each_other(model):
    data = read_graph(schema=schema(shop()), like=model)
    graph = read_graph({"source": [0, 1], "target": [1, 2]})
    for use in (NodeClassifier().fit, GraphESN(4).fit_transform):
        with pytest.raises(StillgraphError, match="is a database"):
            use(data)
    without_horizon = read_graph(schema=schema(shop()), label="mood")
    for other in (graph, without_horizon):
        with pytest.raises(StillgraphError, match="like=model"):
            model.predict(other)


def test_predict_writes_every_row_or_only_those_asked_for(cli, refusal, model, folder):
    tables = shop()
    every, printed = predicted(cli, folder, tables, "--coverage 0.9 --embeddings features.csv")
    assert "Note: predict does not learn" not in printed
    assert list(every)[:4] == ["id", "customer", "day", "prediction"]
    assert "cause" not in every  # although `counter` has outgrown the fitted rows
    pd.testing.assert_frame_equal(every[["customer", "day"]], tables["visits"][["customer", "day"]])
    expected = model.predict_proba(read_graph(schema=schema(tables), like=model))
    np.testing.assert_allclose(every.probability_sour, expected[:, 1], atol=1e-6)

    features, visit = pd.read_csv("features.csv"), tables["visits"].loc[290]
    assert not features.columns.str.contains(r"\.\d$").any()  # as pandas marks a repeated name
    bought = tables["purchases"]
    earlier = bought[(bought.customer == visit.customer) & (bought.day < visit.day)]
    assert features["mean of purchases.amount"][290] == pytest.approx(earlier.amount.mean())

    rows = [every.probability_sour[KNOWN:].idxmax(), every.probability_calm[KNOWN:].idxmax(), 7]
    flags = f"--coverage 0.9 --explain why.csv --ids {' '.join(map(str, rows))}"
    check_same(predicted(cli, folder, tables, flags)[0], every.loc[rows])
    why = pd.read_csv("why.csv")
    assert set(why.id) <= set(rows)
    line, name, value, effect = why.loc[why.effect.idxmax(), ["id", "name", "value", "effect"]]
    assert "purchases.amount" in name
    assert effect > 0.3
    assert float(value) == pytest.approx(features[name][line], rel=1e-5)
    assert "no row '300'" in refusal(f"predict {folder} --schema schema.yaml --ids 1 300")
    assert "is an input" in refusal(f"predict {folder} --schema schema.yaml --out visits.csv")


def test_reasons_use_nothing_from_after_the_row(model):
    tables = shop()
    day = tables["visits"].day[150]
    past = {name: own[own.day <= day] if "day" in own else own for name, own in tables.items()}
    early, whole = (model.explain(read_graph(schema=schema(t), like=model)) for t in (past, tables))
    assert early.id.nunique() > 140
    pd.testing.assert_frame_equal(early, whole[: len(early)], atol=1e-5)


def test_new_rows_in_cents_are_left_blank(cli, folder):
    tables = shop()
    tables["visits"].loc[295:, "fee"] *= 100
    found, printed = predicted(cli, folder, tables)
    assert found.index[found.prediction.isna()].tolist() == [295, 296, 297, 298, 299]
    assert "units" in found.cause[299]
    assert "check the units of fee\n" in printed


def test_a_server_adds_new_rows_to_the_fitted_tables(cli, folder):
    tables, served = shop(), Served(folder)
    new = {
        "customers": pd.DataFrame({"id": ["new"], "plan": ["plus"]}),
        "purchases": pd.DataFrame({"customer": ["new"], "day": ["2024-07-01"], "amount": [55]}),
    }
    tables["visits"].loc[299, "customer"] = "new"
    tables |= {name: pd.concat([tables[name], rows]) for name, rows in new.items()}
    expected, _ = predicted(cli, folder, tables)
    new["visits"] = tables["visits"][KNOWN:].drop(columns="mood")
    check_same(served.ask(new_rows=new), expected[KNOWN:])
    check_same(served.ask(new_rows=new, ids=[299, 3]), expected.loc[[299, 3]])
    check_same(served.ask(ids=[3]), expected.loc[[3]])
    assert all(served.ask({"explain": True}, ids=[3, 5]).reasons.map(len))
    assert "probability_sour" in served.raw((folder / "serving_input_example.json").read_text())
    assert "asks for nothing" in served.refusal({"new_rows": {"customers": new["customers"]}})
    assert "no table 'sales'" in served.refusal({"new_rows": {"sales": new["purchases"]}})
    assert "must be an object" in served.refusal({"new_rows": [1]})


def test_a_server_notes_what_is_odd_about_new_rows(folder):
    served, row = Served(folder), {"customer": "c1", "day": "2024-08-01", "fee": 7, "counter": 1}
    assert "notes" not in served.ask(new_rows={"visits": [row | {"mood": "calm"}]})
    assert "'fea' are not used" in served.ask(new_rows={"visits": [row | {"fea": 1}]}).notes[0]
    assert "a blank time" in served.ask(new_rows={"visits": [row | {"day": None}]}).notes[0]
    assert "is no date" in served.refusal({"new_rows": {"visits": [row | {"day": "soon"}]}})


def test_one_table_of_events_with_a_column_that_gives_the_label_away():
    visits = shop()["visits"][:KNOWN].rename(columns={"customer": "customer_id"})
    visits = visits.assign(refund=1.0 * (visits.mood == "sour"), minutes=visits.fee + 1)
    form = {"file": visits, "time": "day", "outcomes": ["minutes"]}
    model = stillgraph.fit(schema={"tables": {"visits": form}}, label="mood", budget=1)
    for text in (describe_fit(model.model_), evaluation_page(model.model_).replace("&#39;", "'")):
        assert "nearly perfect, and rests most on 'visits.refund'" in text
    assert model.evaluation_["resampled_by"] == "customer_id"
    model.save("model")
    (row,) = read("model/serving_input_example.json")["inputs"]["new_rows"]["visits"]
    assert row.keys() == {"customer_id", "day", "fee", "counter", "refund"}
    row |= {"customer_id": "new", "minutes": 3, "refund": 1}
    assert Served("model").ask(new_rows={"visits": [row]}).prediction.tolist() == ["sour"]


def test_blocks_and_threads_do_not_change_the_scores(model, monkeypatch):
    data = read_graph(schema=schema(shop()), like=model)
    expected, width = model.predict_proba(data), len(model.model_.history.features_)
    monkeypatch.setattr(encoder, "_WALK_CELLS", 170 * width)
    monkeypatch.setattr(encoder, "_BLOCK_CELLS", 60 * width)
    monkeypatch.setattr(states, "threads_for", lambda _: 3)
    np.testing.assert_allclose(model.predict_proba(data), expected, atol=1e-6)


def test_a_large_database_is_not_saved(model, monkeypatch):
    monkeypatch.setattr(stored_database, "_MOST_BYTES", 1000)
    model.save("small")
    loaded, data = stillgraph.load("small"), read_graph(schema=schema(shop()), like=model)
    assert loaded.model_.database is None
    np.testing.assert_array_equal(loaded.predict(data), model.predict(data))
    assert "too large" in Served("small").refusal({"ids": [0]})


def test_the_summary_and_the_page_speak_of_tables(model):
    fitted = model.model_
    assert fitted.evaluation["reasons"]["columns"][0]["name"] == "purchases.amount"
    for text in (describe_fit(fitted), evaluation_page(fitted).replace("&#39;", "'")):
        assert "The other tables helped" in text
        assert "a row's own columns" in text
        assert "label only 3d after" in text
        assert "edges" not in text
        assert "by degree" not in text
        assert "nearly perfect" not in text
    split = fitted.evaluation["split"] | {"horizon": None, "overlaps": True}
    text = describe_fit(replace(fitted, evaluation=fitted.evaluation | {"split": split}))
    assert "--horizon" in text
    assert "overlap in time" in text


def test_a_graph_with_times_keeps_its_flags_and_requests(cli):
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": [f"n{i}" for i in range(90)], "t": range(90)})
    nodes = nodes.assign(size=rng.random(90), worth=rng.random(90))
    later = np.repeat(np.arange(1, 90), 2)
    earlier = rng.integers(0, later)
    edges = pd.DataFrame({"source": nodes.id.to_numpy()[later], "t": later})
    edges = edges.assign(target=nodes.id.to_numpy()[earlier], amount=rng.random(len(later)))
    nodes["worth"] = np.r_[0, edges.groupby("t").amount.sum()]
    old, new = edges.t < 88, nodes[88:].drop(columns="worth")
    options = {"label": "worth", "problem": "regression", "time_column": "t", "unlisted": "keep"}
    model = stillgraph.fit(edges[old], nodes[:88], budget=1, **options)
    model.save("model")
    nodes.loc[88:, "worth"] = None
    data = read_graph(edges, nodes, like=model)
    assert model.score(data) > 0.8
    assert model.predict_interval(data, 0.5).shape == (90, 2)

    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    cli("predict model --edges edges.csv --nodes nodes.csv")
    expected, served = pd.read_csv("predictions.csv"), Served("model")
    np.testing.assert_allclose(expected.prediction, model.predict(data))
    check_same(served.ask(new_nodes=new, new_edges=edges[~old]), expected[88:])
    check_same(served.ask(nodes=nodes, edges=edges, ids=["n89"]), expected[89:])
    undated = served.ask(new_nodes=new.drop(columns="t"), new_edges=edges[~old].drop(columns="t"))
    assert "latest fitted time, 87" in undated.notes[0]
    edge = {"source": "n3", "target": "n1", "t": 90, "amount": 1}
    assert served.ask(new_edges=[edge]).id.tolist() == ["n3", "n1"]
    assert served.ask(new_edges=[edge | {"source": "unlisted"}]).id.tolist() == ["unlisted"]
    assert "prediction" in served.raw(Path("model/serving_input_example.json").read_text())


def test_rows_without_times_have_paths_among_their_reasons():
    rng = np.random.default_rng(0)
    field = rng.integers(0, 2, 120)
    authors = pd.DataFrame({"id": range(120), "age": rng.random(120), "field": field})
    author = np.repeat(range(120), 2)
    papers = pd.DataFrame({"author": author, "venue": 8 * field[author] + rng.integers(0, 8, 240)})
    tables = {
        "authors": {"file": authors, "key": "id"},
        "venues": {"file": pd.DataFrame({"id": range(16)}), "key": "id"},
        "papers": {"file": papers, "refers": {"author": "authors", "venue": "venues"}},
    }
    model = stillgraph.fit(schema={"tables": tables}, label="field", budget=1)
    data = read_graph(schema={"tables": tables}, like=model)
    rows = np.array([7, 3])
    some, whole = model.model_.predict(data, rows), model.model_.predict(data)
    np.testing.assert_allclose(some.scores, whole.scores[rows], atol=1e-4)
    paths = whole.reasons().query("kind == 'path' and name.str.startswith('venues')")
    assert (paths.groupby("id").effect.sum() > 0).sum() > 100
    assert "venues" in evaluation_page(model.model_)


def test_ids_choose_among_a_graphs_nodes(cli, refusal):
    nodes = pd.DataFrame({"id": range(60), "size": range(60), "label": ["a"] * 30 + ["b"] * 30})
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame({"source": range(59), "target": range(1, 60)}).to_csv("edges.csv", index=False)
    NodeClassifier(GraphESN(8, random_state=0)).fit(read_graph("edges.csv", "nodes.csv")).save("m")
    command = "predict m --edges edges.csv --nodes nodes.csv"
    cli(f"{command} --out all.csv --embeddings all_h.csv")
    cli(f"{command} --out two.csv --embeddings two_h.csv --explain why.csv --ids 50 2")
    for some, every in (("two.csv", "all.csv"), ("two_h.csv", "all_h.csv")):
        check_same(pd.read_csv(some), pd.read_csv(every).loc[[50, 2]])
    assert set(pd.read_csv("why.csv").id) == {2, 50}
    assert "no node '60'" in refusal(f"{command} --ids 60")


@pytest.mark.slow
def test_the_tutorial_on_a_database(cli):
    truth, found = follow(cli, "database.md"), pd.read_csv("returns.csv")
    chances = found.probability_1[800:].groupby(truth.returned[800:]).mean()
    assert chances[1] > chances[0] + 0.2
    assert read("returns/evaluation.json")["edges"]["verdict"] == "helped"
    why = pd.read_csv("why.csv")
    assert set(why.id) == {"o898", "o899"}
    assert why.name.str.contains("orders.re").any()
