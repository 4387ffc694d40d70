"""How a graph differs from the fitted one, in the ways that make predictions collapse."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from stillgraph.drift import matching
from stillgraph.drift.profile import Profile, Scale, in_stars, mean_degree, neighbour_counts
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.files import Json
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.ids import IntegerIds
from stillgraph.graph.structure import Graph
from stillgraph.tasks import Task

_FEATURES, _SHAPE = 0, 1  # rows of `matching.signatures`
_LEAST_REFERENCE = 20  # nodes, to measure the features' scale on
_MOST_LOST = 0.2  # of the known nodes' neighbours
_LARGEST_STAR = 10  # times the most neighbours that a fitted node has
_MOST_LISTED = 100_000  # ids in `model.json`; more go among the arrays


@dataclass(frozen=True)
class FittedGraph:
    """What a model of nodes remembers of its graph."""

    fingerprint: str
    ids: Sequence[str] | None
    signatures: np.ndarray
    degree: float  # the mean, weighted
    scores: np.ndarray  # [nodes, outputs], of the predictor's first stage
    labels: np.ndarray  # as the task takes them; missing for all but the training nodes
    held_out: float  # `held_out_score` when it was fitted
    profile: Profile | None = None  # models of the first release have none

    @classmethod
    def of(
        cls,
        graph: Graph,
        ids: Sequence[str] | None,
        scores: np.ndarray,
        labels: np.ndarray,
        held_out: float,
    ) -> "FittedGraph":
        fingerprint = matching.fingerprint_in_order(graph, np.arange(graph.nodes))
        shape = (matching.signatures(graph), mean_degree(graph))
        return cls(fingerprint, ids, *shape, scores, labels, held_out, Profile.of(graph))

    def stored(self) -> tuple[Json, Arrays]:
        own = {name: value for name, value in vars(self).items() if name != "profile"}
        if isinstance(self.ids, IntegerIds):
            many = len(self.ids) > _MOST_LISTED
            own["ids"] = self.ids.numbers if many else list(self.ids)
        elif len(self.ids or ()) > _MOST_LISTED:
            text = json.dumps(self.ids, separators=(",", ":"))
            own["ids"] = np.frombuffer(text.encode(), np.uint8)
        arrays = {f"graph.{k}": v for k, v in own.items() if isinstance(v, np.ndarray)}
        arrays |= prefixed("profile", self.profile.arrays()) if self.profile else {}
        return {k: v for k, v in own.items() if not isinstance(v, np.ndarray)}, arrays

    @classmethod
    def restore(cls, content: Json, arrays: Arrays) -> "FittedGraph":
        own: Json = content | under("graph", arrays)
        profile = under("profile", arrays)
        if isinstance(ids := own["ids"], np.ndarray):
            own["ids"] = json.loads(ids.tobytes()) if ids.dtype == np.uint8 else IntegerIds(ids)
        return cls(**own, profile=Profile.restore(profile) if profile else None)


@dataclass(frozen=True)
class Changes:
    fitted: FittedGraph
    graph: Graph
    ids: Sequence[str] | None

    @property
    def by_ids(self) -> bool:
        return self.ids is not None and self.fitted.ids is not None

    @cached_property
    def rows(self) -> np.ndarray:
        """For each fitted node, its row in this graph, or -1."""
        if self.ids is not None and self.fitted.ids is not None:
            return matching.match_ids(self.fitted.ids, self.ids)
        return matching.match_signatures(self.fitted.signatures, self._signatures)

    @property
    def known(self) -> np.ndarray:
        """Which fitted nodes this graph has."""
        return self.rows >= 0

    @cached_property
    def new_rows(self) -> np.ndarray:
        """Those of this graph that are no fitted node."""
        return np.setdiff1d(np.arange(self.graph.nodes), self.rows)

    @cached_property
    def unchanged(self) -> bool:
        """Whether this is the fitted graph, in any order."""
        if not self.known.all() or len(self.rows) != self.graph.nodes:
            return False
        return matching.fingerprint_in_order(self.graph, self.rows) == self.fitted.fingerprint

    def labels(self, task: Task) -> np.ndarray:
        """The training labels, on this graph's nodes."""
        labels = task.blank(self.fitted.labels, self.graph.nodes)
        labels[self.rows[self.known]] = self.fitted.labels[self.known]
        return labels

    @cached_property
    def similarity_kept(self) -> float | None:
        return self.fitted.profile.similarity_kept(self.graph) if self.fitted.profile else None

    def named(self, rows: np.ndarray) -> str:
        """A count of these nodes, with an example."""
        first = f"node {rows[0]}" if self.ids is None else repr(self.ids[rows[0]])
        return f"{len(rows):,} node(s), such as {first},"

    def recognised(self) -> bool:
        """Whether many known nodes still have features or surroundings that were theirs alone."""
        old, new = self.fitted.signatures, self._signatures[:, self.rows[self.known]]
        same = [
            (old[level, self.known] == new[level]) & _unique(old[level])[self.known]
            for level in (_FEATURES, _SHAPE)
        ]
        return bool(4 * np.any(same, axis=0).sum() > self.known.sum())

    def misplaced(self) -> np.ndarray:
        """The rows that have kept their place among the edges, but have another node's features."""
        old, new = self.fitted.signatures, self._signatures
        own = (
            np.flatnonzero(self.known)
            if self.by_ids
            else np.arange(min(old.shape[1], new.shape[1]))
        )
        rows = self.rows[own] if self.by_ids else own
        order = old[_FEATURES].argsort()
        places = old[_FEATURES, order].searchsorted(new[_FEATURES, rows])
        owner = order[places.clip(max=len(order) - 1)]
        moved = (old[_FEATURES, owner] == new[_FEATURES, rows]) & (owner != own)
        moved &= _unique(old[_FEATURES])[owner] & _unique(new[_FEATURES])[rows]
        # A node that is only renamed or reordered brings its surroundings along with its features.
        shape = new[_SHAPE, rows]
        stayed = moved & (shape == old[_SHAPE, own]) & (shape != old[_SHAPE, owner])
        return rows[moved] if stayed.sum() >= max(2, moved.sum() / 4) else rows[:0]

    def off_scale(self, learnt_from: np.ndarray | None) -> np.ndarray:
        """The rows whose features are new, and far larger or smaller than the readout has seen.

        `learnt_from` holds the training rows, if the readout was refitted on this graph.
        """
        x, profile = self.graph.compact_x, self.fitted.profile
        usual = np.isin(self._signatures[_FEATURES], self.fitted.signatures[_FEATURES])
        if learnt_from is not None and usual[learnt_from].mean() < 0.5:
            usual, profile = np.isin(np.arange(len(usual)), learnt_from), None
        if usual.all() or (profile is None and usual.sum() < _LEAST_REFERENCE):
            return np.arange(0)
        scale = profile.scale if profile else Scale.of(x[np.flatnonzero(usual)])
        others = np.flatnonzero(~usual)
        return others[scale.outside(x[others])]

    def cut_off(self) -> np.ndarray:
        """The known nodes that have lost neighbours, if together they have lost many."""
        rows, known, profile = self.rows[self.known], self.known, self.fitted.profile
        if profile is None:  # in a small part of the graph, other surroundings mean smaller ones
            changed = self._signatures[_SHAPE, rows] != self.fitted.signatures[_SHAPE, known]
            return rows[changed] if 2 * self.graph.nodes < len(known) else rows[:0]
        had = profile.neighbours[known]
        lost = (had - neighbour_counts(self.graph)[rows]).clip(0)
        return rows[lost > 0] if lost.sum() > _MOST_LOST * had.sum() else rows[:0]

    def stars(self) -> np.ndarray:
        """The rows that have nothing beyond one node's neighbours, if most were so cut out."""
        fitted, none = self.fitted, np.arange(0)
        if (share := fitted.profile.star_share if fitted.profile else 0.0) > 0.5:
            return none
        # A small component that the fitted graph had too is whole, and was not cut out of it.
        stars, rows = in_stars(self.graph), self.rows[self.known]
        stars[rows[self._signatures[_SHAPE, rows] == fitted.signatures[_SHAPE, self.known]]] = False
        if stars.mean() <= (1 + share) / 2:
            return none
        # A whole graph with a hub is a star too. Its nodes lack no neighbours, or it is far larger.
        counts = neighbour_counts(self.graph)[stars]
        usual = fitted.profile.neighbours if fitted.profile else np.array([fitted.degree])
        whole = np.median(counts) > np.median(usual) or counts.max() > _LARGEST_STAR * usual.max()
        return none if whole else np.flatnonzero(stars)

    def around(self, rows: np.ndarray) -> np.ndarray:
        """These rows and their neighbours, in either direction."""
        return np.union1d(rows, adjacency(self.graph, "undirected")[rows].indices)

    def apart(self) -> np.ndarray:
        """The rows of the new nodes that have no path to a known one."""
        _, part = connected_components(adjacency(self.graph, "out"), directed=False)
        return np.flatnonzero(~np.isin(part, part[self.rows[self.known]]))

    @cached_property
    def _signatures(self) -> np.ndarray:
        return matching.signatures(self.graph)


def _unique(hashes: np.ndarray) -> np.ndarray:
    """Which hashes occur only once."""
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[inverse] == 1
