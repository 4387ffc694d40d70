"""One graph gives the same states, in whichever form PyG, NetworkX or SciPy holds it."""

import networkx as nx
import numpy as np
import pytest
import torch
from support import dense_adjacency, random_graph
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import from_networkx

from stillgraph import GraphESN, RandomGCN

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def weighted_graph():
    data = random_graph()
    data.x = data.x.bfloat16().float().half().float()  # exact in every precision
    data.edge_weight = 1.0 + torch.arange(data.num_edges) % 5
    return data


def network(data):
    graph = nx.from_numpy_array(dense_adjacency(data), create_using=nx.DiGraph)
    nx.set_node_attributes(graph, dict(enumerate(data.x.tolist())), "x")
    return graph


def with_x(change):
    return lambda data: Data(change(data.x), data.edge_index, edge_weight=data.edge_weight)


FORMS = {
    "adj_t": ToSparseTensor(),
    "sparse edge_index": lambda data: Data(data.x, torch.tensor(dense_adjacency(data)).to_sparse()),
    "NetworkX": network,
    "from_networkx": lambda data: from_networkx(network(data)),
    "bfloat16": with_x(torch.Tensor.bfloat16),
    "float16": with_x(torch.Tensor.half),
    "COO features": with_x(torch.Tensor.to_sparse),
    "CSR features": with_x(torch.Tensor.to_sparse_csr),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_states_agree(form, caplog):
    data, esn = weighted_graph(), GraphESN(16, random_state=0)
    np.testing.assert_allclose(
        esn.fit_transform(FORMS[form](data)), esn.fit_transform(data), atol=1e-6
    )
    assert "not used" not in caplog.text


def test_a_loader_is_its_graphs_in_their_own_order():
    graphs = [random_graph(8, seed=seed) for seed in range(40)]
    gcn = RandomGCN(8, random_state=0).fit(graphs)
    loader = DataLoader(graphs, batch_size=16, shuffle=True)
    np.testing.assert_array_equal(gcn.transform(loader), gcn.transform(graphs))


def test_what_is_not_used_is_named(caplog):
    data = weighted_graph()
    graph = network(data)
    data.edge_attr, data.time = data.edge_weight[:, None], torch.arange(data.num_edges)
    GraphESN(8).fit(data)
    assert "'edge_attr', 'time' are not used" in caplog.text
    nx.set_node_attributes(graph, [1.0, 2.0], "feature")
    RandomGCN(8).fit([graph, graph])
    assert caplog.text.count("'feature' are not used") == 1
