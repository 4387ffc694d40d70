"""Estimators for the nodes of one graph."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from stillgraph.data.splits import Split
from stillgraph.encoders.arrays import Arrays, under
from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.outside import features_of
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Estimator
from stillgraph.estimators.guard import FittedGraph, Guard, held_out_score, mean_degree
from stillgraph.estimators.labels import node_labels
from stillgraph.estimators.matching import fingerprint_in_order, node_ids, signatures
from stillgraph.estimators.problems import Classifier, ClassWeight, Regressor
from stillgraph.evaluation.trial import visible_labels
from stillgraph.evaluation.validation import Labelled
from stillgraph.files import Json
from stillgraph.graph.validation import GraphLike, as_array, as_graph
from stillgraph.measures.sensitivity import CHAOTIC_ABOVE, nudged, sensitivity
from stillgraph.readout.base import Penalties

_PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2)


class NodeEstimator(Estimator):
    level = "node"
    _default_encoder = GraphESN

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
            Only the labels of `train` and `val` are used.
        train, val : node numbers or boolean mask, optional
            `train` defaults to every labelled node outside `val`. Without `val`, five-fold
            cross-validation within `train` chooses the penalty.

        Returns
        -------
        self
        """
        encoder, graph = self._fresh_encoder(), as_graph(data)
        ids, given = node_ids(data, graph.nodes), node_labels(data, y, graph.nodes)
        split = _split(train, val, self._label_rows(given)[1], graph.nodes)
        labels = self._learn_labels(given, split)
        encoded, task = self._fit(encoder, graph, labels, split), self._task
        trained = visible_labels(labels, [Split(split.train)], task)
        self.encoding_ = getattr(data, "encoding", None)
        self._fitted = FittedGraph(
            fingerprint=fingerprint_in_order(graph, np.arange(graph.nodes)),
            ids=ids,
            signatures=signatures(graph),
            degree=mean_degree(graph),
            scores=self._path.scores(encoded.features)[:, 0],
            labels=trained,
            held_out=held_out_score(encoded, Labelled(graph, trained, task)),
        )
        del encoded
        shaken = features_of(self.encoder_, nudged(graph, np.random.default_rng(0)))
        scores, units = self._fitted.scores, task.units(self._fitted.scores)
        self.sensitivity_ = sensitivity(scores / units, self._path.scores(shaken)[:, 0] / units)
        return self

    @property
    def carries_over_(self) -> bool:
        stable = getattr(self.encoder_, "carries_over", True)
        return bool(stable and self.sensitivity_ <= CHAOTIC_ABOVE)

    def score(
        self, data: GraphLike, y: ArrayLike | None = None, *, nodes: ArrayLike | None = None
    ) -> float:
        """Score the predictions against `y` or `data.y`, on `nodes` or on all that have a label.

        Returns
        -------
        float
            A classifier's accuracy or a regressor's R². With several columns of labels it is the
            mean over the columns, each without its gaps.
        """
        scores = self._scores(data)
        given = node_labels(data, y, len(scores))
        rows = self._label_rows(given)[1] if nodes is None else nodes
        return self._score(given, _node_numbers(rows, len(scores), "nodes"), scores)

    def _scores(self, data: GraphLike) -> np.ndarray:
        check_is_fitted(self)
        self._check_encoding(data)
        graph, model = as_graph(data), self._model(self.encoder_, self.penalty_)
        guard = Guard(self._fitted, model, self._task, self._path, self.carries_over_)
        return guard.scores(graph, node_ids(data, graph.nodes))

    def _stored(self) -> tuple[Json, Arrays]:
        (content, arrays), remembered = super()._stored(), vars(self._fitted).items()
        arrays |= {f"graph.{k}": v for k, v in remembered if isinstance(v, np.ndarray)}
        content["graph"] = {k: v for k, v in remembered if not isinstance(v, np.ndarray)}
        return content, arrays

    def _restore(self, content: Json, arrays: Arrays) -> None:
        super()._restore(content, arrays)
        self._fitted = FittedGraph(**content["graph"] | under("graph", arrays))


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

    Attributes
    ----------
    encoder_ : Encoder
        The fitted encoder.
    penalty_ : float
        The chosen penalty.
    classes_ : ndarray
        The classes of the training rows, or the names of a multilabel problem's columns.
    val_score_, val_accuracy_ : float or None
        The metric, and for classes the accuracy, at that penalty; None if nothing was validated.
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
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
        self.class_weight = class_weight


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


def _split(
    train: ArrayLike | None, val: ArrayLike | None, labelled: np.ndarray, count: int
) -> Split:
    val = np.arange(0) if val is None else _node_numbers(val, count, "val")
    train = _node_numbers(np.setdiff1d(labelled, val) if train is None else train, count, "train")
    if len(both := np.intersect1d(train, val)):
        raise StillgraphError(
            f"train and val share {len(both)} node(s), such as {both[0]}; keep them apart"
        )
    if len(blank := np.setdiff1d(np.union1d(train, val), labelled)):
        raise StillgraphError(f"node {blank[0]} has no label; leave it out of train and val")
    return Split(train, val)


def _node_numbers(nodes: ArrayLike, count: int, name: str) -> np.ndarray:
    chosen = as_array(nodes)
    if chosen.ndim != 1:
        raise StillgraphError(
            f"{name} has shape {list(chosen.shape)}; give a list of nodes or one mask, "
            "such as data.train_mask[:, 0]"
        )
    # torch's older masks are uint8, and would otherwise read as the nodes 0 and 1.
    if chosen.dtype == bool or (
        chosen.dtype == np.uint8 and len(chosen) == count and chosen.max() < 2
    ):
        if len(chosen) != count:
            raise StillgraphError(f"the mask {name} has {len(chosen)} entries for {count} nodes")
        chosen = np.flatnonzero(chosen)
    if not len(chosen):
        raise StillgraphError(f"{name} holds no node; give at least one")
    if chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= count:
        raise StillgraphError(
            f"{name} must be a boolean mask or node numbers from 0 to {count - 1}"
        )
    return np.unique(chosen)
