"""A graph as PyTorch Geometric's `Data`, for an encoder of the user's own."""

import torch
from torch_geometric.data import Data

from stillgraph.encoders.scaling import dense
from stillgraph.graph.structure import Graph


class _Data(Data):
    def __getitem__(self, key: object) -> object:
        # scikit-learn's transformers look at X[0] to count columns, and expect this if it fails.
        if isinstance(key, int):
            raise TypeError("a graph has no rows")
        return super().__getitem__(key)


def as_data(graph: Graph) -> Data:
    """A copy, since the encoder may change it."""
    weights = None if graph.weights is None else torch.tensor(graph.weights, dtype=torch.float32)
    return _Data(torch.tensor(dense(graph.x)), torch.tensor(graph.edges), edge_weight=weights)
