from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import by_column

from stillgraph import StillgraphError
from stillgraph.tasks import Classification, Multilabel, Regression
from stillgraph.tasks.forecast import Forecast
from stillgraph.tasks.links import LinkPrediction
from stillgraph.tasks.metric import all_metrics, find_metric, metrics_for

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")
SEEDS = st.integers(0, 999)


def all_scores(task, labels, scores):
    return {name: task.score(m, labels, scores) for name, m in metrics_for(task.problem).items()}


@given(SEEDS, st.sampled_from([2, 4]))
def test_metrics_of_classes_match_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    truth = np.r_[0, 1, rng.integers(min(3, classes), size=12)]
    scores = rng.integers(4, size=(14, classes))
    predicted = scores.argmax(axis=1)
    pairs = [(truth == code, scores[:, code]) for code in set(truth)]
    if classes == 2:
        pairs = [(truth, scores[:, 1] - scores[:, 0])]
    assert all_scores(Classification(classes), truth, scores) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "macro_f1": metrics.f1_score(truth, predicted, average="macro", zero_division=0),
            "roc_auc": np.mean([metrics.roc_auc_score(*pair) for pair in pairs]),
            "average_precision": np.mean([metrics.average_precision_score(*p) for p in pairs]),
        }
    )


@given(SEEDS)
def test_metrics_of_several_labels_match_scikit_learn_and_skip_gaps(seed):
    rng = np.random.default_rng(seed)
    truth, scores = np.vstack([np.eye(3), rng.random((20, 3)) < 0.3]), rng.random((23, 3))
    predicted = scores > 0.5
    expected = {
        "accuracy": 1 - metrics.hamming_loss(truth, predicted),
        "balanced_accuracy": by_column(metrics.balanced_accuracy_score, truth, predicted),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro", zero_division=0),
        "roc_auc": metrics.roc_auc_score(truth, scores),
        "average_precision": metrics.average_precision_score(truth, scores),
    }
    # Each column gets five more rows, all of them gaps, at a place of its own.
    with_gaps, more_scores = (
        np.column_stack([np.insert(table[:, i], [7 * i] * 5, filler) for i in range(3)])
        for table, filler in ((truth, np.nan), (scores, 0.9))
    )
    assert all_scores(Multilabel(3), with_gaps, more_scores) == pytest.approx(expected)


@given(SEEDS)
def test_metrics_of_numbers_match_scikit_learn(seed):
    truth, scores = np.random.default_rng(seed).normal(0, [1, 50], (2, 20, 2))
    assert all_scores(Regression(2), np.vstack([truth, [np.nan] * 2]), scores[[*range(20), 0]]) == (
        pytest.approx(
            {
                "rmse": metrics.root_mean_squared_error(truth, scores),
                "mae": metrics.mean_absolute_error(truth, scores),
                "r2": metrics.r2_score(truth, scores),
            }
        )
    )


@pytest.mark.parametrize("metric", all_metrics().values(), ids=all_metrics())
def test_the_direction_prefers_the_truth_to_noise(metric):
    rng = np.random.default_rng(0)
    task = Regression(2) if "regression" in metric.functions else Multilabel(2)
    task = LinkPrediction(1) if list(metric.functions) == ["links"] else task
    task = Forecast(2) if list(metric.functions) == ["forecast"] else task
    truth, noise = rng.random((2, 400, task.outputs))
    truth = (truth < 0.5) * 1.0
    values = [task.score(metric, truth, scores) for scores in (noise, truth, truth)]
    assert (metric.best(values), metric.best_value(values)) == (1, values[1])
    assert metric.direction == ("minimize" if values[1] < values[0] else "maximize")


def test_a_label_with_one_value_is_left_out_of_a_ranking():
    task, auc = Multilabel(2), find_metric("roc_auc", "multilabel")
    truth, scores = np.array([[0.0, 0], [1, 0]]), np.array([[0.1, 0.9], [0.2, 0.1]])
    assert task.score(auc, truth, scores) == 1
    assert (task.can_score(auc, truth), task.can_score(auc, truth[:1])) == (True, False)


def test_a_metric_must_suit_its_problem():
    with pytest.raises(
        StillgraphError, match="does not suit a regression problem; choose one of r"
    ):
        find_metric("roc_auc", "regression")
    with pytest.raises(StillgraphError, match="unknown metric 'auc'; choose one of accuracy"):
        find_metric("auc", "classification")


@given(SEEDS, st.sampled_from([Regression(2), Multilabel(2)]))
def test_folds_partition_the_rows_and_read_no_other_label(seed, task):
    rng = np.random.default_rng(seed)
    labels = rng.random((300, 2)) if task.problem == "regression" else np.zeros((300, 2))
    labels[:10, 0], labels[10:150, 1], rows = 1, 1, np.arange(200)
    folds = partial(task.folds, rows=rows, seed=seed)
    vals = [val for _, val in folds(labels)]
    assert sorted(np.concatenate(vals)) == rows.tolist()
    assert all(sorted([*train, *val]) == rows.tolist() for train, val in folds(labels))
    if task.problem == "multilabel":  # every fold has its share of the rare label
        assert [labels[val, 0].sum() for val in vals] == [2] * 5
    else:
        assert np.ptp([labels[val, 0].mean() for val in vals]) < 0.03
    labels[200:] = 7
    np.testing.assert_array_equal([val for _, val in folds(labels)], vals)
