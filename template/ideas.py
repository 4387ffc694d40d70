"""Your ideas. To try one, add its name to a list in params.yaml."""

import numpy as np


def pairs(units, rng):
    """A design, for `designs`: a square array, which stillgraph rescales to the radius.

    Here the units come in pairs, and each pair turns by an angle of its own.
    """
    weights = np.eye(units)
    for i in range(0, units - 1, 2):
        angle = rng.uniform(0, 2 * np.pi)
        cos, sin = np.cos(angle), np.sin(angle)
        weights[i : i + 2, i : i + 2] = [[cos, -sin], [sin, cos]]
    return weights


def pool(states):
    """A pooling, for `poolings`: a vector from one graph's node states, of shape [nodes, units]."""
    return np.concatenate([states.mean(axis=0), states.std(axis=0)])
