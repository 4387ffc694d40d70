"""Estimators for the nodes of one graph."""

import json
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from stillgraph.calibration.thresholds import Threshold
from stillgraph.data.splits import Split
from stillgraph.drift.changes import FittedGraph
from stillgraph.drift.guard import Guard
from stillgraph.drift.matching import fingerprint_in_order, node_ids, signatures
from stillgraph.drift.profile import Profile, mean_degree
from stillgraph.drift.refitting import held_out_score
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.base import StreamingEncoder
from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.outside import features_of
from stillgraph.estimators.base import Estimator
from stillgraph.estimators.labels import node_labels
from stillgraph.estimators.problems import Classifier, ClassWeight, Regressor
from stillgraph.estimators.subsets import node_numbers, node_split, warn_of_unused_masks
from stillgraph.evaluation.trial import visible_labels
from stillgraph.evaluation.validation import Labelled
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.graph.validation import GraphLike, as_graph
from stillgraph.measures.sensitivity import CHAOTIC_ABOVE, nudged, sensitivity
from stillgraph.models.untrained import Encoded
from stillgraph.persistence.signature import request_form
from stillgraph.persistence.stored_graph import StoredGraph
from stillgraph.readout.base import Penalties

_PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2)
_MOST_KEPT, _MOST_NUDGED = 2_000_000, 50_000  # nodes
_MOST_LISTED = 100_000  # ids in `model.json`; more go among the arrays


