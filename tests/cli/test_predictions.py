"""What `predict` says of the labels in its files, and what it writes."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stillgraph import (
    GraphClassifier,
    GraphESN,
    NodeClassifier,
    NodeRegressor,
    RandomGCN,
    read_graph,
)
from stillgraph.cli import predict
from stillgraph.data.own.writing import write_table

PREDICT = "predict model --edges edges.csv --nodes nodes.csv"


@pytest.fixture
def nodes():
    ids = [f"n{i}" for i in range(30)]
    pd.DataFrame({"source": ids[::2], "target": ids[1::2]}).to_csv("edges.csv", index=False)
    return pd.DataFrame({"id": ids, "size": np.random.default_rng(0).random(30)})


@pytest.mark.parametrize("problem", ["classification", "regression", "multilabel"])
def test_predict_counts_the_labels_that_the_model_has_not_learnt(cli, nodes, problem):
    names = ["a", "b"] if problem == "multilabel" else ["a"]
    nodes[names] = pd.DataFrame({name: [0, 1] * 10 + [None] * 10 for name in names}, dtype="Int64")
    nodes.to_csv("nodes.csv", index=False)
    label = names if problem == "multilabel" else "a"
    data = read_graph("edges.csv", "nodes.csv", label=label, problem=problem)
    kind = NodeRegressor if problem == "regression" else NodeClassifier
    kind(GraphESN(8, random_state=0)).fit(data).save("model")
    nodes[::-1].to_csv("nodes.csv", index=False)
    assert "Note" not in cli(PREDICT)
    nodes.loc[[4, 25, 26], "a"] = 1
    nodes.to_csv("nodes.csv", index=False)
    assert "ignored the new or changed labels of 3 node(s), such as 'n4'" in cli(PREDICT)
    nodes.drop(columns=names).to_csv("nodes.csv", index=False)
    assert "Note" not in cli(PREDICT)


def test_predict_says_that_it_ignores_the_labels_of_graphs(cli, nodes):
    nodes.assign(graph_id=np.arange(30) // 2).to_csv("nodes.csv", index=False)
    graphs = pd.DataFrame({"graph_id": range(15), "label": list("ab" * 7 + "a")})
    graphs.to_csv("graphs.csv", index=False)
    data = read_graph("edges.csv", "nodes.csv", graphs="graphs.csv", label="label")
    GraphClassifier(RandomGCN(4, random_state=0)).fit(data).save("model")
    assert "ignored the labels of 15 graph(s)" in cli(f"{PREDICT} --graphs graphs.csv")


def fit_on(nodes, labels):
    nodes.assign(label=labels).to_csv("nodes.csv", index=False)
    data = read_graph("edges.csv", "nodes.csv", typed_labels=True)
    NodeClassifier(GraphESN(8, random_state=0)).fit(data).save("model")


@pytest.mark.parametrize(
    ("name", "reader"), [("p.csv", pd.read_csv), ("p.parquet", pd.read_parquet)]
)
def test_a_row_in_other_units_is_left_blank(cli, nodes, monkeypatch, name, reader):
    monkeypatch.setattr(predict, "_BLOCK_VALUES", 2)  # so that a block is wholly blank
    fit_on(nodes, (nodes["size"] > 0.5).astype(int))
    new = pd.DataFrame({"id": ["cents", "euros", "unknown"], "size": [70, 0.7, None]})
    pd.concat([new, nodes]).to_csv("nodes.csv", index=False)
    printed = cli(f"{PREDICT} --out {name} --coverage 0.8 --explain why.csv")
    assert "1 further row(s) are left blank" in printed
    table = reader(name).set_index("id")
    assert table.index.tolist() == [*new.id, *nodes.id]
    assert table.loc["cents"].dropna().index.tolist() == ["cause"]
    assert "far off the fitted scale" in table.cause["cents"]
    assert table.prediction[1:].notna().all()
    assert table.cause[1:].isna().all()
    assert "cents" not in set(pd.read_csv("why.csv").id)
    if name == "p.csv":
        assert "\neuros,1," in Path(name).read_text()


def test_a_row_that_could_not_be_read_keeps_its_line(cli, nodes, monkeypatch):
    fit_on(nodes, ["a", "b"] * 15)
    cli(f"{PREDICT} --out all.csv --embeddings all_h.csv")
    read, listed = predict.read, ["n0", "odd", *nodes.id[1:]]
    partly = {"unread": {"odd": "it is no molecule"}, "listed": listed}
    monkeypatch.setattr(predict, "read", lambda *a, **k: replace(read(*a, **k), **partly))
    cli(f"{PREDICT} --out some.csv --embeddings some_h.csv")
    for ending in (".csv", "_h.csv"):
        some, expected = (pd.read_csv(name + ending, index_col="id") for name in ("some", "all"))
        pd.testing.assert_frame_equal(some[expected.columns], expected.reindex(listed))
    assert pd.read_csv("some.csv").cause.dropna().to_dict() == {1: "it is no molecule"}


def test_a_class_with_a_semicolon_stays_one_class_in_a_set(cli, nodes):
    fit_on(nodes, ["a", "b", "a;b"] * 10)
    cli(f"{PREDICT} --coverage 0.96")
    sets = pd.read_csv("predictions.csv")["set"]
    assert max(csv.reader(sets, delimiter=";"), key=len) == ["a", "a;b", "b"]


@pytest.mark.parametrize("flag", ["--out", "--explain", "--embeddings"])
def test_predict_replaces_only_its_own_unchanged_files(cli, refusal, nodes, flag):
    fit_on(nodes, ["a", "b"] * 15)
    for _ in range(2):
        cli(f"{PREDICT} {flag} ours.csv")
    with Path("ours.csv").open("a") as file:
        file.write("checked by hand\n")
    Path("mine.csv").write_text("id,prediction\n")
    for path in (Path("ours.csv"), Path("mine.csv")):
        before = path.read_bytes()
        assert f"{path} is in the way" in refusal(f"{PREDICT} {flag} {path}")
        assert path.read_bytes() == before


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_formulas_are_escaped_and_numbers_and_names_are_not(workspace, name, separator):
    formulas = [
        "+1+1",
        "-A1+B1",
        "-A1",
        "=1",
        " =1",
        "\t+A1",
        "@SUM(A1)",
        "@A1*2",
        "-5-3",
        "-1\n+1",
    ]
    plain = ["-5", "+2.5", "-1e-05", "-.5", "@alice", "@ann-marie.b", "-", "+/-", "a=b", "x+1"]
    texts = formulas + plain
    write_table(
        pd.DataFrame({"id": texts, "prediction": texts, "score": -np.inf}), workspace / name
    )
    written = pd.read_csv(name, sep=separator, dtype=str)
    expected = [f"'{text}" for text in formulas] + plain
    assert written.id.tolist() == written.prediction.tolist() == expected
    assert set(written.score) == {"-inf"}
