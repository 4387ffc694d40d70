"""Estimators for the nodes of one graph."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from stillgraph.calibration.outputs import ClassWeight
from stillgraph.calibration.thresholds import Threshold
from stillgraph.data.copies import copy_groups
from stillgraph.encoders.esn import GraphESN
from stillgraph.estimators.base import LabelEstimator
from stillgraph.estimators.labels import node_labels
from stillgraph.estimators.problems import Classifier, Regressor
from stillgraph.estimators.subsets import node_numbers, node_split, own_nodes
from stillgraph.graph.validation import GraphLike, as_graph, node_ids
from stillgraph.readout.base import Penalties
from stillgraph.tuning.final import Origin
from stillgraph.tuning.planning import PENALTIES


class NodeEstimator(LabelEstimator):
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
            Only the labels of `train` and `val` are used. NaN and None mean no label, and for a
            classifier so does -1, unless all labels are -1 or +1.
        train, val : node numbers, or a mask of booleans or of 0 and 1, optional
            Without `train`, the graph's `train_mask` and `val_mask` are used, or their first
            columns; with no `train_mask`, all labelled nodes outside `val` and `test_mask` train.
            Without `val`, five-fold cross-validation within `train` chooses the penalty, and
            keeps copies of a node's features in one fold.

        Returns
        -------
        self
        """
        encoder, graph = self._fresh_encoder(), as_graph(data)
        ids, given = node_ids(data, graph.nodes), node_labels(data, y, graph.nodes)
        held = None if val is None else node_numbers(val, graph.nodes, "val")
        if train is None:
            named, held = own_nodes(data, held, graph.nodes)
        else:
            named = node_numbers(train, graph.nodes, "train")
            held = np.arange(0) if held is None else held
        used = np.union1d(named, held)
        given = self._to_fit(given, None if train is None and len(used) == graph.nodes else used)
        labelled = self._label_rows(given)[1]
        named = np.intersect1d(named, labelled) if train is None else named
        held = np.intersect1d(held, labelled) if val is None else held
        split = node_split(named, held, labelled, self._blanks)
        split = replace(split, groups=copy_groups(graph, split.train))
        labels, outputs = self._learn_labels(given, split)
        origin = Origin(data, ids, getattr(data, "encoding", None))
        return self._fit(encoder, graph, labels, split, outputs, origin)

    def score(
        self, data: GraphLike, y: ArrayLike | None = None, *, nodes: ArrayLike | None = None
    ) -> float:
        """Score the predictions against `y` or `data.y`, on those of `nodes` that have a label.

        `nodes` holds node numbers or is a mask, and defaults to all nodes.

        Returns
        -------
        float
            A classifier's accuracy, or a regressor's R² averaged over its targets. A row with
            several labels is right if all its known labels are.
        """
        scores = self._scores(data)
        rows = None if nodes is None else node_numbers(nodes, len(scores), "nodes")
        given = node_labels(data, y, len(scores), self.encoding_)
        return self._score_labelled(given, scores, rows)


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
    metric : str or function, default="accuracy"
        What chooses the penalty: `accuracy`, `balanced_accuracy`, `macro_f1`, `roc_auc` or
        `average_precision`.
    class_weight : "balanced" or dict, optional
        As in scikit-learn. A multilabel problem takes none.
    threshold : str or float, optional
        For two classes, the probability from which the positive is predicted. Give a number,
        or have it chosen on held-out rows: for the best `f1`, `macro_f1`, `balanced_accuracy` or
        `accuracy`, or to reach a share, as in "precision=0.9" or "recall=0.8".
    positive : class, optional
        Of two classes, the one that is sought: by default 1 or True, and else the rarer one.

    Attributes
    ----------
    encoder_ : Encoder
        The fitted encoder.
    penalty_ : float
        The chosen penalty.
    classes_ : ndarray
        The classes of the training rows, or the names of a multilabel problem's columns.
    positive_ : class or None
        Of two classes, the positive one.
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
        penalties: Penalties = PENALTIES["node"],
        metric: str = "accuracy",
        class_weight: ClassWeight = None,
        threshold: Threshold = None,
        positive: str | float | None = None,
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
        self.class_weight = class_weight
        self.threshold = threshold
        self.positive = positive


class NodeRegressor(NodeEstimator, Regressor):
    """Predict one or several numbers for each node of a graph.

    Parameters
    ----------
    encoder : Encoder or "auto", default=GraphESN(random_state=0)
        It is cloned. "auto" chooses a mixture of views and its own penalty.
    penalties : float or sequence of float
        The ridge penalties to choose from. They are per sample, as in the node paper:
        scikit-learn's `alpha` is the penalty times the number of training nodes.
    metric : str or function, default="rmse"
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
        penalties: Penalties = PENALTIES["node"],
        metric: str = "rmse",
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
