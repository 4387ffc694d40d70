"""A try of the user's design, pooling and measures on a few rows, before a study's trials."""

from collections.abc import Collection

import numpy as np
from sklearn.base import BaseEstimator, clone

from stillgraph.encoders import Network
from stillgraph.encoders.pooling import parts_of
from stillgraph.encoders.reservoirs import check_repeatable
from stillgraph.evaluation.measuring import of_features
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.user_functions import is_function

_MOST_UNITS = 2048  # the study's driver may have less memory than its workers
_MOST_NODES, _MOST_GRAPHS = 1000, 100


def probe(encoder: BaseEstimator, inputs: Inputs, measures: Collection[str]) -> None:
    """Raise what a trial of this encoder would raise because of one of those functions."""
    params, measures = encoder.get_params(), list(filter(is_function, measures))
    if not isinstance(params.get("units"), int) or params["units"] > _MOST_UNITS:
        return
    if is_function(design := params.get("reservoir", "")):
        check_repeatable(design, params["units"])
    pools = any(map(is_function, parts_of(params.get("pooling", ""))))
    if isinstance(encoder, Network) and (pools or measures) and isinstance(inputs, Graph | list):
        of_features(measures, clone(encoder).fit_transform(_sample(inputs)))


def _sample(inputs: Inputs) -> Inputs:
    """The first nodes of a graph, or graphs of all sizes, with the smallest and the largest."""
    if isinstance(inputs, Graph):
        inside = inputs.edges.max(axis=0) < _MOST_NODES
        return Graph(inputs.x[:_MOST_NODES], inputs.edges[:, inside])
    by_size = sorted(inputs, key=lambda graph: graph.nodes)
    places = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_GRAPHS))
    return [by_size[round(place)] for place in places]
