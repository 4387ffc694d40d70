"""What `predict` says of the labels in its files, and what it writes."""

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
