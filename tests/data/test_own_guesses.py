"""Where a file leaves something unsaid, the reader gets it right or says what it needs."""

import uuid
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from formats import Sample, plain, saved
from support import dense_adjacency

from stillgraph import GraphESN, NodeClassifier, StillgraphError, load, read_graph

SAMPLE = Sample.draw(1, size=30)
NODES, EDGES = SAMPLE.nodes, SAMPLE.edges


def from_files(edges=EDGES, nodes=NODES, **options):
    return read_graph(saved(edges, "edges.csv"), saved(nodes, "nodes.csv"), **options)


def test_nodes_that_only_the_edges_name(caplog):
    with pytest.raises(StillgraphError, match=r"is not in nodes\.csv.*keep or drop"):
        from_files(nodes=NODES[:20])
    dropped = from_files(nodes=NODES[:20], unlisted="drop")
    np.testing.assert_array_equal(dense_adjacency(dropped), SAMPLE.matrix[:20, :20])
    kept = from_files(nodes=NODES[:20], unlisted="keep")
    order = list(map(int, kept.node_id))
    np.testing.assert_array_equal(dense_adjacency(kept), SAMPLE.matrix[np.ix_(order, order)])
    assert kept.y.tolist() == [*SAMPLE.y[:20], *[-1] * 10]
    assert "dropped 10 unlisted" in caplog.text
    assert "kept 10 unlisted" in caplog.text


@pytest.mark.parametrize("third", [-1, "follows"])
def test_a_third_column_that_is_no_weight(third):
    files = saved(EDGES.assign(third=third), "e.txt", header=False), saved(NODES, "nodes.csv")
    if third == -1:
        with pytest.raises(StillgraphError, match="set `weight` to none"):
            read_graph(*files)
    data = read_graph(*files, weight="none" if third == -1 else None)
    np.testing.assert_array_equal(dense_adjacency(data), SAMPLE.matrix)


def test_the_id_column_is_the_one_that_the_edges_use(caplog):
    nodes = NODES.assign(handle=[f"@{i}" for i in NODES.id], id=NODES.id + 500)
    data = from_files("@" + EDGES.astype(str), nodes)
    np.testing.assert_array_equal(dense_adjacency(data), SAMPLE.matrix)
    assert data.x.shape[1] == 3
    assert "took the column 'handle' for the node ids" in caplog.text


def test_two_spellings_of_one_number():
    labels = [f"{label}.0" if row % 2 else label for row, label in enumerate(NODES.label)]
    assert from_files(nodes=NODES.assign(label=labels)).y.tolist() == SAMPLE.y.tolist()
    with pytest.raises(StillgraphError, match=r"'3\.0' is also on line 5, as '3'"):
        from_files(nodes=pd.concat([NODES.astype(object), NODES[3:4].assign(id="3.0")]))


def test_a_large_offset_costs_no_digits_even_after_saving():
    seconds = np.arange(30.0) % 7
    data = from_files(nodes=NODES[["id", "label"]].assign(seen=1_700_000_000 + seconds))
    np.testing.assert_allclose(data.x[:, 0], (seconds - seconds.mean()) / seconds.std(), atol=1e-6)
    NodeClassifier(GraphESN(8, random_state=0)).fit(data).save("model")
    assert read_graph("edges.csv", "nodes.csv", like=load("model")).x.equal(data.x)


def test_dates_are_one_column_of_days():
    days = np.arange(30) ** 2 % 17
    born = (pd.Timestamp("2020-02-20") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    data = from_files(nodes=NODES[["id", "label"]].assign(born=born))
    np.testing.assert_allclose(data.x, ((days - days.mean()) / days.std())[:, None], atol=1e-6)


def test_ids_splits_and_empty_columns_are_no_features(caplog):
    nodes = NODES.assign(user_id=NODES.id * 7, split=["train", "test"] * 15, notes="")
    assert from_files(nodes=nodes).x.equal(from_files().x)
    assert all(f"left out {name!r}" in caplog.text for name in ("user_id", "split", "notes"))
    assert from_files(nodes=nodes, categorical=["split"]).x.shape[1] == 5


def test_a_categorical_of_integers_is_one_hot():
    codes = np.arange(30) % 3
    nodes = NODES[["id", "label"]].assign(zone=pd.Categorical(10 + 5 * codes))
    np.testing.assert_array_equal(read_graph(EDGES, nodes).x, np.eye(3)[codes])


def test_binary_ids_stay_apart():
    ids = np.array([uuid.UUID(int=2**127 + i).bytes for i in range(30)], object)
    edges = pd.DataFrame(ids[EDGES.to_numpy()], columns=EDGES.columns)
    data = read_graph(edges, NODES.assign(id=ids))
    assert data.node_id == [name.hex() for name in ids]
    np.testing.assert_array_equal(dense_adjacency(data), SAMPLE.matrix)


@pytest.mark.parametrize("labels", [SAMPLE.y, SAMPLE.y > 0])
def test_labels_are_text_unless_asked_to_be_typed(labels):
    nodes = NODES.assign(label=labels, a=[f"like {label}" for label in labels])
    for typed, expected in ((False, labels.astype(str)), (True, labels)):
        data = from_files(EDGES[:0], nodes, typed_labels=typed)
        NodeClassifier(GraphESN(64, random_state=0), penalties=1e-6).fit(data).save("model")
        predicted = load("model").predict(data)
        assert predicted.dtype.kind == expected.dtype.kind
        assert predicted.tolist() == expected.tolist()


def test_any_attribute_of_a_network_can_be_its_weight():
    graph = SAMPLE.network
    nx.set_edge_attributes(graph, {(u, v): 1.5 + u for u, v in graph.edges}, "strength")
    expected = SAMPLE.matrix * (1.5 + np.arange(30))[:, None]
    np.testing.assert_array_equal(dense_adjacency(read_graph(graph, weight="strength")), expected)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("features.json", '{"0": [1, 5], "1": [2]}', "holds JSON, which is not read"),
        ("nodes.csv", 'id,v\n0,"[1, 2]"\n1,"[1, 2, 3]"\n', "line 3: the vector in 'v' has 3"),
        ("nodes.csv", "id,v\n0,[1 2 ... 8 9]\n1,[1 2 ... 8 9]\n", "was cut short"),
        ("nodes.csv.gz", "id\n0\n1\n", "is damaged, or is no .gz file"),
    ],
)
def test_what_cannot_be_read_is_named(name, text, cause):
    Path(name).write_text(text)
    with pytest.raises(StillgraphError, match=cause):
        read_graph({"source": [0], "target": [1]}, name)


