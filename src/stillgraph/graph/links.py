"""A graph as link prediction sees it: each link once, and which pairs could be linked."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from stillgraph.errors import StillgraphError
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.appended import appended
from stillgraph.graph.interactions import Interactions
from stillgraph.graph.structure import Graph, Matrix, digest


@dataclass(frozen=True, eq=False)
class Links:
    """In a directed bipartite graph, every link runs from side 0 to side 1."""

    x: Matrix
    pairs: np.ndarray  # [2, links], distinct and without loops; an undirected link is listed once
    weights: np.ndarray | None
    directed: bool
    sides: np.ndarray | None  # of a bipartite graph: 0, 1, or -1 if it is unknown
    seeds: np.ndarray  # a uint64 for each node, from which its random numbers are made
    non_links: np.ndarray | None = None  # [2, pairs] that are known to have none, and are not open
    interactions: Interactions | None = None  # that the links came from, if those tell more
    # The graph that this one adds to. It then has the nodes of both, but lists only what is new.
    earlier: "Links | None" = None

    @classmethod
    def of(
        cls, graph: Graph, directed: bool, sides: np.ndarray | None, seeds: np.ndarray
    ) -> "Links":
        matrix = adjacency(graph, "out" if directed else "undirected").sorted_indices().tocoo()
        kept = matrix.row != matrix.col if directed else matrix.row < matrix.col
        pairs = np.array(matrix.coords, np.int64)[:, kept]
        weighted = graph.weights is not None and not _are_labels(graph.weights)
        weights = matrix.data[kept] if weighted else None
        non_links = None if graph.weights is None else graph.edges[:, graph.weights == 0]
        return cls(graph.compact_x, pairs, weights, directed, sides, seeds, non_links)

    def own_rows(self, rows: Interactions) -> np.ndarray:
        """A mask of those that are about its links or non-links, and mirror no other row."""
        kept = rows.denied | self.contains(rows.pairs)
        if self.directed or rows.times is None:
            return kept
        events = pd.MultiIndex.from_arrays([self.codes(rows.pairs), rows.times])
        forward = rows.pairs[0] < rows.pairs[1]
        return kept & (forward | ~events.isin(events[forward]))

    def with_rows(self, rows: Interactions) -> "Links":
        """With the interactions that its links came from."""
        if not (kept := self.own_rows(rows)).all():
            rows = rows.only(kept)
        if self.sides is not None and not self.directed:
            backwards = self.sides[rows.pairs[0]] == 1
            rows = replace(rows, pairs=np.where(backwards, rows.pairs[::-1], rows.pairs))
        links = replace(self, interactions=rows)
        if links.made_by(None).all():
            return links
        if rows.times is not None:
            raise StillgraphError(
                "some edges were added after the graph was read, and so have no time; add them to "
                "the table, and read it again"
            )
        return self

    def followed_by(self, x: np.ndarray, sides: np.ndarray | None, rows: Interactions) -> "Links":
        """With further nodes and interactions, at a cost that no earlier interaction adds to.
        `x` holds the new nodes' features, and `sides` is for all nodes."""
        met = rows.pairs[:, ~rows.denied]
        links = Links(
            appended(self.x, x if isinstance(self.x, np.ndarray) else sp.csr_array(x)),
            np.unique(met if self.directed else np.sort(met, axis=0), axis=1),
            None,
            self.directed,
            sides,
            np.r_[self.seeds, row_seeds(self.nodes + np.arange(len(x)))],
            rows.pairs[:, rows.denied],
        )
        return replace(links.with_rows(rows), earlier=self)

    @property
    def nodes(self) -> int:
        return self.x.shape[0]

    def __len__(self) -> int:
        return self.pairs.shape[1]

    @cached_property
    def fingerprint(self) -> str:
        graph = Graph(self.x, self.pairs, self.weights).fingerprint
        known = [own for own in (self.sides, self.non_links) if own is not None]
        graph += "" if self.interactions is None else self.interactions.fingerprint
        return digest(np.array(graph.encode()), self.seeds.view(np.int64), *known)

    def only(self, kept: np.ndarray) -> "Links":
        """The same nodes with these links, given by their numbers or as a mask."""
        weights = None if self.weights is None else self.weights[kept]
        rows = self.interactions
        if rows is not None:
            chosen = np.zeros(len(self), bool)
            chosen[kept] = True
            rows = rows.only(rows.denied | chosen[self.link_of_row])
        return replace(self, pairs=self.pairs[:, kept], weights=weights, interactions=rows)

    @cached_property
    def rows(self) -> Interactions:
        """Its interactions. Without any, each link is one."""
        if self.interactions is not None:
            return self.interactions
        return Interactions(self.pairs, np.zeros(len(self), bool), weights=self.weights)

    @cached_property
    def link_of_row(self) -> np.ndarray:
        """The number of each row's link, or -1 for a row that denies one."""
        return np.where(self.rows.denied, -1, self.numbers(self.rows.pairs))

    def made_by(self, rows: np.ndarray | None) -> np.ndarray:
        """A mask of the links that these `rows` make, or for None all rows."""
        made = np.zeros(len(self) + 1, bool)
        made[self.link_of_row if rows is None else self.link_of_row[rows]] = True
        return made[:-1]

    def among(self, rows: np.ndarray | None) -> "Links":
        """The graph that these `rows` alone make. Nothing of the others remains in it."""
        if rows is None:
            return self
        if self.interactions is None:
            return self.only(rows)
        own, made, weights = self.interactions.only(rows), self.made_by(rows), self.weights
        if weights is not None:
            shares = np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights
            kept, whole = (
                np.bincount(self.link_of_row[part] + 1, shares[part], len(self) + 1)[1:]
                for part in (rows, slice(None))
            )
            # A link that is listed in both directions has the weight of one of them.
            weights = (kept * (weights / whole))[made]
        return replace(
            self,
            pairs=self.pairs[:, made],
            weights=weights,
            non_links=own.pairs[:, own.denied],
            interactions=own,
        )

    def with_reverses(self, numbers: np.ndarray) -> np.ndarray:
        """The sorted numbers of these links, and of those that run the other way."""
        both_ways = np.hstack([self.pairs[:, numbers], self.pairs[::-1, numbers]])
        return np.flatnonzero(np.isin(self.codes(self.pairs), self.codes(both_ways)))

    @cached_property
    def outgoing(self) -> sp.csr_array:
        """Row u holds the weights of the links from u. Undirected links run both ways."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        matrix = sp.csr_array((weights, tuple(self.pairs)), shape=(self.nodes,) * 2)
        return matrix if self.directed else matrix + matrix.T

    @cached_property
    def either_way(self) -> sp.csr_array:
        return self.outgoing.maximum(self.outgoing.T) if self.directed else self.outgoing

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.either_way.indptr)

    @cached_property
    def sources(self) -> np.ndarray:
        """The nodes at which a link is known to be able to start."""
        if self.sides is None:
            return np.arange(self.nodes)
        return np.flatnonzero(self.sides == 0 if self.directed else self.sides >= 0)

    def targets(self, side: int) -> np.ndarray:
        """The nodes at which a link from this side may end. None of them has an unknown side."""
        if self.sides is None:
            return np.arange(self.nodes)
        return np.flatnonzero(self.sides == (0 if side == 1 else 1))

    def side_of(self, nodes: np.ndarray) -> np.ndarray:
        """A node whose side is unknown is given links as one of side 0 is."""
        return np.zeros(len(nodes), int) if self.sides is None else np.maximum(self.sides[nodes], 0)

    def contains(self, pairs: np.ndarray) -> np.ndarray:
        found = places(self._codes, self.codes(pairs)) >= 0
        return found if self.earlier is None else found | self.earlier.contains(pairs)

    def met_before(self, pairs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Whether each pair had met before its time."""
        numbers = self.numbers(pairs)
        found = numbers >= 0
        found[found] = self.first_times[numbers[found]] < times[found]
        return found if self.earlier is None else found | self.earlier.met_before(pairs, times)

    @cached_property
    def first_times(self) -> np.ndarray:
        """When each link first met."""
        assert self.rows.times is not None
        found = np.full(len(self) + 1, np.inf)  # the last entry takes the rows that deny a link
        np.minimum.at(found, self.link_of_row, self.rows.times)
        return found[:-1]

    @cached_property
    def latest(self) -> float:
        """The time of the last interaction, or minus infinity."""
        assert self.rows.times is not None
        return float(
            self.rows.times.max(initial=-np.inf if self.earlier is None else self.earlier.latest)
        )

    def numbers(self, pairs: np.ndarray) -> np.ndarray:
        """The number of each pair's link, or -1."""
        return self._order[places(self._codes, self.codes(pairs))]

    def rules_out(self, pairs: np.ndarray) -> np.ndarray:
        """Whether each pair is a loop, or is known to be at odds with the sides."""
        if self.sides is None:
            return pairs[0] == pairs[1]
        start, end = self.sides[pairs]
        backwards = self.directed & ((start == 1) | (end == 0))
        return (pairs[0] == pairs[1]) | ((start == end) & (start >= 0)) | backwards

    def is_open(self, pairs: np.ndarray) -> np.ndarray:
        """Whether each pair could be linked, and is neither linked nor denied yet."""
        return self.allows(pairs) & ~self.contains(pairs) & ~self.denies(pairs)

    def denies(self, pairs: np.ndarray) -> np.ndarray:
        found = np.zeros(pairs.shape[1], bool)
        if self.non_links is not None:
            found = places(self._codes_of_non_links, self.codes(pairs)) >= 0
        return found if self.earlier is None else found | self.earlier.denies(pairs)

    def allows(self, pairs: np.ndarray) -> np.ndarray:
        """Whether each pair could be linked, and ends at one of the `targets`."""
        possible = ~self.rules_out(pairs)
        if self.sides is None:
            return possible
        return possible & (self.sides[pairs[1]] == 1 - self.side_of(pairs[0]))

    @property
    def open_count(self) -> int:
        """How many pairs have no link, between nodes whose sides are known."""
        if self.sides is not None:
            placed = int((self.sides[self.pairs] >= 0).all(axis=0).sum())
            return len(self.targets(0)) * len(self.targets(1)) - placed
        return self.nodes * (self.nodes - 1) // (1 if self.directed else 2) - len(self)

    def codes(self, pairs: np.ndarray) -> np.ndarray:
        """A number for each pair, which ignores its order unless the graph is directed."""
        start, end = pairs if self.directed else (np.minimum(*pairs), np.maximum(*pairs))
        return (start.astype(np.int64) << 32) + end

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.sort(self.codes(self.pairs))

    @cached_property
    def _order(self) -> np.ndarray:
        """Its last entry answers for the place -1."""
        return np.r_[self.codes(self.pairs).argsort(kind="stable"), -1]

    @cached_property
    def _codes_of_non_links(self) -> np.ndarray:
        assert self.non_links is not None
        return np.sort(self.codes(self.non_links))


