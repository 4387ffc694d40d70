"""Node and graph classification with untrained graph neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stillgraph.errors import StillgraphError

if TYPE_CHECKING:
    from stillgraph.data.pyg import load_dataset, read_graph
    from stillgraph.encoders.esn import GraphESN
    from stillgraph.encoders.gcn import RandomGCN
    from stillgraph.estimators.graphs import GraphClassifier
    from stillgraph.estimators.nodes import NodeClassifier
    from stillgraph.estimators.saving import load
    from stillgraph.graph.spectrum import spectral_radius
    from stillgraph.measures.entropy import renyi_entropy
    from stillgraph.measures.interpolation import interpolation_threshold
    from stillgraph.measures.spectrum import gram_condition, uncoupled_features

__all__ = [
    "GraphClassifier",
    "GraphESN",
    "NodeClassifier",
    "RandomGCN",
    "StillgraphError",
    "gram_condition",
    "interpolation_threshold",
    "load",
    "load_dataset",
    "read_graph",
    "renyi_entropy",
    "spectral_radius",
    "uncoupled_features",
]

# Resolved on first use: torch takes seconds to import, and most pipeline stages never need it.
_HOMES = {
    "GraphClassifier": "estimators.graphs",
    "GraphESN": "encoders.esn",
    "NodeClassifier": "estimators.nodes",
    "RandomGCN": "encoders.gcn",
    "gram_condition": "measures.spectrum",
    "interpolation_threshold": "measures.interpolation",
    "load": "estimators.saving",
    "load_dataset": "data.pyg",
    "read_graph": "data.pyg",
    "renyi_entropy": "measures.entropy",
    "spectral_radius": "graph.spectrum",
    "uncoupled_features": "measures.spectrum",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stillgraph' has no attribute {name!r}")
    return getattr(import_module(f"stillgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
