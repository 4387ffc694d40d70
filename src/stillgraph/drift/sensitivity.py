"""Whether a predictor's scores outlast a change as small as rounding."""

import numpy as np

from stillgraph.encoders.scaling import binary_columns
from stillgraph.graph.database import Described
from stillgraph.graph.structure import Graph, Inputs, stacked_features
from stillgraph.measures.sensitivity import CHAOTIC_ABOVE, nudged, sensitivity
from stillgraph.models.base import Predictor
from stillgraph.tasks import Task

_MOST_GRAPHS, _MOST_NUDGED = 200, 50_000  # the second counts nodes


def sensitivity_of(
    predictor: Predictor, inputs: Inputs, scores: np.ndarray, train: np.ndarray, task: Task
) -> float:
    """Of the first stage, whose `scores` of the fitted input are given."""
    if isinstance(inputs, Described):  # its rows have no edges, along which chaos could grow
        return 0.0
    first, rng = predictor.first_stage, np.random.default_rng(0)
    shaken: Inputs
    if isinstance(inputs, Graph):
        if first.views and all(view.family != "reservoirs" for view in first.views):
            return 0.0  # only a recurrence can magnify rounding
        if first.streams and inputs.nodes > _MOST_NUDGED:
            inputs = _leading(inputs, _MOST_NUDGED)  # with no recurrence, a part tells as much
            scores = first.scores(inputs)
        shaken = nudged(inputs, rng)
    else:
        # No rounding ever changes the columns of 0 and 1 that auto's subtree views compare.
        compares = getattr(first.encoder, "compares_values", True)
        exact = binary_columns(stacked_features(inputs)) if compares else None
        probed = rng.permutation(train)[:_MOST_GRAPHS]
        scores, shaken = scores[probed], [nudged(inputs[i], rng, exact) for i in probed]
    units = task.units(scores)
    return sensitivity(scores / units, first.scores(shaken) / units)


def carries_over(predictor: Predictor, sensitivity: float, level: str) -> bool:
    """Whether it may be used on new graphs."""
    if level == "graph":  # a sign that flips moves a PPV by a step
        return sensitivity <= 10 * CHAOTIC_ABOVE
    return bool(predictor.carries_over and sensitivity <= CHAOTIC_ABOVE)


def _leading(graph: Graph, nodes: int) -> Graph:
    """The first nodes, with the edges among them."""
    inside = (graph.edges < nodes).all(axis=0)
    weights = None if graph.weights is None else graph.weights[inside]
    return Graph(graph.x[:nodes], graph.edges[:, inside], weights)