@dataclass(frozen=True, eq=False, kw_only=True)
class PairGraph(Graph):
    """A graph whose edges are its links, and whose rows are pairs of nodes."""

    links: Links
    pairs: np.ndarray  # [2, rows]
    times: np.ndarray | None = None  # as of which the rows are scored

    @classmethod
    def of(cls, links: Links, pairs: np.ndarray, times: np.ndarray | None = None) -> "PairGraph":
        return cls(links.x, links.pairs, links.weights, links=links, pairs=pairs, times=times)

    def only(self, edges: np.ndarray | None) -> "PairGraph":
        """The same rows with these of the links' `rows`, or for None with all."""
        return self if edges is None else self.of(self.links.among(edges), self.pairs, self.times)

    @cached_property
    def fingerprint(self) -> str:
        return digest(np.array(self.links.fingerprint.encode()), self.pairs)


def row_seeds(rows: np.ndarray) -> np.ndarray:
    """The seeds of the nodes in these rows, so that no spelling of ids matters."""
    return pd.util.hash_array(rows.astype(str).astype(object))


def places(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each wanted value's place in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    found = np.minimum(ordered.searchsorted(wanted), len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)


def _are_labels(weights: np.ndarray) -> bool:
    """Zeros and ones say which pairs are links, and nothing about their strength."""
    return bool((weights == 0).any() and np.isin(weights, (0, 1)).all())


def is_symmetric(graph: Graph) -> bool:
    pattern = adjacency(graph, "out").astype(bool)
    return not (pattern != pattern.T).nnz
