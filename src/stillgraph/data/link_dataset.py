"""From a graph to its links, and from those to a dataset whose rows are pairs."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from stillgraph.data.dataset import Dataset
from stillgraph.data.link_arrays import ATTRIBUTES, interactions_of, shaped_like_data
from stillgraph.data.link_division import STREAM, Division, Pairs
from stillgraph.data.link_negatives import random_negatives
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.links import Links, PairGraph, is_symmetric, row_seeds
from stillgraph.graph.sides import ATTRIBUTE, check_sides, declared_sides, found_sides
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike, as_graph, node_ids
from stillgraph.tasks.links import LINKS

log = logging.getLogger(__name__)

if TYPE_CHECKING:  # a model's fingerprint leaves the readers out
    from stillgraph.data.own.encoding import Encoding

# Of a part with more links than this, a sample is compared with random pairs.
_MOST_ROWS = {"test": 50_000, "val": 50_000, "train": 5000}


@dataclass(frozen=True, eq=False)
class LinkInput:
    """A graph as it was given, without the summaries of edge columns, which give links away."""

    graph: Graph
    encoding: "Encoding | None"
    ids: list[str] | None
    declared_sides: np.ndarray | None
    interactions: Interactions | None

    @classmethod
    def of(cls, data: GraphLike, times: ArrayLike | None = None) -> "LinkInput":
        """`times` are those of the edges."""
        data = shaped_like_data(data)
        graph = as_graph(data, also_read=[ATTRIBUTE, *ATTRIBUTES])
        encoding = getattr(data, "encoding", None)
        if encoding and encoding.summaries:
            log.warning(
                "The edge columns are not used, since their summaries would reveal hidden links"
            )
            graph = encoding.of_node_columns(graph)
            encoding = replace(encoding, edge_columns=(), summaries=())
        ids, sides = node_ids(data, graph.nodes), declared_sides(data, graph.nodes)
        listed = None if ids is None else list(ids)
        return cls(graph, encoding, listed, sides, interactions_of(data, graph, times))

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
        links = Links.of(graph, directed, sides, row_seeds(np.arange(graph.nodes)))
        return links if self.interactions is None else links.with_rows(self.interactions)


@dataclass(frozen=True, kw_only=True)
class LinkSplit(Split):
    """Each part's rows are its links and then random pairs. The test rows see the `edges`."""

    division: Division
    links: dict[str, int]  # how many of each part's rows are links


def link_dataset(links: Links, of_rows: list[Split], seed: int) -> tuple[Dataset, list[LinkSplit]]:
    """`of_rows` divide the links' `rows`.

    In a stream each event gains one random target. Otherwise each part that has links gains as many
    non-links as there are test links, so that the parts' scores compare.
    """
    blocks, labels, splits = list[Pairs](), list[float](), []
    for number, split in enumerate(of_rows):
        rng, for_train, sampling = (np.random.default_rng([seed, number, n]) for n in (1, 2, 3))
        division, rows = Division.of(links, split), {}
        if division.kind != STREAM and not links.open_count:
            raise StillgraphError("every possible pair is linked, so there is nothing to predict")
        cases = {part: division.cases(part).sample(n, sampling) for part, n in _MOST_ROWS.items()}
        if not len(cases["test"]):
            raise StillgraphError(
                "the split leaves no test link that is not an earlier link too; give more edges, "
                "or another split"
            )
        _note_repeats(division)
        for part, drawing in {"test": rng, "val": rng, "train": for_train}.items():
            own, first = cases[part], len(labels)
            if len(own):
                others = random_negatives(division, part, own, len(cases["test"]), drawing)
                blocks += [own, others]
                labels += [1.0] * len(own) + [0.0] * len(others)
            rows[part] = np.arange(first, len(labels))
        counts, edges = {part: len(own) for part, own in cases.items()}, division.seen("test")
        splits.append(LinkSplit(**rows, edges=edges, rng=rng, division=division, links=counts))
    joined = Pairs.joined(blocks)
    graph = PairGraph.of(links, joined.ends, joined.times)
    return Dataset(graph, np.array(labels)[:, None], problem=LINKS), splits


def _note_repeats(division: Division) -> None:
    if division.kind == STREAM:
        return
    links, rows = division.links, division.rows
    listed = links.made_by(rows.val).sum() + links.made_by(rows.test).sum()
    if repeats := listed - len(division.cases("val")) - len(division.cases("test")):
        log.warning(
            "%d held-out link(s) are left out, as earlier parts have them or their reverses",
            repeats,
        )
