import numpy as np
import pytest
import scipy.sparse as sp
import torch
from support import graph_of
from torch_geometric.data import Batch, Data

from stillgraph import StillgraphError
from stillgraph.graph.validation import as_graph, as_graphs


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
@pytest.mark.parametrize("form", [torch.from_numpy, sp.csr_array])
def test_bad_features_are_located(value, form):
    x = np.ones((4, 3))
    x[2, 1] = value
    with pytest.raises(StillgraphError, match=r"NaN or infinite.*node 2, feature 1; impute"):
        as_graph(Data(x=form(x)))


@pytest.mark.parametrize("node", [6, -1])
def test_an_edge_out_of_range_is_located(node):
    with pytest.raises(StillgraphError, match=rf"edge 1 .*\(2 -> {node}\) is out of range.*0 to 5"):
        as_graph(graph_of([(0, 1), (2, node)]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": torch.ones(6)}, r"\[nodes, features\]"),
        ({"x": torch.ones(0, 3)}, "at least one"),
        ({"edge_index": torch.zeros(3, 2, dtype=torch.long)}, r"\[2, edges\]"),
        ({"edge_index": torch.zeros(2, 2)}, "integers"),
        ({"edge_weight": torch.tensor([-1.0])}, "zero or more"),
        ({"edge_weight": torch.ones(2)}, "each of its 1 edges"),
    ],
)
def test_malformed_graphs(changes, cause):
    with pytest.raises(StillgraphError, match=cause):
        as_graph(graph_of([(0, 1)]).update(changes))


def test_a_graph_without_features_gets_a_constant_one():
    graph = as_graph(Data(edge_index=torch.tensor([[0], [1]]), num_nodes=3))
    assert graph.x.tolist() == [[1], [1], [1]]


def test_sequences():
    one = graph_of([(0, 1)])
    assert len(as_graphs(Batch.from_data_list([one, one]))) == 2
    for graphs, cause in [
        (one, "put a single graph in a list"),
        ([], "empty"),
        ([one, graph_of([], features=4)], "graph 1 has 4 features"),
        ([one, graph_of([(0, 9)])], "of graph 1"),
        (np.ones((2, 2)), "pass a torch_geometric"),
    ]:
        with pytest.raises(StillgraphError, match=cause):
            as_graphs(graphs)
