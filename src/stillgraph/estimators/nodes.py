"""Node classification."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stillgraph.encoders import Encoder, GraphESN, Mixture
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Classifier, check_classes, check_labels, own_labels
from stillgraph.estimators.guard import FittedGraph, Guard, held_out_score, mean_degree
from stillgraph.estimators.matching import fingerprint_in_order, node_ids, signatures
from stillgraph.graph.validation import as_array, as_graph
from stillgraph.measures.sensitivity import CHAOTIC_ABOVE, nudged, sensitivity


class NodeClassifier(Classifier):
    """Label the nodes of one graph from those whose labels are known.

    Parameters
    ----------
    encoder : A node encoder, which is cloned. The default is `GraphESN(random_state=0)`.
        `"auto"` chooses a mixture of views, and with it the penalty, so `penalties` is not used.
    penalties : One ridge penalty, or several to choose from. They are per sample, as in the node
        paper: scikit-learn's `alpha` is the penalty times the number of training nodes.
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

    _per_sample = True

    def __init__(
        self,
        encoder: Encoder | str | None = None,
        *,
        penalties: float | Sequence[float] = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2),
        metric: str = "accuracy",
        class_weight: str | Mapping[Any, float] | None = None,
    ) -> None:
        self.encoder = encoder
        self.penalties = penalties
        self.metric = metric
        self.class_weight = class_weight

    def fit(self, data: Any, y: Any = None, *, train: Any = None, val: Any = None) -> Self:
        """Fit on the `train` nodes of a PyG `Data`, and choose the penalty on the `val` nodes.

        `y` defaults to `data.y`; other nodes' labels are not read. `train` and `val` are node
        numbers or boolean masks, and `train` defaults to every labelled node outside `val`.
        Without `val`, five-fold cross-validation within `train` chooses the penalty.
        """
        encoder = self._fresh_encoder(GraphESN(random_state=0))
        graph = as_graph(data)
        ids, (labels, labelled) = node_ids(data, graph.nodes), _labels(data, y, graph.nodes)
        val = np.arange(0) if val is None else _node_numbers(val, graph.nodes, "val")
        if train is None:
            train = np.setdiff1d(labelled, val)
        train = _node_numbers(train, graph.nodes, "train")
        if len(both := np.intersect1d(train, val)):
            raise StillgraphError(
                f"train and val share {len(both)} node(s), such as {both[0]}; keep them apart"
            )
        if len(blank := np.setdiff1d(np.union1d(train, val), labelled)):
            raise StillgraphError(f"node {blank[0]} has no label; leave it out of train and val")
        check_classes(labels[train], "training")
        check_classes(labels[val], "validation", least=0)

        states, codes = self._fit(encoder, graph, labels, train, val)
        self.encoding_ = getattr(data, "encoding", None)
        self._fitted = FittedGraph(
            fingerprint=fingerprint_in_order(graph, np.arange(graph.nodes)),
            ids=ids,
            signatures=signatures(graph),
            degree=mean_degree(graph),
            scores=self._path.scores(states)[:, 0],
            codes=codes,
            held_out=held_out_score(self._readout(encoder), states, codes, self.penalty_),
        )
        del states
        shaken = encoder.transform(nudged(graph, np.random.default_rng(0)))
        self.sensitivity_ = sensitivity(self._fitted.scores, self._path.scores(shaken)[:, 0])
        return self

    @property
    def carries_over_(self) -> bool:
        # Above radius 1, even states that ignore rounding may settle elsewhere on another graph.
        settings = self.encoder_.get_params()
        stable = settings.get("radius", 0) <= 1 or settings.get("reservoir") == "none"
        if isinstance(self.encoder_, Mixture):
            stable = self.encoder_.settles
        return bool(stable and self.sensitivity_ <= CHAOTIC_ABOVE)

    def score(self, data: Any, y: Any = None, *, nodes: Any = None) -> float:
        """The accuracy against `y` or `data.y`, on `nodes` or else on all that have a label."""
        predicted = self.predict(data)
        labels, labelled = _labels(data, y, len(predicted))
        rows = _node_numbers(labelled if nodes is None else nodes, len(labels), "nodes")
        return float((predicted == labels)[rows].mean())

    def _scores(self, data: Any) -> np.ndarray:
        check_is_fitted(self)
        self._check_encoding(data)
        graph = as_graph(data)
        readout = self._readout(self.encoder_)
        guard = Guard(self._fitted, self.encoder_, readout, self._path, self.carries_over_)
        return guard.scores(graph, node_ids(data, graph.nodes))


def _labels(data: Any, y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A label for each node, and the nodes whose label is known."""
    if y is not None and hasattr(data, "encoding") and np.array_equal(as_array(y), data.y):
        y = None  # its -1 is a blank, and not a class
    labels, known = own_labels(data) if y is None else (y, None)
    labels = check_labels(labels, count, "node")
    return labels, np.arange(count) if known is None else np.flatnonzero(known)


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
