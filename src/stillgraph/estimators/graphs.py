"""Graph classification."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from stillgraph.encoders import Encoder, RandomGCN
from stillgraph.estimators.base import Classifier, check_classes, check_labels, own_labels
from stillgraph.graph.validation import as_array, as_graphs, listed
from stillgraph.measures.sensitivity import CHAOTIC_ABOVE, nudged, sensitivity

_PROBED = 200  # graphs, for the sensitivity


class GraphClassifier(Classifier):
    """Label whole graphs.

    Parameters
    ----------
    encoder : A graph encoder, which is cloned. The default is `RandomGCN(random_state=0)`.
        `"auto"` chooses a mixture of views, and with it the penalty, so `penalties` is not used.
    penalties : One ridge penalty, or several for five-fold cross-validation to choose from. They
        are scikit-learn's `alpha`, as in the graph paper.
    metric : What chooses the penalty: `accuracy`, `balanced_accuracy`, `macro_f1` or `roc_auc`.
    class_weight : `balanced`, or a weight for each label, as in scikit-learn.

    Attributes
    ----------
    encoder_, classes_, penalty_ : The fitted encoder, the classes seen and the chosen penalty.
    val_score_, val_accuracy_ : The metric and the accuracy at that penalty, or None if nothing was
        validated.
    sensitivity_ : How far the scores move, against their spread, when the features change by a
        millionth. 0.1 or more means chaos.
    carries_over_ : Whether the model may be used on new graphs.
    """

    _per_sample = False

    def __init__(
        self,
        encoder: Encoder | str | None = None,
        *,
        penalties: float | Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5),
        metric: str = "accuracy",
        class_weight: str | Mapping[Any, float] | None = None,
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
        self.class_weight = class_weight

    def fit(self, graphs: Any, y: Any = None) -> Self:
        """Fit on a sequence of PyG `Data`. `y` defaults to each graph's own `y`."""
        encoder = self._fresh_encoder(RandomGCN(random_state=0))
        graphs = listed(graphs)
        checked = as_graphs(graphs)
        labels, known = _labels(graphs, y)
        labels, checked = labels[known], [checked[i] for i in known]
        check_classes(labels, "training")
        rows = np.arange(len(labels))
        features, _ = self._fit(encoder, checked, labels, rows, rows[:0])
        self.encoding_ = getattr(graphs[0], "encoding", None)

        rng = np.random.default_rng(0)
        probed = rng.permutation(rows)[:_PROBED]
        shaken = encoder.transform([nudged(checked[i], rng) for i in probed])
        self.sensitivity_ = sensitivity(
            *(self._path.scores(f)[:, 0] for f in (features[probed], shaken))
        )
        return self

    @property
    def carries_over_(self) -> bool:
        return self.sensitivity_ <= 10 * CHAOTIC_ABOVE  # a sign that flips moves a PPV by a step

    def score(self, graphs: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy against `y`, or against each labelled graph's own `y`."""
        graphs = listed(graphs)
        labels, known = _labels(graphs, y)
        weights = None if sample_weight is None else as_array(sample_weight)[known]
        return float(
            accuracy_score(labels[known], self.predict(graphs)[known], sample_weight=weights)
        )

    def _scores(self, data: Any) -> np.ndarray:
        check_is_fitted(self)
        graphs = listed(data)
        for graph in {id(getattr(graph, "encoding", None)): graph for graph in graphs}.values():
            self._check_encoding(graph)
        return self._path.scores(self.encoder_.transform(graphs))[:, 0]


def _labels(graphs: list[Any], y: Any) -> tuple[np.ndarray, np.ndarray]:
    """A label for each graph, and the graphs whose label is known."""
    known = np.arange(len(graphs))
    if y is None:
        own = [own_labels(graph, whole=True) for graph in graphs]
        if all(label is not None for label, _ in own):
            y = np.concatenate([as_array(label).ravel() for label, _ in own])
            known = np.flatnonzero([given is None or bool(given.all()) for _, given in own])
    return check_labels(y, len(graphs), "graph"), known
