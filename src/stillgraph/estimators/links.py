"""The estimator that predicts links."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stillgraph import migrations
from stillgraph.data.link_dataset import LinkInput
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Estimator
from stillgraph.files import Json
from stillgraph.graph.validation import GraphLike
from stillgraph.models.links.model import LinkBoosting
from stillgraph.persistence.link_model import LinkModel
from stillgraph.tuning.links import fit_link_model


class LinkPredictor(Estimator):
    """Score pairs of nodes by how likely a link between them is, and recommend new links.

    A pair is described without training: by degrees, shared neighbours, short walks, and the
    cosines of diffused features and diffused noise. Boosted trees then learn to tell links from
    other pairs. Each link is described by a graph that lacks it, as a future link will be.
    Events with times are described by what came before them, and users and items by closed-form
    item models. If a simple baseline is clearly better on links that are set aside, it is used.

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

    level = LinkModel.level
    _fitted: LinkModel

    def __init__(
        self,
        *,
        directed: bool | None = None,
        bipartite: bool | None = None,
        rounds: int = LinkBoosting.rounds,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.directed = directed
        self.bipartite = bipartite
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, data: GraphLike, y: None = None, *, times: ArrayLike | None = None) -> Self:
        """Learn from all the edges of a graph. Its labels and self-loops are not read.

        An edge of weight 0 is no link, and `top_k` never recommends it.

        Parameters
        ----------
        data : Data, TemporalData, NetworkX graph or sparse adjacency matrix
        y : None
            The edges are the targets.
        times : array of numbers or dates, optional
            One for each edge. By default they are the graph's `time` or `t`, if it has one.

        Returns
        -------
        self
        """
        if y is not None:
            raise StillgraphError("a LinkPredictor learns from the graph's edges; pass no y")
        model, given = LinkBoosting(**self.get_params()), LinkInput.of(data, times)
        self.model_ = fit_link_model(model, given, given.links(self.directed, self.bipartite))
        return self

    def decision_function(
        self, data: GraphLike, pairs: ArrayLike, *, times: ArrayLike | None = None
    ) -> np.ndarray:
        """Score pairs by how likely each is to be linked next.

        Parameters
        ----------
        data : Data, NetworkX graph or sparse adjacency matrix
            The fitted graph, or any other with the same features. It may have new nodes.
        pairs : array of shape [2, k]
            Row numbers of sources and of targets, as in `edge_index`.
        times : one time, or an array of shape [k], optional
            A pair then sees only the edges from before its time. By default it sees all.

        Returns
        -------
        ndarray of shape [k]
            A likelier link has a higher score, which is no probability. A
            pair that can have none, a node with itself or two nodes of one side, gets -inf.
        """
        model = self._fitted
        moments = model.times_of(times, np.shape(pairs)[-1], "pair")
        return model.scores_of(model.scorer(data), pairs, moments)

    def top_k(
        self,
        data: GraphLike,
        k: int = 10,
        nodes: ArrayLike | None = None,
        *,
        candidates: int | None = None,
        times: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each node's likeliest next links.

        None leads to a present neighbour, unless pairs met again in the fitted stream.

        Parameters
        ----------
        data : Data, NetworkX graph or sparse adjacency matrix
        k : int
        nodes : array of row numbers or boolean mask, optional
            The sources. By default, all nodes.
        candidates : int, optional
            About how many targets are shortlisted and scored for each source. By default that is
            all on graphs of up to 1,000 nodes, and falls to 100 or 200 on large ones.
        times : one time, or an array with one for each source, optional
            A list then rests only on the edges from before its time.

        Returns
        -------
        targets, scores : ndarrays of shape [sources, k]
            Row numbers and their `decision_function`, best first. Where a node has fewer than k
            possible targets, its rows end in -1 and NaN.
        """
        return self._fitted.top_k(self._fitted.scorer(data), k, nodes, candidates, times)

    def __setstate__(self, state: Json) -> None:
        super().__setstate__(migrations.pickled_link_predictor(type(self), state, LinkModel))

    @property
    def directed_(self) -> bool:
        return self._fitted.directed

    @property
    def bipartite_(self) -> bool:
        return self._fitted.bipartite

    @property
    def weighted_(self) -> bool:
        return self._fitted.weighted

    @property
    def n_features_in_(self) -> int:
        return self._fitted.features
