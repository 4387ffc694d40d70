"""The training rows that are similar to the explained rows, in chunks of those rows."""

import warnings
from collections.abc import Iterator

import numpy as np

from stillgraph.explain.balls import Balls
from stillgraph.explain.subject import Subject
from stillgraph.explain.training import Refits, Similar
from stillgraph.tasks import Task

_MOST_PAIRS = 10**9  # of a row and a training row
_CHUNK_ROWS = 32  # whose distances to all nodes are held at once


def similar_rows(subject: Subject, rows: np.ndarray, task: Task) -> Iterator[Similar]:
    predictor, training = subject.predictor, subject.training
    if training is None or predictor.ridge is None:
        return
    if len(rows) * len(training.ids) > _MOST_PAIRS:
        warnings.warn(
            f"comparing {len(rows):,} rows with {len(training.ids):,} training rows would take "
            "too long, so no similar rows are named",
            stacklevel=5,
        )
        return
    features = predictor.features(subject.inputs)
    known = predictor.landmark_features if training.nodes is None else features[training.nodes]
    assert known is not None
    refits = Refits(known.__getitem__, training.labels, *predictor.ridge, task)
    yield from refits.among_all(features[rows])


def similar_to_centres(subject: Subject, balls: Balls, task: Task) -> Iterator[Similar]:
    """From the balls' run on the whole graph, with the features of only the nearest nodes."""
    training, ridge = subject.training, subject.predictor.ridge
    features, distances = balls.whole.features, balls.whole.distances
    if training is None or ridge is None or features is None or distances is None:
        return
    nodes = training.nodes
    assert nodes is not None
    refits = Refits(lambda places: features(nodes[places]), training.labels, *ridge, task)
    for start in range(0, len(balls.centres), _CHUNK_ROWS):
        rows = balls.centres[start : start + _CHUNK_ROWS]
        yield from refits.among_nearest(features(rows), distances(rows)[:, nodes])
