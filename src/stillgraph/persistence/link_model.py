"""A fitted model that scores pairs of nodes, and recommends links."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stillgraph import migrations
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
    seeds: np.ndarray | None = None  # of the fitted nodes; released models have none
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
        weights = np.ones(len(links)) if links.weights is None else links.weights
        if not self.weighted and (weights != 1).any():
            raise StillgraphError("the model's edges had no weights; remove these, or fit again")
        graph = given.graph
        return replace(
            links,
            weights=weights if self.weighted else None,
            seeds=self._seeds(given, links.seeds),
            non_links=None if graph.weights is None else graph.edges[:, graph.weights == 0],
        )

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
        arrays |= {} if self.seeds is None else {"seeds": self.seeds}
        return content | {key: getattr(self, name) for name, key in _STORED.items()}, arrays

    @classmethod
    def restored(cls, content: Json, arrays: Arrays) -> Self:
        return cls(
            **cls.common_fields(content),
            **{name: content[key] for name, key in _STORED.items()},
            predictor=Ranker.restored(None, content, arrays),
            stored_graph=StoredGraph.restore(under("kept", arrays)),
            declared_sides=arrays.get("sides"),
            seeds=arrays.get("seeds"),
        )

    def __getstate__(self) -> Json:
        return vars(self) | {"_last": {}}

    def _seeds(self, given: LinkInput, by_row: np.ndarray) -> np.ndarray:
        """A fitted node keeps its own wherever its row is. The others take unused ones, by row."""
        if self.seeds is None:
            return migrations.link_seeds(given.ids, by_row)
        fitted = self.stored_graph
        only_renamed = fitted is not None and np.array_equal(fitted.rows.ends, given.graph.edges)
        if self.ids is None or given.ids is None or only_renamed:
            return by_row
        rows = pd.Index(self.ids, object).get_indexer(pd.Index(given.ids, object))
        seeds, new = self.seeds[rows], rows < 0
        seeds[new] = by_row[~np.isin(by_row, seeds[~new])][: new.sum()]
        return seeds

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
