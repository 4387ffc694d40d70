"""The eigenvalues of a reservoir design."""

import numpy as np

from stillgraph.encoders.esn import GraphESN
from stillgraph.graph.structure import Graph

UNITS = 256


def design_eigenvalues(design: str) -> list[tuple[float, float]]:
    """The real and imaginary part of each, for one draw at radius 1."""
    loop = Graph(np.ones((1, 1), np.float32), np.zeros((2, 1), np.int64))  # of spectral radius 1
    esn = GraphESN(UNITS, reservoir=design, radius=1, random_state=0).fit(loop)
    values = np.sort_complex(np.linalg.eigvals(esn.recurrent_weights_.astype(np.float64)).round(4))
    return [(float(value.real), float(value.imag)) for value in values]
