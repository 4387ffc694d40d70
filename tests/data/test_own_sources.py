import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data
from torch_geometric.io import read_tu_data

from stillgraph import StillgraphError, read_graph

X, EDGES, Y = np.eye(3), np.array([[0, 1, 1], [1, 0, 2]]), np.array([4, -1, 10])
TABLES = {
    "nodes.csv": "graph_id,id,size,kind\nb,1,3,y\na,1,1,x\na,2,2,y\nb,2,4,x\nc,1,5,x\n",
    "edges.csv": "graph_id,source,target\na,1,2\nb,2,1\n",
    "graphs.csv": "graph_id,label\na,1\nb,-1\nc,1\n",
}
TU = {
    "A": "1, 2\n4, 3\n",
    "graph_indicator": "1\n1\n2\n2\n3\n",
    "graph_labels": "1\n-1\n1\n",
    "node_attributes": "1\n2\n3\n4\n5\n",
    "node_labels": "2\n10\n10\n2\n2\n",
}


def graph_tables(**changes):
    for name, text in TABLES.items():
        Path(name).write_text(changes.get(name.removesuffix(".csv"), text))
    return read_graph("edges.csv", "nodes.csv", graphs="graphs.csv")


def content(graphs):
    return [(g.x.tolist(), g.edge_index.tolist(), g.y.tolist(), g.classes) for g in graphs]


def test_npz_data_and_networkx_agree():
    np.savez("one.npz", x=X, edge_index=EDGES, y=Y)
    np.savez("two.npz", node_features=X > 0, edges=EDGES.T, node_labels=["4", "", "10"])
    network = nx.DiGraph(EDGES.T.tolist())
    nx.set_node_attributes(network, dict(enumerate(X)), "x")
    nx.set_node_attributes(network, {0: 4, 2: 10}, "label")
    for source in (
        "one.npz",
        "two.npz",
        network,
        Data(*map(torch.tensor, (X, EDGES)), y=torch.tensor(Y)),
    ):
        data = read_graph(source)
        assert content([data]) == [(X.tolist(), EDGES.tolist(), [0, -1, 1], ["4", "10"])]
        assert data.node_id == ["0", "1", "2"]


def test_a_sparse_matrix_and_an_undirected_network():
    data = read_graph(sp.csr_array(([1, 2, 3], tuple(EDGES)), shape=(3, 3)), X)
    assert (data.edge_index.tolist(), data.edge_weight.tolist()) == (EDGES.tolist(), [1, 2, 3])
    club = read_graph(nx.karate_club_graph(), label="club")
    assert (club.num_edges, club.edge_weight.sum(), club.classes) == (
        156,
        462,
        ["Mr. Hi", "Officer"],
    )


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": X}, "needs edge_index"),
        ({"x": X, "edge_index": EDGES + 1}, "row 3: the node '3' is not in"),
        ({"x": X, "edge_index": EDGES, "y": Y[:2]}, "one label and id a node"),
        ({"x": np.array([{}]), "edge_index": EDGES}, "holds pickled objects"),
    ],
)
def test_bad_npz_files(arrays, cause):
    np.savez("graph.npz", **arrays)
    with pytest.raises(StillgraphError, match=cause):
        read_graph("graph.npz")


def test_tables_a_tu_folder_and_an_npz_file_give_the_same_graphs():
    graphs = graph_tables()
    assert [(g.graph_id, g.edge_index.tolist(), int(g.y)) for g in graphs] == [
        ("a", [[0], [1]], 1),
        ("b", [[1], [0]], 0),
        ("c", [[], []], 1),
    ]
    Path("tu").mkdir()
    for name, text in TU.items():
        Path(f"tu/T_{name}.txt").write_text(text)
    assert content(read_graph("tu")) == content(graphs)
    assert content(read_graph(shutil.make_archive("tu", "zip", base_dir="tu"))) == content(graphs)
    x = np.column_stack([np.arange(1, 6), np.eye(2)[[0, 1, 1, 0, 0]]])
    np.savez("all.npz", x=x, edge_index=[[0, 3], [1, 2]], batch=[0, 0, 1, 1, 2], y=[1, -1, 1])
    assert content(read_graph("all.npz")) == content(graphs)
    Path("tu/T_node_labels.txt").write_text("1\n")
    with pytest.raises(StillgraphError, match=r"T_node_labels\.txt has 1 rows, but"):
        read_graph("tu")


def test_a_users_tu_folder_has_the_edges_of_pygs_reader(caplog):
    for name, text in (TU | {"A": "1, 2\n2, 2\n1, 2\n4, 3\n3, 4\n"}).items():
        Path(f"T_{name}.txt").write_text(text)
    ours, (theirs, *_) = read_graph("."), read_tu_data(".", "T")
    assert torch.cat([graph.edge_index for graph in ours], dim=1).equal(theirs.edge_index)
    assert "left out 1 edge(s) from a node to itself" in caplog.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"edges": "source,target\n1,2\n"}, "line 3: the id '1' is also on line 2"),
        ({"edges": "graph,source,target\nc,1,2\n"}, "the node '2' of graph 'c' is not in"),
        ({"graphs": "id,label\na,1\nd,2\n"}, "graphs.csv, line 3: the graph 'd' has no node"),
        ({"nodes": "id,size\n1,1\n2,2\n"}, "no column 'graph_id'"),
        ({"nodes": "id,graph\n1,a\n2,b\n3,c\n", "edges": "1 2\n"}, "line 1: the edge joins two"),
    ],
)
def test_bad_graph_tables(changes, cause):
    with pytest.raises(StillgraphError, match=cause):
        graph_tables(**changes)
