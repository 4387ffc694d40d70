"""How the nodes' own features compare, with each other and with those of their latest contacts."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from stillgraph.models.links.content import Content
from stillgraph.models.links.sparse import blocks
from stillgraph.models.links.streams.timeline import Timeline
from stillgraph.models.links.streams.walks import latest_contacts

_COMPONENTS = 64
_LEADING = 8  # components, which the trees see one by one
_CONTACTS = 8  # whose features make up a node's taste


class Likeness:
    """For nodes whose features vary."""

    def __init__(self, timeline: Timeline, content: Content, earlier: "Likeness | None") -> None:
        """An `earlier` one has described the first nodes."""
        self._timeline, links = timeline, timeline.links
        known = earlier._timeline.links.nodes if earlier else 0
        self._own: np.ndarray
        self._unit: np.ndarray
        if earlier and known == links.nodes:
            self._own, self._unit = earlier._own, earlier._unit
            return
        own = content.compressed(content.scaled(links.x[np.arange(known, links.nodes)]))
        self._own = np.ascontiguousarray(own[:, :_COMPONENTS], np.float32)
        self._unit = normalize(self._own)
        if earlier:
            self._own = np.vstack([earlier._own, self._own])
            self._unit = np.vstack([earlier._unit, self._unit])

    def columns(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        source, target = self._unit[pairs]
        source_taste, target_taste = (self._tastes(nodes, cutoffs) for nodes in pairs)
        yield "cosine", np.vecdot(source, target)
        yield "source's taste for the target", np.vecdot(source_taste, target)
        yield "target's taste for the source", np.vecdot(target_taste, source)
        yield "shared taste", np.vecdot(source_taste, target_taste)
        source, target = self._own[pairs]
        yield "distance", np.linalg.norm(source - target, axis=1)
        for i in range(min(_LEADING, source.shape[1])):
            yield f"source's feature {i}", source[:, i]
            yield f"target's feature {i}", target[:, i]
            yield f"difference {i}", source[:, i] - target[:, i]

    def most_alike(
        self, sources: np.ndarray, cutoffs: np.ndarray, targets: np.ndarray, most: int
    ) -> np.ndarray:
        """[sources, most] of the targets, the best first. There must be more than `most`."""
        wanted, keys = self._tastes(sources, cutoffs), self._unit[targets].T
        if self._timeline.links.sides is None:  # the sides' own features may differ
            wanted += self._unit[sources]
        found = np.empty((len(sources), most), np.int64)
        for rows in blocks(np.full(len(sources), len(targets))):
            unlikeness = -wanted[rows] @ keys
            best = np.argpartition(unlikeness, most)[:, :most]
            order = np.take_along_axis(unlikeness, best, axis=1).argsort(kind="stable")
            found[rows] = targets[np.take_along_axis(best, order, axis=1)]
        return found

    def _tastes(self, nodes: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        latest = latest_contacts(self._timeline.met, nodes, cutoffs, _CONTACTS)
        known = latest >= 0
        counts = known.sum(axis=1)
        shares = (1 / counts.repeat(counts)).astype(np.float32)
        cells = shares, latest[known], np.r_[0, counts.cumsum()]
        return sp.csr_array(cells, (len(nodes), len(self._unit))) @ self._unit
