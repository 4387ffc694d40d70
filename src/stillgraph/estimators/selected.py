"""An estimator that is fitted as a study fitted its model on one split."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.labels import typed
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.estimators.base import Estimator
from stillgraph.estimators.loading import AnyEstimator, estimator_for
from stillgraph.estimators.nodes import NodeEstimator
from stillgraph.evaluation.trial import recorded_metrics, run_trial, visible_labels
from stillgraph.evaluation.validation import Labelled
from stillgraph.graph.structure import Graph
from stillgraph.models.trained.model import Trained
from stillgraph.models.untrained import Encoded, Untrained
from stillgraph.readout.kernel import KernelRidge
from stillgraph.readout.ridge import Ridge, RidgePath


def fit_selected(
    model: Untrained | Trained, dataset: Dataset, split: Split, metric: str, reading: Reading | None
) -> AnyEstimator:
    """`model` has one penalty. `reading` gives the columns, ids and names of a user's files."""
    level, task = "node" if dataset.starts is None else "graph", dataset.task
    estimator = estimator_for(level, task.problem)(metric=metric)
    estimator._set_outputs(task.problem, _output_names(dataset, reading))
    estimator.encoding_ = reading.encoding if reading else None
    data = Labelled(dataset.inputs, visible_labels(dataset.labels, [split], task), task)
    if isinstance(model, Trained):
        encoded = _fit_network(estimator, model, data, split)
    else:
        encoded = _fit_readout(estimator, model, data, split)
    estimator.set_params(encoder=clone(encoded.encoder), penalties=estimator.penalty_)
    ids = reading.ids if reading else None
    estimator._remember(encoded, data.inputs, data.labels, split.train, ids)
    if isinstance(estimator, NodeEstimator) and isinstance(graph := dataset.inputs, Graph):
        estimator._keep(graph, reading.inputs() if reading else graph)
    return estimator


def _fit_readout(estimator: Estimator, model: Untrained, data: Labelled, split: Split) -> Encoded:
    encoded = estimator._fit_model(model, data, split)
    if isinstance(mixture := encoded.encoder, Mixture):
        if len(split.train) <= mixture.landmarks:
            estimator._path = _exact_readout(encoded, data, np.sort(split.train))
    elif model.per_sample != (estimator.level == "node"):  # the level fixes a penalty's unit
        estimator.penalty_ *= len(split.train) if model.per_sample else 1 / len(split.train)
        estimator._path = replace(estimator._path, penalties=(estimator.penalty_,))
    return encoded


def _fit_network(estimator: Estimator, model: Trained, data: Labelled, split: Split) -> Encoded:
    """A network's features are its final scores, so its readout is the identity."""
    task, trial = data.task, run_trial(model, data.inputs, data.labels, [split], data.task)
    (fitted,), outputs = trial.fit.splits, task.outputs
    scores = [
        float(trial.by_split("val", metric)[0, 0])
        for metric in recorded_metrics(task, task.metric(estimator.metric))
    ]
    estimator.val_score_, estimator.evaluation_ = scores[0], None
    estimator.val_accuracy_ = scores[-1] if task.problem == "classification" else None
    estimator.encoder_, estimator.penalty_ = fitted.network, 1.0
    estimator._path = RidgePath((1.0,), np.eye(outputs)[:, None], np.zeros((1, outputs)))
    estimator._calibrate(data.labels[split.val], fitted.scores(split.val)[:, 0])
    return Encoded(fitted.network, fitted.scores(np.arange(len(data.labels)))[:, 0], Ridge((1.0,)))


def _output_names(dataset: Dataset, reading: Reading | None) -> np.ndarray:
    """A benchmark's classes stay numbers, as `load_dataset` gives them."""
    if dataset.problem != "classification":
        return np.array(dataset.names or range(dataset.task.outputs))
    if reading is None:
        return np.arange(dataset.task.outputs)
    return np.array(
        typed(list(dataset.names)) if reading.encoding.options.typed_labels else dataset.names
    )


def _exact_readout(encoded: Encoded, data: Labelled, landmarks: np.ndarray) -> RidgePath:
    """Kernel ridge as a study solves it, without the error that the landmarks' jitter brings.

    A row's features f and its kernel k with the landmarks satisfy k = L f, where L is the mixture's
    Cholesky factor. So the duals d give the scores k·d = f·(Lᵀ d).
    """
    factor, readout = encoded.encoder.state()["factor"], encoded.readout
    gram, targets = (
        encoded.features[landmarks] @ factor.T,
        data.task.targets(data.labels[landmarks]),
    )
    (path,) = KernelRidge(readout.penalties, readout.prior_shift).fit(
        gram, targets, [np.arange(len(landmarks))]
    )
    weights = np.tensordot(factor.T, path.duals.astype(np.float64), axes=1)
    return RidgePath(readout.penalties, weights, path.intercept)
