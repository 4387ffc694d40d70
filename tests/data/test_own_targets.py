"""The labels of regression and multilabel problems in users' files."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from stillgraph import NodeClassifier, NodeRegressor, StillgraphError, read_graph

NAN = np.nan


def read_nodes(text, problem, **options):
    Path("nodes.csv").write_text(text)
    return read_graph({"source": ["a"], "target": ["b"]}, "nodes.csv", problem=problem, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,x,price\na,1,1700000000.25\nb,2,-1\nc,3,\n", {}),
        ("id;x;price\na;1;1700000000,25\nb;2;-1\nc;3;n/a\n", {}),
        ("id,x,price\na,1,1.70000000025e9\nb,2,−1\nc,3,-999.0\n", {"unlabelled": -999}),
        ("id,x,price\na,1,1700000000.25\nb,2,-1\nc,3,unsold\n", {"unlabelled": "unsold"}),
    ],
)
def test_a_target_keeps_its_digits_and_its_sign(text, options):
    data = read_nodes(text, "regression", label="price", **options)
    np.testing.assert_array_equal(data.y, [1700000000.25, -1, NAN])
    assert (data.targets, data.num_features) == (["price"], 1)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("id,x,p,q\na,1,1,0\nb,2,1,1\nc,3,,\n", ["p", "q"]),
        ("id,x,p,q\na,1,TRUE,0.0\nb,2,yes,1.0\nc,3,NA,?\n", "p,q"),
        ("id,x,tags\na,1,p\nb,2,q; p\nc,3,\n", "tags"),
        ("id,x,tags\na,1,['p']\nb,2,\"['q', 'p']\"\nc,3,\n", "tags"),
        ("id,x,tags\na,1,['p']\nb,2,['q' 'p']\nc,3,\n", "tags"),
    ],
)
def test_several_labels_as_columns_or_as_a_list(text, label):
    data = read_nodes(text, "multilabel", label=label)
    np.testing.assert_array_equal(data.y, [[1, 0], [1, 1], [NAN, NAN]])
    assert (data.classes, data.num_features) == (["p", "q"], 1)


def test_an_empty_list_is_no_label_and_a_blank_is_unknown(caplog):
    nodes = {"id": list("abcd"), "tags": [["p"], [], None, ("q",)]}
    data = read_graph({"source": ["a"], "target": ["b"]}, nodes, label="tags", problem="multilabel")
    np.testing.assert_array_equal(data.y, [[1, 0], [0, 0], [NAN, NAN], [0, 1]])
    assert "1 row(s) have a blank list" in caplog.text


def test_later_files_keep_the_models_labels_in_order(caplog):
    model = NodeClassifier().fit(read_nodes("id,label\na,p\nb,q|r\nc,r\n", "multilabel"))
    Path("nodes.csv").write_text("id,label\na,r\nb,s\n")
    later = read_graph({"source": ["a"], "target": ["b"]}, "nodes.csv", like=model)
    assert later.y.tolist() == [[0, 0, 1], [0, 0, 0]]
    assert "does not know the label(s) 's'" in caplog.text


@pytest.mark.parametrize(
    ("problem", "label", "cause"),
    [
        ("regression", "p", "nodes.csv, line 3: 'many' in the numeric column 'p'"),
        ("multilabel", ["q", "p"], "nodes.csv, line 3: '2' in the column 'q' is neither 0 nor 1"),
        ("classification", ["p", "q"], "set `problem` to multilabel or regression"),
        ("regression", ["q", "z"], "has no column 'z'"),
        ("ranking", "q", "unknown problem 'ranking'"),
    ],
)
def test_bad_labels_are_named(problem, label, cause):
    with pytest.raises(StillgraphError, match=cause):
        read_nodes("id,p,q\na,1,0\nb,many,2\n", problem, label=label)


@pytest.mark.parametrize(
    ("problem", "y", "expected"),
    [
        ("regression", [-1.5, 2, NAN], [-1.5, 2, NAN]),
        ("regression", [[-1, 2], [3, 4], [5, 6]], [[-1, 2], [3, 4], [5, 6]]),
        ("multilabel", [[0, 1], [-1, 1], [1, 0]], [[0, 1], [NAN, 1], [1, 0]]),
        ("multilabel", [[-1, 1], [-1, 1], [1, -1]], [[0, 1], [0, 1], [1, 0]]),
    ],
)
def test_arrays(problem, y, expected):
    np.savez("graph.npz", edge_index=[[0, 1], [1, 2]], x=np.eye(3), y=y)
    np.testing.assert_array_equal(read_graph("graph.npz", problem=problem).y, expected)


def test_a_networkx_vector_and_a_tu_folders_attributes():
    path = nx.path_graph(2)
    nx.set_node_attributes(path, {0: [1.5, -2], 1: [3, 4]}, "y")
    assert read_graph(path, problem="regression").y.tolist() == [[1.5, -2], [3, 4]]
    Path("tu").mkdir()
    tables = {"A": "1, 2\n3, 4", "graph_indicator": "1\n1\n2\n2", "graph_attributes": "-0.5\n7"}
    for name, text in tables.items():
        Path(f"tu/T_{name}.txt").write_text(text)
    assert [graph.y.item() for graph in read_graph("tu", problem="regression")] == [-0.5, 7]


def test_labels_that_were_read_for_another_problem_are_refused():
    text = "id,label\na,10\nb,30\n"
    data = read_nodes(text, "classification")
    for y in (None, data.y):  # these are class numbers, 0 and 1
        with pytest.raises(StillgraphError, match='problem="regression"'):
            NodeRegressor().fit(data, y)
    with pytest.raises(StillgraphError, match="use a regressor"):
        NodeClassifier().fit(read_nodes(text, "regression"))
