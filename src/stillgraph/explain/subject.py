"""A predictor on one input, and the training rows that it can point to there."""

from dataclasses import dataclass

import numpy as np

from stillgraph.drift.changes import Changes
from stillgraph.explain.training import FittedGraphs, TrainingRows
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.base import Predictor
from stillgraph.tasks import Task


@dataclass(frozen=True)
class Subject:
    predictor: Predictor  # placed on the input
    inputs: Inputs
    ids: np.ndarray  # of the rows
    labels: np.ndarray | None = None  # the nodes' training labels, as the task takes them
    training: TrainingRows | None = None
    centres: np.ndarray | None = None  # of the training graphs' features
    changes: Changes | None = None  # of a graph of nodes, against the fitted one


def of_graphs(
    predictor: Predictor, graphs: list[Graph], fitted: FittedGraphs | None, ids: np.ndarray
) -> Subject:
    if fitted is None or not fitted.ids or predictor.landmark_features is None:
        return Subject(predictor, graphs, ids, centres=fitted.centres if fitted else None)
    training = TrainingRows(np.array(fitted.ids), fitted.labels)
    return Subject(predictor, graphs, ids, None, training, fitted.centres)


def of_nodes(predictor: Predictor, changes: Changes, task: Task, ids: np.ndarray) -> Subject:
    """The predictor is the one that the guard used on the graph of these `changes`."""
    labels = changes.labels(task)
    train = np.flatnonzero(task.known(labels))
    # Another graph may use the same ids, so the training nodes count only among their own kind.
    own = 2 * len(train) >= task.known(changes.fitted.labels).sum()
    if not (own and (changes.unchanged or changes.recognised())):
        return Subject(predictor, changes.graph, ids, changes=changes)
    training = None if predictor.ridge is None else TrainingRows(ids[train], labels[train], train)
    return Subject(predictor, changes.graph, ids, labels, training, changes=changes)
