"""Views of the nodes of one graph."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
import torch

from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.products import CsrMatrix, tensor
from stillgraph.encoders.scaling import unit_rows
from stillgraph.encoders.views.base import Views
from stillgraph.graph.adjacency import adjacency, gcn_normalised, normalised
from stillgraph.graph.structure import Graph

_COUNTS_BELOW = 0.25  # non-negative features that are sparser than this are taken as counts
_HOPS = {"out_1": ("out", 1), "out_2": ("out", 2), "in_1": ("in", 1), "in_2": ("in", 2)}
_DIFFUSIONS = {"near": 2, "far": 8}
# Radius, and the input scale times the features' typical length.
_RESERVOIRS = {"stable": (0.9, 0.4), "saturated": (4, 0.4), "chaotic": (50, 0.04)}
UNSTABLE = ("saturated", "chaotic")


class NodeViews(Views):
    FAMILIES: ClassVar = {
        "features": ("own", "common", "rare"),
        "diffusion": tuple(_DIFFUSIONS),
        "hops": tuple(_HOPS),
        "degrees": ("degrees",),
        "reservoirs": tuple(_RESERVOIRS),
    }
    inputs: Graph

    def kernels(self) -> dict[str, tuple[str, ...]]:
        smooth, links = ("linear", "gaussian"), adjacency(self.inputs, "out")
        found: dict[str, tuple[str, ...]] = {"own": (*smooth, "narrow_gaussian")}
        if self._counts:
            found |= {"common": smooth, "rare": ("gaussian",)}
        found |= dict.fromkeys(_DIFFUSIONS, smooth) | {"degrees": ("laplacian",)}
        for way in ("out", "in") if (links != links.T).nnz else ("out",):
            found[f"{way}_1"] = (*smooth, "narrow_laplacian")
            found[f"{way}_2"] = ("gaussian", "narrow_laplacian")
        reservoirs = ("stable",) if self.options.stable else UNSTABLE
        return found | dict.fromkeys(reservoirs, ("linear", "narrow_gaussian"))

    def _compute(self, view: str) -> np.ndarray:
        if view == "own":
            return self._x
        if view in ("common", "rare"):
            x = self.inputs.compact_x
            shares = self._kept("shares", lambda: ((x != 0).sum(axis=0) + 1) / (x.shape[0] + 1))
            weights = np.sqrt(shares) if view == "common" else -np.log(shares)
            return unit_rows(self._narrowed(x @ sp.diags_array(weights.astype(np.float32))))
        if view == "degrees":
            return self._standardised(view, self._degrees())
        if view in _RESERVOIRS:
            return self._reservoir(view)
        if view in _HOPS:
            way, hops = _HOPS[view]
            values = self._propagated(normalised(adjacency(self.inputs, way), "mean"), hops, False)
        else:
            smooth = gcn_normalised(adjacency(self.inputs, "undirected"))
            values = self._propagated(smooth, _DIFFUSIONS[view], True)
        return unit_rows(values) if self._counts else values

    @cached_property
    def _counts(self) -> bool:
        """Rows of counts, as of words, are compared by their angle. Others are measurements."""

        def decide() -> np.ndarray:
            x = self.inputs.compact_x
            sparse = (x != 0).sum() < _COUNTS_BELOW * x.shape[0] * x.shape[1]
            return np.array([sparse and x.min() >= 0])

        return bool(self._kept("counts", decide)[0])

    @cached_property
    def _x(self) -> np.ndarray:
        if self._counts:
            return unit_rows(self._narrowed(self.inputs.compact_x))
        return self._narrowed(self._scaler().features(self.inputs.x))

    def _propagated(self, matrix: sp.csr_array, hops: int, summed: bool) -> np.ndarray:
        cpu = torch.device("cpu")
        step, values = CsrMatrix(matrix, cpu), tensor(self._x, cpu)
        total = values.clone() if summed else None
        for _ in range(hops):
            values = step @ values
            if total is not None:
                total += values
        return (values if total is None else total).numpy()

    def _degrees(self) -> np.ndarray:
        matrices = [adjacency(self.inputs, way) for way in ("out", "in")]
        own = np.column_stack([np.log1p(matrix.sum(axis=1)) for matrix in matrices])
        return np.hstack([own, *(normalised(m, "mean") @ own for m in matrices)], dtype=np.float32)

    def _reservoir(self, view: str) -> np.ndarray:
        graph, (radius, scale) = self.inputs, _RESERVOIRS[view]
        if not self._counts:
            graph = graph.with_features(self._x)
        x = graph.compact_x
        length = float(np.sqrt((x * x).sum(dtype=np.float64) / graph.nodes)) or 1.0
        network = GraphESN(self.options.units, radius=radius, input_scale=scale / length)
        return self._embedded(view, network, graph)
