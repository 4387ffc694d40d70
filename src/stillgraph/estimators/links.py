"""The estimator that predicts links."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from stillgraph.checks import check_flag, check_integer
from stillgraph.data.own.encoding import Encoding
from stillgraph.drift.matching import node_ids
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links, is_symmetric
from stillgraph.graph.sides import ATTRIBUTE, check_sides, declared_sides, found_sides
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import GraphLike, as_array, as_graph
from stillgraph.models.links.content import Content
from stillgraph.models.links.describing import Description
from stillgraph.models.links.ranker import ROUNDS, Ranker
from stillgraph.models.links.shortlist import default_length, top_k
from stillgraph.persistence import saving
from stillgraph.persistence.signature import request_form
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.readout.trees import Trees

log = logging.getLogger(__name__)

_FITTED = ("directed_", "bipartite_", "weighted_", "n_features_in_", "evaluation_")


class LinkPredictor(BaseEstimator):
    """Score pairs of nodes by how likely a link between them is, and recommend new links.

    A pair is described without training: by degrees, shared neighbours, short walks, and the
    cosines of diffused features and diffused noise. Boosted trees then learn to tell links from
    other pairs. Each link is described by a graph that lacks it, as a future link will be.

    Parameters
    ----------
    directed : bool, optional
        By default a graph is directed, unless every edge is listed in both directions.
    bipartite : bool, optional
        Whether links only join one side, such as users, to another, such as items. By default the
        edges decide. A node attribute `bipartite` of 0 and 1 declares the sides.
    rounds : int
        The number of trees.
    random_state : int, RandomState or None

    Attributes
    ----------
    directed_, bipartite_, weighted_ : bool
    evaluation_ : dict or None
        The held-out scores, if `stillgraph fit` made the model.

    Examples
    --------
    >>> import networkx as nx
    >>> from stillgraph import LinkPredictor
    >>> graph = nx.ring_of_cliques(12, 6)
    >>> graph.remove_edge(2, 3)
    >>> model = LinkPredictor().fit(graph)
    >>> same_clique, far_apart = model.decision_function(graph, [[2, 2], [3, 40]])
    >>> bool(same_clique > far_apart)
    True
    >>> targets, scores = model.top_k(graph, 1, nodes=[2])
    >>> targets.tolist()
    [[3]]
    """

    level: ClassVar[str] = "link"
    problem: ClassVar[str] = "links"
    encoding_: Encoding | None
    evaluation_: Json | None

    def __init__(
        self,
        *,
        directed: bool | None = None,
        bipartite: bool | None = None,
        rounds: int = ROUNDS,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.directed = directed
        self.bipartite = bipartite
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, data: GraphLike, y: None = None) -> Self:
        """Learn from all the edges of a graph. Its labels and self-loops are not read.

        Parameters
        ----------
        data : Data, NetworkX graph or sparse adjacency matrix
        y : None
            The edges are the targets.

        Returns
        -------
        self
        """
        if y is not None:
            raise StillgraphError("a LinkPredictor learns from the graph's edges; pass no y")
        return self._fit_links(self._read_first(data))

    def decision_function(self, data: GraphLike, pairs: ArrayLike) -> np.ndarray:
        """Score pairs that the graph does not link.

        Parameters
        ----------
        data : Data, NetworkX graph or sparse adjacency matrix
            The fitted graph, or any other with the same features. It may have new nodes.
        pairs : array of shape [2, k]
            Row numbers of sources and of targets, as in `edge_index`.

        Returns
        -------
        ndarray of shape [k]
            The logarithm of how many times likelier a link is than between two random nodes. A
            pair that can have none, a node with itself or two nodes of one side, gets -inf.
        """
        described = self._described(data)
        links, pairs = described.links, as_array(pairs)
        if pairs.ndim != 2 or len(pairs) != 2:
            raise StillgraphError(
                f"pairs has shape {list(pairs.shape)}; give row numbers as [2, pairs], as in "
                "edge_index"
            )
        pairs = _row_numbers("pairs", pairs, links.nodes)
        return np.where(links.rules_out(pairs), -np.inf, self._ranker.scores(described, pairs))

    def top_k(
        self,
        data: GraphLike,
        k: int = 10,
        nodes: ArrayLike | None = None,
        *,
        candidates: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each node's likeliest new links. None leads to a present neighbour, or to itself.

        Parameters
        ----------
        data : Data, NetworkX graph or sparse adjacency matrix
        k : int
        nodes : array of row numbers or boolean mask, optional
            The sources. By default, all nodes.
        candidates : int, optional
            About how many targets are shortlisted and scored for each source. By default that is
            all on graphs of up to 1,000 nodes, and falls to 100 on large ones.

        Returns
        -------
        targets, scores : ndarrays of shape [sources, k]
            Row numbers and their `decision_function`, best first. Where a node has fewer than k
            possible targets, its rows end in -1 and NaN.
        """
        check_integer("k", k)
        if candidates is not None:
            check_integer("candidates", candidates, least=4 * k)
        described = self._described(data)
        links = described.links
        length = candidates or default_length(links.nodes, k)
        if nodes is not None:
            return top_k(self._ranker, described, _sources(nodes, links.nodes), k, length)
        targets, scores = np.full((links.nodes, k), -1), np.full((links.nodes, k), np.nan)
        found = top_k(self._ranker, described, links.sources, k, length)
        targets[links.sources], scores[links.sources] = found
        return targets, scores

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a folder, for `stillgraph.load` or `mlflow.pyfunc`."""
        check_is_fitted(self)
        saving.write_model(Path(path), *self._stored())

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_last": None}

    def _read_first(self, data: GraphLike) -> Links:
        """Settle what kind of graph this model is for."""
        check_integer("rounds", self.rounds)
        for name in ("directed", "bipartite"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))
        graph, encoding = _graph_and_encoding(data)
        directed = not is_symmetric(graph) if self.directed is None else self.directed
        links = _links(data, graph, directed, self.bipartite)
        self.encoding_, self.n_features_in_ = encoding, graph.features
        self.directed_, self.bipartite_ = directed, links.sides is not None
        self.weighted_ = links.weights is not None
        # For requests that send only what is new.
        self._kept, self._sides = StoredGraph.of(graph, None), declared_sides(data, graph.nodes)
        self._node_ids = ids = node_ids(data, graph.nodes)
        target = graph.edges[1, 0] if graph.edges.size else 0
        name = ids[target] if ids else str(target)
        if encoding and encoding.task == self.level and encoding.names:
            name = name.removeprefix(f"{encoding.names[1]}:")
        self._request = request_form([graph], name)
        return links

    def _fit_links(self, links: Links) -> Self:
        seed = check_random_state(self.random_state).randint(2**31)
        self._ranker = Ranker.fit(links, self.rounds, np.random.default_rng(seed))
        self._last: Description | None = None
        self.evaluation_ = None
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ranker")

    def _read(self, data: GraphLike) -> Links:
        check_is_fitted(self)
        graph, encoding = _graph_and_encoding(data)
        if encoding and self.encoding_ and not self.encoding_.gives_the_features_of(encoding):
            raise StillgraphError(
                "these tables were scaled or encoded unlike the fitted ones; "
                "read them with read_graph(..., like=model)"
            )
        if graph.features != self.n_features_in_:
            raise StillgraphError(
                f"the graph has {graph.features} feature(s), but the model was fitted on "
                f"{self.n_features_in_}; give the same ones"
            )
        links = _links(data, graph, self.directed_, self.bipartite_)
        if links.weights is not None and not self.weighted_:
            raise StillgraphError("the model's edges had no weights; remove these, or fit again")
        if self.weighted_ and links.weights is None:  # weights that are all 1 are read as none
            return replace(links, weights=np.ones(len(links)))
        return links

    def _described(self, data: GraphLike) -> Description:
        """The last graph's description is kept, so that further questions about it are cheap."""
        links, last = self._read(data), self._last
        if last is None or last.links.fingerprint != links.fingerprint:
            last = self._last = self._ranker.describe(links)
        return last

    def _stored(self) -> tuple[Json, Arrays]:
        content = {
            "task": self.level,
            "problem": self.problem,
            "params": self.get_params(),
            "encoding": self.encoding_ and asdict(self.encoding_),
            **{name: getattr(self, name) for name in _FITTED},
            "request": self._request,
            "ids": self._node_ids,
        }
        ranker = self._ranker
        arrays = prefixed("content", vars(ranker.content)) | prefixed("trees", vars(ranker.trees))
        arrays |= prefixed("kept", self._kept.arrays()) if self._kept else {}
        return content, arrays | ({} if self._sides is None else {"sides": self._sides})

    @classmethod
    def _restored(cls, content: Json, arrays: Arrays) -> Self:
        model = cls(**content["params"])
        model.encoding_ = content["encoding"] and Encoding.from_json(content["encoding"])
        for name in _FITTED:
            setattr(model, name, content[name])
        model._request, model._node_ids = content["request"], content["ids"]
        model._kept, model._sides = StoredGraph.restore(under("kept", arrays)), arrays.get("sides")
        trees = Trees(**under("trees", arrays))
        model._ranker, model._last = Ranker(Content(**under("content", arrays)), trees), None
        return model


