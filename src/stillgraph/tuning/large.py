"""What `fit` does with hop means. Every readout is streamed, so no embedding is ever held."""

import logging
from dataclasses import dataclass
from typing import cast

import numpy as np
from sklearn.base import clone

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.estimators.nodes import NodeEstimator
from stillgraph.evaluation.trial import by_penalty, visible_labels
from stillgraph.graph.structure import Graph
from stillgraph.models.untrained import Encoded
from stillgraph.readout.base import check_penalties
from stillgraph.readout.ridge import RidgePath
from stillgraph.resources import require_memory

log = logging.getLogger(__name__)

_MOST_HELD = 50_000  # rows that validate
_SCORE_BYTES = 32  # for each node and output: its target, two scores and a working copy
_PENALTIES = check_penalties(10.0 ** np.arange(-7, 3))


@dataclass(frozen=True)
class Tried:
    """An encoder with its best penalty."""

    encoded: Encoded
    path: RidgePath  # fitted on the training and validation rows together
    merit: float
    labels: np.ndarray  # of the held-out rows
    held_out: np.ndarray  # their scores

    def scores(self) -> np.ndarray:
        return self.path.scores(self.encoded.features)[:, 0]


class HopSearch:
    """`model` has the task and the metric, and `adopt` makes it the best model that was found."""

    def __init__(self, model: NodeEstimator, dataset: Dataset, split: Split, seed: int) -> None:
        self.model, self.labels = model, dataset.labels
        self.whole = np.sort(np.r_[split.train, split.val])
        task, rng = model._task, np.random.default_rng(seed)
        self.metric = task.metric(model.metric)
        require_memory(
            _SCORE_BYTES * len(self.labels) * task.outputs,
            f"scoring {len(self.labels):,} nodes for {task.outputs:,} outputs",
            "use fewer nodes or outputs, or a machine with more memory",
        )
        if len(split.val):
            self.train, self.held = split.train, np.sort(rng.permutation(split.val)[:_MOST_HELD])
        else:
            dealt = task.shuffled(self.labels, split.train, rng)
            held = np.arange(len(dealt)) % max(5, -(-len(dealt) // _MOST_HELD)) == 1
            self.train, self.held = np.sort(dealt[~held]), np.sort(dealt[held])

    def merit(self, score: float | None) -> float:
        return -np.inf if score is None else float(self.metric.merit(score))

    def best(self, encoder: HopMeans, graph: Graph) -> Tried:
        """With its random layer or without it."""
        if encoder.hops:
            log.info("Taking the means of the features over %d hops", encoder.hops)
        parts, tried = encoder.rows(graph, fit=True).parts, []
        for units in dict.fromkeys([0, encoder.units]):
            own = clone(encoder).set_params(units=units)
            own.load_state(encoder.state())
            features = own.on(parts)
            blind = "" if encoder.hops else ", without the edges"
            log.info("Fitting a readout on %d columns%s", features.shape[1], blind)
            readout = self.model._model(own, _PENALTIES).readout
            tried.append(self._try(Encoded(own, cast(np.ndarray, features), readout)))
        return max(tried, key=lambda each: each.merit)

    def adopt(self, tried: Tried) -> NodeEstimator:
        model, encoder, penalty = self.model, tried.encoded.encoder, tried.path.penalties[0]
        model.set_params(encoder=clone(encoder), penalties=penalty)
        model.encoder_, model._path, model.penalty_ = encoder, tried.path, penalty
        model.evaluation_, model.sensitivity_ = None, 0.0  # the refit measures it
        model._note_validation(tried.labels, tried.held_out)
        model._calibrate(tried.labels, tried.held_out)
        return model

    def _try(self, encoded: Encoded) -> Tried:
        task, metric, labels = self.model._task, self.metric, self.labels[self.held]
        partial, whole = _paths(self.model, encoded, self.labels, [self.train, self.whole])
        scores = partial.scores(encoded.features, self.held)
        values = by_penalty(task, metric, labels, scores)
        best = int(metric.best(values))
        merit = self.merit(values[best])
        return Tried(encoded, whole.only(best), merit, labels, scores[:, best].copy())


def refit_hops(best: NodeEstimator, reading: Reading) -> NodeEstimator:
    """As `fit` would, but it keeps the search's calibration and the reading's adjacency."""
    model, dataset = clone(best), reading.dataset
    for name in ("val_score_", "val_accuracy_", "penalty_", "_calibration"):
        setattr(model, name, getattr(best, name))
    model._set_outputs(dataset.problem, best._names)
    model.encoder_, model.encoding_ = clone(best.encoder), reading.encoding
    features = model.encoder_.rows(graph := dataset.whole, fit=True)
    readout = model._model(model.encoder_, model.penalty_).readout
    held = [Encoded(model.encoder_, features, readout)]
    (model._path,) = _paths(model, held[0], dataset.labels, [train := dataset.labelled])
    del features  # so that `_remember` can free them
    model._remember(held.pop(), graph, dataset.labels, train, reading.ids)
    model._keep(graph, reading.inputs())
    return model


def _paths(
    model: NodeEstimator, encoded: Encoded, labels: np.ndarray, trains: list[np.ndarray]
) -> list[RidgePath]:
    """The last set of rows holds the others."""
    task = model._task
    targets = task.targets(visible_labels(labels, [Split(trains[-1])], task))
    weights = [task.sample_weight(targets[train]) for train in trains]
    return encoded.readout.fit(encoded.features, targets, trains, weights)
