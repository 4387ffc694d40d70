"""Graph classification."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stillgraph.encoders import Encoder, RandomGCN
from stillgraph.estimators.base import Classifier, check_classes, check_labels, inner_folds
from stillgraph.graph.validation import as_array, as_graphs, listed
from stillgraph.readout.ridge import check_penalties


class GraphClassifier(Classifier):
    """Label whole graphs.

    Parameters
    ----------
    encoder : A graph encoder, which is cloned. The default is `RandomGCN(random_state=0)`.
    penalties : One ridge penalty, or several for five-fold cross-validation to choose from. They
        are scikit-learn's `alpha`, as in the graph paper.

    Attributes
    ----------
    encoder_, classes_, penalty_ : The fitted encoder, the classes seen and the chosen penalty.
    val_accuracy_ : The score that chose the penalty, or None if there was no choice.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        penalties: float | Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5),
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties

    def fit(self, graphs: Any, y: Any = None) -> Self:
        """Fit on a sequence of PyG `Data`. `y` defaults to each graph's own `y`."""
        penalties = check_penalties(self.penalties)
        encoder = self._fresh_encoder(RandomGCN(random_state=0))
        graphs = listed(graphs)
        checked = as_graphs(graphs)
        labels = _labels(graphs, y)
        check_classes(labels, "training")
        rows = np.arange(len(labels))
        folds = inner_folds(labels, rows, len(penalties))
        features = encoder.fit_transform(checked)
        self._fit_readout(features, labels, rows, penalties, folds=folds, per_sample=False)
        self.encoder_ = encoder
        return self

    def decision_function(self, graphs: Any) -> np.ndarray:
        """Scores, [graphs, classes]; for two classes [graphs], positive for the second."""
        check_is_fitted(self)
        return self._decision(self._readout.scores(self.encoder_.transform(graphs))[:, 0])

    def predict(self, graphs: Any) -> np.ndarray:
        """One label for each graph."""
        check_is_fitted(self)
        return self._readout.predict(self.encoder_.transform(graphs))[:, 0]

    def score(self, graphs: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy against `y`, or against each graph's own `y`."""
        graphs = listed(graphs)
        return float(super().score(graphs, _labels(graphs, y), sample_weight))


def _labels(graphs: list[Any], y: Any) -> np.ndarray:
    if y is None and all(getattr(graph, "y", None) is not None for graph in graphs):
        y = np.concatenate([as_array(graph.y).ravel() for graph in graphs])
    return check_labels(y, len(graphs), "graph")