def _graph_and_encoding(data: GraphLike) -> tuple[Graph, Encoding | None]:
    """Without the features that summarise edge columns, which would give hidden links away."""
    graph, encoding = as_graph(data, also_read=[ATTRIBUTE]), getattr(data, "encoding", None)
    if encoding is None or not encoding.summaries:
        return graph, encoding
    log.warning("The edge columns are not used, since their summaries would reveal hidden links")
    return encoding.of_node_columns(graph), replace(encoding, edge_columns=(), summaries=())


def _links(data: GraphLike, graph: Graph, directed: bool, bipartite: bool | None) -> Links:
    ids = node_ids(data, graph.nodes) or list(map(str, range(graph.nodes)))
    sides = None if bipartite is False else declared_sides(data, graph.nodes)
    if sides is not None:
        check_sides(graph, sides, directed, ids)
    elif bipartite is not False:
        sides = found_sides(graph, directed, expected=bool(bipartite))
    if bipartite and sides is None:
        cause = "is both a source and a target" if directed else "lies on a cycle of odd length"
        raise StillgraphError(
            f"the model is for bipartite graphs, but some node {cause}; correct the edges, or fit "
            "with bipartite=False"
        )
    return Links.of(graph, directed, sides, pd.util.hash_array(np.array(ids, object)))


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