class NodeEstimator(Estimator):
    level = "node"
    _default_encoder = GraphESN
    _kept: StoredGraph | None = None  # for serving; models of the first release have none

    def fit(
        self,
        data: GraphLike,
        y: ArrayLike | None = None,
        *,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
    ) -> Self:
        """Fit on the `train` nodes, and choose the penalty on the `val` nodes.

        Parameters
        ----------
        data : Data, NetworkX graph or SciPy sparse matrix
        y : array-like with a row for each node, default=data.y
            Only the labels of `train` and `val` are used. NaN and None mean no label, and for a
            classifier so does -1, unless all labels are -1 or +1.
        train, val : node numbers, or a mask of booleans or of 0 and 1, optional
            `train` defaults to every labelled node outside `val`. Without `val`, five-fold
            cross-validation within `train` chooses the penalty.

        Returns
        -------
        self
        """
        encoder, graph = self._fresh_encoder(), as_graph(data)
        ids, given = node_ids(data, graph.nodes), node_labels(data, y, graph.nodes)
        held = np.arange(0) if val is None else node_numbers(val, graph.nodes, "val")
        named = None if train is None else node_numbers(train, graph.nodes, "train")
        given = self._to_fit(given, None if named is None else np.union1d(named, held))
        split = node_split(named, held, self._label_rows(given)[1], self._blanks)
        if train is None:
            warn_of_unused_masks(data, split.train, graph.nodes)
        labels = self._learn_labels(given, split)
        self.encoding_ = getattr(data, "encoding", None)
        self._remember(self._fit(encoder, graph, labels, split), graph, labels, split.train, ids)
        self._keep(graph, data)
        return self

    def _keep(self, graph: Graph, data: GraphLike) -> None:
        """For requests that send only what is new. `data` is what the graph was made from."""
        small = graph.nodes <= _MOST_KEPT
        self._kept, ids = StoredGraph.of(graph, data) if small else None, self._fitted.ids
        self._request = request_form([graph], (ids[0] if ids else "0") if self._kept else None)

    def _remember(
        self,
        encoded: Encoded,
        inputs: Inputs,
        labels: np.ndarray,
        train: np.ndarray,
        ids: list[str] | None,
    ) -> None:
        graph, task = cast(Graph, inputs), self._task
        trained = visible_labels(labels, [Split(train)], task)
        scores = self._path.scores(encoded.features)[:, 0]
        held_out = held_out_score(encoded, Labelled(graph, trained, task))
        del encoded
        self._fitted = FittedGraph(
            fingerprint=fingerprint_in_order(graph, np.arange(graph.nodes)),
            ids=ids,
            signatures=signatures(graph),
            degree=mean_degree(graph),
            scores=scores,
            labels=trained,
            held_out=held_out,
            profile=Profile.of(graph),
        )
        if isinstance(self.encoder_, StreamingEncoder) and graph.nodes > _MOST_NUDGED:
            graph = _leading(graph, _MOST_NUDGED)  # with no recurrence, a part tells as much
            scores = self._unguarded_scores(graph)
        shaken = features_of(self.encoder_, nudged(graph, np.random.default_rng(0)))
        units = task.units(scores)
        self.sensitivity_ = sensitivity(scores / units, self._path.scores(shaken)[:, 0] / units)

    @property
    def carries_over_(self) -> bool:
        stable = getattr(self.encoder_, "carries_over", True)
        return bool(stable and self.sensitivity_ <= CHAOTIC_ABOVE)

    def score(
        self, data: GraphLike, y: ArrayLike | None = None, *, nodes: ArrayLike | None = None
    ) -> float:
        """Score the predictions against `y` or `data.y`, on those of `nodes` that have a label.

        `nodes` holds node numbers or is a mask, and defaults to all nodes.

        Returns
        -------
        float
            A classifier's accuracy or a regressor's R². With several columns of labels it is the
            mean over the columns, each without its gaps.
        """
        scores = self._scores(data)
        rows = None if nodes is None else node_numbers(nodes, len(scores), "nodes")
        return self._score_labelled(node_labels(data, y, len(scores)), scores, rows)

    def _scores(self, data: GraphLike) -> np.ndarray:
        check_is_fitted(self)
        graph = self._as_fitted(data, as_graph(data))
        model = self._model(self.encoder_, self.penalty_)
        fitted = (self._path, self.carries_over_, self._stack)
        guard = Guard(self._fitted, model, self._task, self._names, *fitted)
        return guard.scores(graph, node_ids(data, graph.nodes))

    def _stored(self) -> tuple[Json, Arrays]:
        (content, arrays), profile = super()._stored(), self._fitted.profile
        remembered = [(k, v) for k, v in vars(self._fitted).items() if k != "profile"]
        arrays |= prefixed("profile", profile.arrays()) if profile else {}
        arrays |= prefixed("kept", self._kept.arrays()) if self._kept else {}
        arrays |= {f"graph.{k}": v for k, v in remembered if isinstance(v, np.ndarray)}
        content["graph"] = {k: v for k, v in remembered if not isinstance(v, np.ndarray)}
        if len(self._fitted.ids or ()) > _MOST_LISTED:
            text = json.dumps(content["graph"].pop("ids"), separators=(",", ":"))
            arrays["graph.ids"] = np.frombuffer(text.encode(), np.uint8)
        return content, arrays

    def _restore(self, content: Json, arrays: Arrays) -> None:
        super()._restore(content, arrays)
        profile = Profile.restore(stored) if (stored := under("profile", arrays)) else None
        remembered = content["graph"] | under("graph", arrays)
        if isinstance(remembered["ids"], np.ndarray):
            remembered["ids"] = json.loads(remembered["ids"].tobytes())
        self._fitted = FittedGraph(**remembered, profile=profile)
        self._kept = StoredGraph.restore(under("kept", arrays))


def _leading(graph: Graph, nodes: int) -> Graph:
    """The first nodes, with the edges among them."""
    inside = (graph.edges < nodes).all(axis=0)
    weights = None if graph.weights is None else graph.weights[inside]
    return Graph(graph.x[:nodes], graph.edges[:, inside], weights)


