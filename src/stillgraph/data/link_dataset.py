"""From a graph to its links, and from those to a dataset whose rows are pairs."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.links import Links, PairGraph, is_symmetric
from stillgraph.graph.sides import ATTRIBUTE, check_sides, declared_sides, found_sides
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike, as_graph, node_ids
from stillgraph.tasks.links import LINKS, LinkPrediction

log = logging.getLogger(__name__)

if TYPE_CHECKING:  # a model's fingerprint leaves the readers out
    from stillgraph.data.own.encoding import Encoding


@dataclass(frozen=True, eq=False)
class LinkInput:
    """A graph as it was given, without the summaries of edge columns, which give links away."""

    graph: Graph
    encoding: "Encoding | None"
    ids: list[str] | None
    declared_sides: np.ndarray | None

    @classmethod
    def of(cls, data: GraphLike) -> "LinkInput":
        graph, encoding = as_graph(data, also_read=[ATTRIBUTE]), getattr(data, "encoding", None)
        if encoding and encoding.summaries:
            log.warning(
                "The edge columns are not used, since their summaries would reveal hidden links"
            )
            graph = encoding.of_node_columns(graph)
            encoding = replace(encoding, edge_columns=(), summaries=())
        return cls(graph, encoding, node_ids(data, graph.nodes), declared_sides(data, graph.nodes))

    def links(self, directed: bool | None = None, bipartite: bool | None = None) -> Links:
        """The edges decide what is None."""
        graph, ids = self.graph, self.ids or list(map(str, range(self.graph.nodes)))
        directed = not is_symmetric(graph) if directed is None else directed
        sides = None if bipartite is False else self.declared_sides
        if sides is not None:
            check_sides(graph, sides, directed, ids)
        elif bipartite is not False:
            sides = found_sides(graph, directed, expected=bool(bipartite))
        if bipartite and sides is None:
            cause = "is both a source and a target" if directed else "lies on a cycle of odd length"
            raise StillgraphError(
                f"the model is for bipartite graphs, but some node {cause}; correct the edges, or "
                "fit with bipartite=False"
            )
        rows = np.arange(graph.nodes).astype(str).astype(object)  # so no spelling of ids matters
        return Links.of(graph, directed, sides, pd.util.hash_array(rows))


def link_dataset(links: Links, of_links: list[Split], seed: int) -> tuple[Dataset, list[Split]]:
    """Its rows are the links, which `of_links` divide, and then each split's random non-links.

    A split sees only its training links. Each part that has links gains as many non-links as there
    are test links, so that the parts' scores compare.
    """
    if not all(len(split.test) for split in of_links):
        raise StillgraphError(
            "the split leaves no test link that is not an earlier link too; give more edges, or "
            "another split"
        )
    if not links.open_count:
        raise StillgraphError("every possible pair is linked, so there is nothing to predict")
    pairs, splits, count = [links.pairs], [], len(links)
    for number, split in enumerate(of_links):
        rng, for_train = (np.random.default_rng([seed, number, stream]) for stream in (1, 2))
        rows = split.parts
        for part, drawing in {"test": rng, "val": rng, "train": for_train}.items():
            if len(rows[part]):
                pairs.append(LinkPrediction.non_links(links, len(split.test), drawing))
                rows[part] = np.r_[rows[part], count + np.arange(pairs[-1].shape[1])]
                count += pairs[-1].shape[1]
        splits.append(Split(**rows, edges=split.train, rng=rng))
    labels = (np.arange(count) < len(links)).astype(np.float64)[:, None]
    return Dataset(PairGraph.of(links, np.hstack(pairs)), labels, problem=LINKS), splits
