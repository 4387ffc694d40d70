"""Node classification."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stillgraph.encoders import Encoder, GraphESN
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Classifier, check_classes, check_labels, inner_folds
from stillgraph.graph.validation import as_array, as_graph
from stillgraph.readout.ridge import check_penalties


class NodeClassifier(Classifier):
    """Label the nodes of one graph from those whose labels are known.

    Parameters
    ----------
    encoder : A node encoder, which is cloned. The default is `GraphESN(random_state=0)`.
    penalties : One ridge penalty, or several to choose from. They are per sample, as in the node
        paper: scikit-learn's `alpha` is the penalty times the number of training nodes.

    Attributes
    ----------
    encoder_, classes_, penalty_ : The fitted encoder, the classes seen and the chosen penalty.
    val_accuracy_ : The score that chose the penalty, or None if nothing was validated.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        penalties: float | Sequence[float] = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2),
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties

    def fit(self, data: Any, y: Any = None, *, train: Any = None, val: Any = None) -> Self:
        """Fit on the `train` nodes of a PyG `Data`, and choose the penalty on the `val` nodes.

        `y` defaults to `data.y`; other nodes' labels are not read. `train` and `val` are node
        numbers or boolean masks, and `train` defaults to every node outside `val`. Without `val`,
        five-fold cross-validation within `train` chooses the penalty.
        """
        penalties = check_penalties(self.penalties)
        encoder = self._fresh_encoder(GraphESN(random_state=0))
        graph = as_graph(data)
        labels = check_labels(getattr(data, "y", None) if y is None else y, graph.nodes, "node")
        val = np.arange(0) if val is None else _node_numbers(val, graph.nodes, "val")
        if train is None:
            train = np.setdiff1d(np.arange(graph.nodes), val)
        train = _node_numbers(train, graph.nodes, "train")
        if len(both := np.intersect1d(train, val)):
            raise StillgraphError(
                f"train and val share {len(both)} node(s), such as {both[0]}; keep them apart"
            )
        check_classes(labels[train], "training")
        check_classes(labels[val], "validation", least=0)

        states = encoder.fit_transform(graph)
        folds = [(train, val)] if len(val) else inner_folds(labels, train, len(penalties))
        self._fit_readout(states, labels, train, penalties, folds=folds, per_sample=True)
        self.encoder_ = encoder
        # Chaotic states do not survive even a change of rounding, so the fitted graph's scores are
        # kept and never computed again.
        self._fitted_graph = graph.fingerprint
        self._fitted_scores = self._readout.scores(states)[:, 0]
        return self

    def decision_function(self, data: Any) -> np.ndarray:
        """Scores, [nodes, classes]; for two classes [nodes], positive for the second."""
        return self._decision(self._scores(data))

    def predict(self, data: Any) -> np.ndarray:
        """One label for each node."""
        scores = self._scores(data)
        return self.classes_[scores.argmax(axis=1)]

    def score(self, data: Any, y: Any = None, *, nodes: Any = None) -> float:
        """The accuracy on `nodes` (numbers or a mask; by default all) against `y` or `data.y`."""
        predicted = self.predict(data)
        count = len(predicted)
        hits = predicted == check_labels(
            getattr(data, "y", None) if y is None else y, count, "node"
        )
        return float((hits if nodes is None else hits[_node_numbers(nodes, count, "nodes")]).mean())

    def _scores(self, data: Any) -> np.ndarray:
        check_is_fitted(self)
        graph = as_graph(data)
        if graph.fingerprint == self._fitted_graph:
            return self._fitted_scores.copy()
        states = self.encoder_.transform(graph)
        settings = self.encoder_.get_params()
        if settings.get("radius", 0) > 1 and settings.get("reservoir") != "none":
            warnings.warn(
                f"this is not the graph that was fitted, and at radius {settings['radius']} the "
                "states may be chaotic, so the predictions may be no better than chance; "
                "fit on this graph, or use a radius below 1",
                stacklevel=3,
            )
        return self._readout.scores(states)[:, 0]


def _node_numbers(nodes: Any, count: int, name: str) -> np.ndarray:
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
