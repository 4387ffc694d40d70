"""A predictor on one input, and the training rows that it can point to there."""

from dataclasses import dataclass

import numpy as np

from stillgraph.drift.changes import Changes
from stillgraph.explain.scoring import Scorer
from stillgraph.explain.training import FittedGraphs, TrainingRows
from stillgraph.graph.structure import Graph
from stillgraph.models.base import Predictor
from stillgraph.tasks import Task


@dataclass(frozen=True)
class Subject:
    scorer: Scorer
    ids: np.ndarray  # of the rows
    labels: np.ndarray | None = None  # the nodes' training labels, as the task takes them
    features: np.ndarray | None = None  # of the rows, if there are `training` rows
    training: TrainingRows | None = None
    centres: np.ndarray | None = None  # of the training graphs' features


def of_graphs(
    predictor: Predictor, graphs: list[Graph], fitted: FittedGraphs | None, ids: np.ndarray
) -> Subject:
    scorer, known = Scorer(predictor, graphs), predictor.landmark_features
    if fitted is None or not fitted.ids or known is None:
        return Subject(scorer, ids, centres=fitted.centres if fitted else None)
    training = TrainingRows(np.array(fitted.ids), fitted.labels, known)
    return Subject(scorer, ids, None, predictor.features(graphs), training, fitted.centres)


def of_nodes(predictor: Predictor, changes: Changes, task: Task, ids: np.ndarray) -> Subject:
    """The predictor is the one that the guard used on the graph of these `changes`."""
    scorer, labels = Scorer(predictor, changes.graph), changes.labels(task)
    train = np.flatnonzero(task.known(labels))
    # Another graph may use the same ids, so the training nodes count only among their own kind.
    own = 2 * len(train) >= task.known(changes.fitted.labels).sum()
    own = own and (changes.unchanged or changes.recognised())
    if not own or predictor.ridge is None:
        return Subject(scorer, ids, labels if own else None)
    features = predictor.features(changes.graph)
    training = TrainingRows(ids[train], labels[train], features[train])
    return Subject(scorer, ids, labels, features, training)
