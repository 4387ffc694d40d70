from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.calibration import calibration_curve

from stillgraph.evaluation import diagnostics
from stillgraph.evaluation.bootstrap import interval, resampled, resamples
from stillgraph.tasks import Classification, Multilabel, Regression
from stillgraph.tasks.metric import metrics_for


@pytest.mark.parametrize(
    "task", [Classification(2), Classification(5), Multilabel(3), Regression(2)], ids=repr
)
def test_every_metric_agrees_with_scikit_learn_on_the_drawn_rows(task):
    rng = np.random.default_rng(0)
    scores = rng.random((30, task.outputs)).round(1)  # with ties
    labels = task.decode(scores + rng.normal(0, 0.3, scores.shape))
    if labels.ndim == 2:
        labels = np.where(rng.random(labels.shape) < 0.2, np.nan, labels)
    counts = next(resamples(np.arange(30), task.outputs, 0))[:, :8]
    drawn = [np.repeat(np.arange(30), column.astype(int)) for column in counts.T]
    for metric in metrics_for(task.problem).values():
        expected = [task.score(metric, labels[rows], scores[rows]) for rows in drawn]
        for known in (metric, replace(metric, name="a user's own")):
            np.testing.assert_allclose(resampled(task, known, labels, scores, counts), expected)


def test_intervals_agree_with_scipy_and_copies_in_a_group_add_no_certainty():
    task, errors = Regression(1), np.random.default_rng(0).exponential(size=100)

    def ends(values, units):
        truth, mae = values[:, None], task.metric("mae")
        chunks = [resampled(task, mae, truth, 0 * truth, c) for c in resamples(units, 1, 0)]
        return interval(np.concatenate(chunks))

    expected = bootstrap([errors], np.mean, method="percentile", rng=0).confidence_interval
    np.testing.assert_allclose(ends(errors, np.arange(100)), expected, atol=0.03)
    copies = np.repeat(np.arange(100), 9)
    np.testing.assert_allclose(ends(errors[copies], copies), expected, atol=0.03)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_calibration_curve_and_error_agree_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    probabilities, truth = rng.dirichlet([0.5] * classes, 500), rng.integers(classes, size=500)
    top = probabilities.argmax(axis=1) == truth, probabilities.max(axis=1)
    forecasts = Classification(classes), truth, probabilities
    curve = diagnostics.calibration_curve(*forecasts)
    expected = calibration_curve(*(top if classes > 2 else (truth, probabilities[:, 1])), n_bins=10)
    np.testing.assert_allclose([curve["observed"], curve["probability"]], expected)
    gaps = np.abs(np.subtract(*calibration_curve(*top, n_bins=15)))
    counts = np.histogram(top[1], 15, (0, 1))[0]
    error = diagnostics.calibration_error(*forecasts, np.ones((500, 1)))
    assert error == pytest.approx([np.average(gaps, weights=counts[counts > 0])])


def test_the_rarest_of_many_classes_share_a_row_of_the_confusion_matrix():
    truth = np.r_[0, 1, 2, np.repeat(np.arange(3, 23), 2)]
    found = diagnostics.confusion(truth, np.full(43, 3), [f"c{code}" for code in range(23)])
    assert found["classes"] == [f"c{code}" for code in range(3, 23)]
    assert [row[0] for row in found["counts"]] == [2] * 20 + [3]
