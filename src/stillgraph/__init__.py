"""Learn on nodes and graphs with untrained graph neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING

from stillgraph.errors import StillgraphError

if TYPE_CHECKING:
    from stillgraph.data.pyg import load_dataset, read_graph
    from stillgraph.encoders.base import Encoder
    from stillgraph.encoders.esn import GraphESN
    from stillgraph.encoders.gcn import RandomGCN
    from stillgraph.encoders.gcn_rw import GCNRW
    from stillgraph.encoders.multiresolution import MultiResolutionReservoir
    from stillgraph.encoders.pooled_esn import PooledESN
    from stillgraph.encoders.series.dyngesn import DynGESN
    from stillgraph.estimators.fitting import fit
    from stillgraph.estimators.forecasts import Forecaster
    from stillgraph.estimators.graphs import GraphClassifier, GraphRegressor
    from stillgraph.estimators.links import LinkPredictor
    from stillgraph.estimators.loading import load
    from stillgraph.estimators.nodes import NodeClassifier, NodeRegressor
    from stillgraph.graph.spectrum import spectral_radius
    from stillgraph.measures.entropy import renyi_entropy
    from stillgraph.measures.interpolation import interpolation_threshold
    from stillgraph.measures.smoothing import smoothing_profile
    from stillgraph.measures.spectrum import gram_condition, uncoupled_features
    from stillgraph.tasks.metric import metric

__all__ = [
    "GCNRW",
    "DynGESN",
    "Encoder",
    "Forecaster",
    "GraphClassifier",
    "GraphESN",
    "GraphRegressor",
    "LinkPredictor",
    "MultiResolutionReservoir",
    "NodeClassifier",
    "NodeRegressor",
    "PooledESN",
    "RandomGCN",
    "StillgraphError",
    "fit",
    "gram_condition",
    "interpolation_threshold",
    "load",
    "load_dataset",
    "metric",
    "read_graph",
    "renyi_entropy",
    "smoothing_profile",
    "spectral_radius",
    "uncoupled_features",
]

# Resolved on first use: torch takes seconds to import, and most pipeline stages never need it.
_HOMES = {
    "DynGESN": "encoders.series.dyngesn",
    "Encoder": "encoders.base",
    "Forecaster": "estimators.forecasts",
    "GCNRW": "encoders.gcn_rw",
    "GraphClassifier": "estimators.graphs",
    "GraphESN": "encoders.esn",
    "GraphRegressor": "estimators.graphs",
    "LinkPredictor": "estimators.links",
    "MultiResolutionReservoir": "encoders.multiresolution",
    "NodeClassifier": "estimators.nodes",
    "NodeRegressor": "estimators.nodes",
    "PooledESN": "encoders.pooled_esn",
    "RandomGCN": "encoders.gcn",
    "fit": "estimators.fitting",
    "gram_condition": "measures.spectrum",
    "interpolation_threshold": "measures.interpolation",
    "load": "estimators.loading",
    "load_dataset": "data.pyg",
    "metric": "tasks.metric",
    "read_graph": "data.pyg",
    "renyi_entropy": "measures.entropy",
    "smoothing_profile": "measures.smoothing",
    "spectral_radius": "graph.spectrum",
    "uncoupled_features": "measures.spectrum",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'stillgraph' has no attribute {name!r}")
    return getattr(import_module(f"stillgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
