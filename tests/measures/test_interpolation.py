import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillgraph import RandomGCN, StillgraphError, interpolation_threshold
from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split
from stillgraph.evaluation.measuring import measure
from stillgraph.evaluation.trial import run_trial
from stillgraph.measures import interpolation
from stillgraph.models.untrained import Encoded
from stillgraph.readout.ridge import Ridge
from stillgraph.tasks import Classification


def problem(seed, rows=23, width=40):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, width)), rng.integers(3, size=rows)


def accuracy_by_width(features, labels):
    scores = []
    for width in range(features.shape[1] + 1):
        design = np.column_stack([np.ones(len(labels)), features[:, :width]])
        weights = np.linalg.lstsq(design, np.eye(3)[labels], rcond=1e-10)[0]
        scores.append(((design @ weights).argmax(axis=1) == labels).mean())
    return scores


@given(st.integers(0, 999))
def test_matches_least_squares_at_every_width(seed):
    features, labels = problem(seed)
    features[:, 2], features[:, 7] = 5, features[:, 1] - features[:, 3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interpolation, "BLOCK_COLUMNS", 5)
        found = interpolation_threshold(features, labels)
    assert (found.width, found.ceiling) == (accuracy_by_width(features, labels).index(1), 1)
    order, names = np.random.default_rng(seed).permutation(23), np.array(["c", "a", "b"])
    moved = features[order] * np.geomspace(1e-9, 1e9, 40) + np.geomspace(1e-9, 1e9, 40)
    assert interpolation_threshold(moved, names[labels[order]]) == found


def test_equal_rows_with_different_labels_lower_the_ceiling():
    features, labels = problem(0)
    features[:3], labels[:3] = features[0], [0, 0, 1]
    found = interpolation_threshold(features, labels)
    assert found.ceiling == pytest.approx(22 / 23)
    assert found.width == np.argmax(accuracy_by_width(features, labels))


def test_a_flickering_ceiling_does_not_move_the_threshold():
    found = interpolation.threshold_of([1, 2, 3, 4], [0.99, 0.9976, 0.9988, 0.9982], saturated=True)
    assert (found.width, found.ceiling) == (2, 0.9982)


def test_too_few_features_give_no_width():
    features, labels = problem(0, width=5)
    found = interpolation_threshold(features, labels)
    assert (found.width, found.ceiling) == (None, accuracy_by_width(features, labels)[-1])
    with pytest.raises(StillgraphError, match="one label a row"):
        interpolation_threshold(features, labels[1:])


def test_a_layered_models_threshold_counts_units():
    features, labels = problem(1)  # as if from 2 layers and 2 poolings of 10 units
    model = Encoded(RandomGCN(10, layers=2), features, Ridge((0.0,)))
    trial = run_trial(model, None, labels, [Split(np.arange(23))], Classification(3))
    (found,) = measure(["interpolation_threshold"], trial, Dataset(None, labels))
    first = [features[:, np.arange(40) % 10 < units] for units in range(11)]
    least = [accuracy_by_width(columns, labels)[-1] for columns in first].index(1)
    assert found == {"interpolation_threshold": least, "interpolation_ceiling": 1}
