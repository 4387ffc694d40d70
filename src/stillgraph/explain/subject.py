"""The model as it really predicted on some data, and the training rows that it can point to."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from stillgraph.drift.changes import Changes, FittedGraph
from stillgraph.drift.matching import node_ids
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.outside import features_of
from stillgraph.encoders.views.grams import Grams
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import Estimator
from stillgraph.evaluation.validation import Labelled
from stillgraph.explain.scoring import Scorer
from stillgraph.explain.training import FittedGraphs, TrainingRows
from stillgraph.graph.structure import Graph
from stillgraph.graph.validation import DataLike, as_graph, as_graphs, listed
from stillgraph.models.trained.network import TrainedNetwork
from stillgraph.models.untrained import Encoded

_SAME_BELOW, _OTHER_ABOVE = 0.005, 0.1  # the mean gap between two tables of scores, in deviations


@dataclass(frozen=True)
class Subject:
    scorer: Scorer
    ids: np.ndarray  # of the rows
    labels: np.ndarray | None  # the nodes' training labels, as the task takes them
    features: np.ndarray | None  # of the rows, if there are `training` rows
    training: TrainingRows | None
    centres: np.ndarray | None = None  # of the training graphs' features


def subject_of(model: Estimator, data: DataLike, scores: np.ndarray) -> Subject:
    """`scores` are the model's on the data, after its guard against changed graphs."""
    return _of_nodes(model, data, scores) if model.level == "node" else _of_graphs(model, data)


def _of_graphs(model: Estimator, data: DataLike) -> Subject:
    given = listed(data)
    graphs = list(map(model._as_fitted, given, as_graphs(given)))
    ids = np.array([getattr(graph, "graph_id", row) for row, graph in enumerate(given)], object)
    scorer = Scorer(model.encoder_, model._path, None, graphs, np.arange(0))
    fitted: FittedGraphs | None = vars(model).get("_trained_on")
    if fitted is None or not fitted.ids:
        return Subject(scorer, ids, None, None, None, fitted.centres if fitted else None)
    # A landmark's features are its row of the kernel's Cholesky factor.
    training = TrainingRows(np.array(fitted.ids), fitted.labels, model.encoder_._factor)
    features = features_of(model.encoder_, graphs)
    return Subject(scorer, ids, None, features, training, fitted.centres)


def _of_nodes(model: Estimator, data: DataLike, scores: np.ndarray) -> Subject:
    graph, task = model._as_fitted(data, as_graph(data)), model._task
    fitted, named = cast(FittedGraph, vars(model)["_fitted"]), node_ids(data, graph.nodes)
    changes, ids = Changes(fitted, graph, named), np.array(named or range(graph.nodes), object)
    labels = task.blank(fitted.labels, graph.nodes)
    labels[changes.rows[changes.known]] = fitted.labels[changes.known]
    candidates = _candidates(model, Labelled(graph, labels, task), changes.rows)
    scorer = next(candidates) if changes.unchanged else _closest(candidates, scores, fitted.scores)
    train = np.flatnonzero(task.known(labels))
    # Another graph may use the same ids, so the training nodes count only among their own kind.
    own = 2 * len(train) >= task.known(fitted.labels).sum()
    own = own and (changes.unchanged or changes.recognised())
    if not own or isinstance(scorer.encoder, TrainedNetwork):
        return Subject(scorer, ids, labels if own else None, None, None)
    features = features_of(scorer.encoder, graph)
    training = TrainingRows(ids[train], labels[train], features[train])
    return Subject(scorer, ids, labels, features, training)


def _closest(candidates: Iterator[Scorer], scores: np.ndarray, fitted: np.ndarray) -> Scorer:
    units, gaps = np.where((spread := fitted.std(axis=0)) > 0, spread, 1), {}
    for scorer in candidates:
        gaps[scorer] = (np.abs(scorer.scores - scores) / units).mean()
        if gaps[scorer] < _SAME_BELOW:
            break
    if min(gaps.values()) > _OTHER_ABOVE:
        raise StillgraphError(
            "this graph has changed so much that the model cannot trace its predictions to any "
            "reasons; fit it on this graph"
        )
    return min(gaps, key=gaps.__getitem__)


def _candidates(model: Estimator, data: Labelled, rows: np.ndarray) -> Iterator[Scorer]:
    """The stored model, and what the guard may make of it on a changed graph."""
    encoder, graph = model.encoder_, cast(Graph, data.inputs)
    stacks = [model._stack, None] if model._stack else [None]
    for stack in stacks:
        yield Scorer(encoder, model._path, stack, graph, rows)
    train = np.flatnonzero(data.task.known(data.labels))
    if not len(train) or isinstance(encoder, TrainedNetwork):
        return
    if isinstance(encoder, Mixture):
        grams = Grams(encoder.context(graph, fitted=True))
        encoder = copy.copy(encoder).fit_landmarks(grams, train)
    readout = model._model(encoder, model.penalty_).readout
    encoded = Encoded(encoder, features_of(encoder, graph), readout)
    path = data.fit_readout(encoded, train, model.penalty_)
    for stack in stacks:
        yield Scorer(encoder, path, stack, graph, rows)