class NodeClassifier(NodeEstimator, Classifier):
    """Label the nodes of one graph, from those whose labels are known.

    Labels of shape [rows, labels], which hold 0, 1, or NaN for a gap, make the problem multilabel.

    Parameters
    ----------
    encoder : Encoder or "auto", default=GraphESN(random_state=0)
        It is cloned. "auto" chooses a mixture of views and its own penalty.
    penalties : float or sequence of float
        The ridge penalties to choose from. They are per sample, as in the node paper:
        scikit-learn's `alpha` is the penalty times the number of training nodes.
    metric : str, default="accuracy"
        What chooses the penalty: `accuracy`, `balanced_accuracy`, `macro_f1`, `roc_auc` or
        `average_precision`.
    class_weight : "balanced" or dict, optional
        As in scikit-learn. A multilabel problem takes none.
    threshold : str or float, optional
        For two classes, the probability from which the second is predicted. Give it as a number,
        or have it chosen on held-out rows: for the best `f1`, `macro_f1`, `balanced_accuracy` or
        `accuracy`, or to reach a share, as in "precision=0.9" or "recall=0.8".

    Attributes
    ----------
    encoder_ : Encoder
        The fitted encoder.
    penalty_ : float
        The chosen penalty.
    classes_ : ndarray
        The classes of the training rows, or the names of a multilabel problem's columns.
    threshold_ : float or None
        The probability that `threshold` led to.
    val_score_, val_accuracy_ : float or None
        The metric, and for classes the accuracy, at that penalty; None if nothing was validated.
    parts_ : dict
        For "auto", the metric on held-out nodes of each part that it tried, and of their `blend`.
    sensitivity_ : float
        How far the scores move, against their spread, when the features change by a millionth.
        0.1 or more means chaos.
    carries_over_ : bool
        Whether the model may be used on new graphs.

    Examples
    --------
    >>> from stillgraph import GraphESN, NodeClassifier, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> model = NodeClassifier(GraphESN(128, random_state=0)).fit(data, train=range(1000))
    >>> model.score(data, nodes=range(1000, 1797)) > 0.85
    True
    """

    def __init__(
        self,
        encoder: TransformerMixin | str | None = None,
        *,
        penalties: Penalties = _PENALTIES,
        metric: str = "accuracy",
        class_weight: ClassWeight = None,
        threshold: Threshold = None,
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
        self.class_weight = class_weight
        self.threshold = threshold


class NodeRegressor(NodeEstimator, Regressor):
    """Predict one or several numbers for each node of a graph.

    Parameters
    ----------
    encoder : Encoder or "auto", default=GraphESN(random_state=0)
        It is cloned. "auto" chooses a mixture of views and its own penalty.
    penalties : float or sequence of float
        The ridge penalties to choose from. They are per sample, as in the node paper:
        scikit-learn's `alpha` is the penalty times the number of training nodes.
    metric : str, default="rmse"
        What chooses the penalty: `rmse`, `mae` or `r2`.

    Attributes
    ----------
    encoder_ : Encoder
        The fitted encoder.
    penalty_ : float
        The chosen penalty.
    targets_ : ndarray
        The targets' names, or else their numbers.
    val_score_ : float or None
        The metric at that penalty; None if nothing was validated.
    parts_ : dict
        For "auto", the metric on held-out nodes of each part that it tried, and of their `blend`.
    sensitivity_ : float
        How far the scores move, against their spread, when the features change by a millionth.
        0.1 or more means chaos.
    carries_over_ : bool
        Whether the model may be used on new graphs.

    Examples
    --------
    >>> from stillgraph import GraphESN, NodeRegressor, load_dataset
    >>> data = load_dataset("digits_knn")
    >>> ink = data.x.sum(dim=1)
    >>> model = NodeRegressor(GraphESN(128, random_state=0)).fit(data, ink, train=range(1000))
    >>> model.score(data, ink, nodes=range(1000, 1797)) > 0.9
    True
    """

    def __init__(
        self,
        encoder: TransformerMixin | str | None = None,
        *,
        penalties: Penalties = _PENALTIES,
        metric: str = "rmse",
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
