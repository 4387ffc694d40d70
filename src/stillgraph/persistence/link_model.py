"""A fitted model that scores pairs of nodes, and recommends links."""

from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stillgraph import migrations
from stillgraph.checks import check_integer
from stillgraph.data.link_arrays import as_times
from stillgraph.data.link_dataset import LinkInput
from stillgraph.data.own.times import Times
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links
from stillgraph.graph.structure import Inputs
from stillgraph.graph.validation import GraphLike, as_array
from stillgraph.models.links.base import MODEL, PairRanker, Scorer
from stillgraph.models.links.choosing import RANKERS
from stillgraph.models.links.top import default_length, top_k
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.persistence.stored_interactions import restored_interactions, stored_interactions
from stillgraph.tasks.links import LINKS

# The fields that model.json holds, with their names there.
_STORED = {
    "directed": "directed_",
    "bipartite": "bipartite_",
    "weighted": "weighted_",
    "features": "n_features_in_",
    "ids": "ids",
    "system": "system",
}
_RANKERS = {ranker.kind: ranker for ranker in RANKERS.values()}


@dataclass(frozen=True, eq=False, kw_only=True)
class LinkModel(FittedModel):
    """`LinkPredictor` describes the arguments of `scores_of` and `top_k`."""

    level = learns_from = "link"
    predictor: PairRanker
    system: str = MODEL  # or else the baseline that was clearly better than the trees
    directed: bool
    bipartite: bool
    weighted: bool
    features: int
    # The fitted graph, for requests that send only what is new.
    stored_graph: StoredGraph | None
    interactions: Interactions | None = None  # if the ranker reads them
    ids: list[str] | None
    declared_sides: np.ndarray | None
    seeds: np.ndarray | None = None  # of the fitted nodes; released models have none
    # The last graph's description, so that further questions about it are cheap.
    _last: dict[str, Scorer] = field(default_factory=dict, init=False, repr=False)

    @property
    def problem(self) -> str:
        return LINKS

    @property
    def timed(self) -> bool:
        return self.interactions is not None and self.interactions.times is not None

    def scores(self, inputs: Inputs) -> np.ndarray:
        return self.predictor.scores(inputs)[:, [self._column]]

    def scorer(self, data: GraphLike) -> Scorer:
        """For the fitted graph, or a later one."""
        given = LinkInput.of(data)
        places = self._places(given)
        links = self._links(replace(given, interactions=self._interactions(given)), places)
        key = links.fingerprint
        if (scorer := self._last.get(key)) is None:
            self._last.clear()
            scorer = self._last[key] = self.predictor.on(links, places)
        return scorer

    def times_of(self, given: ArrayLike | None, count: int, noun: str) -> np.ndarray | None:
        """A caller's times, in the unit of the fitted ones."""
        if given is None:
            return None
        if self.interactions is None or not self.timed:
            raise StillgraphError("the model was fitted without times; leave out `times`")
        values, dates = as_times(given, count, noun)
        if dates and not self.interactions.dates:
            raise StillgraphError("the model's times were plain numbers; give those, and no dates")
        return values / (Times(values, dates).per_day or 1) if self.interactions.dates else values

    def scores_of(self, scorer: Scorer, pairs: ArrayLike, times: np.ndarray | None) -> np.ndarray:
        pairs = as_array(pairs)
        if pairs.ndim != 2 or len(pairs) != 2:
            raise StillgraphError(
                f"pairs has shape {list(pairs.shape)}; give row numbers as [2, pairs], as in "
                "edge_index"
            )
        pairs = _row_numbers("pairs", pairs, scorer.links.nodes)
        scores = scorer.scores(pairs, times)[:, self._column]
        return np.where(scorer.links.rules_out(pairs), -np.inf, scores)

    def top_k(
        self,
        scorer: Scorer,
        k: int,
        nodes: ArrayLike | None,
        candidates: int | None = None,
        times: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        check_integer("k", k)
        if candidates is not None:
            check_integer("candidates", candidates, least=4 * k)
        links = scorer.links
        sources = np.arange(links.nodes) if nodes is None else _sources(nodes, links.nodes)
        moments = self.times_of(times, len(sources), "source")
        asked = links.sources if nodes is None else np.arange(len(sources))
        length = candidates or default_length(scorer, k)
        targets, scores = np.full((len(sources), k), -1), np.full((len(sources), k), np.nan)
        targets[asked], scores[asked] = top_k(
            scorer,
            sources[asked],
            k,
            length,
            self._column,
            None if moments is None else moments[asked],
        )
        return targets, scores

    def stored(self) -> tuple[Json, Arrays]:
        content, arrays = super().stored()
        arrays |= prefixed("kept", self.stored_graph.arrays()) if self.stored_graph else {}
        arrays |= {} if self.declared_sides is None else {"sides": self.declared_sides}
        arrays |= {} if self.seeds is None else {"seeds": self.seeds}
        if self.interactions is not None:
            content["interactions"], own = stored_interactions(self.interactions)
            arrays |= prefixed("interactions", own)
        return content | {key: getattr(self, name) for name, key in _STORED.items()}, arrays

    @classmethod
    def restored(cls, content: Json, arrays: Arrays) -> Self:
        rows = content.get("interactions")
        return cls(
            **cls.common_fields(content),
            **{name: content[key] for name, key in _STORED.items()},
            predictor=cast(
                PairRanker, _RANKERS[content["predictor"]].restored(None, content, arrays)
            ),
            interactions=rows and restored_interactions(rows, under("interactions", arrays)),
            stored_graph=StoredGraph.restore(under("kept", arrays)),
            declared_sides=arrays.get("sides"),
            seeds=arrays.get("seeds"),
        )

    def __getstate__(self) -> Json:
        return vars(self) | {"_last": {}}

    @property
    def _column(self) -> int:
        return self.predictor.systems.index(self.system)

    def _links(self, given: LinkInput, places: np.ndarray | None) -> Links:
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
        seeds = self._seeds(given, links.seeds, places)
        return replace(links, weights=weights if self.weighted else None, seeds=seeds)

    def _interactions(self, given: LinkInput) -> Interactions | None:
        """Those that the ranker reads. The fitted edges need not bring their times again."""
        rows = given.interactions
        if self.interactions is None:
            return None
        if not self.timed:
            return rows and replace(rows, times=None)
        if rows is not None and rows.times is not None:
            times = self.times_of(rows.times, len(rows), "edge") if len(rows) else rows.times
            return replace(rows, times=times, dates=self.interactions.dates)
        if self._has_fitted_edges(given):
            return self.interactions
        raise StillgraphError("the model reads each edge's time; give the graph those as `time`")

    def _has_fitted_edges(self, given: LinkInput) -> bool:
        fitted = self.stored_graph
        return fitted is not None and np.array_equal(fitted.rows.ends, given.graph.edges)

    def _places(self, given: LinkInput) -> np.ndarray | None:
        """Each node's row in the fitted graph, or -1. None if the fitted nodes keep their rows."""
        if self.ids is None or given.ids is None or self._has_fitted_edges(given):
            return None
        return pd.Index(self.ids, object).get_indexer(pd.Index(given.ids, object))

    def _seeds(self, given: LinkInput, by_row: np.ndarray, places: np.ndarray | None) -> np.ndarray:
        """A fitted node keeps its own wherever its row is. The others take unused ones, by row."""
        if self.seeds is None:
            return migrations.link_seeds(given.ids, by_row)
        if places is None:
            return by_row
        seeds, new = self.seeds[places], places < 0
        seeds[new] = by_row[~np.isin(by_row, seeds[~new])][: new.sum()]
        return seeds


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