def test_fit_asks_for_the_labels_if_it_finds_display_names(refusal):
    nodes = NODES.rename(columns={"label": "kind"}).assign(Label="tree " + NODES.id.astype(str))
    from_files(nodes=nodes)
    message = refusal("fit --edges edges.csv --nodes nodes.csv")
    assert "a different name on every row" in message
    assert "--label" in message


def test_fit_and_predict_with_two_node_tables_and_rare_classes(cli, caplog):
    labels = ["common"] * 13 + ["usual"] * 14 + ["rare"] * 2 + ["single"]
    plain(SAMPLE)
    saved(NODES.drop(columns="label"), "x.csv")
    saved(NODES[["id"]].assign(label=labels), "y.csv")
    files = "--edges edges.csv --nodes x.csv --nodes y.csv"
    printed = cli(f"fit {files} --budget 1")
    assert "3 features; 30 labels in 4 classes" in printed + caplog.text
    assert "'single' have one example each" in printed + caplog.text
    tested = [line.split() for line in printed.splitlines() if line.startswith("rare")]
    assert tested[0][-1] == "1"  # a fifth of two rows rounds to none, yet one is held out
    cli(f"predict model {files}")
    assert pd.read_csv("predictions.csv").id.tolist() == NODES.id.tolist()


@pytest.mark.parametrize(
    ("name", "text", "edges"),
    [
        ("e.txt", "1,2,3,1,2\n2,3,1,3,1\n", {"12": 1, "23": 1, "31": 1, "13": 1, "21": 1}),
        (
            "out.e",
            "% asym positive\n1 2 5 7\n2 3 6 7\n3 1 7 8\n1 3 8 9\n",
            {"12": 5, "23": 6, "31": 7, "13": 8},
        ),
        ("out.e", "% sym unweighted\n1 2\n", {"12": 1, "21": 1}),
        ("e.csv", "1;2;3\n2;1\n3\n3;3\n", {"12": 1, "13": 1, "21": 1, "33": 1}),
        ("e.adjlist", "1\t2\tNew York\nNew York\t3\n", {"12": 1, "1New York": 1, "New York3": 1}),
        ("e.csv", "from,to\n1e+05,1\n", {"1000001": 1}),
        ("e.csv", "0,1\nNew York,3\n", None),
    ],
)
def test_edges_as_other_tools_write_them(name, text, edges):
    ids = ["1", "2", "3", "New York", "100000"] if edges else ["New York", "3"]
    Path(name).write_text(text)
    matrix = dense_adjacency(read_graph(name, {"id": ids}))
    found = {ids[u] + ids[v]: matrix[u, v] for u, v in np.argwhere(matrix)}
    assert found == (edges or {"New York3": 1})


def test_a_first_edge_that_may_be_pandas_header_gets_a_note(caplog):
    pd.DataFrame([(1, 3), (2, 0)]).to_csv("e.csv", index=False)
    assert read_graph("e.csv").num_edges == 3
    assert "remove it if it is pandas' header" in caplog.text


def test_gml_may_repeat_an_edge():
    edge = "edge [ source 1 target 0 ] "
    Path("g.gml").write_text(f"graph [ directed 1 node [ id 0 ] node [ id 1 ] {edge * 2} ]")
    assert read_graph("g.gml").edge_index.tolist() == [[1], [0]]


def test_a_column_of_classes_beats_display_names():
    nodes = NODES.rename(columns={"label": "class"}).assign(Label="tree " + NODES.id.astype(str))
    assert from_files(nodes=nodes).y.tolist() == SAMPLE.y.tolist()
