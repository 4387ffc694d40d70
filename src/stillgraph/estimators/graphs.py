"""Estimators for whole graphs."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from stillgraph.calibration.outputs import ClassWeight
from stillgraph.calibration.thresholds import Threshold
from stillgraph.data.copies import copy_groups
from stillgraph.data.splits import Split
from stillgraph.encoders.gcn import RandomGCN
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import LabelEstimator
from stillgraph.estimators.labels import graph_labels
from stillgraph.estimators.problems import Classifier, Regressor
from stillgraph.estimators.subsets import untested_graphs
from stillgraph.graph.validation import DataLike, as_array, as_graphs, listed
from stillgraph.readout.base import Penalties
from stillgraph.tuning.final import Origin
from stillgraph.tuning.planning import PENALTIES


class GraphEstimator(LabelEstimator):
    level = "graph"
    _default_encoder = RandomGCN

    def fit(self, graphs: DataLike, y: ArrayLike | None = None) -> Self:
        """Choose the penalty by five-fold cross-validation, and fit on every labelled graph.

        Copies of a graph stay in one fold. A graph whose `test_mask` is one true value is left out.

        Parameters
        ----------
        graphs : sequence of Data or of NetworkX graphs
        y : array-like with a row for each graph, optional
            The default is each graph's own `y`. NaN and None mean no label, and for a classifier
            so does -1, unless all labels are -1 or +1.

        Returns
        -------
        self
        """
        encoder, graphs = self._fresh_encoder(), listed(graphs)
        checked, untested = as_graphs(graphs), untested_graphs(graphs)
        given = self._to_fit(
            graph_labels(graphs, y), untested if len(untested) < len(graphs) else None
        )
        if not len(known := np.intersect1d(self._label_rows(given)[1], untested)):
            raise StillgraphError(f"no graph has a label ({self._blanks}); label some")
        labels, outputs = self._learn_labels(given, Split(known))
        ids = [str(getattr(graphs[i], "graph_id", i)) for i in known]
        origin = Origin(graphs, ids, getattr(graphs[0], "encoding", None))
        inputs, rows = [checked[i] for i in known], np.arange(len(known))
        split = Split(rows, groups=copy_groups(inputs, rows))
        return self._fit(encoder, inputs, labels[known], split, outputs, origin)

    def score(
        self, graphs: DataLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Score the predictions against `y`, or against each labelled graph's own `y`.

        Returns
        -------
        float
            A classifier's accuracy, or a regressor's R² averaged over its targets. A row with
            several labels is right if all its known labels are.
        """
        graphs = listed(graphs)
        given = graph_labels(graphs, y)
        weights = None if sample_weight is None else as_array(sample_weight)
        return self._score_labelled(given, self._scores(graphs), None, weights)


class GraphClassifier(GraphEstimator, Classifier):
    """Label whole graphs.

    Labels of shape [rows, labels], which hold 0, 1, or NaN for a gap, make the problem multilabel.

    Parameters
    ----------
    encoder : Encoder or "auto", default=RandomGCN(random_state=0)
        It is cloned. "auto" chooses a mixture of views and its own penalty.
    penalties : float or sequence of float
        The ridge penalties to choose from. They are scikit-learn's `alpha`, as in
        the graph paper.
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
    sensitivity_ : float
        How far the scores move, against their spread, when the features change by a millionth.
        0.1 or more means chaos.
    carries_over_ : bool
        Whether the model may be used on new graphs.

    Examples
    --------
    >>> from stillgraph import GraphClassifier, RandomGCN, load_dataset
    >>> graphs = load_dataset("digits_pixels")
    >>> model = GraphClassifier(RandomGCN(32, random_state=0)).fit(graphs[:1000])
    >>> model.score(graphs[1000:]) > 0.8
    True
    """

    def __init__(
        self,
        encoder: TransformerMixin | str | None = None,
        *,
        penalties: Penalties = PENALTIES["graph"],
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


class GraphRegressor(GraphEstimator, Regressor):
    """Predict one or several numbers for each of many graphs.

    Parameters
    ----------
    encoder : Encoder or "auto", default=RandomGCN(random_state=0)
        It is cloned. "auto" chooses a mixture of views and its own penalty.
    penalties : float or sequence of float
        The ridge penalties to choose from. They are scikit-learn's `alpha`, as in
        the graph paper.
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
    sensitivity_ : float
        How far the scores move, against their spread, when the features change by a millionth.
        0.1 or more means chaos.
    carries_over_ : bool
        Whether the model may be used on new graphs.

    Examples
    --------
    >>> from stillgraph import GraphRegressor, RandomGCN, load_dataset
    >>> graphs = load_dataset("digits_pixels")
    >>> ink = [graph.x[:, 0].mean() for graph in graphs]
    >>> model = GraphRegressor(RandomGCN(32, random_state=0)).fit(graphs[:1000], ink[:1000])
    >>> model.score(graphs[1000:], ink[1000:]) > 0.9
    True
    """

    def __init__(
        self,
        encoder: TransformerMixin | str | None = None,
        *,
        penalties: Penalties = PENALTIES["graph"],
        metric: str = "rmse",
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
