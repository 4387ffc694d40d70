"""Views of whole graphs."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from stillgraph.encoders.gcn import RandomGCN
from stillgraph.encoders.pooled_esn import PooledESN
from stillgraph.encoders.scaling import binary_columns, unit_rows
from stillgraph.encoders.views.base import Views
from stillgraph.graph.adjacency import side_by_side
from stillgraph.graph.hashing import mix, row_hashes
from stillgraph.graph.structure import Graph, stacked_features

_DEPTHS = (0, 1, 3, 6)
_GAINS = {"gcn_1": 1, "gcn_3": 3, "gcn_6": 6}
_BUCKETS = 2**22  # for the subtrees' hashes, so that a new graph needs no vocabulary


class GraphViews(Views):
    FAMILIES: ClassVar = {
        "features": ("sums", "standard_sums", "means", "set"),
        "subtrees": tuple(f"{unit}subtrees_{d}" for unit in ("", "unit_") for d in _DEPTHS),
        "convolutions": tuple(_GAINS),
        "reservoirs": ("reservoir",),
    }
    inputs: list[Graph]

    def kernels(self) -> dict[str, tuple[str, ...]]:
        broad = ("linear", "gaussian", "laplacian")
        views = ("sums", "standard_sums", "set", "reservoir", *_GAINS)
        found: dict[str, tuple[str, ...]] = dict.fromkeys(views, broad)
        found["means"] = ("gaussian", "narrow_gaussian", "laplacian")
        for depth in _DEPTHS:
            found[f"subtrees_{depth}"] = ("linear", "gaussian")
            found[f"unit_subtrees_{depth}"] = ("linear", "narrow_gaussian")
        return found

    def _compute(self, view: str) -> Any:
        if view in _GAINS:
            network = RandomGCN(self.options.units, gain=_GAINS[view])
            return self._embedded(view, network, self._scaled)
        if view == "set":  # the same network with no edges
            sets = [Graph(graph.x, graph.edges[:, :0]) for graph in self._scaled]
            return self._embedded(view, RandomGCN(self.options.units, layers=2, gain=6), sets)
        if view == "reservoir":
            reservoir = PooledESN(
                self.options.units, radius=0.7, input_scale=0.5, layers=2, tolerance=0.01
            )
            return self._embedded(view, reservoir, self._scaled)
        if "subtrees" in view:
            counts = sum(self._subtrees[: int(view.rpartition("_")[2]) + 1])
            return unit_rows(counts) if view.startswith("unit") else counts
        sizes = np.array([graph.nodes for graph in self.inputs], np.float32)
        sums = self._narrowed(np.array([graph.x.sum(axis=0) for graph in self._scaled]))
        if view == "means":
            return self._standardised(view, sums / sizes[:, None])
        roots = np.sign(sums) * np.sqrt(np.abs(sums))
        return roots if view == "sums" else self._standardised(view, roots)

    @cached_property
    def _scaled(self) -> list[Graph]:
        return self._scaler()(self.inputs)

    @cached_property
    def _subtrees(self) -> list[sp.csr_array]:
        """For each depth of Weisfeiler and Leman's refinement, which colours each graph has.

        The first colours are the features that are 0 or 1. A colour's second occurrence in a graph
        has another column than its first, so the product of two rows counts the nodes that can be
        paired off: the optimal assignment kernel of Kriege et al.
        """
        x, graphs = stacked_features(self.inputs), len(self.inputs)
        flags = np.flatnonzero(self._kept("flags", lambda: binary_columns(x)))
        colours = row_hashes(x[:, flags])
        owners = np.repeat(np.arange(graphs), [graph.nodes for graph in self.inputs])
        links, levels = side_by_side(self.inputs).astype(bool).astype(np.uint64), []
        for _ in range(max(_DEPTHS) + 1):
            ordered, places = colours[np.lexsort((colours, owners))], np.arange(len(owners))
            first = np.r_[True, (ordered[1:] != ordered[:-1]) | (owners[1:] != owners[:-1])]
            occurrence = places - np.maximum.accumulate(places * first)
            columns = mix(mix(ordered) + occurrence.astype(np.uint64)) % np.uint64(_BUCKETS)
            cells = (owners.astype(np.int32), columns.astype(np.int32))
            levels.append(sp.csr_array((np.ones(len(owners), "f4"), cells), (graphs, _BUCKETS)))
            colours = mix(mix(colours) + links @ mix(~colours))
        return levels
