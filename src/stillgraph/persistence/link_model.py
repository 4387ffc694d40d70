"""A fitted model that scores pairs of nodes, and recommends links."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stillgraph.checks import check_integer
from stillgraph.data.link_dataset import LinkInput
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.graph.validation import GraphLike, as_array
from stillgraph.models.links.describing import Description
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.shortlist import default_length, top_k
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.tasks.links import LINKS

# The fields that model.json holds, with their names there.
_STORED = {
    "directed": "directed_",
    "bipartite": "bipartite_",
    "weighted": "weighted_",
    "features": "n_features_in_",
    "ids": "ids",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class LinkModel(FittedModel):
    """`LinkPredictor` describes the arguments of `scores_of` and `top_k`."""

    level = learns_from = "link"
    predictor: Ranker
    directed: bool
    bipartite: bool
    weighted: bool
    features: int
    # The fitted graph, for requests that send only what is new.
    stored_graph: StoredGraph | None
    ids: list[str] | None
    declared_sides: np.ndarray | None
    # The last graph's description, so that further questions about it are cheap.
    _last: dict[str, Description] = field(default_factory=dict, init=False, repr=False)

    @property
    def problem(self) -> str:
        return LINKS

    def links_of(self, data: GraphLike) -> Links:
        given = LinkInput.of(data)
        theirs, own = given.encoding, self.encoding
        if theirs and own and not own.gives_the_features_of(theirs):
            raise StillgraphError(
                "these tables were scaled or encoded unlike the fitted ones; "
                "read them with read_graph(..., like=model)"
            )
        if given.graph.features != self.features:
            raise StillgraphError(
                f"the graph has {given.graph.features} feature(s), but the model was fitted on "
                f"{self.features}; give the same ones"
            )
        links = given.links(self.directed, self.bipartite)
        if links.weights is not None and not self.weighted:
            raise StillgraphError("the model's edges had no weights; remove these, or fit again")
        if self.weighted and links.weights is None:  # weights that are all 1 are read as none
            return replace(links, weights=np.ones(len(links)))
        return links

    def scores_of(self, links: Links, pairs: ArrayLike) -> np.ndarray:
        pairs = as_array(pairs)
        if pairs.ndim != 2 or len(pairs) != 2:
            raise StillgraphError(
                f"pairs has shape {list(pairs.shape)}; give row numbers as [2, pairs], as in "
                "edge_index"
            )
        pairs = _row_numbers("pairs", pairs, links.nodes)
        scores = self.predictor.of_pairs(self._described(links), pairs)
        return np.where(links.rules_out(pairs), -np.inf, scores)

    def top_k(
        self, links: Links, k: int, nodes: ArrayLike | None, candidates: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        check_integer("k", k)
        if candidates is not None:
            check_integer("candidates", candidates, least=4 * k)
        described, length = self._described(links), candidates or default_length(links.nodes, k)
        if nodes is not None:
            return top_k(self.predictor, described, _sources(nodes, links.nodes), k, length)
        targets, scores = np.full((links.nodes, k), -1), np.full((links.nodes, k), np.nan)
        found = top_k(self.predictor, described, links.sources, k, length)
        targets[links.sources], scores[links.sources] = found
        return targets, scores

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        arrays |= prefixed("kept", self.stored_graph.arrays()) if self.stored_graph else {}
        arrays |= {} if self.declared_sides is None else {"sides": self.declared_sides}
        return content | {key: getattr(self, name) for name, key in _STORED.items()}, arrays

    @classmethod
    def restored(cls, content: Json, arrays: Arrays) -> Self:
        return cls(
            **cls.common_fields(content),
            **{name: content[key] for name, key in _STORED.items()},
            predictor=Ranker.restored(None, content, arrays),
            stored_graph=StoredGraph.restore(under("kept", arrays)),
            declared_sides=arrays.get("sides"),
        )

    def __getstate__(self) -> Json:
        return vars(self) | {"_last": {}}

    def _described(self, links: Links) -> Description:
        if (described := self._last.get(links.fingerprint)) is None:
            self._last.clear()
            described = self._last[links.fingerprint] = self.predictor.describe(links)
        return described


def _sources(nodes: ArrayLike, count: int) -> np.ndarray:
    given = as_array(nodes)
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    if given.ndim != 1:
        raise StillgraphError("nodes must be a list of row numbers, or a mask over all nodes")
    return _row_numbers("nodes", given, count)


def _row_numbers(name: str, given: np.ndarray, count: int) -> np.ndarray:
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= count):
        raise StillgraphError(f"{name} must hold row numbers from 0 to {count - 1}, and no ids")
    return given.astype(np.int64)
